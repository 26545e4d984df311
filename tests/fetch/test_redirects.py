from collections import Counter

from crawl_assets.extract.trial.copies import Copies
from crawl_assets.fetch.single import fetch_one
from crawl_assets.jobs.load import load_job
from crawl_assets.store import warehouse
from crawl_assets.store.home import open_home
from crawl_assets.web.urls import UrlRules
from tests.support.crawler import page
from tests.support.fetching import gaps, hits_of, redirect
from tests.support.server import Reply


def test_redirects_and_refreshes_lead_where_a_browser_would_go(crawler, serve):
    refresh = """<base href="/d/"><meta content="0; URL='n'" http-equiv="Refresh">"""
    routes = {
        "/old/x": redirect("../new/"),
        "/utf8": redirect("/caf\xc3\xa9"),
        "/latin": redirect("/caf\xe9"),
        "/space": redirect("/a b#part"),
        "/refresh": refresh,
        "/header": Reply("wait", headers={"Refresh": "0; url=/by-header"}),
        "/noscript": '<noscript><meta http-equiv=refresh content="0; url=/never"></noscript>',
        "/reload": '<meta http-equiv=refresh content="300">',
        "/twin-1": redirect("/shared"),
        "/twin-2": redirect("/shared"),
        "/created": Reply("made", status=201, headers={"Location": "/never"}),
        **{f"/s{code}": redirect(f"/to{code}", code) for code in (301, 303, 307, 308)},
    }
    site = serve(routes | {"/": page(*routes), "/new/": page("p")}, fallback="ok")
    crawler.run(site.url(), frontier={"max_depth": 2})
    reached = ["/new/", "/new/p", "/caf%C3%A9", "/caf%E9", "/a%20b", "/d/n", "/by-header"]
    reached += ["/shared", "/to301", "/to303", "/to307", "/to308"]
    assert sorted(site.paths()) == sorted(["/", *routes, *reached])
    assert set(crawler.outcomes().values()) == {"fetched"}
    assert crawler.sql("SELECT via, depth FROM urls WHERE url = ?", site.url("/new/")) == [
        (site.url("/old/x"), 1)
    ]
    assert crawler.sql("SELECT status, location FROM pages WHERE url LIKE '%/old/x'") == [
        (302, site.url("/new/"))
    ]


def test_redirects_that_lead_nowhere_get_a_reason_and_no_retry(crawler, serve):
    bad = ["mailto:x@a.example", "data:,x", "http://[x/", "file:///x", None]
    routes = {f"/bad{n}": redirect(location) for n, location in enumerate(bad)}
    routes |= {"/self": redirect("/self"), "/ping": redirect("/pong")}
    routes |= {"/r/0": redirect("/r/1"), "/long": redirect("/" + "x" * 9000), "/ok": "ok"}
    routes |= {"/greedy": redirect("/greedy", headers={"Set-Cookie": "a=1"})}
    site = serve(
        routes | {"/": page(*routes), "/pong": redirect("/ping")},
        fallback=lambda hit: redirect(f"/r/{int(hit.path[3:]) + 1}") if "/r/" in hit.path else None,
    )
    crawler.run(site.url())
    outcomes = crawler.outcomes()
    assert [outcomes[f"/bad{n}"] for n in range(len(bad))] == ["fetched:bad_redirect"] * len(bad)
    for path in ("/self", "/pong", "/greedy"):
        assert outcomes[path] == "fetched:redirect_loop"
    assert (outcomes["/r/20"], outcomes["/r/21"]) == ("fetched", "skipped:redirects")
    assert "skipped:url_too_long" in outcomes.values()
    assert outcomes["/ok"] == "fetched"
    assert {path: n for path, n in Counter(site.paths()).items() if n > 1} == {"/greedy": 2}


