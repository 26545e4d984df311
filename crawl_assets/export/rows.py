"""Which rows an export holds. Every exporter gets them from `export_rows`."""

from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from crawl_assets.export.checks import PAGE_COLUMNS
from crawl_assets.jobs.exports import Export, Problem, find_exporter
from crawl_assets.store.context import CrawlContext
from crawl_assets.store.ledger.files import File
from crawl_assets.store.tables.columns import Table
from crawl_assets.store.tables.computed import IN_DATASET
from crawl_assets.store.tables.events import EVENTS
from crawl_assets.store.tables.outcomes import HOST_OF
from crawl_assets.store.tables.reference import fixed_tables
from crawl_assets.store.tables.stored import CHANGES, CHUNKS, ECHOES, FILL_RATES, NEW_CHUNKS
from crawl_assets.store.warehouse import identifier, literal, scalar

# Each of their rows is a change, and may outlive its crawl.
_NEWS = (CHANGES.name, EVENTS.name)


class QueryExport(Export):
    """The result of a query, which only `crawl export` can ask for."""

    query: str

    def problems(self, job_keys: dict[str, Any]) -> Iterator[Problem]:
        # The one problem that belongs to no key is that it names no item or table.
        return (problem for problem in super().problems(job_keys) if problem[0])


def source_name(export: Export) -> str:
    """The item or table, without a schema."""
    if isinstance(export, QueryExport):
        return "query"
    return export.item or export.table or find_exporter(export.format_name).default_table


def spans_crawls(export: Export) -> bool:
    """Whether its SQL needs the views of every crawl, rather than of this one alone."""
    return export.rows in ("latest", "all") or source_name(export).endswith("_latest")


def follows_dataset(export: Export) -> bool:
    name = source_name(export)
    if export.item:
        return export.chosen_rows == "current"
    return name.endswith("_current") or (export.chosen_rows == "current" and name in IN_DATASET)


def export_rows(context: CrawlContext, export: Export) -> str:
    """SQL over the views of this crawl, of all crawls, or of the job's dataset."""
    if isinstance(export, QueryExport):
        return f"SELECT * FROM (\n{export.query}\n)"
    name = source_name(export)
    schema = context.job.schema_name if export.item else "main"
    view = f"{name}_latest" if export.rows == "latest" else name
    rows = f"{identifier(schema)}.{identifier(view)}"
    conditions = []
    if spans_crawls(export) and not export.item:
        conditions += _of_job(context, view)
    elif name == CHANGES.name and not export.item and (earlier := _untold(context, CHANGES)):
        rows = f"(FROM {rows} UNION ALL BY NAME FROM {context.store.over(CHANGES, earlier)})"
    if export.rows == "changed" and name not in _NEWS and not _is_first(context):
        conditions.append(_is_changed(context, export, name))
    if export.where:
        conditions.append(f"(\n{export.where}\n)")
    if export.item and export.chosen_rows not in ("all", "current"):
        rows = _undrifted(context, export.item, rows, is_latest=export.rows == "latest")
    return f"SELECT * FROM {rows} AS {identifier(name)} WHERE {' AND '.join(conditions) or 'true'}"


def _undrifted(context: CrawlContext, item: str, view: str, *, is_latest: bool) -> str:
    """The dataset's records stand in for those of a host that has drifted."""
    store, schema = context.store, identifier(context.job.schema_name)
    held = f"FROM {store.source(FILL_RATES)} WHERE item = {literal(item)} AND kept_from NOT NULL"
    if not scalar(store.db, f"SELECT count(*) {held}"):
        return view
    host = HOST_OF.format("r.url")
    is_held = f"{host} IN (SELECT host {held})"
    kept = f"FROM {schema}.{identifier(item + '_current')} r WHERE {is_held}"
    if is_latest:  # which also has the keys that the dataset had dropped before the drift
        kept = f"""SELECT DISTINCT ON (_key) * FROM (
            {kept} UNION ALL BY NAME FROM {schema}.{identifier(item)} r
            WHERE crawl <= (SELECT max(kept_from) {held} AND host = {host})
                AND _key IN (SELECT _key FROM {view})
        ) ORDER BY _key, fetched_at DESC"""
    return f"(FROM {view} r WHERE NOT {is_held} UNION ALL BY NAME ({kept}))"


def _untold(context: CrawlContext, table: Table) -> list[File]:
    """Of the crawls since the last done one. They may have published, and then failed to export."""
    ledger = context.home.ledger
    since = takewhile(lambda crawl: crawl.state != "done", ledger.crawls.before(context.crawl))
    return [file for crawl in since for file in ledger.files.live(crawl.crawl, [table.name])]


def _is_first(context: CrawlContext) -> bool:
    """Then nothing has been delivered to differ from, so all of it is new."""
    done = context.home.ledger.crawls.all(job=context.crawl.job, states=["done"], limit=1)
    return not context.store.files(CHANGES) or not done


def _of_job(context: CrawlContext, view: str) -> list[str]:
    of_job = f"crawl IN (SELECT crawl FROM main.crawls WHERE job = {literal(context.job.name)})"
    if view == "documents_latest":  # another job may hold the newest copy
        return [f"doc_id IN (SELECT doc_id FROM main.documents WHERE {of_job})"]
    if view in _NEWS:
        return [f"job = {literal(context.job.name)}"]
    return [of_job] if "crawl" in fixed_tables()[view].types else []


def _is_changed(context: CrawlContext, export: Export, name: str) -> str:
    def told(table: Table) -> str:
        return context.store.over(table, context.store.files(table) + _untold(context, table))

    changes = f"{told(CHANGES)} WHERE kind IN ('added', 'changed')"
    if export.item:
        return f"_key IN (SELECT key FROM {changes} AND item = {literal(export.item)})"
    if name == CHUNKS.name and context.store.files(NEW_CHUNKS):
        return f"(url, chunk) IN (SELECT (url, chunk) FROM {told(NEW_CHUNKS)})"
    column = next(column for column in PAGE_COLUMNS if column in fixed_tables()[name].types)
    pages = f"SELECT url FROM {changes} AND item IS NULL UNION SELECT url FROM {told(ECHOES)}"
    return f"{column} IN ({pages})"
