"""Pages that a crawl must reach with no rule: next pages, and the folder that a seed leads to."""

from urllib.parse import parse_qs, urlsplit

import pytest

from crawl_assets.frontier.admit import Admission
from tests.support.crawler import page
from tests.support.server import Reply

FOLDERS = {"scope": {"seed_folders": True}}


def number(hit):
    return int(parse_qs(urlsplit(hit.path).query).get("page", ["1"])[0])


def listing(hit):
    n = number(hit)
    if hit.path.startswith("/item/"):
        return page(title=hit.path)
    return page(f"/item/{n}") + (f"<a href='/?page={n + 1}'>Weiter</a>" if n < 6 else "")


@pytest.mark.slow
@pytest.mark.parametrize(("depth", "requests"), [(0, 1), (1, 12)])
def test_next_pages_cost_no_depth_but_depth_0_is_the_seeds_alone(crawler, serve, depth, requests):
    site = serve({}, fallback=listing)
    crawler.run(site.url("/"), frontier={"max_depth": depth})
    assert len(site.paths()) == requests
    roles = crawler.sql("SELECT dst, role FROM links WHERE level = 0 ORDER BY position")
    assert roles == [(site.url("/item/1"), None), (site.url("/?page=2"), "next")]


@pytest.mark.slow
def test_an_endless_series_with_nothing_new_ends(crawler, serve):
    def month(hit):
        n = number(hit)
        name = ("January", "February", "March")[n % 3]
        days = "".join(f"<a href='/day/{2000 + n}-01-0{d}'>{d}</a>" for d in (1, 2))
        return (
            f"<h1>{name} {2000 + n}</h1>No events. {days} <a href='/in?to=/?page={n}'>Log in</a>"
            f"<a rel=next href='/?page={n + 1}'>Next</a>"
        )

    site = serve({}, fallback=month)
    keys = {"frontier": {"max_depth": 2, "max_pages": 30}, "scope": {"exclude": ["/day/*", "/in*"]}}
    assert crawler.run(site.url("/?page=1"), **keys).stopped_by == "max_depth"
    assert len(site.paths()) == 4


@pytest.mark.slow
def test_a_series_that_comes_nearer_is_judged_again_all_at_once(crawler, serve, monkeypatch):
    offer, levels = Admission.offer, []

    def counted(self, *args, **keys):
        levels.append(self._level)
        return offer(self, *args, **keys)

    monkeypatch.setattr(Admission, "offer", counted)
    # The first page links to all from the third on, and only the second shows them to be a series.
    routes = {
        f"/?page={n}": page(f"/item/{n}") + f"<a href='/?page={n + 1}'>Next</a>" * (n < 20)
        for n in range(1, 21)
    }
    routes["/?page=1"] += page(*(f"/?page={n}" for n in range(3, 21)))
    site = serve(routes, fallback=lambda hit: page(title=hit.path))
    crawler.run(site.url("/?page=1"), frontier={"max_depth": 1})
    depths = "SELECT depth, count(*) FROM urls WHERE outcome = 'fetched' GROUP BY 1 ORDER BY 1"
    assert crawler.sql(depths) == [(0, 20), (1, 20)]
    assert levels.count(2) <= 3


MANUAL = {
    "/docs/": Reply(status=301, headers={"Location": "/manual/v2/"}),
    "/old.html": "<meta http-equiv=refresh content='0; url=/manual/v2/'>",
    "/manual/v2": Reply(status=301, headers={"Location": "/manual/v2/"}),
    "/manual/v2/": page("setup", "/blog/", "/manual/v1/", "/manual/v22/"),
    "/manual/v2/setup": page(title="Setup"),
}


@pytest.mark.slow
@pytest.mark.parametrize("seed", ["/docs/", "/old.html", "/manual/v2"])
def test_the_folder_is_the_one_that_the_seed_leads_to(crawler, serve, seed):
    site = serve(MANUAL)
    crawler.run(site.url(seed), **FOLDERS)
    assert site.paths() == [seed, "/manual/v2/", "/manual/v2/setup"]


def test_a_page_without_a_slash_is_a_folder_only_if_it_has_pages_below(crawler, serve):
    site = serve({"/a/faq": page("faq/1", "faq/2", "other"), "/b/intro": page("setup", "/c")})
    crawler.run(site.url("/a/faq"), site.url("/b/intro"), **FOLDERS)
    skipped = {path for path, what in crawler.outcomes().items() if what == "skipped:scope"}
    assert skipped == {"/a/other", "/c"}
