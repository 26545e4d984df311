"""Which rows an export holds. Every exporter gets them from `export_rows`."""

from collections.abc import Iterator
from typing import Any

from crawl_assets.export.checks import PAGE_COLUMNS
from crawl_assets.export.drift.kept import with_last_good
from crawl_assets.jobs.exports import Export, Problem, find_exporter
from crawl_assets.store.context import CrawlContext
from crawl_assets.store.tables.events import EVENTS
from crawl_assets.store.tables.reference import fixed_tables
from crawl_assets.store.tables.stored import CHANGES
from crawl_assets.store.warehouse import identifier, literal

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


def export_rows(context: CrawlContext, export: Export) -> str:
    """SQL over the views of this crawl, or of all where `spans_crawls` says so."""
    if isinstance(export, QueryExport):
        return f"SELECT * FROM (\n{export.query}\n)"
    name = source_name(export)
    schema = context.job.schema_name if export.item else "main"
    view = f"{name}_latest" if export.rows == "latest" else name
    conditions = []
    if spans_crawls(export) and not export.item:
        conditions += _of_job(context, view)
    # A first crawl has nothing to differ from, so all of it is new.
    if export.rows == "changed" and name not in _NEWS and context.store.files(CHANGES):
        conditions.append(_is_changed(context, export, name))
    if export.where:
        conditions.append(f"(\n{export.where}\n)")
    rows = f"{identifier(schema)}.{identifier(view)}"
    if export.item and export.rows != "all":
        rows = with_last_good(context, export.item, rows, is_latest=export.rows == "latest")
    return f"SELECT * FROM {rows} AS {identifier(name)} WHERE {' AND '.join(conditions) or 'true'}"


def _of_job(context: CrawlContext, view: str) -> list[str]:
    of_job = f"crawl IN (SELECT crawl FROM main.crawls WHERE job = {literal(context.job.name)})"
    if view == "documents_latest":  # another job may hold the newest copy
        return [f"doc_id IN (SELECT doc_id FROM main.documents WHERE {of_job})"]
    if view in _NEWS:
        return [f"job = {literal(context.job.name)}"]
    return [of_job] if "crawl" in fixed_tables()[view].types else []


def _is_changed(context: CrawlContext, export: Export, name: str) -> str:
    crawl = literal(context.crawl.crawl)
    changes = f"main.changes WHERE crawl = {crawl} AND kind IN ('added', 'changed')"
    if export.item:
        return f"_key IN (SELECT key FROM {changes} AND item = {literal(export.item)})"
    column = next(column for column in PAGE_COLUMNS if column in fixed_tables()[name].types)
    return f"{column} IN (SELECT url FROM {changes} AND item IS NULL)"
