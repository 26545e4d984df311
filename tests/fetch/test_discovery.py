import gzip
from collections import Counter

from tests.support.crawler import page
from tests.support.fetching import redirect
from tests.support.server import Reply


def xml(body):
    return Reply(body, headers={"Content-Type": "application/xml"})


def listing(root, entry, urls):
    entries = "".join(f"<{entry}><loc>{url}</loc></{entry}>" for url in urls)
    return f'<{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{root}>'


def test_links_are_read_as_a_browser_reads_them(crawler, serve, names):
    site = serve(fallback="ok")
    names |= dict.fromkeys(["a.example", "xn--bcher-kva.example", "xn--ls8h.example"], site.host)
    port = site.port
    site.routes |= {
        "/x/y": '<base target=_top><base href="/d/"><base href="/e/"><a href="p">',
        "/": "<a href>none</a>"
        + page(
            *("", "javascript:void(0)", "tel:1", "http://[x", "http://a b/", "/ok", "/x/y"),
            *(f"HTTP://A.example:{port}/x/../p#top", "/x/%2e%2e/p", "/p#b", "/p?utm_source=x"),
            *("/%7eu/%c3%a9", "/~u/é", "/a%2Fb", "/a/b", "/P", "/p/"),
            *(f"http://bücher.example:{port}/i", f"http://xn--bcher-kva.example:{port}/i"),
            f"http://xn--ls8h.example:{port}/emoji",
        ),
    }
    crawler.run(
        f"http://a.example:{port}/",
        scope={"domains": ["a.example", "bücher.example", "xn--ls8h.example"]},
        fetch={"allow_addresses": [site.host]},
    )
    expected = "/ /ok /x/y /d/p /p /~u/%C3%A9 /a%2Fb /a/b /P /p/ /i /emoji"
    assert sorted(site.paths()) == sorted(expected.split())


def test_traps_end_with_default_settings_and_the_limit_is_named(crawler, serve):
    def endless(hit):
        if hit.path.startswith("/cal"):
            return page(f"/cal?y={int(hit.path[7:]) + 1}")
        return page("x/y/") if hit.path.startswith("/t/") else "ok"

    site = serve({"/": page("/cal?y=0", "/about", "/t/", "/2024/01/01/")}, fallback=endless)
    crawl = crawler.run(site.url())
    outcomes = crawler.outcomes()
    assert outcomes["/about"] == outcomes["/2024/01/01/"] == "fetched"
    assert {path: outcome for path, outcome in outcomes.items() if outcome != "fetched"} == {
        "/cal?y=10": "skipped:depth",
        "/t/" + "x/y/" * 4: "skipped:trap",
    }
    assert crawl.stopped_by == "max_depth"


def test_sitemaps_and_feeds_give_their_pages_and_bad_ones_a_reason(crawler, serve):
    site, plain = serve(fallback="ok"), serve({"/": "ok"}, "127.0.0.2")
    url = site.url
    image = '<i:image xmlns:i="http://www.google.com/schemas/sitemap-image/1.1">'
    image += f"<i:loc>{url('/no.png')}</i:loc></i:image>"
    cdata = f"\n <![CDATA[{url('/?a=1&b=2')}]]>\n"
    maps = {
        "/404.xml": Reply(status=404),
        "/good.xml": xml(f"<urlset><url><loc>{url('/p1')}</loc>{image}</url></urlset>"),
        "/cdata.xml": xml('\n<?xml version="1.0"?>' + listing("urlset", "url", [cdata])),
        "/zipped.xml.gz": gzip.compress(listing("urlset", "url", [url("/p2")]).encode()),
        "/list.txt": Reply(f"{url('/p3')}\r\n", headers={"Content-Type": "text/plain"}),
        "/moved.xml": redirect("/large.xml"),
        "/bomb.xml.gz": gzip.compress(b"<urlset>" + b" " * 70 * 2**20, 1),
        "/entity.xml": xml(
            f'<!DOCTYPE u [<!ENTITY e "{url("/no")}">]>' + listing("urlset", "url", ["&e;"])
        ),
    }
    site.routes |= maps | {
        "/robots.txt": "Sitemap: /index.xml",
        "/index.xml": xml(listing("sitemapindex", "sitemap", map(url, ["/index.xml", *maps]))),
        "/large.xml": xml(listing("urlset", "url", [url("/p4")]) + " " * 17 * 2**20),
        "/": '<link rel=alternate type="application/rss+xml" href=/rss>'
        '<link rel=alternate type="application/atom+xml" href=/atom>',
        "/rss": xml(f"<rss><channel><item><link>{url('/p5')}</link></item></channel></rss>"),
        "/atom": xml(
            '<feed xmlns="http://www.w3.org/2005/Atom"><entry><link href="/p6"/></entry></feed>'
        ),
    }
    plain.routes["/sitemap.xml"] = xml(listing("urlset", "url", [plain.url("/p7")]))
    crawler.run(url(), plain.url(), frontier={"sitemaps": True})
    pages = ["/?a=1&b=2", *(f"/p{n}" for n in range(1, 7))]
    assert Counter(site.paths()) == Counter([*site.routes.keys() - {"/robots.txt"}, *pages])
    assert "/p7" in plain.paths()
    assert crawler.sql(
        "SELECT url, status, reason FROM urls WHERE kind = 'sitemap' "
        "AND (status = 404 OR reason IS NOT NULL) ORDER BY url"
    ) == [
        (url("/404.xml"), 404, None),
        (url("/bomb.xml.gz"), 200, "too_large"),
        (url("/entity.xml"), 200, "bad_sitemap"),
    ]


