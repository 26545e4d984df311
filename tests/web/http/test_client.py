"""The client against loopback servers, under both event loops. Names go to a mock resolver."""

import asyncio
import itertools
import socket
import subprocess
import sys
import time

import httpx
import psutil
import pytest

from crawl_assets.errors import InputError
from crawl_assets.web.http import (
    AddressGuard,
    Client,
    Route,
    check_route,
    pool,
)
from crawl_assets.web.http.transport import GuardedTransport
from tests.support.calling import AUTHORITY, named
from tests.support.proxy import Proxy
from tests.support.server import Raw, Reply, Site

ABC = b"HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nabc"


def test_only_host_and_length_are_added_and_the_target_is_untouched(caller, site):
    caller.get(site.url("/a/../%e9|?q=[%7e]"), headers=[("X", "\xe9")], method="POST", body=b"hi")
    (hit,) = site.hits
    assert (hit.method, hit.path, hit.body) == ("POST", "/a/../%e9|?q=[%7e]", b"hi")
    assert hit.headers == {"host": f"127.0.0.1:{site.port}", "x": "\xe9", "content-length": "2"}


def test_a_line_break_in_a_request_is_refused_before_connecting(caller, site):
    for header in [("X", "a\r\nY: b"), ("X", "a\n"), ("X\n", "a"), ("Host", "a\r")]:
        assert caller.failure(site.url(), headers=[header]).reason == "protocol"
    assert caller.failure(site.url("/a\r\nX: b")).reason == "protocol"
    assert caller.failure(site.url(), method="GET /\n").reason == "protocol"
    assert site.connections == 0


def test_a_connection_is_reused(caller, site):
    responses = [caller.get(site.url()) for _ in range(3)]
    assert {(r.status_line, r.body, r.address, r.cut) for r in responses} == {
        ("HTTP/1.1 200 OK", b"home", "127.0.0.1", None)
    }
    assert site.connections == 1


@pytest.mark.parametrize("is_tls", [False, True])
def test_a_body_stops_at_each_limit_with_its_own_reason(caller, site, secure_site, ca, is_tls):
    site, route = secure_site if is_tls else site, Route(ca)
    head = b"HTTP/1.1 200 OK\r\n\r\n"
    site.routes["/drip"] = Raw(itertools.chain([head + b"x"], itertools.repeat(b"x")), pause=0.05)
    site.routes["/flood"] = Raw(itertools.chain([head], itertools.repeat(b"x" * 65536)))
    site.routes["/short"] = Raw(ABC[:-1])
    site.routes["/whole"] = Raw([head, b"x" * 900])
    flood = caller.get(site.url("/flood"), route=route)
    assert (flood.cut, len(flood.body)) == ("too_large", 1000)
    drip = caller.get(site.url("/drip"), timeout=0.5, route=route)
    assert (drip.cut, drip.body[:1]) == ("timeout", b"x")
    short = caller.get(site.url("/short"), route=route)
    assert (short.cut, short.body) == ("truncated", b"ab")
    whole = caller.get(site.url("/whole"), route=route)
    assert (whole.cut, len(whole.body)) == (None, 900)


def test_no_answer_has_a_reason(caller, site, closed_port):
    site.routes.update({"/slow": Reply(delay=30), "/mute": Raw(b"")})
    assert caller.failure(site.url("/slow"), timeout=0.1).reason == "timeout"
    mute = caller.failure(site.url("/mute"))
    assert (mute.reason, mute.stale) == ("connection", False)
    assert "refused" in str(caller.failure(f"http://127.0.0.1:{closed_port}/"))
    assert caller.failure("http://unknown.example/").reason == "dns"
    assert caller.failure("http://slow.example/", timeout=0.05).reason == "timeout"


