import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from crawl_assets.engine.shards import ShardConflictError, change_shard, list_shards
from crawl_assets.errors import InputError
from crawl_assets.fetch.fetcher import Fetcher
from crawl_assets.store.home import open_home
from crawl_assets.store.ledger.cells import Cell
from crawl_assets.store.ledger.crawl_options import CrawlOptions
from crawl_assets.store.ledger.crawls import Crawl, Level
from crawl_assets.store.ledger.due import due_steps
from crawl_assets.web.urls import shard_of
from tests.support.crawler import page, wait_until


@pytest.fixture
def home(crawler):
    with open_home(crawler.home) as opened:
        yield opened


def change(home, shard, *changes):
    for one in changes:
        expected = list_shards(home)[shard].generation
        change_shard(home, shard, one, actor="test", reason="why not", expected=expected)


@pytest.mark.slow
def test_commands_change_a_shard_and_leave_a_trail(crawler):
    reason = 'it\'s =1+1; "ünï"'
    crawler.cli("shard", "drain", "s03", "--generation", 0, "--reason", reason)
    stale = crawler.cli("shard", "pause", 3, "--generation", 0, "--reason", "x", exits=2)
    assert "is draining at generation 1, not 0" in stale.stderr
    assert "--reason" in crawler.cli("shard", "pause", 3, "--generation", 1, exits=2).stderr

    shown = json.loads(crawler.cli("shard", "list", "--format", "json").stdout)
    assert [(one["state"], one["generation"]) for one in shown[2:4]] == [
        ("active", 0),
        ("draining", 1),
    ]
    query = "SELECT actor[:4], action, subject, reason, details ->> 'to' FROM audit"
    assert crawler.sql(query) == [("cli:", "shard.drain", "s03", reason, "draining")]


@pytest.mark.parametrize(
    ("before", "allowed"),
    [((), {"drain"}), (("drain",), {"pause", "resume"}), (("drain", "pause"), {"resume"})],
)
def test_only_the_lifecycles_changes_are_allowed(home, before, allowed):
    for shard, one in enumerate(["drain", "pause", "resume"]):
        change(home, shard, *before)
        if one in allowed:
            change(home, shard, one)
        else:
            with pytest.raises(ShardConflictError):
                change(home, shard, one)
    assert len(home.ledger.audit.entries()) == 3 * len(before) + len(allowed)


@pytest.mark.parametrize(("shard", "reason"), [(8, "x"), (-1, "x"), (0, " "), (0, "x" * 1001)])
def test_bad_change_is_refused(home, shard, reason):
    with pytest.raises(InputError):
        change_shard(home, shard, "drain", actor="test", reason=reason, expected=0)
    assert home.ledger.shards.closed() == set()


def test_change_is_undone_if_its_audit_row_cannot_be_written(home, monkeypatch):
    monkeypatch.setattr(home.ledger.audit, "add", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        change(home, 0, "drain")
    assert list_shards(home)[0][:3] == (0, "active", 0)


def test_sensors_launch_only_what_a_shard_admits(home):
    ledger = home.ledger
    ledger.crawls.add(Crawl("c", "job", "v", "running", "caller", CrawlOptions(), 0))
    ledger.crawls.add_level(Level("c", 0, 3, {}))
    ledger.cells.add([Cell("c", 0, 0, 1), Cell("c", 0, 1, 1), Cell("c", 0, 2, 1, "fetched")])

    def due():
        return [(step.kind, step.shard) for step in due_steps(ledger, set())]

    change(home, 1, "drain")
    change(home, 2, "drain")
    assert due() == [("cell", 0), ("cell", 2)]
    change(home, 2, "pause")
    change(home, 0, "drain")
    assert due() == []
    change(home, 1, "resume")
    assert due() == [("cell", 1)]


@pytest.mark.slow
def test_draining_shard_commits_its_work_and_takes_no_more_until_resumed(
    crawler, home, serve, monkeypatch
):
    monkeypatch.setattr(Fetcher, "has_slow_tail", lambda _: False)  # no level ends early
    asked, answer = threading.Event(), threading.Event()

    def held_back(_):
        asked.set()
        answer.wait(120)
        return page("/next")

    drained = serve({"/": held_back, "/next": page()})
    other = serve({"/": page("/next"), "/next": page()}, host="127.0.0.2")
    shard = shard_of(drained.host, home.shards)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(crawler.run, drained.url(), other.url(), frontier={"max_depth": 1})
        try:
            assert asked.wait(120)
            change(home, shard, "drain")
            with pytest.raises(ShardConflictError, match="still working"):
                change(home, shard, "pause")
            answer.set()
            wait_until(lambda: list_shards(home)[shard][3:5] == (0, 1) and "/next" in other.paths())
            wait_until(lambda: not any(one.working for one in list_shards(home)))
            change(home, shard, "pause")
            assert "/next" not in drained.paths()
            assert not running.done()
        finally:
            answer.set()
            change(home, shard, "resume")
        assert running.result().state == "done"
    assert list(crawler.outcomes(whole_urls=True).values()) == ["fetched"] * 4
    assert drained.paths().count("/next") == 1
