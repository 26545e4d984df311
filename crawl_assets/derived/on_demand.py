"""Ranking a crawl whose job did not ask for it, when somebody does."""

from contextlib import suppress

from crawl_assets.derived.build import build_alone
from crawl_assets.derived.registry import derived_named
from crawl_assets.journal.events import Journal
from crawl_assets.tables.ranks import RANKS
from crawl_assets.tables.snapshot import publish_snapshot
from crawl_assets.work import open_work
from resources.errors import CrawlError
from resources.home import Home
from resources.ledger.crawls import Crawl


def rank_crawl(home: Home, crawl: Crawl) -> None:
    """Does nothing to one that has its ranks."""
    if not home.ledger.files.live(crawl.crawl, [RANKS.name]):
        with open_work(home, crawl, Journal("rank", "rank", home.lake.free_bytes)) as work:
            build_alone(work, derived_named("link_graph"))
        publish_snapshot(home)


def rank_for_query(home: Home, query: str) -> None:
    """The crawls that a query of ranks names, or else the newest done crawl of each job."""
    done = home.ledger.crawls.all(states=["done"])
    named = [crawl for crawl in done if crawl.crawl in query]
    for crawl in named or {crawl.job: crawl for crawl in reversed(done)}.values():
        with suppress(CrawlError):  # evicted or being rebuilt, so it has no rows
            rank_crawl(home, crawl)
