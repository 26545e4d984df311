import socket
import time
from collections import Counter
from email.utils import formatdate

import pytest

from crawl_assets.fetch.sender import MAX_REST_SECONDS, retry_after
from crawl_assets.web.http import Response
from tests.support.crawler import page
from tests.support.fetching import audit, gaps, in_turn
from tests.support.server import Raw, Reply


@pytest.mark.parametrize(
    ("value", "seconds"),
    [
        ("2", 2),
        (" 1.5 ", 1.5),
        ("Thu, 01 Jan 1970 00:00:12 GMT", 2),
        ("Thu Jan  1 00:00:12 1970", 2),
        ("Thu, 01 Jan 1970 00:00:01 GMT", 0),
        ("9" * 400, MAX_REST_SECONDS),
        *[(nonsense, 0) for nonsense in ("-1", "nan", "soon", "Thu, 01 Jan 99999999 00:00:01 GMT")],
    ],
)
def test_retry_after_is_read_in_each_form(value, seconds):
    assert retry_after(Response(429, "", [("Retry-After", value)], b"", "", None), 10) == seconds


@pytest.mark.slow
def test_retry_after_rests_the_whole_host_and_the_refusal_is_no_result(crawler, serve):
    hour_ago = time.time() - 3600  # a server whose clock is wrong
    dated = {"Date": formatdate(hour_ago), "Retry-After": formatdate(hour_ago + 1, usegmt=True)}
    refusals = [(429, {"Retry-After": 1}), (503, {"Retry-After": 1}), (429, dated)]
    sites = [
        serve({"/a": in_turn(Reply(page("/no"), *refusal), "ok"), "/b": "ok"}, f"127.0.0.{n}")
        for n, refusal in enumerate(refusals, 2)
    ]
    crawler.run(*(site.url(path) for site in sites for path in ("/a", "/b")))
    for site in sites:
        assert site.paths() == ["/a", "/b", "/a"]
        assert gaps(site.hits)[1] >= 1
    assert set(crawler.outcomes(whole_urls=True).values()) == {"fetched"}


@pytest.mark.slow
def test_a_rest_that_is_too_long_is_reported_and_binds_the_next_job(crawler, serve):
    site = serve({"/a": Reply(status=429, headers={"Retry-After": 3600})}, fallback="ok")
    crawler.run(site.url("/a"), site.url("/b"))
    assert crawler.outcomes() == {"/a": "failed:retry_after", "/b": "skipped:retry_after"}
    crawler.run(site.url("/c"), name="other")
    assert crawler.outcomes() == {"/c": "skipped:retry_after"}
    assert site.paths() == ["/a"]


@pytest.mark.slow
def test_errors_slow_a_host_and_retries_wait_the_gap(crawler, serve):
    failing = serve({f"/?{n}": Reply(status=503) for n in range(4)}, "127.0.0.2")
    flaky = serve({"/": in_turn(Raw(b""), Reply(status=500), "ok")}, "127.0.0.3")
    crawler.run(
        flaky.url(),
        *(failing.url(f"/?{n}") for n in range(4)),
        sites={
            failing.host: {"fetch": {"retries": 0}},
            flaky.host: {"fetch": {"delay": 0.6}},
        },
    )
    assert all(
        gap >= least for gap, least in zip(gaps(failing.hits)[1:], [0.1, 0.2, 0.4], strict=True)
    )
    assert flaky.paths() == ["/"] * 3
    assert min(gaps(flaky.hits)) >= 0.6
    assert crawler.sql("SELECT requests, errors FROM hosts ORDER BY host") == [(5, 4), (4, 2)]
    assert audit(crawler) == []


@pytest.mark.slow
def test_a_dead_host_is_given_up_after_few_requests(crawler, serve, no_back_off):
    def dying(host, answer, robots):
        routes = {"/": in_turn(page(*paths), answer), "/robots.txt": in_turn("", robots)}
        return serve(routes, host, fallback=answer)

    paths = [f"/p{n}" for n in range(300)]
    gone = dying("127.0.0.2", Raw(b""), Raw(b""))
    behind_a_gateway = dying("127.0.0.3", Reply(status=502), "")
    with socket.socket() as closed:
        closed.bind(("127.0.0.4", 0))
        refusing = f"http://127.0.0.4:{closed.getsockname()[1]}"
        seeds = [origin + path for origin in (refusing, "http://none.example") for path in paths]
        crawler.run(gone.url(), behind_a_gateway.url(), *seeds)
    # A URL that had used its retries by then keeps its own reason.
    assert crawler.sql(
        "SELECT host, mode(reason), count(*) FROM urls WHERE outcome = 'failed' "
        "GROUP BY ALL ORDER BY host"
    ) == [
        ("127.0.0.2", "dead_host", 300),
        ("127.0.0.3", "dead_host", 300),
        ("127.0.0.4", "connection", 300),
        ("none.example", "dns", 300),
    ]
    requests = dict(crawler.sql("SELECT host, requests FROM hosts"))
    assert requests["127.0.0.4"] == requests["none.example"] == 3
    assert len(gone.hits) < 15
    assert len(behind_a_gateway.hits) < 100


@pytest.mark.slow
def test_a_run_of_bad_pages_loses_no_good_one(crawler, serve, no_back_off):
    bad, good = [f"/bad{n}" for n in range(100)], [f"/good{n}" for n in range(20)]
    routes = dict.fromkeys([*good, "/robots.txt"], "ok")
    linked = serve(routes | {"/": page(*bad, "/good0"), "/good0": page(*good)}, fallback=Raw(b""))
    listed = serve(routes, "127.0.0.2", fallback=Reply(status=500))
    crawler.run(linked.url(), *map(listed.url, bad + good), fetch={"retries": 1})
    assert Counter(crawler.outcomes(whole_urls=True).values()) == {
        "fetched": 41,
        "failed:connection": 100,
        "failed:status": 100,
    }
    assert crawler.sql("SELECT count(*) FROM pages WHERE status = 200") == [(41,)]


@pytest.mark.slow
def test_a_host_that_refuses_everything_for_a_while_is_not_taken_for_dead(
    crawler, serve, no_back_off
):
    site = serve(fallback=lambda hit: Reply("ok", status=429 if 5 < len(site.hits) < 30 else 200))
    crawler.run(*(site.url(f"/{n}") for n in range(60)), fetch={"retries": 20})
    assert set(crawler.outcomes().values()) == {"fetched"}
