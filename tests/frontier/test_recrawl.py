"""Cheap recrawls, against a site whose sitemap gives dates."""

import time
from dataclasses import replace

import pytest

from crawl_assets.app.cli.live.summary import advice_on
from crawl_assets.frontier.recrawl import Recrawl
from crawl_assets.store.home import open_home
from tests.support.crawler import page
from tests.support.server import Reply

pytestmark = pytest.mark.slow
JOB = {"items": {"it": {"match": ["/p/*"], "fields": {"price": "p"}}}, "fetch": {"per_host": 4}}


class Shop:
    def __init__(self, crawler, serve, size, is_dated=True):
        self.crawler, self.is_dated = crawler, is_dated
        self.prices = dict.fromkeys(range(size), 1)
        self.dates = dict.fromkeys(range(size), "2020-01-01")
        self.site = serve({}, fallback=self.answer)

    def answer(self, hit):
        if hit.path == "/":
            return page(*(f"/p/{n}" for n in list(self.prices)[:20]))
        if hit.path == "/sitemap.xml" and self.is_dated:
            entry = "<url><loc>/p/{}</loc><lastmod>{}</lastmod></url>"
            return f"<urlset>{''.join(entry.format(*pair) for pair in self.dates.items())}</urlset>"
        name = hit.path.removeprefix("/p/")
        if not name.isdigit() or int(name) not in self.prices:
            return Reply(status=404)
        behind = ["/behind"] if name == "0" else []
        noise = f"<script>nonce = {time.time()}</script>"
        return page(*behind, title=f"Item {name}") + f"<p>{self.prices[int(name)]}</p>{noise}"

    def crawl(self, max_age="7d"):
        """Gives the number of requests."""
        before = len(self.site.hits)
        self.last = self.crawler.run(self.site.url(), frontier={"max_age": max_age}, **JOB)
        rows = self.crawler.sql("SELECT url, price FROM test.it_current")
        self.found = {int(url.rpartition("/")[2]): int(price) for url, price in rows}
        return len(self.site.hits) - before


def test_true_dates_find_ten_changes_among_a_thousand_pages_in_under_100_requests(crawler, serve):
    shop = Shop(crawler, serve, 1000)
    shop.site.routes["/behind"] = page(title="Behind")
    assert shop.crawl() > 1000
    for n in range(5, 1000, 100):
        shop.prices[n], shop.dates[n] = 2, "2020-02-02T10:00:00Z"
    del shop.prices[999], shop.dates[999]
    requests = shop.crawl()
    assert requests < 100
    assert shop.found == shop.prices
    changes = crawler.sql(
        "SELECT kind, count(*) FROM changes WHERE crawl = ? AND item = 'it' GROUP BY 1",
        shop.last.crawl,
    )
    assert dict(changes) == {"changed": 10, "missing": 1}
    assert crawler.outcomes()["/behind"].startswith("fetched")


def test_dates_that_lie_are_found_out_and_stay_distrusted(crawler, serve):
    shop = Shop(crawler, serve, 100)
    shop.crawl()
    shop.prices |= {n: 2 for n in range(100) if n % 4}
    assert shop.crawl() > 100
    assert shop.found == shop.prices
    with open_home(crawler.home) as home:
        assert "changed under their old dates" in advice_on(home, shop.last)[0]
    shop.prices[7] = 3
    assert shop.crawl() > 100
    assert shop.found == shop.prices


def test_no_page_gets_older_than_max_age(crawler, serve):
    shop = Shop(crawler, serve, 30)
    shop.crawl()
    assert shop.crawl() < 15
    assert shop.crawl(max_age="1ms") > 30


def test_a_page_without_a_date_is_spared_by_its_own_history(crawler, serve, monkeypatch):
    shop = Shop(crawler, serve, 5, is_dated=False)
    shop.crawl()
    shop.prices[1] = 2
    shop.crawl()
    # The next crawl begins with the last answer, however slow the machine is.
    ((now,),) = crawler.sql("SELECT epoch(max(fetched_at)) + 0.001 FROM test.it")
    monkeypatch.setattr(
        "crawl_assets.frontier.holds.Recrawl",
        lambda store, crawl, age: Recrawl(store, replace(crawl, started_at=now), age),
    )
    before = len(shop.site.paths())
    shop.crawl()
    assert [path for path in shop.site.paths()[before:] if "/p/" in path] == ["/p/1"]
    assert shop.found == shop.prices
