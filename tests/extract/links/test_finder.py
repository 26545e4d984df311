import random

import pytest

from crawl_assets.extract.links import resolve
from crawl_assets.extract.links.resolve import Resolver
from crawl_assets.web.urls import UrlRules
from tests.support.reading import followed, page_of, read, refusals

BOT = {"fetch": {"user_agent": "MyBot/1.0 (+https://a.example/bot)"}}
ASSETS = {"fetch": {"assets": True}}


def test_every_kind_of_link_is_found_with_its_text_and_rel():
    reading = read(
        "<a href=a rel='Next  Me'>A <b>b</b>\n</a><a href=b><img alt=Logo></a>"
        "<map><area href=c alt=C></map><iframe src=d>fallback</iframe>"
    )
    assert followed(reading) == ["/x/a", "/x/b", "/x/c", "/x/d"]
    assert [one[1:3] for one in reading.links[:3]] == [("A b", "next me"), ("Logo", ""), ("C", "")]
    assert followed(read("<frameset><frame src=f></frameset>")) == ["/x/f"]


def test_the_first_base_with_an_href_counts():
    page = '<base target=_top><base href="/d/"><base href="/e/"><a href="p">'
    assert followed(read(page)) == ["/d/p"]


def test_a_bad_link_costs_neither_the_page_nor_later_links():
    hrefs = ["", "javascript:void(0)", "tel:1", "http://[x", "http://a b/", "#top", "/ok"]
    assert followed(read("<a href>" + "".join(f'<a href="{h}">x</a>' for h in hrefs))) == ["/ok"]


def test_remembered_links_equal_fresh_ones(monkeypatch):
    monkeypatch.setattr(resolve, "MAX_REMEMBERED", 500)
    pieces = [
        "",
        "a",
        "b.c/",
        ".",
        "/",
        "//b.example",
        "..",
        "?",
        "q=/",
        "#",
        " ",
        "\n",
        "http:",
        "\\",
        "https:",
    ]
    bases = [
        f"{origin}/{path}"
        for origin in ("http://a.example", "https://a.example", "http://a.example:81")
        for path in ("", "p", "q", "p?x=/1", "p?x=/2", "d/", "d/p#/f", "e/p")
    ]
    rng, rules = random.Random(1), UrlRules()
    resolver = Resolver(rules)
    for _ in range(30_000):
        href, base = "".join(rng.choices(pieces, k=rng.randint(1, 3))), rng.choice(bases)
        found = resolver.resolve(href, base, resolver.known_beside(base))
        assert found == rules.link(href, base), (href, base)


@pytest.mark.parametrize(
    ("head", "header", "refusal", "noindex"),
    [
        ('<META NAME="ROBOTS" CONTENT="NoFollow">', "", "nofollow", False),
        ("<meta name=robots content=none>", "", "nofollow", True),
        ("<meta name=robots content=noodp>", "", None, False),
        ("<meta name=robots content='max-image-preview: none'>", "", None, False),
        ("<!-- <meta name=robots content=noindex> -->", "", None, False),
        ("<meta name=mybot content='noindex,nofollow'>", "", "nofollow", True),
        ("<meta name=otherbot content=none>", "", None, False),
        ("", "NoIndex", None, True),
        ("", "otherbot: noindex, nofollow", None, False),
        ("", "otherbot: noindex, mybot: nofollow", "nofollow", False),
        ("", "unavailable_after: Fri, 25 Jun 2010 15:00:00 PST, nofollow", "nofollow", False),
    ],
)
def test_robots_directives_count_when_meant_for_this_crawler(head, header, refusal, noindex):
    reading = read(page_of(f"{head}<a href=/a>", headers=[("x-robots-tag", header)]), **BOT)
    assert (refusals(reading), reading.noindex) == ({"/a": refusal}, noindex)