def test_a_redirect_back_to_the_same_page_is_followed_when_it_can_end(crawler, serve):
    def gated(hit):
        return page("/inside") if "seen=1" in hit.headers.get("cookie", "") else redirect("/gate")

    site = serve(
        {
            "/": page("/gated", "/p?b=1&a=2", "/tracked"),
            "/gated": gated,
            "/gate": redirect("/gated", headers={"Set-Cookie": "seen=1"}),
            "/p?b=1&a=2": redirect("/p?a=2&b=1"),
            "/p?a=2&b=1": page("/sorted"),
            "/tracked": redirect("/tracked?utm_source=site"),
            "/tracked?utm_source=site": page("/behind"),
        },
        fallback="ok",
    )
    crawler.run(site.url())
    assert {"/inside", "/sorted", "/behind"} <= set(site.paths())
    assert crawler.sql("SELECT url FROM urls WHERE status != 200") == [(site.url("/gate"),)]
    assert set(crawler.outcomes().values()) == {"fetched"}


def test_each_hop_meets_scope_robots_and_delay_and_carries_no_credential(crawler, serve):
    forbids = "User-agent: *\nDisallow: /private\nCrawl-delay: 0.2"
    other = serve({"/robots.txt": forbids}, "127.0.0.2", fallback="ok")
    outside = serve({}, "127.0.0.3")
    routes = {
        "/away": redirect(other.url("/x"), headers={"Set-Cookie": "jar=1"}),
        "/away-private": redirect(other.url("/private")),
        "/out": redirect(outside.url("/y")),
        "/to-private": redirect("/private"),
        "/to-excluded": redirect("/excluded"),
    }
    site = serve(routes | {"/": page(*routes), "/robots.txt": forbids})
    secrets = {"Authorization": "Bearer t", "Cookie": "c=1", "X-Api-Key": "k"}
    crawler.run(
        site.url(),
        scope={"domains": [site.host, other.host], "exclude": ["/excluded"]},
        fetch={"allow_addresses": ["127.0.0.0/8"]},
        sites={site.host: {"fetch": {"headers": secrets}}},
    )
    assert sorted(site.paths()) == sorted(["/", *routes])
    assert (other.paths(), outside.hits) == (["/x"], [])
    private = {name.lower() for name in secrets}
    assert private <= hits_of(site, "/away")[0].headers.keys()
    assert all(private.isdisjoint(hit.headers) for hit in other.hits)
    assert min(gaps(other.hits) + gaps(site.hits)) >= 0.2
    outcomes = crawler.outcomes(whole_urls=True)
    assert outcomes[other.url("/private")] == outcomes[site.url("/private")] == "skipped:robots"
    assert outcomes[outside.url("/y")] == outcomes[site.url("/excluded")] == "skipped:scope"


def test_a_307_or_308_repeats_a_post_and_any_other_redirect_makes_it_a_get(crawler, serve):
    def echo(hit):
        return f"<h1>{hit.method} {hit.body.decode()}</h1>"

    other = serve({"/far": echo}, host="127.0.0.2")
    routes = {f"/{code}": redirect(f"/to{code}", code) for code in (302, 303, 307)}
    routes |= {"/308": redirect(other.url("/far"), 308), "/loop": redirect("/loop", 307)}
    site = serve(routes, fallback=echo)
    seeds = [{"url": site.url(path), "post": {"n": n}} for path in routes for n in (1, 2)]
    keys = {
        "items": {"echo": {"fields": {"said": "h1"}}},
        "fetch": {"allow_addresses": [other.host]},
    }
    crawler.run(*seeds, **keys)
    said = crawler.sql("SELECT split_part(url, '/', 4), said FROM test.echo ORDER BY ALL")
    posts = ['POST {"n":1}', 'POST {"n":2}']
    assert said == [
        *(("far", post) for post in posts),
        ("to302", "GET"),
        ("to303", "GET"),
        *(("to307", post) for post in posts),
    ]
    assert (site.paths().count("/to307"), site.paths().count("/loop")) == (2, 2)
    assert crawler.sql("SELECT DISTINCT reason FROM urls WHERE url LIKE '%/loop'") == [
        ("redirect_loop",)
    ]

    job = load_job(crawler.job_file(*seeds, **keys))
    with open_home(crawler.home) as home, warehouse.connect(home.liveness.scratch) as db:
        for path in ("/307", "/308"):
            link, body = UrlRules().link(site.url(path)), '{"n":2}'
            kept, _ = Copies(home, db, job).find(link, body)
            fresh = fetch_one(home, job, link, body)
            assert kept.body == fresh.body == b'<h1>POST {"n":2}</h1>'
