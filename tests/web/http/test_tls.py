"""Resumption, chains that lack a link, and client certificates."""

import ssl

import pytest
import uvloop
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, pkcs7

from crawl_assets.errors import InputError
from crawl_assets.web.http import ClientCertificate, Route, check_route, issuers
from tests.support.certificates import issue
from tests.support.fetching import redirect
from tests.support.proxy import Proxy
from tests.support.server import Reply, Site

HOST = "127.0.0.1"
ROOT = issue("root")
MIDDLE = issue("middle", ROOT)
CLOSING = Reply("home", headers={"Connection": "close"})


@pytest.fixture(scope="module")
def route(tmp_path_factory):
    path = tmp_path_factory.mktemp("root") / "root.pem"
    path.write_bytes(ROOT.pem)
    return Route(str(path))


@pytest.fixture(autouse=True)
def no_system_store(monkeypatch, route):
    """Loading it into each new context would take most of these tests' time."""
    monkeypatch.setenv("SSL_CERT_FILE", route.ca_file)


@pytest.fixture
def shows(tmp_path):
    return lambda leaf, *chain: Site({"/": CLOSING}, tls=leaf.server_context(tmp_path, *chain))


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
def test_a_session_is_resumed_with_its_own_origin_alone(caller, route, tmp_path, version):
    context = issue(HOST, ROOT).server_context(tmp_path)
    context.maximum_version = version
    with Site({"/": CLOSING}, tls=context) as site, Site({"/": CLOSING}, tls=context) as other:
        for each in (site, site, site, other):
            assert caller.get(each.url(), route=route).body == b"home"
        assert context.session_stats()["hits"] == 2
        assert caller.failure(site.url().replace(HOST, "a.example"), route=route).reason == "tls"


def test_a_session_too_large_to_keep_costs_no_response(caller, route, tmp_path):
    leaf = issue(HOST, ROOT, "http://a.example/" + "x" * 70_000)
    with Site({"/": CLOSING}, tls=leaf.server_context(tmp_path)) as site:
        assert [caller.get(site.url(), route=route).body for _ in range(2)] == [b"home"] * 2


@pytest.mark.parametrize("need", ["group", "key"])
def test_a_server_that_needs_another_curve_is_reached(caller, route, tmp_path, need):
    leaf = issue(HOST, ROOT, curve=ec.SECP384R1 if need == "key" else ec.SECP256R1)
    context = leaf.server_context(tmp_path)
    if need == "key":
        context.maximum_version = ssl.TLSVersion.TLSv1_2
    else:
        context.set_ecdh_curve("secp384r1")
    with Site({"/": CLOSING}, tls=context) as site:
        assert caller.get(site.url(), route=route).body == b"home"
        before = site.connections
        caller.get(site.url(), route=route)
        assert (site.connections - before, len(site.hits)) == (1, 2)


@pytest.mark.parametrize(
    "body",
    [
        MIDDLE.der,
        MIDDLE.pem,
        pkcs7.serialize_certificates([ROOT.certificate, MIDDLE.certificate], Encoding.DER),
    ],
    ids=["der", "pem", "pkcs7"],
)
def test_a_missing_issuer_is_fetched_once_for_all(caller, site, route, shows, body):
    site.routes.update({"/moved": redirect("/middle"), "/middle": body})
    leaf = issue(HOST, MIDDLE, site.url("/moved"))
    with shows(leaf) as one, shows(leaf, issue("unrelated")) as two:
        responses = caller.together([one.url(), two.url()] * 2, route=route)
        assert {response.body for response in responses} == {b"home"}
        before = one.connections
        caller.get(one.url(), route=route)
        assert one.connections == before + 1
    assert site.paths() == ["/moved", "/middle"]


@pytest.mark.parametrize(("missing", "is_reached"), [(3, True), (4, False)])
def test_only_a_few_links_are_fetched(caller, site, route, shows, missing, is_reached):
    last, url = ROOT, None
    for number in range(missing):
        last = issue(f"link {number}", last, url)
        site.routes[f"/{number}"], url = last.der, site.url(f"/{number}")
    sent = issue("sent", last, url)
    with shows(issue(HOST, sent, site.url("/unneeded")), sent) as server:
        if is_reached:
            assert caller.get(server.url(), route=route).body == b"home"
        else:
            assert caller.failure(server.url(), route=route).reason == "tls"
    assert len(site.hits) == 3


