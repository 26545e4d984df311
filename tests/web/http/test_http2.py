"""HTTP/2 against a server that does what real ones do on a bad day."""

import asyncio
import subprocess
import sys

import pytest
from jh2.errors import ErrorCodes as Code
from jh2.settings import SettingCodes

from crawl_assets.web.http import AddressGuard, HttpFailure, Route
from tests.support.calling import AUTHORITY, named
from tests.support.http2 import HANG_UP, Http2Site
from tests.support.proxy import Proxy


@pytest.fixture
def site():
    with Http2Site(AUTHORITY) as site:
        yield site


@pytest.fixture
def route(ca):
    return Route(ca, http2=True)


def outcome(caller, site, route, path="/x", **options):
    try:
        response = caller.get(site.url(path), route=route, **options)
    except HttpFailure as failure:
        return "stale" if failure.stale else failure.reason
    return f"{response.body.decode()} {response.cut or ''}".strip()


def held_until(count, then):
    """A script that answers nothing until `count` streams are open."""
    streams = []

    def script(stream):
        streams.append(stream)
        return then(*streams) if len(streams) == count else []

    return script


def at_once(caller, site, route, count):
    async def gather():
        sends = (caller.send(site.url("/x"), route=route) for _ in range(count))
        return await asyncio.gather(*sends, return_exceptions=True)

    return caller.run(gather())


def test_it_is_used_only_when_both_sides_offer_it(caller, site, secure_site, route, ca):
    response = caller.get(site.url(), route=route)
    assert (response.body, response.is_http2, response.address) == (b"h2", True, "127.0.0.1")
    assert response.status_line == "HTTP/1.1 200 OK"
    assert caller.get(site.url(), route=Route(ca)).body == b"h1"
    assert not caller.get(secure_site.url(), route=route).is_http2


def test_another_protocol_gets_a_connection_without_it(caller, site, route):
    assert caller.run(caller.client.dial(site.url(), route, 10)).streams is None


def test_a_request_loses_only_the_headers_that_http2_forbids(caller, site, route):
    headers = [("X-A", " \xe9 "), ("Connection", "close"), ("TE", "gzip"), ("Host", "b.example")]
    body = bytes(range(256)) * 1000  # more than the server's window
    caller.get(site.url("/a?b=%7e"), headers=headers, method="POST", body=body, route=route)
    (hit,) = site.hits
    assert hit.body == body
    assert hit.headers == {
        ":method": "POST",
        ":scheme": "https",
        ":authority": "b.example",
        ":path": "/a?b=%7e",
        "x-a": "\xe9",
        "content-length": "256000",
    }
    assert caller.failure(site.url(), headers=[("X", "a\nb")], route=route).reason == "protocol"


def test_requests_share_one_connection_and_other_origins_never_do(caller, site, route):
    site.scripts["/x"] = held_until(
        5, lambda *streams: [each.ok(b"%d" % each.number) for each in reversed(streams)]
    )
    assert [r.body for r in at_once(caller, site, route, 5)] == [b"1", b"3", b"5", b"7", b"9"]
    caller.get(site.url(), route=route)
    caller.get(named(site, "a.example"), route=route)
    assert [hit.connection for hit in site.hits] == [1] * 6 + [2]


def test_the_servers_limit_on_streams_is_kept(caller, route):
    with Http2Site(AUTHORITY, settings={SettingCodes.MAX_CONCURRENT_STREAMS: 1}) as site:
        caller.get(site.url(), route=route)
        assert {r.body for r in at_once(caller, site, route, 2)} == {b"h2"}
    assert sorted(hit.connection for hit in site.hits) == [1, 1, 2]


def test_the_guard_and_a_proxy_apply(caller, site, route, ca):
    with Proxy() as proxy:
        assert caller.get(site.url(), route=Route(ca, proxy.url(), http2=True)).body == b"h2"
        assert len(proxy.hits) == 1
    caller.configure(AddressGuard())
    assert (outcome(caller, site, route), site.connections) == ("address", 1)


def test_interim_heads_and_trailers_are_dropped_and_a_header_stays_one_line(caller, site, route):
    site.scripts["/"] = lambda s: [
        s.head(103, ("link", "</a>")),
        s.head(200, ("X-A", b"\xe9\r\nb: c"), ("set-cookie", "a"), ("set-cookie", "b")),
        s.data(b"body", end=False),
        s.block([("x-late", "1")], end=True),
    ]
    response = caller.get(site.url(), route=route)
    assert (response.status, response.body, response.cut) == (200, b"body", None)
    assert response.fields == {"x-a": "\xe9  b: c", "set-cookie": "a"}
    assert response.all("Set-Cookie") == ["a", "b"]


def length(count):
    return ("content-length", str(count))


def begun(stream, *headers):
    return stream.head(200, *headers) + stream.data(b"ab", end=False)


