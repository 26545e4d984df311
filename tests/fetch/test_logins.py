import base64

import pytest

from tests.support.crawler import page
from tests.support.fetching import lake_text, redirect
from tests.support.server import Reply
from tests.support.shop import FORM, PASSWORD, Shop

SHOP = {
    "follow": [{"css": "a.next", "pagination": True}, {"css": "a.item"}],
    "items": {"product": {"match": ["/item/*"], "fields": {"name": {"css": "h1"}}}},
}


@pytest.mark.slow
def test_a_shop_behind_a_login_is_crawled_through_200_pages_with_default_limits(crawler, serve):
    shop = Shop(pages=200, lifetime=250)
    site = serve(fallback=shop)
    crawler.run(site.url("/list?page=1"), sites=shop.login(site), **SHOP)
    assert sorted(name for (name,) in crawler.sql("SELECT name FROM test.product")) == sorted(
        f"/item/{n}-{i}" for n in range(1, 201) for i in range(2)
    )
    assert crawler.sql("SELECT state, stopped_by FROM crawls") == [("done", None)]
    assert shop.posts == 3
    text = lake_text(crawler)
    assert "<h1>/item/200-1</h1>" in text
    assert [s for s in (PASSWORD, *shop.tokens, *shop.tokens.values()) if s in text] == []


@pytest.mark.slow
def test_an_ended_session_is_noticed_however_the_site_shows_it(crawler, serve):
    shops = [Shop(1, 9, ending) for ending in ("redirect", "form", "401", "403")]
    sites = [serve({}, f"127.0.0.{n}", fallback=shop) for n, shop in enumerate(shops, 2)]
    crawler.run(
        *(site.url(f"/item/{n}") for site in sites for n in range(40)),
        sites={h: v for s in sites for h, v in s.fallback.login(s).items()},
        fetch={"per_host": 4},
        items=SHOP["items"],
    )
    assert crawler.sql("SELECT count(name), count(*) FROM test.product") == [(4 * 42, 4 * 42)]
    assert crawler.sql("SELECT DISTINCT status FROM urls WHERE outcome != 'skipped'") == [(200,)]


def test_logouts_are_never_followed_and_closed_pages_do_not_end_the_crawl(crawler, serve):
    extra = {
        "/go": redirect("/users/sign_out"),
        "/forbidden": Reply(status=403),
        "/password": FORM + page("/item/behind"),
        "/staff": redirect("/login?next=/staff"),
    }
    shop = Shop(2, extra=extra | {"/": page(*extra, "/leave", "/list?page=1")})
    site = serve(fallback=shop)
    sites = shop.login(site)
    sites[site.host]["login"]["logout"] = ["/leave"]
    crawler.run(site.url(), sites=sites)
    outcomes = crawler.outcomes()
    logouts = {"/logout", "/bye", "/leave", "/users/sign_out"}
    assert {path for path in outcomes if outcomes[path] == "skipped:logout"} == logouts
    assert logouts.isdisjoint(site.paths())
    assert [path for path in outcomes if "failed" in outcomes[path]] == ["/staff"]
    assert outcomes["/item/2-1"] == outcomes["/item/behind"] == "fetched"


def test_a_wrong_password_is_reported_and_not_tried_for_every_url(crawler, serve):
    plain, quiet = Shop(1), Shop(1)
    quiet.wrong_password = "Something went wrong."
    one, two = serve(fallback=plain), serve({}, "127.0.0.2", fallback=quiet)
    crawl = crawler.run(
        *(site.url(f"/item/{n}") for site in (one, two) for n in range(100)),
        sites=plain.login(one, "wrong") | quiet.login(two, "wrong"),
    )
    assert set(crawler.outcomes(whole_urls=True).values()) == {"failed:login"}
    assert (crawl.state, plain.posts) == ("failed", 1)
    assert quiet.posts < 20


def test_a_form_is_not_sent_to_another_site(crawler, serve):
    other = serve({}, "127.0.0.2")
    site = serve({"/login": FORM.replace("/login", other.url("/collect"))})
    crawler.run(site.url(), sites=Shop(1).login(site), fetch={"allow_addresses": [other.host]})
    assert (crawler.outcomes(), other.hits) == ({"/": "failed:login"}, [])


def test_basic_auth_cookies_and_keys_reach_their_site_and_not_the_lake(crawler, serve):
    def needing(header, value, host):
        def answer(hit):
            if hit.headers.get(header) != value:
                return Reply(status=401)
            return Reply(page("/a"), headers={header: value, "Set-Cookie": "id=cookie-secret"})

        return serve({}, host, fallback=answer)

    token = base64.b64encode(f"ann:{PASSWORD}".encode()).decode()
    basic = needing("authorization", f"Basic {token}", "127.0.0.2")
    cookie = needing("cookie", "id=cookie-secret", "127.0.0.3")
    key = needing("x-customer", "key-secret", "127.0.0.4")
    wrong = needing("authorization", "Basic other", "127.0.0.5")
    line = f"{cookie.host}\tFALSE\t/\tFALSE\t0\tid\tcookie-secret\n"
    (crawler.folder / "cookies.txt").write_text(line)
    login = {"login": {"basic": {"username": "ann", "password": PASSWORD}}}
    crawler.run(
        *(site.url() for site in (basic, cookie, key, wrong)),
        sites={
            basic.host: login,
            wrong.host: login,
            cookie.host: {"login": {"cookies": "cookies.txt"}},
            key.host: {"fetch": {"headers": {"X-Customer": "key-secret"}}},
        },
    )
    assert crawler.sql("SELECT count(*) FROM urls WHERE status = 200") == [(6,)]
    assert crawler.outcomes(whole_urls=True)[wrong.url()] == "failed:login"
    text = lake_text(crawler)
    assert "Authorization: [withheld]" in text
    assert [s for s in (token, PASSWORD, "cookie-secret", "key-secret") if s in text] == []


def test_a_session_is_renewed_though_only_public_pages_have_been_read(crawler, serve):
    sessions = []

    def log_in(hit):
        if hit.method == "GET":
            return FORM
        sessions.append(f"id={len(hit.body)}-{hit.started}")
        return redirect("/", 303, {"Set-Cookie": sessions[-1]})

    def members(hit):
        return page() if hit.headers.get("cookie") in sessions else redirect("/login", 302)

    routes = {"/": page("/staff", "/news"), "/staff": Reply(status=403), "/news": page("/later")}
    routes |= {"/login": log_in, "/later": lambda _: sessions.clear() or page("/m/1", "/m/2")}
    site = serve(routes | {"/m/1": members, "/m/2": members})
    crawler.run(site.url(), sites=Shop(1).login(site))
    assert crawler.outcomes()["/m/1"] == crawler.outcomes()["/m/2"] == "fetched"