@pytest.mark.parametrize(
    "authority",
    [
        issue("own"),
        issue("own  root", issuer_name="OWN root"),  # the same name to OpenSSL
        issue("own", issue("unknown")),
        issue("own", issuer_name="root"),
        issue("own", ROOT, last_year=2001),
        issue("127.0.0.9", ROOT),
    ],
    ids=["root", "respelled root", "unknown root", "forged", "expired", "no authority"],
)
def test_a_fetched_certificate_earns_no_trust(caller, site, route, shows, authority):
    site.routes["/ca"] = authority.der
    with shows(issue(HOST, authority, site.url("/ca"))) as server:
        failure = caller.failure(server.url(), route=route)
    assert (failure.reason, "not trusted" in str(failure)) == ("tls", True)
    assert (site.paths(), server.hits) == (["/ca"], [])


def test_a_completed_chain_must_still_name_the_host(caller, site, route, shows):
    site.routes["/ca"] = MIDDLE.der
    with shows(issue("127.0.0.9", MIDDLE, site.url("/ca"))) as server:
        assert "mismatch" in str(caller.failure(server.url(), route=route))


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (None, "answers 404"),
        (b"<html>", "no certificate"),
        (MIDDLE.der + issue("own").der, "no certificate"),
        (b"x" * (issuers.MAX_ISSUER_BYTES + 1), "too_large"),
        (redirect("/ca"), "too often"),
        (redirect("https://127.0.0.1/"), "away from http"),
    ],
    ids=["absent", "page", "two", "large", "loop", "https"],
)
def test_an_issuer_that_cannot_be_had_is_named_and_not_asked_again(
    caller, site, route, shows, answer, cause
):
    site.routes["/ca"] = answer
    with shows(issue(HOST, MIDDLE, site.url("/ca"))) as server:
        failure, asked = caller.failure(server.url(), route=route), len(site.hits)
        assert failure.reason == "tls" and cause in str(failure) and site.url("/ca") in str(failure)
        caller.failure(server.url(), route=route)
    assert len(site.hits) == asked


def test_the_issuer_is_fetched_behind_the_guard(caller, site, route, shows):
    with Site({"/ca": MIDDLE.der}, "127.0.0.2") as private:
        site.routes["/away"] = redirect(private.url("/ca"))
        for url in (private.url("/ca"), site.url("/away")):
            with shows(issue(HOST, MIDDLE, url)) as server:
                assert "not a public address" in str(caller.failure(server.url(), route=route))
        assert private.connections == 0


# In early releases of Python 3.11, the stock loop mishandles a failed handshake within TLS.
@pytest.mark.parametrize("caller", [uvloop.new_event_loop], indirect=True, ids=["uvloop"])
def test_the_issuer_is_fetched_through_the_proxy(caller, site, route, shows, tmp_path):
    site.routes["/ca"] = MIDDLE.der
    proxy = Proxy(tls=issue(HOST, ROOT).server_context(tmp_path))
    with shows(issue(HOST, MIDDLE, site.url("/ca"))) as server, proxy:
        caller.get(server.url(), route=Route(route.ca_file, proxy.url()))
    assert site.url("/ca") in [hit.path for hit in proxy.hits]


def test_a_client_certificate_is_shown_on_its_route_alone(caller, route, tmp_path):
    context = issue(HOST, ROOT).server_context(tmp_path)
    context.verify_mode = ssl.CERT_REQUIRED
    context.load_verify_locations(cadata=ROOT.der)
    own = ClientCertificate(issue("127.0.0.7", MIDDLE).save(tmp_path / "own.pem", MIDDLE))
    with Site({"/": "home"}, tls=context) as site:
        assert caller.get(site.url(), route=Route(route.ca_file, None, own)).body == b"home"
        caller.failure(site.url(), route=route)  # with neither that connection nor its session
    with Proxy(tls=context) as proxy:
        through = Route(route.ca_file, proxy.url(), own)
        assert caller.failure(site.url(), route=through).reason == "proxy"
    assert (len(site.hits), proxy.hits) == (1, [])


@pytest.mark.parametrize(
    ("file", "key_file", "passphrase", "cause"),
    [
        ("absent", None, None, "Cannot read the client certificate"),
        ("der", None, None, "openssl pkcs12"),
        ("pem", None, None, "no PEM private key"),
        ("pem", "other", None, "belongs to another certificate"),
        ("pem", "locked", None, "needs its passphrase"),
        ("pem", "locked", "s3cret but wrong", "passphrase does not open"),
    ],
)
def test_an_unusable_client_certificate_is_explained(tmp_path, file, key_file, passphrase, cause):
    files = {"der": MIDDLE.der, "pem": MIDDLE.pem, "other": ROOT.key_pem()}
    for name, data in (files | {"locked": MIDDLE.key_pem("s3cret")}).items():
        (tmp_path / name).write_bytes(data)
    own = ClientCertificate(str(tmp_path / file), key_file and str(tmp_path / key_file), passphrase)
    with pytest.raises(InputError, match=cause) as caught:
        check_route(Route(certificate=own))
    assert "s3cret" not in str(caught.value) + repr(Route(certificate=own))