def test_a_site_first_met_through_an_asset_still_gives_its_sitemap(crawler, serve):
    other = serve({"/robots.txt": "Sitemap: /map.txt", "/in": "ok"}, "127.0.0.2")
    other.routes["/map.txt"] = Reply(other.url("/listed"), headers={"Content-Type": "text/plain"})
    site = serve(
        {"/": f"<img src={other.url('/i.png')}>{page('/a')}", "/a": page(other.url("/in"))}
    )
    crawler.run(
        site.url(),
        scope={"domains": [site.host, other.host]},
        frontier={"sitemaps": True},
        fetch={"assets": True, "allow_addresses": [other.host]},
    )
    assert "/listed" in other.paths()


def test_assets_are_archived_whatever_their_depth_and_scope(crawler, serve):
    def css(text):
        return Reply(text, headers={"Content-Type": "text/css"})

    cdn = serve(
        {"/robots.txt": "User-agent: *\nDisallow: /no", "/a.js": page("/never")}, "127.0.0.2"
    )
    home = f"""<link rel=stylesheet href=/s.css><script src={cdn.url("/a.js")}></script>
        <img src={cdn.url("/no.png")} srcset="/2x.png 2x"><a href=/deeper>x</a>"""
    routes = {"/": home, "/s.css": css("@import 'more.css';"), "/2x.png": redirect("/real.png")}
    site = serve(routes | {"/more.css": css("p { background: url(bg.png) }")})
    crawler.run(
        site.url(),
        frontier={"max_depth": 0, "max_pages": 1},
        fetch={"assets": True, "allow_addresses": [cdn.host]},
    )
    assert sorted(site.paths()) == sorted([*routes, "/more.css", "/bg.png", "/real.png"])
    assert cdn.paths() == ["/a.js"]


def test_a_site_has_its_own_follow_rules_headers_and_cookies(crawler, serve):
    def made(host):
        home = Reply(
            "<a class=a href=/a></a><a class=b href=/b></a>", 200, {"Set-Cookie": f"h={host}"}
        )
        return serve({"/": home}, host)

    usual, special, forgetful = (made(f"127.0.0.{n}") for n in (2, 3, 4))
    crawler.run(
        *(site.url() for site in (usual, special, forgetful)),
        follow=[{"css": "a.a"}],
        fetch={"headers": {"Accept-Language": "en"}},
        sites={
            special.host: {
                "follow": [{"css": "a.b"}],
                "fetch": {"headers": {"accept-language": "de"}},
            },
            forgetful.host: {"fetch": {"cookies": False}},
        },
    )
    assert [
        (hit.path, hit.headers["accept-language"], hit.headers.get("cookie"))
        for site in (usual, special, forgetful)
        for hit in site.hits[2:]
    ] == [("/a", "en", "h=127.0.0.2"), ("/b", "de", "h=127.0.0.3"), ("/a", "en", None)]
