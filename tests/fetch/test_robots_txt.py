import gzip
import time

import brotli
import pytest

from crawl_assets.fetch.politeness.leases import Leases
from crawl_assets.fetch.politeness.robots_cache import CACHE_SECONDS
from crawl_assets.store.home import open_home
from tests.support.crawler import page
from tests.support.fetching import gaps, hits_of, in_turn, redirect
from tests.support.server import Raw, Reply

BOT = {"user_agent": "mybot/1.0 (+https://example.com/bot)"}
NONE = "User-agent: *\nDisallow: /"


def test_each_file_is_obeyed_as_rfc_9309_says(crawler, serve):
    def comments(kib):
        return ("#" * 1023 + "\n") * kib

    large = f"User-agent: *\n{comments(490)}Disallow: /x\n{comments(2048)}".encode()
    vast = large + comments(17_000).encode()
    cases = [  # the answer, what it allows, what it forbids
        (b"\xef\xbb\xbf" + NONE.encode(), [], ["/"]),
        ("User-agent: *\rDisallow: /\r", [], ["/"]),
        ("User-agent: *\nDisallow: /*.pdf$", ["/a.pdf?v=1"], ["/a.pdf"]),
        ("User-agent: *\nDisallow: /*?", ["/a"], ["/a?x"]),
        ("User-agent: *\nDisallow: /é", ["/e"], ["/%c3%a9"]),
        (
            "User-agent: *\nDisallow: /a\nAllow: /a/b\nDisallow: /t\nAllow: /t",
            ["/a/b", "/t"],
            ["/a/c"],
        ),
        (f"{NONE}\nUser-agent: MyBot\nDisallow: /x", ["/"], ["/x"]),
        ("<html>Not found</html>", ["/"], []),
        *[(Reply(NONE, status=status), ["/"], []) for status in (401, 403, 404, 410)],
        (large, ["/y"], ["/x"]),
        (Reply(gzip.compress(vast, 1), headers={"Content-Encoding": "gzip"}), ["/y"], ["/x"]),
        (
            Reply(brotli.compress(vast, quality=1), headers={"Content-Encoding": "br"}),
            ["/y"],
            ["/x"],
        ),
        (redirect("/robots.txt"), ["/"], []),
        (redirect(None), ["/"], []),
    ]
    # They share one host, and differ in their port: robots.txt belongs to an origin.
    sites = [serve({"/robots.txt": answer}, fallback="ok") for answer, _, _ in cases]
    seeds = [s.url(p) for s, (_, yes, no) in zip(sites, cases, strict=True) for p in yes + no]
    crawler.run(*seeds, fetch=BOT)
    assert [sorted(site.paths()) for site in sites] == [allowed for _, allowed, _ in cases]
    assert set(crawler.outcomes(whole_urls=True).values()) == {"fetched", "skipped:robots"}


def test_redirects_are_followed_and_the_rules_belong_to_the_origin_that_was_asked(crawler, serve):
    other = serve({"/rules": "User-agent: *\nDisallow: /x\nCrawl-delay: 0.1"}, "127.0.0.2")
    hops = {f"/h{n}": redirect(f"/h{n + 1}") for n in range(3)}
    hops |= {"/robots.txt": redirect("/h0"), "/h3": redirect(other.url("/rules"))}
    site = serve(hops, fallback="ok")
    crawler.run(site.url("/x"), site.url("/y"), other.url("/x"))
    assert crawler.outcomes(whole_urls=True) == {
        site.url("/x"): "skipped:robots",
        site.url("/y"): "fetched",
        other.url("/x"): "fetched",
    }
    assert crawler.sql("SELECT robots_status, crawl_delay FROM hosts ORDER BY host") == [
        (200, 0.1),
        (404, None),
    ]


