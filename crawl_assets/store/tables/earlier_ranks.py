"""What the frontier and eviction read of the ranks that earlier crawls left."""

from crawl_assets.store.home import Home
from crawl_assets.store.tables.sources import source
from crawl_assets.store.tables.store import CrawlStore
from crawl_assets.store.tables.stored import RANKS


def by_earlier_rank(store: CrawlStore) -> list[str]:
    """A term that sorts URLs by their rank in the job's last ranked crawl, if there is one.

    An unknown URL gets the median, or else a budget would be spent on the same pages for ever.
    """
    ledger = store.ledger
    crawl = ledger.crawls.get(store.crawl)
    for earlier in ledger.crawls.all(job=crawl.job, states=["done"]):
        # Only what had ended by then, so that a resumed crawl keeps its order.
        is_before = (earlier.finished_at or 0) <= crawl.started_at
        is_ranked = is_before and "link_graph" in (earlier.summary or {}).get("derived", {})
        if is_ranked and (files := ledger.files.live(earlier.crawl, [RANKS.name])):
            ranks = store.over(RANKS, files)
            known = f"(SELECT key AS ranked, pagerank FROM {ranks})"
            own = f"(SELECT max(pagerank) FROM {known} WHERE ranked = key)"
            return [f"-coalesce({own}, (SELECT median(pagerank) FROM {ranks}))"]
    return []


def last_copy_ranks(home: Home) -> dict[str, float]:
    """For each ranked crawl, the summed rank of its pages that no later one of its job has."""
    files = home.ledger.files.live(kinds=[RANKS.name])
    if not files:
        return {}
    names = [crawl.crawl for crawl in reversed(home.ledger.crawls.all())]
    with home.duckdb() as db:
        query = f"""
            SELECT last.crawl, sum(last.pagerank) FROM (
                SELECT arg_max({{'crawl': crawl, 'pagerank': pagerank}}, place) AS last
                FROM {source(home.lake, RANKS, files)}
                JOIN unnest($1::VARCHAR[]) WITH ORDINALITY started(crawl, place) USING (crawl)
                GROUP BY hash(split_part(crawl, '.', 1), key)
            ) GROUP BY 1"""
        return dict(db.execute(query, [names]).fetchall())