def test_rel_nofollow_refuses_only_its_own_link():
    reading = read("<a href=/a rel='ugc NOFOLLOW'></a><a href=/b>")
    assert refusals(reading) == {"/a": "nofollow", "/b": None}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("0; URL='n'", [("/d/n", "refresh", 0)]),
        ("2.5,n", [("/d/n", "refresh", 0)]),
        ("300", []),
        ("0; url=/x/y", []),
        ("soon; url=n", []),
        ("1800; url=n", [("/d/n", "page", 1)]),
    ],
)
def test_a_prompt_meta_refresh_is_a_redirect(content, expected):
    meta = f'<meta content="{content}" http-equiv="Refresh">'
    links = read(f'<base href="/d/">{meta}').links
    assert [(one[0].url.removeprefix("http://a.example"), *one[3:5]) for one in links] == expected
    assert read(f"<noscript>{meta}</noscript>").links == []


def test_assets_are_found_only_when_asked_for():
    page = (
        "<link rel=stylesheet href=/1><link rel='shortcut icon' href=/2><link rel=edit href=/no>"
        "<script src=/3></script><style>@import '/4'; /* url(/no) */ a{b:url( \"/5\" )}</style>"
        "<img src=/6 srcset='/7,a 1x,/8 2x, /9'><img src='data:,x'><img src=/6>"
        "<video poster=/10></video><p style='background:url(/11)'><svg><use href='#no'/></svg>"
    )
    assert read(page).links == []
    expected = [f"/{name}" for name in (1, 2, 3, 4, 5, 6, "7,a", 8, 9, 10, 11)]
    reading = read(page, sites={"a.example": ASSETS})
    assert followed(reading, "asset") == expected
    assert {one[4] for one in reading.links} == {0}
    assert read(page_of(page, "http://b.example/"), sites={"a.example": ASSETS}).links == []


def test_a_style_sheets_links_start_from_its_own_folder():
    css = r"""@import url(b.css); a::after{content:"url(no)"} b{src:URL('../f\ 1.woff#x')}"""
    page = page_of(css, "/css/a.css", content_type="text/css", kind="asset")
    assert followed(read(page, **ASSETS), "asset") == ["/css/b.css", "/f%201.woff"]


def test_a_link_element_that_names_another_page_of_the_site_is_a_link():
    reading = read(
        "<link rel=next href='y?page=2'><link rel=alternate hreflang=de href=/de>"
        "<link rel=canonical href=/y><link rel=shortlink href='/?p=1'><link rel=up href=//b.org>"
        "<link rel=alternate type=application/json href=/api><link rel=first href=/x/y/>"
    )
    assert followed(reading) == ["/x/y?page=2", "/de", "/y"]
    assert list(reading.roles.of.values()) == ["canonical", "next"]


def test_feeds_are_found_only_with_sitemaps_on():
    page = "<link rel=alternate type=application/rss+xml href=/feed>"
    page += "<link rel=alternate type=application/rss+xml title='Comments on it' href=/y/feed>"
    assert read(page).links == []
    assert followed(read(page, frontier={"sitemaps": True}), "sitemap") == ["/feed"]


def test_logout_links_are_refused_only_on_a_host_with_a_login():
    page = (
        "<a href=/logout>x</a><a href=/bye></a><a href=/s><img></a><a href=/s>Sign out</a>"
        "<a href=/shop>Shop</a><a href=http://b.example/logout>x</a>"
    )
    login = {"basic": {"username": "u", "password": "p"}, "logout": ["/bye"]}
    assert len(followed(read(page))) == 6
    reading = read(page, sites={"a.example": {"login": login}})
    assert followed(reading) == ["/shop", "http://b.example/logout"]
    assert refusals(reading)["/s"] == "logout"
    session = {"a.example": {"fetch": {"headers": {"Cookie": "sid=1"}}}}
    assert followed(read(page, sites=session)) == ["/bye", "/shop", "http://b.example/logout"]
    manual = "<a href=/docs/auth/logout>Ending a session</a><a href=/blog/sign-off>Reviews</a>"
    assert len(followed(read(manual, sites=session))) == 2