def test_no_page_is_asked_while_the_file_is_unreachable(crawler, serve, no_back_off):
    cut = Raw(b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\nUser-agent: *\n")
    failures = [Reply(status=503), Reply(status=429), Reply(status=500), cut]
    down = [serve({"/robots.txt": answer}, fallback="ok") for answer in failures]
    back = [serve({"/robots.txt": in_turn(f, "")}, fallback="ok") for f in [*failures, Raw(b"")]]
    crawler.run(*(site.url(path) for site in down + back for path in ("/a", "/b")))
    outcomes = crawler.outcomes(whole_urls=True)
    for site in down:
        assert [hit.path for hit in site.hits] == ["/robots.txt"] * 3
        assert outcomes[site.url("/a")] == outcomes[site.url("/b")] == "failed:robots_unreachable"
    for site in back:
        assert [hit.path for hit in site.hits] == ["/robots.txt", "/robots.txt", "/a", "/b"]
    assert "503" in crawler.sql("SELECT error FROM urls WHERE url = ?", down[0].url("/a"))[0][0]


@pytest.mark.slow
def test_the_ledger_keeps_the_file_for_every_job_for_at_most_a_day(crawler, serve, monkeypatch):
    rules = "User-agent: mybot\nDisallow: /x"
    site = serve({"/robots.txt": Reply(rules, headers={"Cache-Control": "max-age=9999999"})})
    fickle = serve({"/robots.txt": Reply(rules, headers={"Cache-Control": "no-store"})})
    crawler.run(site.url("/x"), fickle.url("/y"))
    crawler.run(site.url("/x"), fickle.url("/y"), name="other", fetch=BOT)
    assert crawler.outcomes()["/x"] == "skipped:robots"
    assert [len(hits_of(each, "/robots.txt")) for each in (site, fickle)] == [1, 2]
    with open_home(crawler.home) as home:
        assert list(home.ledger.robots.fresh([site.origin])) == [site.origin]
        monkeypatch.setattr(home.ledger.robots.db, "now", lambda: time.time() + CACHE_SECONDS)
        assert home.ledger.robots.fresh([site.origin]) == {}


@pytest.mark.slow
def test_crawl_delay_wins_when_longer_and_one_too_long_is_reported(crawler, serve):
    def asking(delay, host):
        rules = f"User-agent: *\nCrawl-delay: {delay}"
        return serve({"/robots.txt": rules, "/": page("/a", "/b", "/c")}, host, fallback="ok")

    slow, nonsense, day = (asking(d, f"127.0.0.{n}") for n, d in enumerate([0.3, "abc", 86400], 2))
    for _ in range(2):  # the second reads the ledger's copy
        crawler.run(slow.url(), nonsense.url(), day.url(), fetch={"per_host": 4})
    assert (len(slow.paths()), len(nonsense.paths()), day.paths()) == (8, 8, [])
    assert min(gaps(slow.hits)) >= 0.3
    assert crawler.outcomes(whole_urls=True)[day.url()] == "skipped:crawl_delay"
    assert crawler.sql("SELECT crawl_delay, requests FROM hosts ORDER BY host") == [
        (0.3, 9),
        (None, 9),
        (86400, 1),
    ]


def test_page_directives_are_obeyed(crawler, serve):
    routes = {
        "/nofollow": '<META NAME="ROBOTS" CONTENT="NoFollow">' + page("/no1"),
        "/none": '<meta name=robots content="none">' + page("/no2"),
        "/header": Reply(page("/no3"), headers={"X-Robots-Tag": "nofollow"}),
        "/rel": '<h1>x</h1><a rel="external nofollow" href=/no4>x</a>',
        "/mine": Reply(page("/no5"), headers={"X-Robots-Tag": "mybot: nofollow"}),
        "/theirs": Reply(page("/yes1"), headers={"X-Robots-Tag": "otherbot: none"}),
        "/noodp": '<meta name=robots content="noodp">' + page("/yes2"),
        "/comment": '<!-- <meta name=robots content="none"> -->' + page("/yes3"),
    }
    site = serve(routes | {"/": page(*routes)})
    crawler.run(site.url(), fetch=BOT, items={"head": {"fields": {"h": {"css": "h1"}}}})
    assert crawler.outcomes() == dict.fromkeys(
        ["/", *routes, "/yes1", "/yes2", "/yes3"], "fetched"
    ) | {f"/no{n}": "skipped:nofollow" for n in range(1, 6)} | {"/none": "fetched:noindex"}
    assert {url for (url,) in crawler.sql("SELECT url FROM test.head")} == {
        site.url(path) for path in ["/", *routes] if path != "/none"
    }


def test_a_file_that_may_not_be_stored_is_read_once_by_a_crawl_that_comes_back(
    crawler, serve, monkeypatch
):
    monkeypatch.setattr(Leases, "involves", lambda self, host: False)  # so idle hosts are dropped
    fickle = serve({"/robots.txt": Reply("", headers={"Cache-Control": "no-store"})}, "127.0.0.2")
    chain = serve({"/": page("/1"), "/1": page("/2"), "/2": page(fickle.url("/b"))})
    crawler.run(chain.url(), fickle.url("/a"))
    assert [hit.path for hit in fickle.hits] == ["/robots.txt", "/a", "/b"]
