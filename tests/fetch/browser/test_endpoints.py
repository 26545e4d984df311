"""Remote browsers that are busy, unreachable or killed."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count

import httpx
import pytest

from crawl_assets.errors import CrawlError
from tests.support.browsers import endpoint, rendering
from tests.support.crawler import Crawler
from tests.support.server import Reply

pytestmark = pytest.mark.browser

PAGE = "<h1></h1><script src=/fill.js?%s></script>"
FILL = Reply("document.querySelector('h1').append('filled')", headers={"Content-Type": None})
ITEMS = {"page": {"fields": {"heading": {"css": "h1", "required": True}}}}


def app(serve, host, pages, fill=FILL):
    routes = {f"/{n}": PAGE % n for n in range(pages)}
    site = serve(routes | {"/robots.txt": ""}, host, fallback=fill)
    return site, list(map(site.url, routes))


def filled(crawler):
    return sorted(
        url for (url,) in crawler.sql("SELECT url FROM test.page WHERE heading = 'filled'")
    )


def test_no_page_is_lost_when_one_of_two_endpoints_is_killed_mid_level(crawler, serve, tmp_path):
    one_at_a_time, both_show_a_page, arrivals = threading.Lock(), threading.Barrier(2), count()
    with endpoint(tmp_path / "a") as doomed, endpoint(tmp_path / "b") as spared:

        def fill(hit):
            if hit.path.startswith("/fill.js") and next(arrivals) < 2:
                both_show_a_page.wait(120)  # or a slow start would leave one with all the pages
            # Its own list of tabs tells whether it is the one that shows this page.
            with one_at_a_time:
                is_due = hit.path != "/fill.js?0" and doomed.process.poll() is None
                if is_due and hit.headers["referer"] in httpx.get(f"{doomed.url}/json").text:
                    doomed.kill()
            return FILL

        urls = [url for n in (1, 2, 3) for url in app(serve, f"127.0.0.{n}", 4, fill)[1]]
        browser = {"endpoints": [doomed.url, spared.url]}
        crawl = crawler.run(*urls, fetch=rendering(), browser=browser, items=ITEMS)
        assert doomed.process.poll() is not None and spared.process.poll() is None
    assert crawl.state == "done" and filled(crawler) == sorted(urls)
    assert crawler.sql("SELECT level, reason FROM pages WHERE outcome = 'failed'") == [
        (0, "render")
    ]
    ((most_at_once,),) = crawler.sql("""
        SELECT max(open) FROM (
            SELECT count(*) AS open FROM pages a JOIN pages b
            ON b.started_at <= a.started_at AND a.started_at < b.finished_at GROUP BY a.started_at
        )""")
    assert most_at_once == 2


def test_two_crawls_wait_for_one_browser_past_a_full_endpoint(serve, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("crawl_assets.fetch.browser.pool.TELL_AFTER_SECONDS", -1)
    full = serve(fallback=Reply("Too many sessions", 429))

    def crawl(number, browser):
        urls = app(serve, f"127.0.0.{number}", 2)[1]
        with closing(Crawler(tmp_path / str(number))) as crawler:
            endpoints = {"endpoints": [full.origin, browser.url]}
            crawler.run(*urls, fetch=rendering(), browser=endpoints, items=ITEMS)
            assert filled(crawler) == urls
            return crawler.sql("SELECT min(started_at), max(finished_at) FROM pages")[0]

    with endpoint(tmp_path / "profile") as browser, ThreadPoolExecutor() as threads:
        earlier, later = sorted(threads.map(crawl, (1, 2), (browser, browser)))
    assert earlier[1] < later[0] and len(full.hits) >= 2
    assert f"The browser at {full.origin} is busy" in caplog.text


def test_with_none_in_reach_the_crawl_fails_clearly_and_resumes(
    crawler, serve, tmp_path, monkeypatch
):
    site, urls = app(serve, "127.0.0.1", 2)
    with socket.socket() as deaf:  # ours, and not listening
        deaf.bind(("127.0.0.1", 0))
        address = f"ws://127.0.0.1:{deaf.getsockname()[1]}"
        monkeypatch.setenv("CRAWL_BROWSER_ENDPOINTS", f"{address}/chromium?token=hush")
        with pytest.raises(CrawlError, match=f"No browser can be reached .{address}: ") as failure:
            crawler.run(*urls, fetch=rendering(), items=ITEMS)
    assert "hush" not in str(failure.value) and not site.paths()
    with endpoint(tmp_path / "profile") as browser:
        crawler.cli("resume", env=crawler.env | {"CRAWL_BROWSER_ENDPOINTS": browser.url})
    assert filled(crawler) == urls
