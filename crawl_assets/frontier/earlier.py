"""What a job's last crawl left for the next."""

from crawl_assets.store.ledger.crawls import Crawl
from crawl_assets.store.tables.columns import Table
from crawl_assets.store.tables.store import CrawlStore


def last_done(store: CrawlStore, crawl: Crawl) -> Crawl | None:
    crawls = store.ledger.crawls.recent(crawl.job)
    return next((one for one in crawls if one.state == "done" and one.crawl < crawl.crawl), None)


def earlier_rows(store: CrawlStore, crawl: Crawl, table: Table) -> str:
    last = last_done(store, crawl)
    return store.over(table, store.ledger.files.live(last.crawl, [table.name]) if last else [])
