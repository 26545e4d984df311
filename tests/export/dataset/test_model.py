"""A changing shop goes through random nights. After each, all that is published equals a model."""

import os
import random

import pytest

from crawl_assets.engine.lifecycle import gather_seeds, request_crawl, take_crawl
from crawl_assets.engine.loop import run_crawl
from crawl_assets.errors import CrawlError
from crawl_assets.export import finish
from crawl_assets.export.dataset.publish import accept
from crawl_assets.jobs.load import load_job
from crawl_assets.store.home import open_home
from crawl_assets.store.journal.events import Journal
from crawl_assets.store.ledger.crawl_options import CrawlOptions
from tests.support import exporting, forkserver
from tests.support.nights import BOT_CHECK, JOB, NOT_FOUND, Shop
from tests.support.server import Reply

KINDS = ["good", "blocked", "half", "cut", "killed", "killed_late", "partial", "emptied", "good"]
KEYS = {"retention": {"crawls": 1}}
# MODEL_SEEDS=20 tries more.
SEEDS = range(int(os.environ.get("MODEL_SEEDS", 1)))


class Nights:
    """`model` is each product's price as best known. It hears only what the shop was asked."""

    def __init__(self, shop, rng):
        self.shop, self.rng, self.model, self.made = shop, rng, {}, len(shop.prices)

    def change(self):
        prices, rng = self.shop.prices, self.rng
        for number in rng.sample(sorted(prices), 2):
            prices[number] += 1
        del prices[rng.choice(sorted(prices))]
        while len(prices) < 12:
            prices[self.made], self.made = rng.randrange(100), self.made + 1
        self.shop.site.hits.clear()

    def learn(self, unreadable=(), is_partial=False):
        """Gives whether the checks pass."""
        shop, model = self.shop, self.model
        asked = {int(path[3:]) for path in shop.site.paths() if path.startswith("/p/")}
        gone = set() if is_partial else model.keys() - shop.prices.keys()
        failed = len(model.keys() & set(unreadable))
        passes = failed <= max(0.2 * (len(model) + 1), 2) and len(gone) <= max(0.3 * len(model), 3)
        for number in gone if passes else ():
            del model[number]
        model |= {n: shop.prices[n] for n in asked & shop.prices.keys() - set(unreadable)}
        return passes

    def judged(self, crawl, **night):
        assert crawl.health == ("healthy" if self.learn(**night) else "unhealthy")
        assert crawl.partial == night.get("is_partial", False)

    def good(self):
        self.judged(self.shop.crawl(**KEYS))

    def blocked(self):
        answer = self.rng.choice([Reply(status=403), Reply(status=404), BOT_CHECK, NOT_FOUND, ""])
        assert self.shop.crawl({"/": answer}, **KEYS).state == "failed"

    def half(self):
        failing = self.rng.sample(sorted(self.shop.prices), self.rng.choice([1, 6]))
        answers = [Reply(status=403), Reply(status=500), BOT_CHECK, ""]
        night = {f"/p/{number}": self.rng.choice(answers) for number in failing}
        self.judged(self.shop.crawl(night, **KEYS), unreadable=failing)

    def cut(self):
        limit = {"max_pages": self.rng.randrange(1, 10)}
        self.judged(self.shop.crawl(frontier=limit, **KEYS), is_partial=True)

    def emptied(self):
        self.shop.prices = dict(sorted(self.shop.prices.items())[:4])
        crawl = self.shop.crawl(**KEYS)
        self.judged(crawl)
        if self.rng.random() < 0.5:
            with exporting.work_on(self.shop.crawler, crawl) as context:
                accept(context, [])
                assert finish.finish_crawl(context).health == "healthy"
            self.model = dict(self.shop.prices)

    def partial(self):
        shop = self.shop
        shop.write()
        job = load_job(shop.crawler.job_file(shop.site.url(), **JOB | KEYS))
        urls = [shop.site.url(f"/p/{n}") for n in self.rng.sample(sorted(shop.prices), 2)]
        options = CrawlOptions(own_seeds=True, max_depth=0)
        with open_home(shop.crawler.home) as home:
            seeds = gather_seeds(job, print, urls)
            name = request_crawl(home, job, seeds, options=options, owned=True).crawl
        self.judged(self.carry(name), is_partial=True)

    def killed(self):
        shop, running = self.shop, []
        shop.write(
            {f"/p/{self.rng.choice(sorted(shop.prices))}": lambda _: running[0].kill() or ""}
        )
        path = shop.crawler.job_file(shop.site.url(), **JOB | KEYS)
        running.append(shop.crawler.start("run", path, popen=forkserver.popen))
        running[0].communicate(timeout=300)
        assert running[0].returncode == -9

    def killed_late(self):
        """Between the dataset and the exports. It is resumed, and so publishes twice."""
        with pytest.MonkeyPatch.context() as patch, pytest.raises(CrawlError):
            patch.setattr(finish, "publish_exports", lambda *_: 1 / 0)
            self.shop.crawl(**KEYS)
        ((name,),) = self.shop.crawler.sql("SELECT arg_max(crawl, started_at) FROM crawls")
        self.judged(self.carry(name))

    def carry(self, name):
        with open_home(self.shop.crawler.home) as home:
            journal = Journal("test", "crawl", home.lake.free_bytes, crawl=name)
            return run_crawl(home, take_crawl(home, name), journal)


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_after_every_night_the_dataset_and_its_exports_equal_the_model(crawler, serve, seed):
    rng = random.Random(seed)
    nights = Nights(shop := Shop(crawler, serve(), products=12), rng)
    nights.good()
    first = dict(nights.model)
    for kind in rng.sample(KINDS, len(KINDS)):
        nights.change()
        getattr(nights, kind)()
        assert shop.published() == shop.expected(nights.model), kind
    # The changes lead from the first night's records to the last's.
    for number, kind, price in crawler.sql("""
        SELECT parse_filename(url)::INT, kind, if(field IS NULL, new ->> 'price', new)::INT
        FROM changes WHERE item NOT NULL ORDER BY crawl"""):
        assert (number in first) == (kind != "added")
        first[number] = price
        if kind in ("missing", "removed"):
            del first[number]
    assert first == nights.model
    assert crawler.sql("FROM crawls WHERE evicted = 'tables'")
