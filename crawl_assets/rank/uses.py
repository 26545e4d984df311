"""What the frontier and eviction read of the ranks that earlier crawls left."""

from crawl_assets.tables.ranks import RANKS
from crawl_assets.tables.sources import source
from crawl_assets.tables.store import CrawlStore
from resources import warehouse
from resources.home import Home
from resources.ledger.crawls import Crawl


def earlier_rank(store: CrawlStore, crawl: Crawl, key: str) -> str | None:
    """SQL for the rank of the URL `key` in the last ranked crawl of the job, if there is one.

    An unknown URL gets the median, or else a budget would be spent on the same pages for ever.
    """
    ledger = store.ledger
    for earlier in ledger.crawls.all(job=crawl.job, states=["done"]):
        # Only what had ended by then, so that a resumed crawl keeps its order.
        is_before = (earlier.finished_at or 0) <= crawl.started_at
        is_ranked = is_before and "link_graph" in (earlier.summary or {}).get("derived", {})
        if is_ranked and (files := ledger.files.live(earlier.crawl, [RANKS.name])):
            ranks = store.over(RANKS, files)
            return f"""coalesce(
                (SELECT max(pagerank) FROM {ranks} known WHERE known.key = {key}),
                (SELECT median(pagerank) FROM {ranks}))"""
    return None


def last_copy_ranks(home: Home) -> dict[str, float]:
    """For each ranked crawl, the summed rank of its pages that no later one of its job has."""
    files = home.ledger.files.live(kinds=[RANKS.name])
    if not files:
        return {}
    names = [crawl.crawl for crawl in reversed(home.ledger.crawls.all())]
    with warehouse.connect(home.presence.scratch) as db:
        query = f"""
            SELECT last.crawl, sum(last.pagerank) FROM (
                SELECT arg_max({{'crawl': crawl, 'pagerank': pagerank}}, place) AS last
                FROM {source(home.lake, RANKS, files)}
                JOIN unnest($1::VARCHAR[]) WITH ORDINALITY started(crawl, place) USING (crawl)
                GROUP BY hash(split_part(crawl, '.', 1), key)
            ) GROUP BY 1"""
        return dict(db.execute(query, [names]).fetchall())