# The script, what the request gives, and the protocol of the next one.
CASES = {
    "not modified": (lambda s: [s.head(304, length(9), end=True)], "", "h2"),
    "goaway first": (lambda s: [s.go_away(s.number) + s.ok()], "h2", "h2"),
    "goaway in the body": (lambda s: [begun(s), s.go_away(2**31 - 1), s.data(b"c")], "abc", "h2"),
    "goaway unprocessed": (lambda s: [s.go_away(1)], "stale", "h2"),
    "goaway for load": (lambda s: [s.go_away(1, Code.ENHANCE_YOUR_CALM)], "connection", "h2"),
    "refused": (lambda s: [s.reset(Code.REFUSED_STREAM)], "stale", "h2"),
    "reset when whole": (lambda s: [begun(s, length(2)), s.reset(0)], "ab", "h2"),
    "closed": (lambda s: [HANG_UP], "stale", "h2"),
    "closed in the body": (lambda s: [begun(s), HANG_UP], "ab truncated", "h2"),
    "no promised body": (lambda s: [s.head(200, length(9), end=True)], "truncated", "h2"),
    "too large": (lambda s: [begun(s), s.data(b"cde")], "abcd too_large", "h2"),
    "just fits": (lambda s: [begun(s), s.data(b"cd")], "abcd", "h2"),
    "reset": (lambda s: [s.reset(Code.INTERNAL_ERROR)], "connection", "h1"),
    "reset in the body": (lambda s: [begun(s), s.reset(Code.CANCEL)], "ab truncated", "h1"),
    "1.1 required": (lambda s: [s.reset(Code.HTTP_1_1_REQUIRED)], "stale", "h1"),
    "1.1 required of all": (lambda s: [s.go_away(3, Code.HTTP_1_1_REQUIRED)], "stale", "h1"),
    "protocol error": (lambda s: [begun(s), s.reset(Code.PROTOCOL_ERROR)], "stale", "h1"),
    "misdirected": (lambda s: [s.head(421, end=True)], "stale", "h1"),
    "wrong length": (lambda s: [begun(s, length(9)), s.data(b"c")], "stale", "h1"),
    "no status": (lambda s: [s.block([("a", "b")], end=True)], "stale", "h1"),
    "no head": (lambda s: [s.data(b"ab")], "stale", "h1"),
    "huge head": (lambda s: [s.head(200, ("a", "b" * 300_000))], "stale", "h1"),
    "bad index": (lambda s: [s.block(b"\x80")], "stale", "h1"),
    "short block": (lambda s: [s.block(b"\0\1a\x7f")], "stale", "h1"),
    "bad frame": (lambda s: [b"\0\0\1\6\0\0\0\0\0x"], "stale", "h1"),
}


@pytest.mark.parametrize(("script", "expected", "then"), CASES.values(), ids=CASES)
def test_each_ending_of_a_stream(caller, site, route, script, expected, then):
    site.scripts["/x"] = script
    caller.get(site.url(), route=route)
    assert outcome(caller, site, route, max_body=4) == expected
    assert outcome(caller, site, route, "/") == then
    assert site.paths() == ["/", "/x", "/"]


@pytest.mark.parametrize(
    ("script", "last"),
    [
        (lambda s: [s.reset(Code.REFUSED_STREAM)], ["stale", "h1"]),
        (lambda s: [s.go_away(0)], ["stale", "h1"]),
        (lambda s: [HANG_UP], ["connection", "h1"]),
    ],
    ids=["refused", "goaway", "closed"],
)
def test_free_retries_come_to_an_end(caller, site, route, script, last):
    site.scripts["/x"] = script
    caller.get(site.url(), route=route)
    assert [outcome(caller, site, route) for _ in range(3)] == ["stale", *last]


def test_a_server_that_names_http2_and_speaks_none_is_asked_over_http1(caller, site, route):
    site.greeting = b"HTTP/1.1 400 Bad Request\r\n\r\n"
    assert [outcome(caller, site, route) for _ in range(2)] == ["stale", "h1"]


def test_goaway_spares_the_streams_before_it(caller, site, route):
    site.scripts["/x"] = held_until(3, lambda a, b, c: [a.go_away(b.number) + b.ok(), a.ok()])
    first, second, third = at_once(caller, site, route, 3)
    assert (first.body, second.body, third.stale) == (b"h2", b"h2", True)
    caller.wait_until(lambda: site.open_connections == 0)


def test_a_stream_that_is_cut_or_cancelled_spares_its_neighbour(caller, site, route):
    streams = []
    site.scripts["/wait"] = lambda s: streams.append(s) or []
    site.scripts["/x"] = lambda s: [begun(s), s.data(b"c" * 2000, end=False), streams[0].ok()]

    async def start():
        return [asyncio.create_task(caller.send(site.url("/wait"), route=route)) for _ in "ab"]

    kept, cancelled = caller.run(start())
    caller.wait_until(lambda: len(streams) == 2)

    async def finish():
        large = asyncio.create_task(caller.send(site.url("/x"), route=route))
        await asyncio.sleep(0)
        cancelled.cancel()
        return await large, await kept

    large, whole = caller.run(finish())
    assert (large.cut, whole.body, site.connections) == ("too_large", b"h2", 1)
    caller.wait_until(lambda: site.open_connections == 0)


@pytest.mark.parametrize("frames", [[], [b"HTTP/1.1 200 OK\r\n\r\n"]], ids=["silence", "no frame"])
def test_after_a_timeout_http1_is_tried(caller, site, route, frames):
    site.scripts["/x"] = lambda s: frames
    caller.get(site.url(), route=route)
    assert outcome(caller, site, route, timeout=0.05) == "timeout"
    assert (outcome(caller, site, route, "/"), site.connections) == ("h1", 2)


def test_a_connection_gives_its_place_up_when_its_streams_have_ended(caller, site, route):
    caller.configure(max_connections=1)
    urls = [site.url(), named(site, "a.example")] * 3
    assert {response.body for response in caller.together(urls, route=route)} == {b"h2"}


def test_what_only_some_crawls_need_is_not_imported_at_the_start():
    found = "{'jh2', 'cryptography'} & {*sys.modules}"
    code = f"import sys, crawl_assets.web.http; sys.exit(bool({found}))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
