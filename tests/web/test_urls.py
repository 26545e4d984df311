import random
from collections import Counter

import ada_url
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawl_assets.web.urls import (
    Link,
    UrlRules,
    domain_of,
    host_of,
    is_own_key,
    join_url,
    location_url,
    normal_host,
    origin_of,
    seed_url,
    shard_of,
    target_of,
)

BASE = "http://a.example/x/y"
link = UrlRules().link
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=300)


@pytest.mark.parametrize(
    ("href", "url"),
    [
        ("HTTP://A.example:80/x/../p#top", "http://a.example/p"),
        ("/x/%2e%2e/p", "http://a.example/p"),
        ("/%7eu/%c3%a9", "http://a.example/~u/%C3%A9"),
        ("/~u/é", "http://a.example/~u/%C3%A9"),
        ("//user:pass@b.example.:8080/a@b", "http://b.example:8080/a@b"),
        ("http://bücher.example", "http://xn--bcher-kva.example/"),
        ("http://0x7f.1../", "http://127.0.0.1/"),
        ("/p?", "http://a.example/p"),
        ("/p?b=2&UTM_source=x&a=1&fbclid=9", "http://a.example/p?b=2&a=1"),
        ("/p;JSESSIONID=A1?PHPSESSID=2", "http://a.example/p"),
        ("/a/..;jsessionid=1/p", "http://a.example/p"),
        ("/p?sid=" + "0a" * 16 + "&sessionid=k2j4h5g6f7d8s9a0q1w2", "http://a.example/p"),
        *(
            (target, f"http://a.example{target}")
            for target in (
                "/talk?session_id=KEY101",
                "/talk?session_id=OpeningKeynote2026Hall3",
                "/talk?sessionid=1719923456789012345",
                "/talk?session_id=65a1f0c2e4b0a93d7c8e1f24",
            )
        ),
        ("/p?sid=7&session_id=12&ref=main", "http://a.example/p?sid=7&session_id=12&ref=main"),
        ("/%%34%31", "http://a.example/%%34%31"),
    ],
)
def test_link_has_one_spelling(href, url):
    assert link(href, BASE).url == url


@pytest.mark.parametrize(
    "href",
    ["javascript:void(0)", "tel:1", "http://[x", "http://a b/", "ftp://a/", "http://./", "\ud800"],
)
def test_href_that_is_no_page_gives_none(href):
    assert link(href, BASE) is None


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("/a%2Fb", "/a/b"),
        ("/P", "/p"),
        ("/p/", "/p"),
        ("/?a=1&a=2", "/?a=2&a=1"),
        ("/?a=1%26b=2", "/?a=1&b=2"),
        ("/?a=%2B", "/?a=+"),
    ],
)
def test_urls_that_may_differ_keep_their_own_keys(one, other):
    assert link(one, BASE).key != link(other, BASE).key


def test_key_sorts_the_query_while_the_url_keeps_its_order():
    assert link("https://w.shop.co.uk:8/?b[]=1&&a=2") == Link(
        "https://w.shop.co.uk:8/?b[]=1&&a=2",
        "https://w.shop.co.uk:8/?a=2&b%5B%5D=1",
        "w.shop.co.uk",
        "shop.co.uk",
    )


def test_job_adds_and_exempts_parameters():
    href = "http://a.example/p;jsessionid=1?utm_id=1&utm_term=2&sort_by=3"
    assert UrlRules(["s*_*"], ["utm_id"]).link(href).url == "http://a.example/p?utm_id=1"
    assert UrlRules(keep_params=["*"]).link(href).url == href


def test_location_bytes_are_escaped_as_sent():
    assert location_url(BASE, b"/caf\xc3\xa9") == "http://a.example/caf%C3%A9"
    assert location_url(BASE, b"/caf\xe9?\xe9") == "http://a.example/caf%E9?%E9"
    assert location_url(BASE, "//bücher.example".encode()) == "http://xn--bcher-kva.example/"
    for raw in (b"mailto:x@a.example", b"data:,x", b"http://[x/", b" "):
        assert location_url(BASE, raw) is None


def test_join_keeps_the_fragment():
    assert join_url(BASE, "../p#top") == "http://a.example/p#top"


@pytest.mark.parametrize(
    ("text", "url"),
    [
        (" b.example/x ", "https://b.example/x"),
        ("b.example:8080/y", "https://b.example:8080/y"),
        ("//b.example", "https://b.example/"),
        ("b.example/?to=http://c.example", "https://b.example/?to=http://c.example"),
        ("localhost:8000", "http://localhost:8000/"),
        ("127.0.0.1/a b", "http://127.0.0.1/a%20b"),
        ("[::1]:81", "http://[::1]:81/"),
        ("HTTP://intranet", "http://intranet/"),
    ],
)
def test_seed_is_given_a_scheme(text, url):
    assert seed_url(text) == url


