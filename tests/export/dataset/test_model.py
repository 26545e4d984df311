"""A changing shop goes through random nights. After each, all that is published equals a model."""

import os
import random
import signal

import pytest

import crawl_assets
from crawl_assets.engine.lifecycle import gather_seeds, request_crawl, take_crawl
from crawl_assets.engine.loop import run_crawl
from crawl_assets.export.dataset.publish import accept
from crawl_assets.export.finish import finish_crawl
from crawl_assets.jobs.load import load_job
from crawl_assets.store.home import open_home
from crawl_assets.store.journal.events import Journal
from crawl_assets.store.ledger.crawl_options import CrawlOptions
from tests.export.search.pages import results
from tests.support import exporting, forkserver
from tests.support.nights import BOT_CHECK, FOREIGN_WALL, JOB, NOT_FOUND, SIGN_IN, Shop
from tests.support.server import Reply

# Every seed has each of these, in an order of its own. Later seeds have some twice.
KINDS = [
    *("good", "blocked", "walled", "few_fail", "half_fail", "listing_fails", "emptied"),
    *("cut", "partial", "killed", "killed_publishing", "killed_exporting"),
]
KEYS = {"retention": {"crawls": 1}, "search": True}
FAULTS = [Reply(status=403), Reply(status=500), BOT_CHECK, SIGN_IN, ""]
ABSENT = [Reply(status=404), Reply(status=410), NOT_FOUND]
LISTINGS = {"/", "/more"}
# MODEL_SEEDS=20 tries more.
SEEDS = range(int(os.environ.get("MODEL_SEEDS", 1)))


class TwoPageShop(Shop):
    """The odd products are reached only through a second listing."""

    def __init__(self, *arguments, **options):
        self.dead_links = {}  # of products that are gone and still listed, with their answers
        super().__init__(*arguments, **options)

    def write(self, night=()):
        super().write()
        for odd, path in enumerate(("/", "/more")):
            numbers = (n for n in [*self.prices, *self.dead_links] if n % 2 == odd)
            links = "".join(f"<li><a href=/p/{n}>Item {n}</a>" for n in numbers)
            self.site.routes[path] = self.framed(f"Shelf {odd}", f"{links}<a href=/more>More</a>")
        self.site.routes |= {f"/p/{n}": one for n, one in self.dead_links.items()} | dict(night)

    def expected(self, prices):
        texts = (len(prices) + len(LISTINGS), sorted(prices.items()))
        return super().expected(prices) | {"documents": texts, "markdown": texts}


