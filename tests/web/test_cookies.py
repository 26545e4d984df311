import json

import pytest

from crawl_assets.errors import InputError
from crawl_assets.web import cookies
from crawl_assets.web.cookies import MAX_COOKIES_PER_SITE, CookieJar

HOST = "www.shop.co.uk"
URL = f"https://{HOST}/a/b?c=/d/"
NOW = 1_700_000_000  # 14 November 2023


def jar_with(*headers, url=URL):
    jar = CookieJar(clock=lambda: NOW)
    jar.store(url, list(headers))
    return jar


@pytest.mark.parametrize(
    ("attributes", "sent_to", "kept_from"),
    [
        ("", f"http://{HOST}:81/a", f"https://{HOST}/ab"),
        ("Path=/", f"https://{HOST}/z", f"https://x.{HOST}/"),
        ("Path=/z/", f"https://{HOST}/z/1", f"https://{HOST}/z"),
        ("Path=z", URL, f"https://{HOST}/z"),
        ("Domain=.Shop.co.uk", "https://shop.co.uk/a", "https://myshop.co.uk/a"),
        ("secure", URL, f"http://{HOST}/a"),
    ],
)
def test_cookie_goes_only_where_it_belongs(attributes, sent_to, kept_from):
    jar = jar_with(f"k=v; {attributes}")
    assert (jar.header_for(sent_to), jar.header_for(kept_from)) == ("k=v", None)


@pytest.mark.parametrize(
    "header",
    ["k=v; Domain=co.uk", "k=v; Domain=b.example", "k=a\r\nX: 1", "k=" + "v" * 4096, "=", "k=€"],
)
def test_cookie_that_a_browser_refuses_is_ignored(header):
    jar = jar_with(header)
    for url in (URL, "https://co.uk/a", "https://b.example/a"):
        assert jar.header_for(url) is None


def test_address_has_no_parent_domain():
    jar = jar_with("a=1; Domain=0.0.1", "b=2; Domain=127.0.0.1", url="http://127.0.0.1/")
    assert jar.header_for("http://127.0.0.1/") == "b=2"


@pytest.mark.parametrize(
    ("attributes", "header"),
    [
        ("Max-Age=0", None),
        ("Expires=Thu, 01 Jan 1970 00:00:00 GMT", None),
        ("expires=Sunday, 06-Nov-94 08:49:37 GMT", None),
        ("expires=Thu, 01-Jan-1970 00:00:01 UTC", None),
        ("Expires=Sun Nov  6 08:49:37 2033", "k=new"),
        ("Max-Age=9; Expires=Thu, 01 Jan 1970 00:00:00 GMT", "k=new"),
        ("Expires=31 Feb 2001 00:00:00; Max-Age=soon", "k=new"),
        ("Max-Age=" + "9" * 500, "k=new"),
    ],
)
def test_later_cookie_replaces_or_deletes(attributes, header):
    assert jar_with("k=old", f"k=new; {attributes}").header_for(URL) == header


def test_cookie_expires_with_time():
    now = [NOW]
    jar = CookieJar(clock=lambda: now[0])
    jar.store(URL, ["a=1; Max-Age=10", "b=2"])
    assert jar.header_for(URL) == "a=1; b=2"
    now[0] += 10
    assert jar.header_for(URL) == "b=2"


def test_bytes_go_back_unchanged_with_longer_paths_first():
    value = "voilà".encode().decode("latin-1")
    assert jar_with('a="x=y"; Path=/', f"b={value}").header_for(URL) == f'b={value}; a="x=y"'


def test_flood_of_cookies_spares_the_session():
    jar = jar_with("session=1; Path=/", *(f"k{n}=v" for n in range(500)))
    pairs = jar.header_for(URL).split("; ")
    assert (len(pairs), pairs[-1]) == (MAX_COOKIES_PER_SITE, "session=1")


def test_least_recently_used_site_is_forgotten(monkeypatch):
    monkeypatch.setattr(cookies, "MAX_COOKIE_SITES", 2)
    jar = jar_with("k=v")
    jar.store("http://b.example/", ["k=v"])
    jar.header_for(URL)
    jar.store("http://c.example/", ["k=v"])
    assert (jar.header_for(URL), jar.header_for("http://b.example/")) == ("k=v", None)


NETSCAPE = (
    "# Netscape HTTP Cookie File\n\n"
    "#HttpOnly_.shop.co.uk\tTRUE\t/\tTRUE\t0\ta\té\n"
    f"{HOST}\tFALSE\t/\tFALSE\t1900000000\tb\t\n"
    f"{HOST}\tFALSE\t/\tFALSE\t1\told\t1\n"
    "b.example\tFALSE\t/\tFALSE\t0\tother\t1\n"
)
ENTRIES = [
    {"name": "a", "value": "é", "domain": ".shop.co.uk", "expires": -1, "secure": True},
    {"name": "b", "value": "", "domain": HOST, "hostOnly": True, "expirationDate": 1.9e9},
    {"name": "old", "value": "1", "domain": HOST, "expires": "2001-01-01T00:00:00Z"},
    {"name": "other", "value": "1", "url": "https://b.example/"},
]


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        NETSCAPE,
        NETSCAPE.replace("\n", "\r\n"),
        NETSCAPE.replace("\t", "    "),
        json.dumps(ENTRIES),
        json.dumps({"cookies": ENTRIES, "origins": []}),
    ],
    ids=["netscape", "crlf", "spaces", "extension", "playwright"],
)
def test_export_gives_only_the_live_cookies_of_the_host(tmp_path, text, codec):
    (tmp_path / "c").write_bytes(text.encode(codec))
    jar = jar_with()
    jar.load(tmp_path / "c", HOST)
    assert jar.header_for(URL).encode("latin-1") == "a=é; b=".encode()
    assert jar.header_for(f"http://{HOST}/") == "b="
    assert jar.header_for("https://b.example/") is None


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "cannot read"),
        ("", "no cookie for"),
        ("\nsession=SECRET", ":2: not a cookies.txt line"),
        (f"{HOST}\tFALSE\t/\tFALSE\t1\tk\tSECRET", "has expired"),
        ('[{"value": "SECRET"', "not valid JSON"),
        ("[" * 5000, "not valid JSON"),
        ('{"k": "SECRET"}', "a list of cookies"),
        ('[{"value": "SECRET"}]', "cookie 1 needs"),
        (json.dumps([{"name": "k", "value": "SECRET\n", "domain": HOST}]), "cannot be sent"),
    ],
    ids=range(9),
)
def test_bad_file_is_explained_without_showing_a_value(tmp_path, text, cause):
    if text is not None:
        (tmp_path / "c").write_text(text)
    with pytest.raises(InputError, match=cause) as error:
        jar_with().load(tmp_path / "c", HOST)
    assert "SECRET" not in str(error.value)
