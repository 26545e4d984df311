"""Applying a job while one of its crawls is unfinished."""

import threading
from contextlib import suppress

import pytest

from crawl_assets.engine.apply.register import apply_job
from crawl_assets.engine.lifecycle import gather_seeds, request_crawl, take_crawl
from crawl_assets.engine.loop import run_crawl
from crawl_assets.errors import CrawlError, InputError
from crawl_assets.fetch.fetcher import Fetcher
from crawl_assets.frontier import plan as planning
from crawl_assets.jobs.load import load_job
from crawl_assets.store.home import open_home
from crawl_assets.store.journal.events import Journal
from tests.support.crawler import page

LEAVES = ["/a/1", "/a/2", "/b/1", "/b/2"]
TITLES = {"page": {"fields": {"title": "h1"}}, "other": {"fields": {"title": "h1"}}}
UPPER = TITLES | {"page": {"fields": {"title": {"css": "h1", "transform": "upper"}}}}


@pytest.fixture
def site(serve):
    routes = {path: page(title=path) for path in [*LEAVES, "/new/1"]}
    routes |= {"/": page("/hub", title="home"), "/hub": page(*LEAVES, title="hub")}
    return serve(routes | {"/new": page("/new/1")})


def apply(crawler, *start, **keys):
    with open_home(crawler.home) as home:
        return apply_job(home, load_job(crawler.job_file(*start, **keys)), print)[0]


def carry(crawler, job=None, at=None, then=None):
    """Start or resume a crawl. `then` is given its journal once the phase `at` has ended."""
    with open_home(crawler.home) as home:
        if job:
            request_crawl(home, load_job(job), gather_seeds(load_job(job), print), owned=True)
        name, results = home.ledger.crawls.all()[0].crawl, []
        journal = Journal("test", "crawl", home.lake.free_bytes, crawl=name)

        def watch(line):
            if (line.get("phase"), line.get("level"), line["event"]) == (*at, "phase"):
                journal.sinks.remove(watch)
                results.append(then(journal))

        journal.sinks += [watch] if at else []
        crawl = run_crawl(home, take_crawl(home, name), journal)
        return results[0] if at else crawl


def pause(journal):
    journal.progress.request_stop()


@pytest.mark.slow
def test_free_changes_reach_a_running_crawl_at_its_next_level(crawler, site, serve):
    other = serve({"/": page("/deep"), "/deep": page()}, host="127.0.0.2")
    start = site.url("/"), site.url("/new"), other.url("/")
    keys = {"fetch": {"headers": {"X-New": "1"}}, "exports": [{"table": "urls", "to": "u.csv"}]}
    job = crawler.job_file(start[0])
    plan = carry(crawler, job, ("fetch", 1), lambda _: apply(crawler, *start, **keys))
    assert len(plan.affected[0].seeds) == 2
    assert sorted(site.paths()) == sorted(["/", "/hub", *LEAVES, "/new", "/new/1"])
    assert other.paths() == ["/", "/deep"]
    assert [hit.path for hit in site.hits if "x-new" not in hit.headers] == [
        "/robots.txt",
        "/",
        "/hub",
    ]
    depths = "SELECT depth FROM urls WHERE url LIKE '%/new%' ORDER BY url"
    assert crawler.sql(depths) == [(0,), (1,)]
    assert (crawler.folder / "u.csv").exists()


def test_a_tighter_budget_holds_from_the_next_level(crawler, site):
    url = site.url("/")
    tighter = lambda _: apply(crawler, url, frontier={"max_pages": 3})  # noqa: E731
    carry(crawler, crawler.job_file(url), ("fetch", 1), tighter)
    assert list(crawler.outcomes().values()).count("skipped:budget") == 3


def test_a_seed_that_comes_during_the_last_plan_is_not_lost(crawler, site, monkeypatch):
    commit, start = planning._Plan.commit, (site.url("/a/1"), site.url("/a/2"))

    def late(plan):
        if plan.level == 1 and not plan.revisions.number:
            apply(crawler, *start)
        return commit(plan)

    monkeypatch.setattr(planning._Plan, "commit", late)
    assert carry(crawler, crawler.job_file(start[0])).state == "done"
    assert site.paths() == ["/a/1", "/a/2"]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"scope": {"exclude": ["/b/*"]}, "items": TITLES}, "2 queued URLs. Set on_change.urls"),
        ({"frontier": {"max_depth": 1}, "items": TITLES}, "4 queued URLs"),
        ({"items": UPPER, "on_change": {"urls": "drop"}}, "change to page affects 2 records"),
        ({"items": TITLES, "fetch": {"headers": {"A": {"secret": "unset"}}}}, "unset"),
    ],
)
def test_a_refusal_gives_the_count_and_changes_nothing(crawler, site, keys, words):
    carry(crawler, crawler.job_file(site.url("/"), items=TITLES), ("plan", 2), pause)

    def state():
        with open_home(crawler.home) as home:
            ledger = home.ledger
            return ledger.crawls.all(), ledger.jobs.versions("test"), ledger.files.live()

    before = state()
    with pytest.raises(InputError, match=words):
        apply(crawler, site.url("/"), site.url("/new"), **keys)
    assert state() == before


