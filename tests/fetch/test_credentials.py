import base64
import gzip

import pytest
import trustme

from crawl_assets import plugins
from crawl_assets.jobs.plugins import HOOKS, Registry
from tests.support.crawler import page
from tests.support.fetching import hits_of, lake_text, redirect
from tests.support.server import Reply, ca_file
from tests.support.shop import FORM, PASSWORD, Shop

KEY = "key-7f3a9c1e"
BASIC = {"basic": {"username": "ann", "password": PASSWORD}}
AUTHORITY = trustme.CA()


@pytest.fixture
def tls(tmp_path):
    return {"ca_file": ca_file(AUTHORITY, tmp_path)}


def sent(site):
    names = {"authorization", "x-key", "cookie"}
    return {name for hit in site.hits for name in hit.headers.keys() & names}


@pytest.mark.slow
def test_a_sites_credentials_stay_with_its_origin(crawler, serve, tls):
    plain, other_port = serve({"/p": Reply(status=401)}), serve({"/q": page()}, tls=AUTHORITY)
    front = Reply(page("/down", other_port.url("/q"), "/a"), headers={"Set-Cookie": "id=1"})
    site = serve({"/": front, "/down": redirect(plain.url("/p")), "/a": page()}, tls=AUTHORITY)
    own = {"login": BASIC, "fetch": {"headers": {"X-Key": KEY}}}
    crawler.run(site.url(), sites={site.host: own}, fetch=tls)
    assert sent(site) == {"authorization", "x-key", "cookie"}
    assert (plain.paths(), other_port.paths()) == (["/p"], ["/q"])
    assert sent(plain) == sent(other_port) == set()
    ((error,),) = crawler.sql("SELECT error FROM urls WHERE status = 401")
    assert error == f"the job's credentials were not sent: no seed is on {plain.origin}"


@pytest.mark.slow
def test_the_jobs_credentials_go_to_its_seeds_alone(crawler, serve):
    other, listed = serve({"/": page()}, "127.0.0.2"), serve({"/": page()}, "127.0.0.3")
    site = serve({"/": redirect(other.url())})
    (crawler.folder / "seeds.txt").write_text(listed.url())
    headers = {"Authorization": f"Bearer {KEY}", "Accept-Language": "de"}
    fetch = {"headers": headers, "allow_addresses": ["127.0.0.0/8"]}
    crawler.run(site.url(), start_file="seeds.txt", fetch=fetch)
    assert sent(site) == sent(listed) == {"authorization"}
    assert sent(other) == set()
    assert hits_of(other, "/")[0].headers["accept-language"] == "de"


@pytest.mark.slow
@pytest.mark.parametrize("way", ["action", "page", "307"])
def test_a_password_never_goes_down_to_http(crawler, serve, tls, way):
    plain = serve({"/login": FORM})

    def login(hit):
        if way == "action":
            return FORM.replace("/login", plain.url("/login"))
        is_moved = way == "page" or hit.method == "POST"
        return redirect(plain.url("/login"), 307) if is_moved else FORM

    site = serve({"/login": login}, tls=AUTHORITY)
    crawler.run(site.url(), sites=Shop(1).login(site), fetch=tls)
    assert crawler.outcomes() == {"/": "failed:login"}
    assert [hit for hit in plain.hits if hit.body] == []


@pytest.mark.slow
def test_a_login_may_pass_through_another_port(crawler, serve):
    def guarded(hit):
        return page() if hit.headers.get("cookie") == "id=1" else Reply(status=401)

    site = serve({"/": guarded})
    door = serve({"/login": redirect(site.url(), 303, {"Set-Cookie": "id=1"})})
    site.routes["/login"] = FORM.replace("/login", door.url("/login"))
    crawler.run(site.url(), sites=Shop(1).login(site))
    assert crawler.outcomes() == {"/": "fetched"}


