import pytest

from crawl_assets.errors import InputError
from crawl_assets.web.http import AddressGuard, Route, check_route
from tests.support.calling import named
from tests.support.proxy import SocksProxy
from tests.support.server import LoopbackServer


@pytest.mark.parametrize(("scheme", "asked"), [("socks5", "127.0.0.1"), ("socks5h", "a.example")])
def test_it_carries_both_schemes(caller, site, secure_site, ca, scheme, asked):
    with SocksProxy("me:s3@c:ret", {"a.example": "127.0.0.1"}) as proxy:
        route = Route(ca, proxy.url("me:s3%40c:ret", scheme))
        for target in (site, site, secure_site):
            assert caller.get(named(target, "a.example"), route=route).body == b"home"
    assert [hit.path for hit in proxy.hits] == [f"{asked}:{s.port}" for s in (site, secure_site)]
    assert (site.hits[0].path, list(site.hits[0].headers)) == ("/", ["host"])


def test_a_refusal_gives_its_cause_and_no_password(caller, site, closed_port):
    with SocksProxy("me:s3cret") as proxy:
        for login, url, cause in [
            (None, site.url(), "wants a user name and password"),
            ("me:s3cret2", site.url(), "refused the user name and password"),
            ("me:s3cret", f"http://127.0.0.1:{closed_port}/", "connection refused"),
        ]:
            failure = caller.failure(url, route=Route(proxy=proxy.url(login)))
            assert failure.reason == "proxy" and cause in str(failure)
            assert "s3cret" not in repr(failure)
    with pytest.raises(InputError, match="255 bytes"):
        check_route(Route(proxy=proxy.url("me:" + "x" * 256)))


@pytest.mark.parametrize(("answer", "cause"), [(b"HTTP/1.1", "not speak"), (b"\5", "closed")])
def test_another_kind_of_server_is_reported(caller, site, answer, cause):
    with LoopbackServer() as other:
        other.serve = lambda peer, stream, number: (stream.read(3), peer.sendall(answer))
        route = Route(proxy=f"socks5://127.0.0.1:{other.port}")
        assert cause in str(caller.failure(site.url(), route=route))


@pytest.mark.parametrize("scheme", ["socks5", "socks5h"])
def test_the_target_is_judged(caller, site, scheme):
    caller.configure(AddressGuard())
    with SocksProxy(names={"remote.example": "127.0.0.1"}) as proxy:
        route = Route(proxy=proxy.url(scheme=scheme))
        for host in ["127.0.0.1", "b.example"]:
            assert caller.failure(named(site, host), route=route).reason == "address"
        assert proxy.connections == 0
        if scheme == "socks5":
            assert caller.failure(named(site, "remote.example"), route=route).reason == "dns"
        else:
            assert caller.get(named(site, "remote.example"), route=route).body == b"home"


def test_the_proxy_is_given_each_allowed_address_in_turn(caller, site, monkeypatch):
    caller.names["b.example"] = ["127.0.0.9", "127.0.0.2", "127.0.0.1"]
    with SocksProxy() as proxy:
        proxy.names["127.0.0.2"] = "nowhere"
        monkeypatch.setenv("ALL_PROXY", proxy.url())
        caller.configure(AddressGuard(allowed_networks=["127.0.0.0/30"]))
        assert caller.get(named(site, "b.example")).body == b"home"
    assert [hit.path for hit in proxy.hits] == [f"127.0.0.{n}:{site.port}" for n in (2, 1)]