@pytest.mark.parametrize(
    "text",
    [
        *("", "not a url", "word", "12", "3.14", "/path", "./job.yaml", "me@a.example"),
        *("ftp://a.example", "mailto:x@a.example", "http://", "http://a.example:99999"),
        *("http://a.example/ http://b.example/", "a.example,b.example", "http://http://a.example"),
    ],
)
def test_bad_seed_is_named_in_its_error(text):
    with pytest.raises(ValueError, match="is not") as error:
        seed_url(text)
    assert repr(text) in str(error.value)


def test_canonical_url_is_sliced_into_its_parts():
    url = "http://[::1]:81/a?b=/c"
    assert (origin_of(url), host_of(url), target_of(url)) == ("http://[::1]:81", "[::1]", "/a?b=/c")
    assert (origin_of("http://a/"), host_of("http://[::1]/")) == ("http://a", "[::1]")


def test_domain_is_the_registered_one_or_the_host():
    assert domain_of("x.me.github.io") == "me.github.io"
    assert domain_of("www.xn--bcher-kva.xn--p1ai") == "xn--bcher-kva.xn--p1ai"
    for host in ("127.0.0.1", "[::1]", "localhost", "co.uk"):
        assert domain_of(host) == host


def test_host_is_normalised_or_refused():
    assert normal_host("Bücher.Example.") == "xn--bcher-kva.example"
    assert normal_host("0:0::1") == "[::1]"
    for text in ("", "a b", "a.example/x", "http://a.example", "a.example:80", "*.a.example"):
        with pytest.raises(ValueError, match="not a host"):
            normal_host(text)


def test_shards_are_even_and_never_change():
    assert set(Counter(shard_of(f"127.0.0.{n}", 8) for n in range(1, 65)).values()) == {8}
    assert min(Counter(shard_of(f"site{n}.com", 8) for n in range(800)).values()) > 70
    assert shard_of("example.com", 1000) == 710


PIECES = [*"/.%?&=;#@:[|\\ é2e41aF", "..", "%2e", "%41", "%25", ";jsessionid=1", "utm_x", "//"]
hrefs = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)
words = st.text("abXY019-_~é|", min_size=1, max_size=4)
pages = st.tuples(st.lists(words, max_size=3), st.dictionaries(words, words, max_size=3))


def spell(page, random):
    def escape(word):
        styles = ("%{:02x}", "%{:02X}")
        return "".join(
            random.choice([c, "".join(random.choice(styles).format(b) for b in c.encode())])
            for c in word
        )

    segments, params = page
    origin = random.choice(["http://a.example", "HTTP://u:p@A.Example.:80", "http:\\\\a.example"])
    pairs = [f"{escape(name)}={escape(value)}" for name, value in params.items()]
    pairs += random.choice([[], ["utm_source=x"], [""]])
    random.shuffle(pairs)
    path = random.choice(["/", "/./", "/q/../"]) + "/".join(map(escape, segments))
    return f"{origin}{path}?{'&'.join(pairs)}{random.choice(['', '#f'])}"


@seeded
@given(hrefs | st.text(max_size=12))
def test_canonical_url_and_key_are_fixed_points(href):
    if first := link(href, BASE):
        assert link(first.url) == first
        assert link(first.key).key == first.key
        assert host_of(first.url) == first.host


@seeded
@given(pages, pages, st.randoms(use_true_random=False))
def test_spellings_share_a_key_only_when_they_are_one_page(page, other, random):
    key = link(spell(page, random)).key
    assert link(spell(page, random)).key == key
    assert (link(spell(other, random)).key == key) == (other == page)


def test_a_url_that_is_spared_the_parser_is_as_the_parser_gives_it():
    hosts = ["a.example", "-.b--c.de", "xn--a.de", "a.xn--p1ai", "1.2", "a.0x", "A.de", "a.de."]
    pieces = [*"/./aZ9_~+=&,-?%;' é|", "..", "%2e", "%41", "sid=", "utm_x="]
    rng, own_keys = random.Random(1), 0
    for _ in range(5000):
        url = f"https://{rng.choice(hosts)}/{''.join(rng.choices(pieces, k=rng.randint(0, 4)))}"
        assert join_url(BASE, url) == (ada_url.URL(url).href if ada_url.check_url(url) else None)
        if is_own_key(url):
            own_keys += 1
            assert link(url)[:2] == (url, url)
    assert own_keys > 100