def test_a_silent_tls_handshake_times_out_and_frees_its_place(caller, site):
    caller.configure(max_connections=1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"https://127.0.0.1:{silent.getsockname()[1]}/"
        assert caller.failure(url, timeout=0.2).reason == "timeout"
    assert caller.get(site.url()).body == b"home"


@pytest.mark.parametrize("chunks", [[ABC + ABC], [ABC, ABC]], ids=["at once", "later"])
def test_surplus_bytes_are_not_the_next_response(caller, site, chunks):
    site.routes["/long"] = Raw(chunks, pause=0.02, close=False)
    assert caller.get(site.url("/long")).body == b"abc"
    time.sleep(0.3)
    assert caller.get(site.url()).body == b"home"


def test_a_connection_closed_while_the_loop_was_busy_is_not_used(caller, site):
    caller.get(site.url())
    site.drop_connections()
    time.sleep(0.05)
    assert caller.get(site.url()).body == b"home"


def test_a_request_is_never_resent_and_is_stale_only_once_in_a_row(caller, site):
    site.routes["/fatal"] = Raw(b"")
    caller.together([site.url()] * 3)
    first = caller.failure(site.url("/fatal"))
    assert (first.reason, first.stale, site.paths().count("/fatal")) == ("connection", True, 1)
    assert not caller.failure(site.url("/fatal")).stale


def test_an_idle_connection_is_closed_after_a_while(caller, site, monkeypatch):
    monkeypatch.setattr(pool, "IDLE_SECONDS", 0.05)
    caller.get(site.url())
    caller.wait_until(lambda: site.open_connections == 0)


def test_cancelling_closes_the_connection(caller, site):
    site.routes["/hang"] = Raw(b"", close=False)
    task = caller.run(_start(caller.send(site.url("/hang"), timeout=60)))
    caller.wait_until(lambda: site.hits)
    task.cancel()
    caller.wait_until(lambda: site.open_connections == 0)
    assert task.cancelled()


async def _start(work):
    return asyncio.create_task(work)


def test_open_sockets_stay_within_the_limit(caller, site):
    def count(hit):
        sockets = psutil.Process().net_connections("tcp4")
        return str(sum(1 for each in sockets if each.raddr and each.raddr.port == site.port))

    site.routes["/"] = count
    caller.configure(AddressGuard(allowed_networks=["127.0.0.1"]), max_connections=3)
    caller.names = {f"h{number}.example": ["127.0.0.1"] for number in range(12)}
    urls = [named(site, host) for host in caller.names]
    responses = [caller.get(url) for url in urls] + caller.together(urls)
    assert max(int(response.body) for response in responses) == 3


def test_the_least_recently_used_connection_is_evicted(caller, site):
    caller.configure(AddressGuard(allowed_networks=["127.0.0.1"]), max_connections=2)
    for host in ["a.example", "b.example", "a.example", "127.0.0.1", "a.example", "b.example"]:
        caller.get(named(site, host))
    assert [hit.connection for hit in site.hits] == [1, 2, 1, 3, 1, 4]


def test_the_guard_refuses_before_connecting(caller, site):
    caller.configure(AddressGuard(["a.example"]))
    for host in ["127.0.0.1", "b.example", "[::ffff:7f00:1]"]:
        assert caller.failure(named(site, host)).reason == "address"
    assert site.connections == 0
    assert caller.get(named(site, "a.example")).body == b"home"


def test_one_lookup_serves_all_and_only_allowed_addresses_are_tried_in_turn(caller, site):
    caller.configure(AddressGuard(allowed_networks=["127.0.0.0/30"]))
    caller.names["b.example"] = ["127.0.0.9", "127.0.0.2", "127.0.0.1"]
    with Site(host="127.0.0.9", port=site.port) as refused, socket.socket() as dead:
        dead.bind(("127.0.0.2", site.port))
        responses = caller.together([named(site, "b.example")] * 4)
    assert {response.address for response in responses} == {"127.0.0.1"}
    assert (caller.lookups, refused.connections) == (["b.example"], 0)


def test_the_system_resolver_is_the_default(caller, site):
    caller.client = Client(AddressGuard(allowed_networks=["127.0.0.1"]))
    assert caller.get(named(site, "localhost")).body == b"home"


def test_tls_is_verified(caller, secure_site, ca, monkeypatch):
    caller.configure(AddressGuard(allowed_networks=["127.0.0.1"]))
    caller.names["other.example"] = ["127.0.0.1"]
    assert caller.get(named(secure_site, "a.example"), route=Route(ca)).body == b"home"
    unknown = caller.failure(named(secure_site, "a.example"))
    assert (unknown.reason, "not trusted" in str(unknown)) == ("tls", True)
    assert caller.failure(named(secure_site, "other.example"), route=Route(ca)).reason == "tls"
    monkeypatch.setenv("SSL_CERT_FILE", ca)
    assert caller.get(secure_site.url()).body == b"home"


@pytest.mark.parametrize("proxy_tls", [None, AUTHORITY], ids=["http", "https"])
def test_a_proxy_carries_both_schemes_and_keeps_its_password(
    caller, site, secure_site, ca, proxy_tls
):
    with Proxy("me:s3@cret", tls=proxy_tls) as proxy:
        for target in (site, secure_site):
            good = Route(ca, proxy.url("me:s3%40cret"))
            assert caller.get(target.url(), route=good).body == b"home"
            assert "proxy-authorization" not in target.hits[0].headers
            failure = caller.failure(target.url(), route=Route(ca, proxy.url("me:wrong")))
            assert (failure.reason, "wrong" in repr(failure)) == ("proxy", False)
    assert [(hit.method, hit.path) for hit in proxy.hits[::2]] == [
        ("GET", site.url()),
        ("CONNECT", f"127.0.0.1:{secure_site.port}"),
    ]


def test_the_target_is_judged_behind_a_proxy(caller, site, closed_port):
    caller.configure(AddressGuard())
    with Proxy(names={"remote.example": "127.0.0.1"}) as proxy:
        route = Route(proxy=proxy.url())
        for host in ["127.0.0.1", "b.example"]:
            assert caller.failure(named(site, host), route=route).reason == "address"
        assert proxy.connections == 0
        assert caller.get(named(site, "remote.example"), route=route).body == b"home"
    dead = Route(proxy=f"127.0.0.1:{closed_port}")
    assert caller.failure(named(site, "remote.example"), route=dead).reason == "proxy"


@pytest.mark.parametrize(
    ("variable", "no_proxy", "setting", "host", "is_used"),
    [
        ("http_proxy", "", None, "a.example", True),
        ("ALL_PROXY", "ample, a.example:1", None, "a.example", True),
        ("https_proxy", "", None, "a.example", False),
        ("http_proxy", "", "none", "a.example", False),
        ("HTTP_PROXY", "x, .example", None, "a.example", False),
        ("http_proxy", "127.0.0.0/8", None, "127.0.0.1", False),
        ("http_proxy", "*", None, "a.example", False),
    ],
)
def test_proxy_variables(caller, site, monkeypatch, variable, no_proxy, setting, host, is_used):
    with Proxy(names={"a.example": "127.0.0.1"}) as proxy:
        monkeypatch.setenv(variable, proxy.url())
        monkeypatch.setenv("NO_PROXY", no_proxy)
        caller.configure()
        assert caller.get(named(site, host), route=Route(proxy=setting)).body == b"home"
    assert bool(proxy.hits) == is_used


@pytest.mark.parametrize("proxy", ["socks4://me:s3cret@p:1", "http://me:s3cret", "me:s3cret@", ""])
def test_a_bad_proxy_is_refused_without_quoting_it(proxy):
    with pytest.raises(InputError) as caught:
        check_route(Route(proxy=proxy))
    assert "s3cret" not in str(caught.value) + repr(Route(proxy=proxy))


def test_a_ca_file_is_checked_as_people_save_it(tmp_path):
    path = tmp_path / "ca.pem"
    with pytest.raises(InputError, match="Cannot read"):
        check_route(Route(str(path)))
    for junk in ["", "hello"]:
        path.write_text(junk)
        with pytest.raises(InputError, match="no PEM or DER"):
            check_route(Route(str(path)))
    for encoding in ["utf-8-sig", "utf-16"]:
        path.write_text(
            "# Bücher\n" + AUTHORITY.cert_pem.bytes().decode(), encoding, newline="\r\n"
        )
        check_route(Route(str(path)))


def test_httpx_works_behind_the_guard_on_every_hop(caller, site):
    site.routes["/hook"] = lambda hit: hit.body
    site.routes["/away"] = Reply(status=302, headers={"Location": named(site, "b.example")})
    site.routes["/short"] = Raw(ABC[:-1])

    async def call():
        transport = GuardedTransport(AddressGuard(["127.0.0.1"]), resolver=caller.resolve)
        async with httpx.AsyncClient(transport=transport, follow_redirects=True) as client:
            assert (await client.post(site.url("/hook"), json={"a": 1})).json() == {"a": 1}
            with pytest.raises(httpx.ConnectError, match="not a public address"):
                await client.get(site.url("/away"))
            with pytest.raises(httpx.RemoteProtocolError, match="truncated"):
                await client.get(site.url("/short"))

    caller.run(call())
    assert site.paths() == ["/hook", "/away", "/short"]


def test_the_client_does_not_import_httpx():
    code = "import sys, crawl_assets.web.http; sys.exit('httpx' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
