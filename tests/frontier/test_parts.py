"""Plans for shards that are grouped anew at random, and in any order, against one for them all."""

import random
from collections import Counter
from contextlib import closing, contextmanager

import pytest

from crawl_assets.engine.lifecycle import gather_seeds, request_crawl, take_crawl
from crawl_assets.engine.loop import run_crawl
from crawl_assets.engine.retention.throttle import Throttle
from crawl_assets.errors import ReplanError
from crawl_assets.extract.stage import ExtractStage
from crawl_assets.fetch.stage import FetchStage
from crawl_assets.frontier import deferred, plan
from crawl_assets.frontier.inputs import next_level
from crawl_assets.frontier.shares import Demand, cut
from crawl_assets.jobs.load import load_job
from crawl_assets.store.context import open_context
from crawl_assets.store.home import open_home
from crawl_assets.store.journal.events import Journal
from crawl_assets.store.tables.pending import pending
from crawl_assets.store.tables.store import CrawlStore
from crawl_assets.web.urls import shard_of
from tests.support.crawler import page
from tests.support.linked import ITEMS, LinkedSites, tables_of
from tests.support.server import Reply


class Split:
    def __init__(self, context, extraction):
        self.context, self.extraction, self.home = context, extraction, context.home
        self.name = context.crawl.crawl

    def plan(self):
        context = self.context
        return plan.plan_level(context.store, context.crawl, context.job, next_level(context.store))

    def fetch(self, shards):
        self.context.store.keep_to(frozenset(shards))
        cells = [c for c in self.home.ledger.cells.unfinished(self.name) if c.shard in shards]
        for level in sorted({cell.level for cell in cells}):
            with closing(FetchStage(self.context, Throttle)) as stage:
                taken = self.context.take([cell for cell in cells if cell.level == level])
                self.extraction.extract(stage.fetch(taken))

    def step(self, shards):
        self.fetch(shards)
        self.plan()

    def at_random(self, seed):
        chance = random.Random(seed)
        while active := sorted(frozenset().union(*pending(self.home, self.name)[:2])):
            self.step({chance.choice(active), *chance.sample(range(8), chance.randrange(4))})
            if chance.random() < 0.7 and pending(self.home, self.name).busy & self.shards:
                self.fetch(self.shards)
                self.plan()

    @property
    def shards(self):
        return self.context.store.shards


@contextmanager
def split(crawler, *seeds, **keys):
    """Its first level is planned. Afterwards one process carries it to its end."""
    job = load_job(crawler.job_file(*seeds, items=ITEMS, **keys))
    with open_home(crawler.home) as home:
        crawl = request_crawl(home, job, gather_seeds(job, print))
        journal = Journal("test", "crawl", home.lake.free_bytes)
        with open_context(home, crawl, journal) as work, closing(ExtractStage(work)) as extraction:
            parts = Split(work, extraction)
            parts.plan()
            yield parts
        assert run_crawl(home, take_crawl(home, crawl.crawl), journal).state == "done"


def shard(site):
    return shard_of(site.host, 8)


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "frontier"), [(1, {}), (2, {"max_depth": 2})])
def test_the_tables_and_depths_are_those_of_one_process(crawler, serve, seed, frontier):
    web = LinkedSites(serve, hosts=4, pages=8, seed=seed)
    keys = {"frontier": {"max_depth": 50, **frontier}, "scope": {"exclude": ["/7"]}}
    keys["fetch"] = {"revalidate": False}
    with split(crawler, *web.seeds, **keys) as parts:
        parts.at_random(seed)
        assert any(level.is_in_parts for level in parts.home.ledger.crawls.levels(parts.name))
    asked = web.requests()
    assert len(asked) == len(set(asked)) > 20
    alone = crawler.run(*web.seeds, items=ITEMS, **keys)
    assert tables_of(crawler, parts.name) == tables_of(crawler, alone.crawl)


@pytest.fixture
def short_front(monkeypatch):
    """Gives the files that the back of the queue has been put in."""
    written, defer = [], deferred.Deferred.defer

    def noted(*arguments):
        front, files = defer(*arguments)
        written.extend(files)
        return front, files

    monkeypatch.setattr(deferred, "FRONT_ROWS", 1)
    monkeypatch.setattr(deferred, "FRONT_LEVELS", 1)
    monkeypatch.setattr(deferred.Deferred, "defer", noted)
    return written


