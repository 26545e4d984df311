import pytest

from tests.support.crawler import page
from tests.support.server import Reply


def moved(to):
    return Reply(status=302, headers={"Location": to})


@pytest.fixture
def site(serve, api):
    made = serve({"/": page("/a", "/b", "/a#top"), "/a": page("/c"), "/b": page(), "/c": page()})
    api.apply(made.url(), fetch={"retries": 0}, frontier={"level_size": 20})
    return made


@pytest.fixture
def crawl(api, site):
    return api.post(job="test", driver="caller")["crawl"]


@pytest.fixture
def hand(api, site, crawl):
    def hand(level, *paths, expect=202):
        return api.post(f"/{crawl}/levels", expect, level=level, urls=[*map(site.url, paths)])

    return hand


@pytest.mark.slow
def test_only_what_is_handed_over_is_fetched(api, site, crawl, hand):
    api.work()
    assert site.hits == []
    hand(0, "/")
    assert api.get(f"/{crawl}/levels/0")["state"] == "queued"
    api.work()
    assert api.get(f"/{crawl}/levels/0")["links"] == [site.url("/a"), site.url("/b")]
    hand(1, "/a")
    api.post(f"/{crawl}/finish")
    api.work()

    assert api.get(f"/{crawl}")["state"] == "done"
    assert api.get(f"/{crawl}/levels/1")["links"] == [site.url("/c")]
    fetched, left = dict.fromkeys(("/", "/a"), "fetched"), ("/b", "/c")
    assert api.crawler.outcomes() == fetched | dict.fromkeys(left, "skipped:caller")


def test_every_handed_url_has_a_result_under_its_own_spelling(api, site, crawl, hand, serve):
    elsewhere = serve(host="127.0.0.2")
    site.routes |= {
        "/robots.txt": "User-agent: *\nDisallow: /no",
        "/old": moved("/older"),
        "/older": moved("/a"),
        "/barred": moved("/no/x"),
        "/away": moved(elsewhere.url()),
        "/loop": moved("/loop"),
        "/down": Reply(status=500),
    }
    api.home.ledger.rules.ignore("/ignored", "")
    expected = {
        "/b?utm_source=x#top": ("fetched", 200, None, "/b"),
        "/b": ("fetched", 200, None, "/b"),
        "/old": ("fetched", 200, None, "/a"),
        "/barred": ("skipped", None, "robots", "/no/x"),
        "/away": ("fetched", 302, None, "/away"),
        "/loop": ("fetched", 302, "redirect_loop", "/loop"),
        "/no": ("skipped", None, "robots", "/no"),
        "/ignored": ("skipped", None, "ignored", "/ignored"),
        "/gone": ("fetched", 404, None, "/gone"),
        "/down": ("failed", 500, "status", "/down"),
    }
    hand(0, *expected)
    api.work()

    report = api.get(f"/{crawl}/levels/0")
    columns = ("url", "outcome", "status", "reason", "final_url")
    assert [tuple(map(result.get, columns)) for result in report["results"]] == [
        (site.url(path), *facts, site.url(final)) for path, (*facts, final) in expected.items()
    ]
    assert {site.url("/c"), elsewhere.url()} <= set(report["links"])
    assert site.paths().count("/b") == 1


@pytest.mark.slow
def test_level_of_urls_fetched_before_reports_them_and_does_not_end_the_crawl(
    api, site, crawl, hand
):
    for level, path in enumerate(["/", "/", "/a"]):
        hand(level, path)
    api.post(f"/{crawl}/finish")
    api.work()

    first, again = (api.get(f"/{crawl}/levels/{n}") for n in (0, 1))
    assert again == first | {"level": 1}
    assert site.paths() == ["/", "/a"]
    assert api.get(f"/{crawl}")["state"] == "done"


def test_same_level_again_is_harmless_and_anything_else_conflicts(api, site, crawl, hand):
    hand(0, "/a", "/b")
    hand(0, "/b", "/a", "/a")
    assert hand(0, "/a", expect=409)["field"] == "level"
    assert "the next is 1" in hand(2, "/c", expect=409)["error"]
    assert hand(1, expect=422)["field"] == "urls"
    assert "level_size" in hand(1, *(f"/{n}" for n in range(21)), expect=422)["error"]
    api.get(f"/{crawl}/levels/1", expect=404)
    for _ in range(2):
        api.post(f"/{crawl}/finish")
    hand(1, "/c", expect=409)
    api.work()
    hand(0, "/a", "/b")
    assert sorted(site.paths()) == ["/a", "/b"]


def test_crawl_that_finds_its_own_levels_takes_none(api, site):
    crawl = api.post(job="test")["crawl"]
    api.post(f"/{crawl}/levels", 409, level=0, urls=[site.url()])
    api.post(f"/{crawl}/finish", 409)


def test_seeds_are_level_0_and_a_long_report_is_paged(api, site):
    site.routes["/"] = page(*(f"/link{n}" for n in range(5)))
    seeds = [site.url(path) for path in ("/", "/b", "/c")]
    crawl = api.post(job="test", driver="caller", seeds=seeds)["crawl"]
    api.work()

    pages = [api.get(f"/{crawl}/levels/0?limit=2")]
    while pages[-1]["next"]:
        pages.append(api.get(pages[-1]["next"]))

    assert [len(one["links"]) for one in pages] == [2, 2, 1]
    assert [result["url"] for one in pages for result in one["results"]] == seeds


def test_resume_in_a_terminal_cannot_run_ahead_of_the_caller(api, crawl):
    assert "through the API" in api.crawler.cli("resume", crawl, exits=2).stderr