@pytest.mark.slow
@pytest.mark.parametrize("level_size", [1, 100])
@pytest.mark.parametrize(("urls", "outcome"), [("drop", "skipped:scope"), ("keep", "fetched")])
def test_on_change_decides_what_is_queued_or_already_planned(
    crawler, site, level_size, urls, outcome
):
    url, frontier = site.url("/"), {"level_size": level_size}
    keys = {"scope": {"exclude": ["/b/*"]}, "on_change": {"urls": urls}, "frontier": frontier}
    job = crawler.job_file(url, frontier=frontier)
    plan = carry(crawler, job, ("plan", 2), lambda _: apply(crawler, url, **keys))
    assert plan.affected[0].urls == 2
    expected = dict.fromkeys(["/", "/hub", *LEAVES], "fetched")
    assert crawler.outcomes() == expected | {"/b/1": outcome, "/b/2": outcome}
    assert len(site.paths()) == (4 if urls == "drop" else 6)


@pytest.mark.slow
def test_dropped_urls_leave_the_level_that_is_being_fetched(crawler, site, monkeypatch):
    told, withdraw = threading.Event(), Fetcher.withdraw

    def noting(fetcher, reasons):
        withdraw(fetcher, reasons)
        if reasons:
            told.set()

    def first_leaf(hit):
        apply(crawler, site.url("/"), scope={"exclude": ["/b/*"]}, on_change={"urls": "drop"})
        told.wait(120)
        return page()

    monkeypatch.setattr(Fetcher, "withdraw", noting)
    site.routes["/a/1"] = first_leaf
    carry(crawler, crawler.job_file(site.url("/"), fetch={"timeout": 300}))
    assert site.paths() == ["/", "/hub", "/a/1", "/a/2"]
    assert crawler.outcomes()["/b/2"] == "skipped:scope"


@pytest.mark.slow
@pytest.mark.parametrize(
    "narrow",
    [
        {"scope": {"exclude": ["/b/*"]}},
        {"frontier": {"max_pages_per_host": 4}},
        {"scope": {"domains": ["127.0.0.1", "127.0.0.2"], "include": ["/hub", "/a/*", "/n*"]}},
    ],
)
def test_a_wider_job_admits_what_was_skipped(crawler, site, serve, narrow):
    """A second host keeps the crawl going after the first has met its limit."""
    site.routes["/hub"] = page(*LEAVES) + '<a href="/b/3" rel=nofollow>'
    chain = serve({f"/n{n}": page(f"/n{n + 1}") for n in range(3)}, host="127.0.0.2")
    start = site.url("/"), chain.url("/n0")
    keys = {"on_change": {"urls": "keep"}}
    job = crawler.job_file(*start, **narrow)
    carry(crawler, job, ("fetch", 3), lambda _: apply(crawler, *start, **keys))
    assert sorted(site.paths()) == ["/", *LEAVES, "/hub"]
    assert crawler.outcomes()["/b/3"] == "skipped:nofollow"


@pytest.mark.slow
@pytest.mark.parametrize("is_paused", [False, True])
@pytest.mark.parametrize(
    ("records", "early"), [("keep", ["home", "hub"]), ("discard", []), ("extract", ["HOME", "HUB"])]
)
def test_on_change_decides_the_records_made_so_far(crawler, site, records, early, is_paused):
    url, keys = site.url("/"), {"items": UPPER, "on_change": {"records": records}}
    job = crawler.job_file(url, items=TITLES)
    if is_paused:
        carry(crawler, job, ("plan", 2), pause)
        apply(crawler, url, **keys)
        carry(crawler)
    else:
        carry(crawler, job, ("fetch", 1), lambda _: apply(crawler, url, **keys))
    titles = [title for (title,) in crawler.sql("SELECT title FROM test.page ORDER BY title")]
    assert titles == [*map(str.upper, LEAVES), *early]
    assert len(crawler.sql("FROM test.other")) == len(site.paths()) == 6
    with open_home(crawler.home) as home:
        assert home.ledger.crawls.all()[0].summary["records"] == {"page": len(titles), "other": 6}


@pytest.mark.slow
def test_a_crawl_that_a_step_failed_is_mended_by_applying_the_corrected_job(crawler, site):
    step = {"python": {"function": "steps.py:f", "per": "crawl"}}
    keys = {"items": {"page": TITLES["page"] | {"pipeline": [step]}}}
    (crawler.folder / "steps.py").write_text("def f(frame): return frame.hed(2)")
    with suppress(CrawlError):
        carry(crawler, crawler.job_file(site.url("/"), **keys))
    ((state, error),) = crawler.sql("SELECT state, error FROM crawls")
    assert state == "failed" and "AttributeError" in error
    assert len(crawler.sql("FROM test.page")) == 6
    (crawler.folder / "steps.py").write_text("def f(frame): return frame.head(2)")
    apply(crawler, site.url("/"), **keys, on_change={"records": "extract"})
    assert carry(crawler).state == "done"
    assert (len(crawler.sql("FROM test.page")), len(crawler.sql("FROM rejects"))) == (2, 4)
    assert len(site.paths()) == 6
