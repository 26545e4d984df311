"""A host's last good records, which stand in for its new ones while it has drifted."""

import json
from collections.abc import Iterator
from dataclasses import replace

from crawl_assets.jobs.records import record_columns
from crawl_assets.store.context import CrawlContext
from crawl_assets.store.ledger.files import File
from crawl_assets.store.tables.columns import Table
from crawl_assets.store.tables.outcomes import HOST_OF
from crawl_assets.store.tables.records import record_table
from crawl_assets.store.tables.store import CrawlStore
from crawl_assets.store.tables.stored import FILL_RATES, KEPT_PREFIX
from crawl_assets.store.warehouse import identifier, literal


def _tables(context: CrawlContext, item: str) -> tuple[Table, Table]:
    records = record_table(item, record_columns(context.job, item))
    return records, replace(records, name=KEPT_PREFIX + item)


def _as_type(column: str, kind: str) -> str:
    """Null where a retyped field's old value does not fit. A bare cast would round a fraction."""
    value = f"TRY_CAST({column} AS {kind})"
    if kind == "BIGINT":
        value = f"if({value} = TRY_CAST({column} AS DECIMAL(30,10)), {value}, NULL)"
    return f"{value} AS {column}"


def good_records(context: CrawlContext, previous: str, item: str, hosts: str) -> str:
    """SQL for the records of `hosts`, a query of (host, good_crawl), in the item's present columns.

    Where the good crawl has been deleted, the copy that the previous crawl kept serves.
    """
    db, (records, kept) = context.store.db, _tables(context, item)
    named = db.execute(f"SELECT DISTINCT good_crawl FROM ({hosts}) WHERE good_crawl NOT NULL")
    stores = [CrawlStore(context.home, crawl, db) for (crawl,) in named.fetchall()]
    stores = [store for store in stores if store.files(records)]
    present = ", ".join(["''", *(literal(store.crawl) for store in stores)])
    copies = CrawlStore(context.home, previous, db).source(kept)
    sources = [f"{copies} WHERE crawl NOT IN ({present})", *(s.source(records) for s in stores)]
    columns = ", ".join(_as_type(identifier(name), kind) for name, kind in records.types.items())
    rows = " UNION ALL ".join(f"SELECT {columns} FROM {source}" for source in sources)
    return f"""(
        FROM ({rows}) r SEMI JOIN ({hosts}) h
        ON h.good_crawl = r.crawl AND h.host = {HOST_OF.format("r.url")}
    )"""


def write_kept(context: CrawlContext, previous: str, held: str) -> Iterator[tuple[str, File]]:
    """A copy for each item in `held`, a table of (item, host, good_crawl)."""
    for (item,) in context.store.db.execute(f"SELECT DISTINCT item FROM {held}").fetchall():
        hosts = f"SELECT host, good_crawl FROM {held} WHERE item = {literal(item)}"
        rows = good_records(context, previous, item, hosts)
        yield item, context.store.write_query(_tables(context, item)[1], f"FROM {rows}")


def with_last_good(context: CrawlContext, item: str, view: str, *, is_latest: bool = False) -> str:
    """What to read in place of the item's view: the same, unless a host of it has drifted."""
    store, (_, kept) = context.store, _tables(context, item)
    if not (files := store.files(kept)):
        return view
    held = f"""(
        SELECT DISTINCT host, kept_from FROM {store.source(FILL_RATES)}
        WHERE item = {literal(item)} AND kept_from NOT NULL
    )"""
    is_drifted = f"h.host = {HOST_OF.format('r.url')}"
    if is_latest:  # keys that were last seen before the drift are still good
        is_drifted += " AND r.crawl > h.kept_from"
    others = f"SELECT r.* FROM {view} r ANTI JOIN {held} h ON {is_drifted}"
    # In the columns that it was written with, which a job given to `crawl export` may not have.
    written = record_table(item, json.loads(files[0].columns or ""))
    copies = f"SELECT * EXCLUDE (level, shard) FROM {store.over(written, files)}"
    if not is_latest:
        return f"({others} UNION ALL BY NAME {copies})"
    good = f"{others} UNION ALL BY NAME {copies} ANTI JOIN ({others}) USING (_key)"
    # A key that the good crawl did not reach has its record in a still earlier one.
    older = f"""
        SELECT r.* FROM {identifier(context.job.schema_name)}.{identifier(item)} r
        SEMI JOIN {held} h ON h.host = {HOST_OF.format("r.url")} AND r.crawl < h.kept_from
        WHERE _key IN (SELECT _key FROM {view} EXCEPT SELECT _key FROM good)
        QUALIFY row_number() OVER (PARTITION BY _key ORDER BY fetched_at DESC, url) = 1"""
    return f"(WITH good AS ({good}) FROM good UNION ALL BY NAME ({older}))"
