import pytest

from crawl_assets.web.robots import MAX_ROBOTS_BYTES, Robots

AGENT = "MyBot/1.0 (+https://example.com/bot)"


def allows(body, target):
    return Robots(body, AGENT).allows("http://a.example" + target)


@pytest.mark.parametrize(
    ("rules", "blocked", "allowed"),
    [
        ("Disallow: /*.pdf$", "/a.pdf", "/a.pdf?v=1"),
        ("Disallow: /*?", "/a?x", "/a"),
        ("Disallow: /é", "/%c3%a9", "/e"),
        ("Disallow: /%7eu # note", "/~u", "/~U"),
        ("Disallow: /a%2fb", "/a%2Fb", "/a/b"),
        ("Disallow: /a%2A", "/a*", "/ab"),
        ("Disallow: /a%24", "/a$", "/a"),
        ("Disallow: /a$b", "/a$b", "/a"),
        ("Disallow: /a[]", "/a%5B%5D", "/a"),
        ("Disallow: /a?u=https://b", "/a?u=https%3A%2F%2Fb", "/a?u=c"),
        ("Disallow: /*u=%2F", "/a?u=/b", "/a?u=c"),
        ("Disallow: /a\nAllow: /a/b", "/a/c", "/a/b"),
        ("Disallow: /t\nAllow: /t\nDisallow: /u", "/u", "/t"),
        ("Allow: /page\nDisallow: /*.html", "/page.html", "/page"),
        ("Disallow: /\nAllow: /index.html", "/", "/index.html"),
        ("Disallow: /\nAllow: /$", "/a", "/"),
        ("Disallow: /", "/robots.txt.bak", "/robots.txt"),
        ("Disallow:\nDisallow: *b", "/ab", "/a"),
    ],
)
def test_longest_matching_rule_decides_in_any_order(rules, blocked, allowed):
    for lines in (rules.split("\n"), rules.split("\n")[::-1]):
        body = "\n".join(["User-agent: *", *lines]).encode()
        assert not allows(body, blocked)
        assert allows(body, allowed)


@pytest.mark.parametrize(
    "body",
    [
        b"\xef\xbb\xbfUser-agent: *\nDisallow: /",
        b"User-agent: *\rDisallow: /\r",
        "User-agent: *\r\nDisallow: /".encode("utf-16"),
        b"# \xff\n USER-AGENT : mybot/2.0\n\nDisallow: /",
        b"User-agent: mybot\nAllow: /a\nUser-agent: b\nAllow: /\nUser-agent: mybot\nDisallow: /",
        b"User-agent: mybot\nSitemap: /s\nCrawl-delay: 1\nUser-agent: b\nDisallow: /",
    ],
)
def test_group_for_the_crawler_is_found(body):
    assert not allows(body, "/x")


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"<html>Not found</html>",
        b"Disallow: /",
        b"User-agent: my\nUser-agent: example\nUser-agent: mybot-news\nDisallow: /",
        b"User-agent: mybot\nDisallow:\nUser-agent: *\nDisallow: /",
        b"User-agent: *\nDisallow: /\nUser-agent: mybot",
    ],
)
def test_rules_for_others_do_not_apply(body):
    assert allows(body, "/x")


def test_long_file_is_cut_at_a_whole_line():
    comments = b"#" * 1023 + b"\n"
    assert not allows(
        b"User-agent: *\n" + comments * 500 + b"Disallow: /x\n" + comments * 2048, "/x"
    )
    head = b"User-agent: *\n#".ljust(MAX_ROBOTS_BYTES - len(b"\nDisallow: /"), b"#")
    assert allows(head + b"\nDisallow: /private\n", "/x")


def test_url_too_costly_to_judge_is_not_fetched():
    body = b"User-agent: *\n" + b"".join(b"Disallow: /*x%d\n" % n for n in range(5000))
    assert allows(body, "/" + "a" * 2000)
    assert not allows(body, "/" + "a" * 8000)


def test_wildcards_do_not_backtrack():
    assert allows(b"User-agent: *\nDisallow: /" + b"*a" * 2000 + b"*b", "/" + "a" * 8000)


@pytest.mark.parametrize(
    ("written", "seconds"),
    [
        *[("0.5", 0.5), ("86400", 86400), ("1,5", 1.5), ("5s", 5), ("0", 0)],
        *[(text, None) for text in ("abc", "-1", "nan", "inf", "")],
    ],
)
def test_crawl_delay_is_a_number_or_nothing(written, seconds):
    assert Robots(f"User-agent: *\nCrawl-delay: {written}".encode(), AGENT).crawl_delay == seconds


def test_crawl_delay_is_for_the_names_just_above_it():
    body = b"User-agent: *\nCrawl-delay: 1\n\nUser-agent: slow\nCrawl-delay: 60\n"
    assert (Robots(body, AGENT).crawl_delay, Robots(body, "slow").crawl_delay) == (1, 60)


def test_sitemaps_are_listed_once_whatever_the_group():
    body = b"Sitemap: /a.xml\nUser-agent: b\nsitemap:http://a.example/b\nSitemap: /a.xml"
    assert Robots(body, AGENT).sitemaps == ["/a.xml", "http://a.example/b"]
