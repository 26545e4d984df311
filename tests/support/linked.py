"""Sites in several shards that link to each other at random, and the tables that they give."""

import random

from tests.support.crawler import page
from tests.support.server import Reply

ITEMS = {"page": {"fields": {"title": {"css": "h1"}}}}
TABLES = (
    "SELECT url, title, _key, _spec FROM {job}.page",
    "SELECT url, depth, outcome, reason FROM urls",
    "SELECT url, status, sha256 FROM pages",
    "SELECT src, dst, text FROM links",
)


def tables_of(crawler, crawl):
    queries = (query.format(job=crawl.partition(".")[0]) for query in TABLES)
    return [crawler.sql(f"{query} WHERE crawl = ? ORDER BY ALL", crawl) for query in queries]


class LinkedSites:
    """Each page leads to the next of its site, and to some anywhere. `delay` may be changed."""

    def __init__(self, serve, hosts, pages, links=2, seed=0, robots=None):
        self.delay, self.pages, self.links, self.seed = 0.0, pages, links, seed
        self.sites = [
            serve({"/robots.txt": robots}, host=f"127.0.0.{number}", fallback=self.answer)
            for number in range(1, hosts + 1)
        ]
        self.seeds = [site.url("/0") for site in self.sites]

    def answer(self, hit):
        place, number = hit.headers["host"].partition(":")[0] + hit.path, int(hit.path[1:])
        chance = random.Random(f"{self.seed} {place}")
        anywhere = (
            chance.choice(self.sites).url(f"/{chance.randrange(self.pages)}")
            for _ in range(self.links)
        )
        return Reply(
            page(f"/{(number + 1) % self.pages}", *anywhere, title=place), delay=self.delay
        )

    def requests(self):
        return [site.url(path) for site in self.sites for path in site.paths()]
