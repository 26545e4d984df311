"""Publishing exports."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

import duckdb

from crawl_assets.errors import CrawlError, DiskFullError, InputError, for_user
from crawl_assets.export.atomic_write import files_in, replacing, uploading
from crawl_assets.export.columns import with_columns
from crawl_assets.export.exporter import Delivery, Exporter
from crawl_assets.export.own_tables import require_own_tables
from crawl_assets.export.queries import plain_message
from crawl_assets.export.rows import export_rows, follows_dataset, source_name, spans_crawls
from crawl_assets.jobs.exports import Export, find_exporter
from crawl_assets.store.context import CrawlContext
from crawl_assets.store.home import LEDGER_FILE
from crawl_assets.store.tables.snapshot import SNAPSHOT_FILE
from crawl_assets.store.tables.views import Catalog, create_views
from crawl_assets.store.warehouse import Connection
from crawl_assets.web.urls import is_bucket

Published = dict[str, Any]
Tables = Callable[[Export], tuple[Catalog, Connection]]
_OF_THE_SITE = ("pages", "links", "captures", "ranks", "host_ranks")


def publish_exports(context: CrawlContext, summary: dict[str, Any]) -> list[Published]:
    """For each of the job's exports: its table, format, destination (`to`), rows and bytes."""
    try:
        return publish(
            context, [e for e in context.job.exports if not _is_spared(context, e, summary)]
        )
    except InputError as error:
        # A crawl has been stored by now, so this is failed work rather than refused input.
        raise CrawlError(f"{error} The crawl is stored; `crawl export` delivers it.") from error


def _is_spared(context: CrawlContext, export: Export, summary: dict[str, Any]) -> bool:
    """The dataset holds no archive or links, so only a good crawl replaces a copy of those."""
    if export.item or export.chosen_rows != "current" or source_name(export) not in _OF_THE_SITE:
        return False
    is_worse = bool(summary["failed_checks"])
    for other in context.home.ledger.crawls.recent(context.crawl.job, ["done"]):
        is_better = is_worse or (summary["partial"] and not other.partial)
        delivered = (other.summary or {}).get("exports", [])
        is_there = any(one["to"] == _destination(context, export) for one in delivered)
        if other.crawl != context.crawl.crawl and other.health == "healthy" and is_there:
            if is_better:
                context.journal.warn(export.to, f"{export.to} is kept as {other.crawl} wrote it.")
            return bool(is_better)
    return False


def publish(context: CrawlContext, exports: Sequence[Export]) -> list[Published]:
    """One that fails does not hold up the others, and is raised at the end."""
    groups: dict[str, list[Export]] = {}
    for export in exports:
        groups.setdefault(_destination(context, export), []).append(export)
    published: list[Published] = []
    failures: list[CrawlError] = []
    with ExitStack() as stack:
        tables = _tables(context, stack)
        for to, group in groups.items():
            began = time.monotonic()
            try:
                results = _publish_group(context, tables, to, group)
            except Exception as error:
                context.journal.progress.check()  # an interrupted query raises an error of its own
                failures.append(_failure(to, error))
                context.journal.emit("item", name=to, status="failed", error=str(failures[-1]))
                continue
            for result in results:
                facts = {name: value for name, value in result.items() if name != "to"}
                seconds = time.monotonic() - began
                context.journal.emit("item", name=to, **facts, status="ok", elapsed_s=seconds)
            published += results
    if failures:
        kind = type(failures[0]) if isinstance(failures[0], DiskFullError) else CrawlError
        if not published and all(isinstance(failure, InputError) for failure in failures):
            kind = InputError
        raise kind("\n".join(map(str, failures))) from failures[0]
    return published


def _destination(context: CrawlContext, export: Export) -> str:
    day = datetime.fromtimestamp(context.crawl.started_at, UTC).date().isoformat()
    to = export.to.replace("{date}", day).replace("{crawl}", context.crawl.crawl)
    is_path = find_exporter(export.format_name).writes_path and not is_bucket(to)
    return str(context.job.path(to)) if is_path else to