@pytest.mark.slow
@pytest.mark.parametrize("seed", [None, 1])
def test_the_back_of_a_long_queue_is_fetched_once_at_its_true_depth(
    crawler, serve, short_front, seed
):
    web = LinkedSites(serve, hosts=3, pages=24, links=9)
    keys = {"frontier": {"max_depth": 3, "level_size": 4}, "fetch": {"revalidate": False}}
    with split(crawler, *web.seeds, **keys) as parts:
        if seed:
            parts.at_random(seed)
    assert len(short_front) > 3
    assert len(asked := web.requests()) == len(set(asked))
    alone = crawler.run(*web.seeds, items=ITEMS, **keys | {"frontier": {"max_depth": 3}})
    assert tables_of(crawler, parts.name) == tables_of(crawler, alone.crawl)


def test_a_spent_budget_skips_the_back_of_the_queue_too(crawler, serve, short_front):
    site = serve({"/": page(*(f"/{n}" for n in range(20)))}, fallback=Reply(page()))
    crawler.run(site.url(), frontier={"max_pages": 3, "level_size": 2, "skip_waste": False})
    assert len(short_front) > 5
    assert Counter(crawler.outcomes().values()) == {"fetched": 3, "skipped:budget": 18}


@pytest.mark.slow
def test_the_budget_is_spent_exactly_although_robots_gives_some_back(crawler, serve):
    web = LinkedSites(serve, 4, pages=30, robots="User-agent: *\nDisallow: /2")
    with split(crawler, *web.seeds, frontier={"max_pages": 33}) as parts:
        parts.at_random(1)
    assert len(web.requests()) == 33
    assert crawler.sql("SELECT stopped_by FROM crawls") == [("max_pages",)]
    outcomes = set(crawler.outcomes(whole_urls=True).values())
    assert outcomes == {"fetched", "skipped:budget", "skipped:robots"}


def test_a_plan_is_refused_when_another_has_spent_the_budget_meanwhile(crawler, serve, monkeypatch):
    index = page(*(f"/{number}" for number in range(9)))
    a, b = (serve({"/": index}, host=f"127.0.0.{n}", fallback=Reply(page())) for n in (1, 2))
    with split(crawler, a.url(), b.url(), frontier={"max_pages": 8}) as parts:
        parts.fetch({shard(a), shard(b)})
        parts.context.store.keep_to(frozenset({shard(a)}))
        commit = plan._Plan.commit

        def after_the_other(self):
            monkeypatch.undo()
            with parts.home.duckdb() as db:
                store = CrawlStore(parts.home, parts.name, db)
                store.keep_to(frozenset({shard(b)}))
                plan.plan_level(store, self.crawl, self.job, 1)
            return commit(self)

        monkeypatch.setattr(plan._Plan, "commit", after_the_other)
        with pytest.raises(ReplanError):
            parts.plan()
    assert len(a.paths()) + len(b.paths()) == 8


def test_a_link_that_came_before_a_seed_widened_the_scope_is_fetched(crawler, serve):
    moved = serve({"/": page(), "/deep": page()}, host="127.0.0.3")
    linking = serve({"/": page(moved.url("/deep"))}, host="127.0.0.1")
    leading = serve({"/": Reply("", 302, {"Location": moved.url()})}, host="127.0.0.2")
    allowed = {"allow_addresses": ["127.0.0.3"]}
    with split(crawler, linking.url(), leading.url(), fetch=allowed) as parts:
        for site in (linking, moved, leading, moved, moved):
            parts.step({shard(site)})
        assert moved.paths() == ["/"]
    assert moved.paths() == ["/", "/deep"]


def test_a_budget_for_a_suffix_holds_across_shards(crawler):
    job = load_job(crawler.job_file("http://a.gov.uk/"))
    for sharers, taken in ((2, [0, 3]), (None, [4, 3])):
        demands = [Demand(host, 0, 0, 9, 0) for host in ("a.gov.uk", "www.example.com")]
        cut(demands, job, {"gov.uk": 4, "example.com": 3}, 0, sharers)
        assert [demand.take_pages for demand in demands] == taken
