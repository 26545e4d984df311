"""The `link_graph` of a compacted crawl: DuckDB numbers its pages, and NumPy ranks them."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from crawl_assets.export.ranks.pagerank import BLOCK, Links, blocks, gathered, pagerank, unpack
from crawl_assets.store.context import CrawlContext
from crawl_assets.store.ledger.files import File
from crawl_assets.store.tables.columns import Table
from crawl_assets.store.tables.store import CrawlStore
from crawl_assets.store.tables.stored import HOST_RANKS, LINKS, RANKS, URLS
from crawl_assets.store.warehouse import literal, scalar

_SRC, _DST = "hash(coalesce(src_key, src))", "hash(coalesce(dst_key, dst))"
_SCRATCH = ("rank_pages", "rank_hosts", "rank_landings")
# A 304 stands for the page as it was archived before.
HAS_CONTENT = "(status BETWEEN 200 AND 299 OR status = 304)"


def build_ranks(context: CrawlContext) -> dict[str, int]:
    store, db, check = context.store, context.store.db, context.journal.progress.check
    pages = f"""(
        FROM {store.source(URLS)} WHERE kind = 'page' AND outcome = 'fetched' AND {HAS_CONTENT})"""
    # In order, a site's pages lie together in memory, and a repeat gives the very same numbers.
    db.execute(f"""
        CREATE OR REPLACE TEMP TABLE rank_hosts AS
        SELECT host, (row_number() OVER (ORDER BY host) - 1)::INT AS node
        FROM (SELECT DISTINCT host FROM {pages});
        CREATE OR REPLACE TEMP TABLE rank_pages AS
        SELECT hash(key) AS id, (row_number() OVER (ORDER BY key) - 1)::INT AS node,
            h.node AS host_node
        FROM {pages} JOIN rank_hosts h USING (host)""")
    numbered = db.execute("SELECT node, host_node FROM rank_pages").fetchnumpy()
    host_of = np.empty(len(numbered["node"]), np.int32)
    host_of[numbered["node"]] = numbered["host_node"]
    links = _page_links(store, check)
    named_pages = f"(SELECT key, url, node FROM {pages} JOIN rank_pages ON id = hash(key))"
    files = [_write(store, RANKS, named_pages, pagerank(len(host_of), links, check))]
    hosts = scalar(db, "SELECT count(*) FROM rank_hosts")
    between_hosts = ((host_of[src], host_of[dst]) for src, dst in map(unpack, blocks(links)))
    count, links = len(links), gathered(between_hosts, links, check)
    files.append(_write(store, HOST_RANKS, "rank_hosts", pagerank(hosts, links, check)))
    db.execute(";".join(f"DROP TABLE {name}" for name in _SCRATCH))
    context.commit([*store.files(RANKS), *store.files(HOST_RANKS)], files)
    return {"pages": files[0].rows, "links": count, "hosts": files[1].rows}


def _page_links(store: CrawlStore, check: Callable[[], None]) -> Links:
    db, rows = store.db, store.source(LINKS)
    # Walked back from the pages, so that a loop, or a chain that ends nowhere, is never entered.
    db.execute(f"""
        CREATE OR REPLACE TEMP TABLE rank_landings AS
        WITH RECURSIVE redirects AS MATERIALIZED (
            SELECT {_SRC} AS id, min({_DST}) AS target FROM {rows}
            WHERE kind = 'redirect' AND {_SRC} NOT IN (SELECT id FROM rank_pages) GROUP BY 1
        ), landings AS (
            SELECT r.id, node FROM redirects r JOIN rank_pages p ON p.id = target
            UNION ALL SELECT r.id, node FROM redirects r JOIN landings l ON l.id = target
        ) FROM landings UNION ALL SELECT id, node FROM rank_pages""")
    # Memory that is never written to costs nothing.
    room = np.empty(scalar(db, f"SELECT count(*) FROM {rows}"), np.int64)
    found = db.sql(f"""
        SELECT s.node, d.node
        FROM (
            SELECT {_SRC} AS src, {_DST} AS dst FROM {rows} WHERE kind IN ('page', 'refresh')
        ) JOIN rank_landings d ON d.id = dst JOIN rank_pages s ON s.id = src""")
    pairs = ((batch[0].to_numpy(), batch[1].to_numpy()) for batch in found.to_arrow_reader(BLOCK))
    return gathered(pairs, room, check)


def _write(
    store: CrawlStore, table: Table, named: str, ranked: tuple[np.ndarray, np.ndarray]
) -> File:
    ranks, inlinks = ranked
    columns = {"node": np.arange(len(ranks), dtype=np.int32), "pagerank": ranks, "inlinks": inlinks}
    store.db.register("ranked", pa.table(columns))
    query = f"SELECT {literal(store.crawl)} AS crawl, * FROM {named} JOIN ranked USING (node)"
    file = store.write_query(table, query)
    store.db.unregister("ranked")
    return file