def _failure(to: str, error: Exception) -> CrawlError:
    failure = for_user(error)
    if isinstance(error, duckdb.ProgrammingError | duckdb.DataError):
        failure = InputError(plain_message(error))
    elif isinstance(error, FileExistsError | NotADirectoryError | PermissionError):
        failure = InputError(f"{error.strerror}: {error.filename}" if error.errno else str(error))
    named = type(failure)(f"The export to {to} failed: {str(failure).rstrip('.')}.")
    named.__cause__ = error
    return named


def _tables(context: CrawlContext, stack: ExitStack) -> Tables:
    """The views of this crawl, of all crawls and of the dataset, each made when first needed."""

    @cache
    def opened(every_crawl: bool, is_current: bool) -> tuple[Catalog, Connection]:
        crawl = None if every_crawl else context.crawl.crawl
        catalog = Catalog(context.home, crawl, as_current=is_current)
        db = stack.enter_context(context.home.duckdb())
        stack.enter_context(context.journal.progress.interrupting(db.interrupt))
        create_views(db, catalog.views(), described=False)
        return catalog, db

    return lambda export: opened(spans_crawls(export), follows_dataset(export))


def _check_path(context: CrawlContext, to: str, group: list[Export], exporter: Exporter) -> None:
    target, home = Path(to).resolve(), context.home.path.resolve()
    own = (home / LEDGER_FILE, home / SNAPSHOT_FILE, home / "run", Path(context.home.lake.url))
    if any(target.is_relative_to(path) for path in own) or to.startswith(
        f"{context.home.lake.url}/"
    ):
        raise InputError("that path belongs to the crawler's own storage")
    names = {source_name(export).lower() for export in group}
    fits = exporter.holds_many_tables and len({export.format_name for export in group}) == 1
    if len(group) > 1 and not (fits and len(names) == len(group)):
        raise InputError(f"{len(group)} exports would overwrite one another there")
    if exporter.holds_many_tables and not is_bucket(to):
        require_own_tables(context, target, names)


def _publish_group(
    context: CrawlContext, tables: Tables, to: str, group: list[Export]
) -> list[Published]:
    exporter: Exporter = find_exporter(group[0].format_name)
    if not exporter.writes_path:
        unused = context.home.liveness.scratch / "draft"
        return [_deliver(context, tables, export, to, unused) for export in group]
    _check_path(context, to, group, exporter)
    check = context.journal.progress.check
    if is_bucket(to):
        drafting = uploading(to, context.home.liveness.scratch, check, exporter.writes_folder)
    else:
        drafting = replacing(Path(to), check, is_folder=exporter.writes_folder, logs=exporter.logs)
    with drafting as draft:
        results = [_deliver(context, tables, export, to, draft) for export in group]
        size = sum(file.stat().st_size for file in files_in(draft))
        return [result | {"bytes": size} for result in results]


def _deliver(
    context: CrawlContext, tables: Tables, export: Export, to: str, draft: Path
) -> Published:
    context.journal.progress.check()
    exporter: Exporter = find_exporter(export.format_name)
    name, options = source_name(export), exporter.Options.model_validate(export.options)
    delivery = Delivery(
        context, *tables(export), export_rows(context, export), name, options, to, draft
    )
    delivery.query = with_columns(delivery.db, export, delivery.query)
    for column in exporter.needed_columns:
        if column not in delivery.columns:
            raise InputError(f"{export.format_name} needs a column named {column}")
    rows = exporter.write(delivery)
    result = {
        "table": f"{context.job.schema_name}.{name}" if export.item else name,
        "format": export.format_name,
        "to": to,
        "rows": rows,
        "bytes": delivery.bytes_sent,
    }
    return result | ({"warning": " ".join(delivery.warnings)} if delivery.warnings else {})
