"""Ranking a crawl whose job did not ask for it, when somebody does."""

from contextlib import suppress

from crawl_assets.errors import CrawlError
from crawl_assets.export.derived.build import build_alone
from crawl_assets.export.derived.registry import derived_named
from crawl_assets.store.context import open_context
from crawl_assets.store.home import Home
from crawl_assets.store.journal.events import Journal
from crawl_assets.store.ledger.crawls import Crawl
from crawl_assets.store.tables.snapshot import publish_snapshot
from crawl_assets.store.tables.stored import RANKS


def rank_crawl(home: Home, crawl: Crawl) -> None:
    """Does nothing to one that has its ranks."""
    if not home.ledger.files.live(crawl.crawl, [RANKS.name]):
        with open_context(home, crawl, Journal("rank", "rank", home.lake.free_bytes)) as context:
            build_alone(context, derived_named("link_graph"))
        publish_snapshot(home)


def rank_for_query(home: Home, query: str) -> None:
    """The crawls that a query of ranks names, or else the newest done crawl of each job."""
    done = home.ledger.crawls.all(states=["done"])
    named = [crawl for crawl in done if crawl.crawl in query]
    for crawl in named or {crawl.job: crawl for crawl in reversed(done)}.values():
        with suppress(CrawlError):  # evicted or being rebuilt, so it has no rows
            rank_crawl(home, crawl)
