import threading
import time

import pytest

from crawl_assets.fetch.fetcher import Fetcher
from tests.support.crawler import Crawler, page
from tests.support.fetching import audit, redirect
from tests.support.server import Reply


def tree(path, depth):
    return page(*(f"{path}{n}/" for n in range(2) if path.count("/") <= depth))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("quick_hosts", "slow_hosts", "stall_at", "delay", "depth"),
    [(19, 1, "/robots.txt", 0, 4), (19, 1, "/0/", 0.02, 3), (1, 2, "/", 0, 3)],
)
def test_quick_hosts_finish_while_a_slow_one_has_not_answered(
    crawler, serve, quick_hosts, slow_hosts, stall_at, delay, depth
):
    pages, finished, waited = 2 ** (depth + 1) - 1, threading.Event(), []

    def quick_page(hit):
        if all(len(site.paths()) == pages for site in quick):
            finished.set()
        return tree(hit.path, depth)

    def slow_page(hit):
        if hit.path == stall_at:
            waited.append(finished.wait(120))
        return tree(hit.path, depth)

    quick = [serve({}, f"127.0.1.{n + 1}", fallback=quick_page) for n in range(quick_hosts)]
    slow = [serve({}, f"127.0.2.{n + 1}", fallback=slow_page) for n in range(slow_hosts)]
    crawler.run(*(site.url() for site in quick + slow), fetch={"delay": delay, "timeout": 200})
    assert waited == [True] * slow_hosts
    assert all(len(set(site.paths())) == len(site.paths()) == pages for site in quick + slow)
    assert audit(crawler) == []


@pytest.mark.slow
def test_carrying_over_changes_no_table(crawler, serve, monkeypatch, tmp_path):
    def slowly(hit):
        time.sleep(0.08)
        if hit.path == "/gated" and "cookie" not in hit.headers:
            return redirect("/gate")
        return {
            "/": page("/moved", "/gated", "/error", "/0/", quick.url("/0/0/0/")),
            "/moved": redirect("/moved-again"),
            "/moved-again": redirect("/1/"),
            "/gate": redirect("/gated", headers={"Set-Cookie": "seen=1"}),
            "/gated": page("/inside/"),
            "/error": Reply(status=500),
        }.get(hit.path) or tree(hit.path, 2)

    slow = serve({}, "127.0.0.2", fallback=slowly)
    quick = serve(fallback=lambda hit: tree(hit.path, 9))
    job = {"frontier": {"max_depth": 4}, "items": {"head": {"fields": {"h": {"css": "h1"}}}}}
    queries = [
        "SELECT url, depth, outcome, reason, status FROM urls ORDER BY ALL",
        "SELECT url, status, attempt FROM pages ORDER BY ALL",
        "SELECT src, dst FROM links ORDER BY ALL",
        "SELECT url, h FROM test.head ORDER BY ALL",
    ]
    levels = "SELECT max(level) FROM pages"
    monkeypatch.setattr("crawl_assets.fetch.fetcher.TAIL_SECONDS", -1)
    crawler.run(slow.url(), quick.url(), **job)
    patient = Crawler(tmp_path / "patient")
    monkeypatch.setattr(Fetcher, "has_slow_tail", lambda self: False)
    patient.run(slow.url(), quick.url(), **job)
    assert crawler.sql(levels) > patient.sql(levels)
    for query in queries:
        assert crawler.sql(query) == patient.sql(query)
