"""The steps that need all of a crawl's records, and those after them, run when it is compacted.

Their input is kept as `staged` files. So when a cell is extracted again, they start over from every
record, and one that had been rejected as a duplicate comes back if its twin has gone.
"""

import glob
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from crawl_assets.extract.pipeline.repeats import may_repeat, split_repeats
from crawl_assets.jobs.model import Job
from crawl_assets.jobs.pipeline import split_steps
from crawl_assets.jobs.records import item_specs
from crawl_assets.store.context import CrawlContext
from crawl_assets.store.job_versions import load_version
from crawl_assets.store.ledger.cells import Cell
from crawl_assets.store.ledger.files import File
from crawl_assets.store.tables.columns import Table
from crawl_assets.store.tables.records import table_of
from crawl_assets.store.tables.stored import RECORDS_PREFIX, REJECTS, STAGED_PREFIX
from crawl_assets.store.warehouse import identifier, literal

# The layout of the files that hold these steps' rejects, which tells them from the others.
_LATE_REJECTS = f"{REJECTS.layout}.whole_crawl"
_TIMED = ("crawl", "level", "shard", "fetched_at")


def refine(
    context: CrawlContext, files: Sequence[File], redone: Sequence[Cell]
) -> tuple[list[File], list[File]]:
    """The old files and the new, to be exchanged in the transaction that compacts the crawl."""
    old, new = [file for file in files if file.columns == _LATE_REJECTS], []
    jobs = _jobs_by_spec(context)
    staged = {f.kind.removeprefix(STAGED_PREFIX) for f in files if f.kind.startswith(STAGED_PREFIX)}
    waiting = {
        item
        for (item, _), job in jobs.items()
        if split_steps(job.items[item].pipeline)[1] or may_repeat(job.items[item])
    }
    for item in sorted(staged | waiting):
        own = [f for f in files if f.kind in (RECORDS_PREFIX + item, STAGED_PREFIX + item)]
        old += own
        if item in staged:  # then the compacted records are the steps' earlier result
            own = [f for f in own if f.level is not None or f.kind.startswith(STAGED_PREFIX)]
        for table, spec, rows in _by_spec(context, own, redone):
            job = jobs.get((item, spec))
            if item in waiting:
                kept = replace(table, name=STAGED_PREFIX + item)
                new.append(context.store.write_query(kept, rows))
            if job and may_repeat(job.items[item]):
                rows, repeats = split_repeats(item, job.items[item], table, rows)
                rejects = context.store.write_if_any(REJECTS, repeats)
                new += (replace(file, columns=_LATE_REJECTS) for file in rejects)
            if job and split_steps(job.items[item].pipeline)[1]:
                new += _run_steps(context, job, item, table, rows)
            else:
                new.append(context.store.write_query(table, rows))
    return old, new


def _jobs_by_spec(context: CrawlContext) -> dict[tuple[str, str], Job]:
    """Records that an earlier version of an item made go through that version's steps."""
    ledger = context.home.ledger
    wanted = {
        pair
        for cell in ledger.cells.of(context.crawl.crawl)
        for pair in cell.extract_counts.get("specs", {}).items()
    }
    found: dict[tuple[str, str], Job] = {}
    earlier = (load_version(ledger, name) for name in ledger.jobs.versions(context.crawl.job))
    for job in chain([context.job], earlier):
        found = {pair: job for pair in item_specs(job).items() if pair in wanted} | found
        if found.keys() == wanted:
            break
    return found


def _by_spec(
    context: CrawlContext, files: list[File], redone: Sequence[Cell]
) -> Iterator[tuple[Table, str, str]]:
    """Fields that were only reordered have another layout, and the same fingerprint."""
    alike: dict[str, list[File]] = defaultdict(list)
    for file in files:
        alike[json.dumps(json.loads(file.columns or ""), sort_keys=True)].append(file)
    for group in alike.values():
        table = table_of(group[0])
        rows = context.store.over(table, group, redone)
        for (spec,) in context.store.db.execute(f"SELECT DISTINCT _spec FROM {rows}").fetchall():
            yield table, spec, f"FROM {rows} WHERE _spec = {literal(spec)}"


def _run_steps(context: CrawlContext, job: Job, item: str, table: Table, rows: str) -> list[File]:
    from crawl_assets.extract.pipeline.passes import run_passes

    store = context.store
    context.home.liveness.scratch.mkdir(exist_ok=True)
    with TemporaryDirectory(dir=context.home.liveness.scratch) as folder:
        # An order that neither levels nor timing can change. `_key` ends in the place on the page.
        fields = ", ".join(identifier(name) for name in sorted(table.types) if name not in _TIMED)
        ordered = f"{rows} ORDER BY url, length(_key), _key, hash({fields})"
        first = Path(folder) / "records.parquet"
        store.db.execute(f"COPY ({ordered}) TO {literal(str(first))} (ROW_GROUP_SIZE 2048)")
        paths = run_passes(job, item, first, context.journal.progress.check)
        # DuckDB reads every path as a glob, and a home may have brackets in its name.
        kept, rejects = (
            f"FROM read_parquet({literal(glob.escape(str(path)))}, hive_partitioning = false)"
            for path in paths
        )
        late = replace(store.write_query(REJECTS, rejects), columns=_LATE_REJECTS)
        return [store.write_query(table, kept), late]


def recount(context: CrawlContext, summary: dict[str, Any]) -> None:
    """Correct a compacted crawl's summary, whose cells counted rows that were refused later."""
    files = context.home.ledger.files.live(context.crawl.crawl)
    for item in summary["records"]:
        summary["records"][item] = sum(f.rows for f in files if f.kind == RECORDS_PREFIX + item)
    summary["documents"] = sum(file.rows for file in files if file.kind == "documents")
    summary["rejects"] += sum(file.rows for file in files if file.columns == _LATE_REJECTS)
