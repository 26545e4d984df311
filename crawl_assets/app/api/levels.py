"""The report on a level that a caller handed over."""

import threading
from functools import lru_cache

import pyarrow as pa

from crawl_assets.app.api.models import LevelReport, Result
from crawl_assets.engine.webhook_levels import is_level_done
from crawl_assets.frontier.rules import MAX_REDIRECTS
from crawl_assets.store.home import Home
from crawl_assets.store.ledger.crawls import Crawl
from crawl_assets.store.tables.outcomes import latest_seen, results
from crawl_assets.store.tables.store import CrawlStore
from crawl_assets.store.tables.stored import ATTEMPTS, LINKS, PROBLEMS, SEEDS, SEEN

PAGE_SIZE = 10_000
REPORTS_KEPT = 4


class LevelReports:
    """A long report is computed once for all of its pages."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._one_at_a_time = threading.Lock()
        self._tables = lru_cache(REPORTS_KEPT)(self._compute)

    def page(
        self, crawl: Crawl, level: int, offset: int = 0, limit: int = PAGE_SIZE
    ) -> LevelReport:
        ledger, name = self._home.ledger, crawl.crawl
        found = links = pa.table({"url": pa.array([], pa.string())})
        if is_level_done(ledger, name, level):
            state = "done"
            version = tuple((cell.generation, cell.state) for cell in ledger.cells.of(name, level))
            with self._one_at_a_time:
                found, links = self._tables(name, level, version)
        elif crawl.state != "running":
            state = "running" if crawl.state == "done" else crawl.state
        else:
            is_begun = any(cell.generation for cell in ledger.cells.of(name, level))
            state = "running" if is_begun else "queued"
        following = f"/api/crawls/{name}/levels/{level}?offset={offset + limit}&limit={limit}"
        return LevelReport(
            crawl=name,
            level=level,
            state=state,
            results=[Result(**row) for row in found[offset : offset + limit].to_pylist()],
            links=links["url"][offset : offset + limit].to_pylist(),
            total_results=len(found),
            total_links=len(links),
            next=following if offset + limit < max(len(found), len(links)) else None,
        )

    def _compute(self, crawl: str, level: int, version: object) -> tuple[pa.Table, pa.Table]:
        with self._home.duckdb() as db:
            store = CrawlStore(self._home, crawl, db)
            _follow_redirects(store, level)
            return _results(store, level), _links(store, level)


def _so_far(store: CrawlStore, level: int) -> dict[str, str]:
    """Later levels are left out, so that a report stays as it was first given."""
    return {
        table.name: f"(FROM {store.source(table)} WHERE level <= {level})"
        for table in (ATTEMPTS, LINKS, PROBLEMS, SEEN)
    }


def _follow_redirects(store: CrawlStore, level: int) -> None:
    """Define `ends`: each submitted URL, and the key of what finally answered for it."""
    rows = _so_far(store, level)
    store.db.execute(f"""
        CREATE TEMP TABLE answers AS
        SELECT key, url, host, outcome, status, reason, error, location
        FROM {results(rows["attempts"])};

        CREATE TEMP TABLE moves AS
        SELECT a.key, min(b.key) AS target FROM {rows["links"]} l
        JOIN answers a ON a.key = coalesce(l.src_key, l.src) AND a.location IS NOT NULL
        JOIN answers b ON b.key = coalesce(l.dst_key, l.dst) AND b.host = a.host
        WHERE l.kind = 'redirect' GROUP BY a.key;

        CREATE TEMP TABLE submitted AS
        SELECT row_number() OVER () AS place, given, key, url FROM {store.source(SEEDS, level)};

        CREATE TEMP TABLE ends AS
        WITH RECURSIVE chain AS (
            SELECT place, key, [key] AS path FROM submitted
            UNION ALL
            SELECT place, target, list_append(path, target) FROM chain JOIN moves USING (key)
            WHERE len(path) <= {MAX_REDIRECTS} AND NOT list_contains(path, target)
        )
        SELECT place, arg_max(key, len(path)) AS key FROM chain GROUP BY place""")


def _results(store: CrawlStore, level: int) -> pa.Table:
    rows = _so_far(store, level)
    return store.db.sql(f"""
        SELECT h.given AS url, coalesce(a.outcome, 'skipped') AS outcome, a.status,
            if(a.key IS NULL, s.reason, coalesce(a.reason, p.reason)) AS reason,
            coalesce(a.error, p.error) AS error, coalesce(a.url, h.url) AS final_url
        FROM submitted h JOIN ends e USING (place)
        LEFT JOIN answers a ON a.key = e.key
        LEFT JOIN {latest_seen(f"(FROM {rows['seen']} SEMI JOIN ends USING (key))")} s
            ON s.key = e.key
        LEFT JOIN (
            SELECT key, min(reason) AS reason, min(error) AS error
            FROM {rows["problems"]} GROUP BY key
        ) p ON p.key = e.key
        ORDER BY place""").to_arrow_table()


def _links(store: CrawlStore, level: int) -> pa.Table:
    return store.db.sql(f"""
        SELECT min(dst) AS url FROM {_so_far(store, level)["links"]} l
        SEMI JOIN ends e ON e.key = coalesce(l.src_key, l.src)
        WHERE kind IN ('page', 'refresh', 'redirect')
        GROUP BY coalesce(dst_key, dst) ORDER BY url""").to_arrow_table()
