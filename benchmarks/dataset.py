"""What publishing costs: 100 changes to a large dataset, and a crawl after a year of nights.

    python -m benchmarks.dataset [--records 1000000] [--nights 365] [--real 8]

The large dataset is a real one of 100 pages, with generated pages and records added to its files.
The year's first and last nights are real crawls of a 20-page shop, of which one price changes. The
others are copies of one, unless --real covers them.
"""

import argparse
import statistics
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from benchmarks.harness import hardware, measure
from benchmarks.year import clone
from crawl_assets.store import warehouse
from crawl_assets.store.home import open_home
from crawl_assets.store.tables.current import Publication, filed_under
from crawl_assets.store.tables.records import table_of
from crawl_assets.store.tables.store import CrawlStore
from tests.support.crawler import CRAWL, Crawler
from tests.support.nights import JOB, Shop
from tests.support.server import Site

CHANGES = 100
RECORDS_ONLY = {"documents": False, "exports": []}
# In a process of its own, so that its peak memory is the crawl's.
ONE_CRAWL = f"""
import sys
from tests.support.crawler import Crawler
from tests.support.nights import JOB
limit = {{"frontier": {{"max_depth": 1, "max_pages": {CHANGES + 1}}}}}
Crawler(sys.argv[1]).run(sys.argv[2], **JOB | {RECORDS_ONLY} | limit)
"""


def enlarge(crawler: Crawler, records: int) -> None:
    """The real rows are spread among the others, so that every file must be written again."""
    with open_home(crawler.home) as home, warehouse.connect(home.liveness.scratch) as db:
        publication = Publication(home.ledger, home.lake, "test")
        store, files = CrawlStore(home, filed_under("test"), db), []
        for file in publication.current.files:
            table = table_of(file)
            named = [name for name in ("url", "key", "_key", "name") if name in table.types]
            copies = ", ".join(f"{n} || if(range = 0, '', '/' || range) AS {n}" for n in named)
            rows = f"{store.over(table, [file])}, range({records // (CHANGES + 1) + 1})"
            files.append(store.write_query(table, f"SELECT * REPLACE ({copies}) FROM {rows}"))
        publication.amend(replace(publication.current, files=tuple(files)))


def large(folder: Path, records: int) -> None:
    with Site({}) as site:
        shop = Shop(Crawler(folder), site, products=CHANGES + 1)
        shop.crawl(**RECORDS_ONLY)
        for size in (0, records):
            if size:
                enlarge(shop.crawler, size)
            shop.prices = {number: price + 1 for number, price in shop.prices.items()}
            shop.write()
            used = measure([sys.executable, "-c", ONE_CRAWL, folder, site.url()])
            ((rows, changed),) = shop.crawler.sql("""
                SELECT (SELECT count(*) FROM test.product_current), count(*) FROM changes
                WHERE item NOT NULL AND crawl = (SELECT arg_max(crawl, started_at) FROM crawls)""")
            print(f"{changed} changes to {rows:,} records, the whole crawl: {used}")


def year(folder: Path, nights: int, real: int) -> None:
    with Site({}) as site:
        shop, costs = Shop(Crawler(folder), site, products=20), []
        for night in range(real):
            if night == 4:
                with open_home(shop.crawler.home) as home:
                    clone(home, home.ledger.crawls.all()[0], nights - real)
            shop.prices[night % 20] += 1
            shop.write()
            job = shop.crawler.job_file(site.url(), **JOB | {"exports": JOB["exports"][:1]})
            costs.append(measure([CRAWL, "run", job], env=shop.crawler.env).cpu_seconds)
    early, late = statistics.median(costs[1:4]), statistics.median(costs[-3:])
    print(
        f"CPU of `crawl run` on nights 2 to 4: {early:.2f} s each. "
        f"On the last 3 of {nights}: {late:.2f} s. Ratio {late / early:.2f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--nights", type=int, default=365)
    parser.add_argument("--real", type=int, default=8)
    options = parser.parse_args()
    if options.nights and not 7 <= options.real <= options.nights:
        parser.error("--real must be at least 7, and at most --nights.")
    print(hardware())
    with tempfile.TemporaryDirectory() as folder:
        if options.records:
            large(Path(folder, "large"), options.records)
        if options.nights:
            year(Path(folder, "year"), options.nights, options.real)


if __name__ == "__main__":
    main()
