import pytest

from crawl_assets.web.preferences import is_switch, without_preferences
from tests.support.crawler import page
from tests.support.server import Reply


@pytest.mark.parametrize(
    ("url", "switches"),
    [
        ("/p?currency=JPY", True),
        ("/p?id=1&id_currency=2&x", True),
        ("/p?wmc-currency=EUR", True),
        ("/i18n/setlang/de", True),
        ("/q?lang=en", False),
        ("/p?cursor=abc", False),
        ("/languages/python", False),
    ],
)
def test_switches(url, switches):
    assert is_switch(f"http://a.example{url}", "http://a.example/p?lang=en") == switches


def test_only_a_cookie_that_repeats_a_setting_is_left_out():
    cookies = ["site_lang=de-DE; Path=/", "m=CHF", "id=de", "lang=fr", "age=ok"]
    assert without_preferences(cookies, "http://a.example/de/chf?age=ok") == cookies[2:]


@pytest.mark.slow
def test_a_switch_changes_no_later_page_and_other_cookies_still_work(crawler, serve):
    def setting(cookie, *hrefs):
        return Reply(page(*hrefs), headers={"Set-Cookie": f"{cookie}; Path=/"})

    routes = {
        "/p?currency=EUR": setting("currency=EUR", "/p?currency=JPY", "/de/", "/gate", "/jug"),
        "/p?currency=JPY": setting("currency=JPY"),
        "/de/": setting("lang=de"),
        "/gate": setting("visitor=1"),
    }
    site = serve(routes)
    crawler.run(site.url("/p?currency=EUR"))
    sent = {hit.path: hit.headers.get("cookie") for hit in site.hits}
    assert (sent["/p?currency=JPY"], sent["/jug"]) == (None, "currency=EUR; visitor=1")
