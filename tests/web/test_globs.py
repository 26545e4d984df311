import random

import duckdb
import pytest

from crawl_assets.web.globs import Globs, check_glob, like_pattern
from crawl_assets.web.urls import UrlRules, target_of

link = UrlRules().link


@pytest.mark.parametrize(
    ("glob", "href", "is_match"),
    [
        ("/news/*", "/news/a/b?c", True),
        ("/news/*", "/old/news/a", False),
        ("/news", "/news/", False),
        ("/a?b", "/a?b", True),
        ("/a?b", "/axb", False),
        ("/a*a", "/a", False),
        ("/[ab]", "/a", False),
        ("*.pdf", "/x/y.pdf", True),
        ("*a.example*", "/", False),
        ("/café au lait/*", "/caf%c3%a9%20au%20lait/1", True),
        ("/%7eu/*?q=l'é", "/~u/?q=l'é", True),
        ("*q=l'é", "/?q=l'é", True),
        ("*q={a}", "/?q={a}", True),
        ("/*{a}", "/x{a}", True),
        ("*?to=http://b/*", "/?to=http://b/c", True),
        ("*=http://b/*", "/?to=http://b/c", True),
        ("HTTP://A.example:80/*", "/p", True),
        ("http://a.example", "/", True),
        ("http://a.example*", "/p", True),
        ("https://a.example/*", "/p", False),
        ("*://*.Bücher.example./*", "https://www.bücher.example/p", True),
        ("http://[::1]:*/p", "http://[::1]:81/p", True),
    ],
)
def test_glob_matches_the_canonical_url(glob, href, is_match):
    assert Globs([check_glob(glob)]).matches(link(href, "http://a.example/").url) is is_match


def test_empty_list_is_false_and_matches_nothing():
    assert not Globs([])
    assert not Globs([]).matches("http://a.example/")
    assert Globs(["/"])


def test_many_wildcards_do_not_backtrack():
    assert not Globs(["/" + "*a" * 200 + "*b*"]).matches("http://a.example/" + "a" * 8000)


@pytest.mark.parametrize(
    "glob", ["", "news/*", "a.example/*", "^/a.*$", "ftp://a/*", "/a#b", "http:///a"]
)
def test_glob_that_can_never_match_is_refused(glob):
    with pytest.raises(ValueError, match="can never match"):
        check_glob(glob)


def test_like_pattern_agrees_with_the_matcher_in_duckdb():
    rng = random.Random(1)

    def text(alphabet):
        return "".join(rng.choices(alphabet, k=rng.randrange(5)))

    rows = []
    for _ in range(3000):
        glob = rng.choice(["/", "*", "http://*/", "*://h/"]) + text("aA_%?é\\'{****")
        url = link("http://h/" + text("aA_%?é\\'{")).url
        is_whole_url, pattern = like_pattern(glob)
        rows.append((url if is_whole_url else target_of(url), pattern, Globs([glob]).matches(url)))
    texts, patterns, expected = map(list, zip(*rows, strict=True))
    query = r"SELECT t LIKE p ESCAPE '\' FROM (SELECT unnest(?) t, unnest(?) p)"
    with duckdb.connect() as connection:
        found = connection.execute(query, [texts, patterns]).fetchall()
    assert [row[0] for row in found] == expected
    assert 200 < sum(expected) < 2800