@pytest.mark.slow
def test_a_hook_with_a_secret_does_not_follow_a_redirect(crawler, serve, monkeypatch):
    class Sign(plugins.Hook):
        class Options(plugins.Settings):
            key: plugins.Secret

        def request(self, request):
            request.headers["X-Key"] = self.options.key

    monkeypatch.setitem(HOOKS.built_in, "sign", "sign")
    monkeypatch.setattr(Registry, "find", lambda self, name: Sign)
    other = serve({"/": page()}, "127.0.0.2")
    site = serve({"/": redirect(other.url())})
    fetch = {"hooks": [{"sign": {"key": KEY}}], "allow_addresses": [other.host]}
    crawler.run(site.url(), fetch=fetch)
    assert (sent(site), sent(other), other.paths()) == ({"x-key"}, set(), ["/"])


@pytest.mark.slow
def test_a_page_that_prints_a_credential_is_kept_without_it(crawler, serve):
    def echo(hit):
        text = f"<h1>Debug</h1><p>{hit.headers}, {PASSWORD}, ann</p><a href=/next>next</a>"
        headers = {"Content-Encoding": "gzip", "X-Seen": KEY, "Set-Cookie": f"id={'5e' * 12}"}
        return Reply(gzip.compress(text.encode()), headers=headers)

    site = serve(fallback=echo)
    own = {"login": BASIC, "fetch": {"headers": {"X-Key": KEY}}}
    crawler.run(site.url(), sites={site.host: own}, items={"it": {"fields": {"text": "p"}}})
    texts = [text for (text,) in crawler.sql("SELECT text FROM test.it")]
    assert len(texts) == 2 and all(text.endswith("[withheld], ann") for text in texts)
    token, kept = base64.b64encode(f"ann:{PASSWORD}".encode()).decode(), lake_text(crawler)
    assert [secret for secret in (KEY, PASSWORD, token, "5e" * 12) if secret in kept] == []


@pytest.mark.slow
@pytest.mark.parametrize("closed", [Reply(status=403), redirect("/login"), Reply(FORM)])
def test_closed_pages_cost_a_few_logins_and_a_real_end_is_still_noticed(crawler, serve, closed):
    paths = [f"/{'closed' if n % 3 == 0 else 'item'}/{n}" for n in range(90)]
    shop = Shop(1, 80, "403", extra=dict.fromkeys(paths[::3], closed))
    site = serve(fallback=shop)
    crawler.run(*map(site.url, paths), sites=shop.login(site), frontier={"max_depth": 0})
    assert shop.posts <= 4
    assert crawler.sql("SELECT count(*) FROM urls WHERE url LIKE '%/item/%' AND status = 200") == [
        (60,)
    ]


def test_a_wrong_basic_password_is_not_sent_for_every_url(crawler, serve):
    site = serve(fallback=Reply(status=401))
    crawler.run(*(site.url(f"/{n}") for n in range(30)), sites={site.host: {"login": BASIC}})
    assert set(crawler.outcomes().values()) == {"failed:login"}
    assert len(site.paths()) == 5


@pytest.mark.slow
@pytest.mark.parametrize(("password", "refusals"), [("wrong", 5), (PASSWORD, 20)])
def test_only_a_closed_page_shows_that_a_basic_password_works(crawler, serve, password, refusals):
    right = f"Basic {base64.b64encode(f'ann:{PASSWORD}'.encode()).decode()}"
    paths = ["/team/1", "/about", *(f"/board/{n}" for n in range(20)), "/team/2"]

    def guarded(hit):
        is_open = hit.path.startswith("/team/") and hit.headers.get("authorization") == right
        return page() if is_open else Reply(status=401)

    site = serve({"/": page(*paths), "/about": page()}, fallback=guarded)
    login = {"basic": {"username": "ann", "password": password}}
    crawler.run(site.url(), sites={site.host: {"login": login}}, frontier={"skip_waste": False})
    assert crawler.sql("SELECT count(*) FROM pages WHERE status = 401") == [(refusals,)]
    assert crawler.outcomes()["/team/2"] == ("fetched" if password == PASSWORD else "failed:login")