class Nights:
    """`model` is each product's price as best known. It hears only what the shop was asked."""

    def __init__(self, shop, rng):
        self.shop, self.rng, self.model, self.made = shop, rng, {}, len(shop.prices)
        self.last_good, self.abandoned = None, []

    def change(self):
        prices, rng = self.shop.prices, self.rng
        for number in rng.sample(sorted(prices), 2):
            prices[number] += 1
        del prices[gone := rng.choice(sorted(prices))]
        self.shop.dead_links = rng.choice([{}, {gone: rng.choice(ABSENT)}])
        while len(prices) < 12:
            prices[self.made], self.made = rng.randrange(100), self.made + 1
        self.shop.site.hits.clear()

    def foresee(self, unreadable=(), is_partial=False):
        """The model after tonight, and whether the checks pass."""
        model, prices, paths = self.model, self.shop.prices, set(self.shop.site.paths())
        asked = {int(path[3:]) for path in paths if path.startswith("/p/")}
        judged = model.keys() & asked if is_partial else set(model)
        failed = [path for path in unreadable if path in LISTINGS or int(path[3:]) in model]
        read = {n for n in asked if f"/p/{n}" not in unreadable}
        gone = {n for n in judged - prices.keys() if f"/p/{n}" not in unreadable}
        passes = len(failed) <= 0.2 * max(len(judged) + len(paths & LISTINGS), 10)
        passes &= len(gone) <= 0.3 * max(len(judged), 10)
        passes &= len(gone) < 3 or len(gone) <= len(judged) * 2 / 3
        kept = {n: price for n, price in model.items() if not (passes and n in gone)}
        return kept | {n: prices[n] for n in read & prices.keys()}, passes

    def judged(self, crawl, unreadable=(), is_partial=False):
        self.model, passes = self.foresee(unreadable, is_partial)
        assert (crawl.health, crawl.partial) == ("healthy" if passes else "unhealthy", is_partial)
        if passes and not is_partial:
            self.last_good = crawl.crawl

    def check(self):
        crawler = self.shop.crawler
        assert self.shop.published() == self.shop.expected(self.model)
        items = crawl_assets.open_crawl("test").items()
        assert sorted(items["price"]) == sorted(self.model.values())
        found = {one.title for one in results(crawler, "washed", limit=100)}
        assert found == {f"Item {number}" for number in self.model}
        with open_home(crawler.home) as home:
            assert not home.ledger.crawls.get(self.last_good).evicted

    def good(self):
        """A loss that it holds back is real, and so is accepted."""
        self.judged(crawl := self.shop.crawl(**KEYS))
        if crawl.health != "healthy":
            self.check()
            with exporting.work_on(self.shop.crawler, crawl) as context:
                accept(context, [])
                assert finish_crawl(context).health == "healthy"
            self.model, self.last_good = dict(self.shop.prices), crawl.crawl

    def blocked(self):
        assert self.shop.crawl({"/": self.rng.choice(FAULTS + ABSENT)}, **KEYS).state == "failed"

    def failing(self, count, answers):
        numbers = self.rng.sample(sorted(self.shop.prices), count)
        night = {f"/p/{number}": self.rng.choice(answers) for number in numbers}
        self.judged(self.shop.crawl(night, **KEYS), unreadable=night)

    def few_fail(self):
        self.failing(2, FAULTS)

    def half_fail(self):
        self.failing(6, FAULTS)

    def walled(self):
        """A wall with no known words shows only on three known pages."""
        shows = len(self.model.keys() & self.shop.prices.keys()) >= 3
        self.failing(12, [FOREIGN_WALL.format(self.made) if shows else BOT_CHECK])

    def listing_fails(self):
        behind = [f"/p/{number}" for number in self.model if number % 2]
        crawl = self.shop.crawl({"/more": self.rng.choice(FAULTS)}, **KEYS)
        self.judged(crawl, unreadable=["/more", *behind])

    def emptied(self):
        """Either the loss is real, or the products are back the next night."""
        whole = self.shop.prices
        self.shop.prices = dict(sorted(whole.items())[:4])
        if self.rng.random() < 0.5:
            self.good()
        else:
            self.judged(self.shop.crawl(**KEYS))
            self.shop.prices = whole

    def cut(self):
        limit = {"max_pages": self.rng.randrange(1, 10)}
        self.judged(self.shop.crawl(frontier=limit, **KEYS), is_partial=True)

    def partial(self):
        numbers = [*self.rng.sample(sorted(self.shop.prices), 2), *self.shop.dead_links]
        urls = [self.shop.site.url(f"/p/{number}") for number in numbers]
        name = self.request(urls, options=CrawlOptions(own_seeds=True, max_depth=0))
        self.judged(self.carry(name), is_partial=True)

    def killed(self):
        shop, running = self.shop, []
        last = f"/p/{self.rng.choice(sorted(shop.prices))}"
        shop.write({last: lambda _: running[0].kill() or ""})
        running.append(shop.crawler.start("run", self.job_file(), popen=forkserver.popen))
        running[0].communicate(timeout=300)
        assert running[0].returncode == -signal.SIGKILL
        self.abandoned += shop.crawler.sql("SELECT arg_max(crawl, started_at) FROM crawls")[0]

    def killed_publishing(self):
        self.killed_in("Merge.after", self.rng.randint(1, 16))

    def killed_exporting(self):
        self.killed_in("export", self.rng.randint(1, 10))

    def killed_in(self, phase, step):
        """Each thing is wholly old or wholly new. Then it is resumed, or left for a new crawl."""
        shop, name = self.shop, self.request()
        status = forkserver.run_module("tests.support.dying", self.job_file(), phase, step)
        assert status == -signal.SIGKILL
        old, new, now = *map(shop.expected, (self.model, self.foresee()[0])), shop.published()
        assert all(now[place] in (old[place], new[place]) for place in now)
        assert now["records"] == now["documents"][1]
        if self.rng.random() < 0.5:
            self.judged(self.carry(name))
        else:
            self.model = dict(now["records"])
            self.good()

    def job_file(self):
        return self.shop.crawler.job_file(self.shop.site.url(), **JOB | KEYS)

    def request(self, urls=None, **options):
        self.shop.write()
        job = load_job(self.job_file())
        with open_home(self.shop.crawler.home) as home:
            seeds = gather_seeds(job, print, urls)
            return request_crawl(home, job, seeds, owned=True, **options).crawl

    def carry(self, name):
        with open_home(self.shop.crawler.home) as home:
            journal = Journal("test", "crawl", home.lake.free_bytes, crawl=name)
            return run_crawl(home, take_crawl(home, name), journal)


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_after_every_night_the_dataset_and_its_exports_equal_the_model(crawler, serve, seed):
    rng = random.Random(seed)
    nights = Nights(TwoPageShop(crawler, serve(), products=12), rng)
    nights.good()
    first, kinds = dict(nights.model), KINDS + rng.choices(KINDS, k=min(seed, 4))
    for kind in [*rng.sample(kinds, len(kinds)), "good"]:
        print("night:", kind)
        nights.change()
        getattr(nights, kind)()
        nights.check()
    # A crawl that is resumed so late brings back nothing old, and pushes out no newer one.
    nights.carry(nights.abandoned[0])
    nights.check()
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
