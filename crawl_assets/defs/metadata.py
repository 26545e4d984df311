"""What a partition's page shows: counts, the column schema and a few sample rows."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import dagster as dg

from crawl_assets.jobs.model import Job
from crawl_assets.jobs.records import record_columns
from crawl_assets.store.ledger.cells import Cell
from crawl_assets.store.ledger.crawls import Crawl, Level
from crawl_assets.store.tables.columns import Column, Table
from crawl_assets.store.tables.records import record_table
from crawl_assets.store.tables.store import CrawlStore
from crawl_assets.store.tables.stored import ATTEMPTS, DOCUMENTS, FILLS, LINKS, SEEN, URLS
from crawl_assets.store.warehouse import identifier

Metadata = dict[str, Any]
SAMPLE_ROWS = 5
SAMPLE_CHARACTERS = 120
MAX_FILL_HOSTS = 50
LEVEL_COLUMNS = (
    *(column for column in SEEN.columns if column.name in ("url", "host", "kind")),
    Column("depth", "INTEGER", "Links from a seed."),
    Column("via", "VARCHAR", "The URL that led to it."),
    Column("reason", "VARCHAR", "Why it was skipped. Null when it was admitted."),
)


def column_schema(columns: Sequence[Column], *, described: bool = True) -> dg.TableSchema:
    """A schema that never changes belongs on its asset, where no event has to repeat it."""
    return dg.TableSchema(
        [dg.TableColumn(c.name, c.type, c.description if described else None) for c in columns]
    )


def _as_code(value: str | None) -> str:
    """Code spans keep a page's text from becoming links, images or markup in the UI."""
    text = re.sub(r"[\s\x00-\x1f]+", " ", value or "").replace("`", "'").replace("|", "¦")
    return f"`{text}`" if text.strip() else ""


def sample(store: CrawlStore, rows: str, names: Sequence[str]) -> dg.MarkdownMetadataValue:
    texts = ", ".join(f"left({identifier(n)}::VARCHAR, {SAMPLE_CHARACTERS})" for n in names)
    found = store.db.execute(f"SELECT {texts} FROM {rows} LIMIT {SAMPLE_ROWS}").fetchall()
    lines = [map(_as_code, names), ["---"] * len(names), *(map(_as_code, row) for row in found)]
    return dg.MetadataValue.md("\n".join(f"| {' | '.join(line)} |" for line in lines))


def _job_of(store: CrawlStore) -> str:
    """On each event of a shared asset, so that a sensor can pick one job's."""
    return store.ledger.crawls.get(store.crawl).job


def describe_level(store: CrawlStore, level: Level) -> Metadata:
    rows = f"{store.source(SEEN)} WHERE level = {level.level}"
    return {
        "dagster/row_count": level.planned,
        "job": _job_of(store),
        "planned": level.planned,
        "judged": level.counts["decided"],
        "carried_over": level.counts["carried"],
        "left_in_queue": level.counts["queued"],
        "sample": sample(store, rows, ["url", "depth", "reason"]),
    }


def describe_fetch(store: CrawlStore, cell: Cell) -> Metadata:
    counts = {name: value for name, value in cell.fetch_counts.items() if name != "frontier"}
    rows = store.some_rows(ATTEMPTS, cell.level, cell.shard)
    return {
        "dagster/row_count": counts["requests"],
        "job": _job_of(store),
        "planned": cell.planned,
        **counts,
        "sample": sample(store, rows, ["url", "status", "outcome", "reason", "bytes"]),
    }


def _fill_rates(store: CrawlStore, cell: Cell) -> dg.JsonMetadataValue:
    """By item, host and field, for the hosts with the most records."""
    rows = store.db.execute(f"""
        SELECT item, host, coalesce(field, '_pages'), sum(filled), sum(total)
        FROM {store.source(FILLS, cell.level, cell.shard)} GROUP BY ALL""").fetchall()
    rows.sort()
    totals: Counter[str] = Counter()
    for _, host, _, _, total in rows:
        totals[host] += total
    shown = dict(totals.most_common(MAX_FILL_HOSTS))
    rates: dict[str, Any] = {}
    for item, host, field, filled, total in rows:
        if host in shown:
            rates.setdefault(item, {}).setdefault(host, {})[field] = round(filled / total, 3)
    return dg.MetadataValue.json(rates)


def describe_drift(crawl: Crawl) -> tuple[bool, Metadata]:
    """Whether the drift check passed, and what it said."""
    checks = (crawl.summary or {}).get("failed_checks", [])
    failures = [check for check in checks if check.startswith("drift ")]
    return not failures, {"failures": dg.MetadataValue.json(failures)}


def _is_own(column: Column) -> bool:
    return column.name[0] != "_" and column.name not in ("crawl", "level", "shard", "fetched_at")


def shown_columns(table: Table) -> list[str]:
    if table is DOCUMENTS:
        return ["url", "title", "markdown"]
    return [c.name for c in table.public if _is_own(c)]


def describe_extraction(store: CrawlStore, job: Job, cell: Cell) -> Metadata:
    """The schema and sample are those of the fullest table, or of links where all are empty."""
    counts = cell.extract_counts["records"] | {
        DOCUMENTS.name: cell.extract_counts.get(DOCUMENTS.name, 0)
    }
    tables = {i: record_table(i, record_columns(job, i)) for i in job.items if counts.get(i)}
    tables = dict(sorted(tables.items(), key=lambda pair: -counts[pair[0]]))
    tables |= {DOCUMENTS.name: DOCUMENTS} if counts[DOCUMENTS.name] else {}
    metadata: Metadata = {"dagster/row_count": sum(counts.values()), "job": job.name}
    for name, table in (tables or {LINKS.name: LINKS}).items():
        rows = sample(store, store.some_rows(table, cell.level, cell.shard), shown_columns(table))
        if "sample" in metadata:
            metadata[f"sample/{name}"] = rows
        else:
            own = [column for column in table.public if _is_own(column)]
            metadata |= {
                "sample": rows,
                "dagster/column_schema": column_schema(own, described=False),
            }
    metadata |= cell.extract_counts
    if metadata.pop(FILLS.name, 0):
        metadata["fill_rates"] = _fill_rates(store, cell)
    return metadata


def describe_finish(store: CrawlStore, crawl: Crawl) -> Metadata:
    summary = crawl.summary or {}
    exported = [export["rows"] for export in summary.get("exports", [])]
    extracted = [*summary.get("records", {}).values(), summary.get(DOCUMENTS.name, 0)]
    return {
        "dagster/row_count": sum(exported) if exported else sum(extracted),
        "job": crawl.job,
        "stopped_by": crawl.stopped_by or "",
        **{name: value for name, value in summary.items() if name != "examples"},
        "sample": sample(store, store.source(URLS), ["url", "depth", "outcome", "reason"]),
    }


def describe_derived(job: str, counts: dict[str, int]) -> Metadata:
    return {"dagster/row_count": next(iter(counts.values()), 0), "job": job, **counts}
