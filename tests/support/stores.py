"""Homes on other stores, and a crawl whose tables can be compared between them."""

import os

from tests.support import services
from tests.support.crawler import page
from tests.support.server import Reply

JOB = {"items": {"page": {"fields": {"title": {"css": "h1"}}}}, "documents": True}
TABLES = (
    "SELECT url, depth, outcome, reason, status FROM urls",
    "SELECT url, status, sha256 FROM pages",
    "SELECT src, dst, text FROM links",
    "SELECT url, title, _key FROM test.page",
    "SELECT url, markdown FROM documents",
    "SELECT state, stopped_by FROM crawls",
)


def move_to(monkeypatch, crawler, *names):
    """From now on this process and `crawler` use a fresh place in each of these services."""
    for name in names:
        services.use(monkeypatch, getattr(services, name)().fresh(), crawler)


def tree_site(serve, pages=30, on_hit=lambda hit: None):
    def answer(hit):
        on_hit(hit)
        if hit.path == "/moved":
            return Reply(status=301, headers={"Location": "/1"})
        if not hit.path[1:].isdigit():
            return None
        number = int(hit.path[1:])
        children = [f"/{child}" for child in range(4 * number + 1, 4 * number + 5) if child < pages]
        return page(*children, "/moved", "/gone", title=f"page {number}")

    return serve({}, fallback=answer)


def contents(crawler):
    tables = [sorted(crawler.sql(query), key=repr) for query in TABLES]
    assert all(tables)
    return tables


def embedded_contents(crawler, site):
    """Call it before moving to other stores."""
    assert not {"CRAWL_LEDGER_URL", "CRAWL_LAKE_URL"} & os.environ.keys()
    other = type(crawler)(crawler.folder / "embedded")
    other.run(site.url("/0"), **JOB)
    site.hits.clear()
    return contents(other)
