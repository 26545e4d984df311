import pytest
import trustme

from tests.support.crawler import page
from tests.support.fetching import lake_text, redirect
from tests.support.proxy import Proxy
from tests.support.server import ca_file


def test_https_is_verified_against_the_authority_that_the_job_names(crawler, serve, names):
    authority = trustme.CA()
    trusted = serve({"/": page("/a"), "/a": "ok"}, tls=authority)
    plain = serve({"/": redirect(trusted.url(), 301)})
    unknown = serve({"/": "ok"}, "127.0.0.2", tls=trustme.CA())
    names["wrong.example"] = trusted.host
    misnamed = f"https://wrong.example:{trusted.port}/"
    crawler.run(
        plain.url(), unknown.url(), misnamed, fetch={"ca_file": ca_file(authority, crawler.folder)}
    )
    assert crawler.outcomes(whole_urls=True) == {
        **dict.fromkeys([plain.url(), trusted.url(), trusted.url("/a")], "fetched"),
        **dict.fromkeys([unknown.url(), misnamed], "failed:tls"),
    }


@pytest.mark.slow
def test_a_proxy_comes_from_the_job_or_the_usual_variables(
    crawler, serve, monkeypatch, no_back_off
):
    authority = trustme.CA()
    plain, secure = serve(fallback="ok"), serve({}, "127.0.0.2", authority, fallback="ok")
    direct, refused = (serve({}, f"127.0.0.{n}", fallback="ok") for n in (3, 4))
    fetch = {"ca_file": ca_file(authority, crawler.folder)}
    with Proxy("ann:proxy-secret") as proxy:
        address = proxy.url("ann:proxy-secret")
        sites = {
            direct.host: {"fetch": {"proxy": "none"}},
            refused.host: {"fetch": {"proxy": proxy.url("ann:wrong-secret")}},
        }
        seeds = [site.url(f"/{n}") for n, site in enumerate([plain, secure, direct, refused])]
        crawler.run(*seeds, fetch=fetch | {"proxy": address}, sites=sites)
        assert list(map(crawler.outcomes().get, ["/0", "/1", "/2", "/3"])) == [
            *["fetched"] * 3,
            "failed:proxy",
        ]
        asked = {hit.path for hit in proxy.hits}
        assert {plain.url("/0"), f"{secure.host}:{secure.port}"} <= asked
        assert direct.url("/2") not in asked
        monkeypatch.setenv("http_proxy", address)
        monkeypatch.setenv("no_proxy", direct.host)
        proxy.hits.clear()
        crawler.run(plain.url("/env"), direct.url("/bypass"))
        assert [hit.path for hit in proxy.hits] == [plain.url("/env")]
    assert all("proxy-authorization" not in hit.headers for hit in secure.hits + direct.hits)
    assert "-secret" not in lake_text(crawler)


@pytest.mark.slow
def test_a_private_address_is_refused_on_every_kind_of_hop(crawler, serve, names):
    private = serve({}, "127.0.0.2", fallback="ok")
    allowed = serve({}, "127.0.0.3", fallback="ok")
    names["inner.example"] = private.host
    port = private.port
    hops = {
        "/redirect": redirect(private.url("/redirected")),
        "/refresh": f'<meta http-equiv=refresh content="0; url={private.url("/refreshed")}">',
        "/image": f"<img src=http://[::ffff:{private.host}]:{port}/mapped>",
    }
    links = [f"http://inner.example:{port}/named", f"http://0x7f.2:{port}/hex", allowed.url("/ok")]
    robots = f"Sitemap: {private.url('/map')}"
    site = serve(hops | {"/": page(*hops, *links), "/robots.txt": robots})
    sly = serve({"/robots.txt": redirect(private.url("/rules"))}, "127.0.0.4")
    (crawler.folder / "seeds.txt").write_text(private.url("/listed"))
    crawler.run(
        site.url(),
        sly.url("/sly"),
        start_file="seeds.txt",
        scope={"domains": [site.host, private.host, allowed.host, "inner.example"]},
        frontier={"sitemaps": True},
        fetch={"assets": True, "allow_addresses": [allowed.host]},
    )
    assert private.connections == 0
    outcomes = crawler.outcomes()
    refused = "/redirected /refreshed /mapped /named /hex /map /listed /sly"
    assert {path for path in outcomes if outcomes[path] == "skipped:address"} == {*refused.split()}
    assert outcomes["/ok"] == "fetched"


@pytest.mark.slow
def test_another_jobs_permission_does_not_carry_over(crawler, serve):
    private = serve({}, "127.0.0.2", fallback="ok")
    crawler.run(private.url("/first"), name="trusting")
    (crawler.folder / "seeds.txt").write_text("\n".join(private.url(f"/{n}") for n in range(5)))
    crawler.run(start_file="seeds.txt")
    assert set(crawler.outcomes().values()) == {"skipped:address"}
    assert private.paths() == ["/first"]
