"""OpenSearch under load refuses whole requests, and single actions of a bulk."""

import json
from contextlib import closing

import pytest

from crawl_assets.errors import CrawlError
from crawl_assets.export.search.opensearch import OpenSearchIndex
from tests.support.server import Reply


def items(*statuses):
    error = {"error": {"reason": "refused"}}
    found = [
        {"delete": {"status": status, **(error if status > 404 else {})}} for status in statuses
    ]
    return Reply(json.dumps({"items": found}))


def remove_three(serve, *replies):
    left = iter(replies)
    server = serve({"/pages/_bulk": lambda hit: next(left)}, fallback="{}")
    with closing(OpenSearchIndex(server.url("/pages"))) as index:
        index.change([], [1, 2, 3])
    bulks = (hit.body.splitlines() for hit in server.hits if hit.path.endswith("_bulk"))
    return ["".join(json.loads(line)["delete"]["_id"] for line in bulk) for bulk in bulks]


def test_only_what_was_refused_is_sent_again(serve):
    busy = Reply("Too Many Requests", 429)
    assert remove_three(serve, busy, items(200, 429, 404), items(200)) == ["123", "123", "2"]


def test_a_lasting_fault_is_not_tried_again(serve):
    with pytest.raises(CrawlError, match="refused"):
        remove_three(serve, items(429, 500, 200))
