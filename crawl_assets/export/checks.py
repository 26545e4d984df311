"""Checking an export's choice of rows when its job loads, against tables with no rows."""

from collections.abc import Iterator, Sequence
from typing import Any

from crawl_assets.export.columns import column_problems
from crawl_assets.jobs.exports import Export, Problem
from crawl_assets.jobs.model import Job
from crawl_assets.jobs.records import record_columns
from crawl_assets.jobs.text import unknown
from crawl_assets.store.tables.columns import Table
from crawl_assets.store.warehouse import identifier

# The column by which a table's rows are limited to the pages that changed.
PAGE_COLUMNS = ("page", "url", "src")


def row_problems(
    export: Export, job_keys: dict[str, Any], default_table: str | None, needed: Sequence[str]
) -> Iterator[Problem]:
    name = export.table or default_table
    if export.item and export.table:
        yield ("table",), "cannot go with `item`; write one export for each"
    elif not (export.item or name):
        yield (), "needs an `item` or a `table`"
    elif not export.item or export.where is not None or export.columns or needed:
        # Importing the tables takes a while, so the plainest export goes without.
        yield from _against_tables(export, job_keys, name or "", needed)


def _against_tables(
    export: Export, job_keys: dict[str, Any], name: str, needed: Sequence[str]
) -> Iterator[Problem]:
    from crawl_assets.store.tables.records import record_table
    from crawl_assets.store.tables.reference import fixed_tables

    tables = fixed_tables()
    job = Job.model_construct(**{"name": "job", **job_keys})
    items = {item: record_table(item, record_columns(job, item)) for item in job.items}
    table = items.get(export.item) if export.item else tables.get(name)
    if table is None:
        if name in items and not export.item:
            yield ("table",), f"{name} is an item; write `item: {name}`"
        elif not export.item:
            yield ("table",), unknown("table", name, tables)
        return
    columns = {column.name for column in table.public}
    if lacking := [column for column in needed if column not in columns]:
        lack = f"has no column {lacking[0]}, which {export.format_name} needs"
        yield ("item" if export.item else "table",), f"{export.item or name} {lack}"
    yield from column_problems(export, columns, needed)
    if not export.item and export.rows == "latest" and f"{name}_latest" not in tables:
        yield ("rows",), "latest is for an item, or for the table documents"
    if export.rows == "changed" and columns.isdisjoint(PAGE_COLUMNS):
        yield ("rows",), f"changed needs rows that belong to a page, and those of {name} do not"
    if export.where is not None:
        named = {("main", known): one for known, one in tables.items()}
        for ending in ("", "_latest", "_current"):
            named |= {(job.schema_name, item + ending): one for item, one in items.items()}
        own = (job.schema_name, export.item) if export.item else ("main", name)
        if cause := _condition_problem(export.where, own, named):
            yield ("where",), cause


def _condition_problem(
    where: str, own: tuple[str, str], tables: dict[tuple[str, str], Table]
) -> str | None:
    import duckdb

    from crawl_assets.export.queries import plain_message

    if not where.strip():
        return "is empty; write a SQL condition such as price > 10"
    config: dict[str, Any] = {"enable_external_access": False, "threads": 1}
    with duckdb.connect(config=config) as db:
        for (schema, name), table in tables.items():
            columns = ", ".join(f"{identifier(one.name)} {one.type}" for one in table.public)
            db.execute(
                f"CREATE SCHEMA IF NOT EXISTS {identifier(schema)};"
                f"CREATE TABLE {identifier(schema)}.{identifier(name)} ({columns})"
            )
        start = f"FROM {'.'.join(map(identifier, own))} WHERE"
        try:
            # It parses both bare and in brackets only if it is one whole condition.
            for query in (f"{start} {where}", f"{start} (\n{where}\n)"):
                if len(db.extract_statements(query)) != 1:
                    return "must be one condition, with no semicolon"
            db.execute(query)
        except duckdb.Error as error:
            return plain_message(error)
    return None