RULES = Reply("User-agent: *\nDisallow: /private/")


@pytest.mark.slow
def test_robots_txt_is_asked_again_by_a_login(crawler, serve):
    def answer(hit):
        if hit.headers.get("authorization") != f"Basic {token}":
            return Reply(status=401)
        return RULES if hit.path == "/robots.txt" else page("/private/x")

    token = base64.b64encode(f"ann:{PASSWORD}".encode()).decode()
    site = serve(fallback=answer)
    crawler.run(site.url())
    for password in ("wrong", PASSWORD):
        login = {"basic": {"username": "ann", "password": password}}
        crawler.run(site.url(), sites={site.host: {"login": login}})
    assert crawler.outcomes() == {"/": "fetched", "/private/x": "skipped:robots"}


def test_robots_txt_behind_a_login_form_is_obeyed(crawler, serve):
    shop = Shop(1)

    def robots(hit):
        is_in = shop.left.get(hit.headers.get("cookie", "").removeprefix("session="))
        return RULES if is_in else redirect("/login")

    site = serve({"/robots.txt": robots}, fallback=shop)
    seeds = [site.url("/private/x"), site.url("/item/1")]
    crawler.run(*seeds, sites=shop.login(site), frontier={"max_depth": 0})
    assert crawler.outcomes()["/private/x"] == "skipped:robots"
    assert crawler.outcomes()["/item/1"] == "fetched"


def test_a_key_that_a_redirect_repeats_is_sent_back_and_never_stored(crawler, serve):
    other = serve(fallback=page())
    routes = {"/": page("/in", "/out", "/bye"), "/in": redirect(f"/land?k={KEY}")}
    routes |= {"/out": redirect(other.url(f"/far?k={KEY}")), "/bye": redirect("/logout")}
    site = serve(routes | {f"/land?k={KEY}": page(title="Landed")})
    crawler.run(site.url(), fetch={"headers": {"X-Api-Key": KEY}}, documents=True)
    assert f"/land?k={KEY}" in site.paths() and "/logout" not in site.paths()
    assert other.paths() == []
    assert crawler.sql("SELECT count(*) FROM documents WHERE title = 'Landed'") == [(1,)]
    assert KEY not in str(crawler.sql("FROM urls") + crawler.sql("FROM requests"))
    assert KEY not in lake_text(crawler)


@pytest.mark.slow
def test_links_that_hold_a_key_or_a_cookie_are_followed_and_never_stored(crawler, serve):
    space = "space=0f8e2c1a77b34d559a105c2e"
    paths = [f"/t/{KEY}/a", f"/b?page=2&key={KEY}", f"/c?{space}", f"/d?n=1&{space}"]
    front = page(*paths, "/e?other=[withheld]")
    site = serve({"/": front} | {path: page(title="Found") for path in paths})
    crawler.run(site.url(), fetch={"headers": {"X-Api-Key": KEY, "Cookie": space}}, documents=True)
    assert sorted(site.paths()) == sorted(["/", *paths])
    assert crawler.sql("SELECT count(*) FROM documents WHERE title = 'Found'") == [(4,)]
    assert KEY not in lake_text(crawler) and space not in lake_text(crawler)


@pytest.mark.slow
def test_robots_txt_is_held_against_the_address_with_its_secret(crawler, serve):
    rules = Reply(f"User-agent: *\nDisallow: /t/{KEY}/private")
    paths = [f"/t/{KEY}/private", f"/t/{KEY}/open"]
    site = serve({"/": page(*paths), "/robots.txt": rules} | dict.fromkeys(paths, page()))
    crawler.run(site.url(), fetch={"headers": {"X-Api-Key": KEY}})
    assert site.paths() == ["/", paths[1]]
