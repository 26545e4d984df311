"""The extract stage: carrying cells from fetched to extracted, on all cores."""

import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, wait
from contextlib import closing
from typing import Any, NamedTuple

import pyarrow as pa

from crawl_assets.errors import CrawlError
from crawl_assets.extract.archived import FETCHED_COLUMNS, Fetched
from crawl_assets.extract.extracted import Extracted
from crawl_assets.extract.pool import Pool
from crawl_assets.jobs.plugins import uses_in
from crawl_assets.jobs.records import item_specs, record_columns
from crawl_assets.store.context import CrawlContext
from crawl_assets.store.job_versions import topic_models
from crawl_assets.store.journal.cells import reporting_cells
from crawl_assets.store.ledger.cells import Cell
from crawl_assets.store.ledger.files import File
from crawl_assets.store.tables.columns import Table
from crawl_assets.store.tables.outcomes import IS_TARGET
from crawl_assets.store.tables.records import record_table
from crawl_assets.store.tables.store import CrawlStore
from crawl_assets.store.tables.stored import (
    ATTEMPTS,
    EXTRACTED,
    PROBLEMS,
    RECORDS_PREFIX,
    URLS,
    is_extracted,
)

BATCH_PAGES = 200
BATCH_BYTES = 2 * 2**20  # as archived
BATCH_WAIT_SECONDS = 1.0
# Rows held for one table of one cell before they go to a file.
SPILL_BYTES = 5 * 2**20
_TOTALLED = ("html_bytes", "md_bytes", "parquet_bytes", "convert_s")
_TIMED = ("extract", "convert")


class _CellOutput:
    """One cell's rows as they come back, from several threads."""

    def __init__(self, store: CrawlStore, cell: Cell, tables: dict[str, Table]) -> None:
        self.cell = cell
        self.place = (cell.crawl, cell.level, cell.shard)
        self.waiting: list[Fetched] = []
        self.waiting_bytes = 0
        self.submitted_at = time.monotonic()
        self.counts: Counter[str] = Counter(pages=0)
        self.files: list[File] = []
        self._store, self._tables = store, tables
        self._held: dict[str, list[pa.Table]] = defaultdict(list)
        self._held_bytes: Counter[str] = Counter()
        self._lock = threading.Lock()

    def keep(self, result: Extracted | Fetched) -> None:
        if isinstance(result, Fetched):
            error = "the parser crashed on it, or ran past its time"
            row = (*self.place, result.key, result.url, "unreadable", error)
            tables = {PROBLEMS.name: pa.table([[value] for value in row], schema=PROBLEMS.arrow)}
            counts: Counter[str] = Counter()
        else:
            tables, counts = result.tables, result.counts
        with self._lock:
            self.counts.update(counts)
            for kind, rows in tables.items():
                self._held[kind].append(rows)
                self._held_bytes[kind] += rows.get_total_buffer_size()
                if self._held_bytes[kind] > SPILL_BYTES:
                    self._spill(kind)

    def _spill(self, kind: str) -> None:
        rows = pa.concat_tables(self._held.pop(kind))
        del self._held_bytes[kind]
        self.files.append(self._store.write_rows(self._tables[kind], rows, *self.place[1:]))

    def finish(self) -> dict[str, Any]:
        for kind in list(self._held):
            self._spill(kind)
        rows: Counter[str] = Counter()
        for file in self.files:
            rows[file.kind] += file.rows
        records = {
            kind.removeprefix(RECORDS_PREFIX): rows[kind]
            for kind in self._tables
            if kind.startswith(RECORDS_PREFIX)
        }
        seconds = {f"{name}_s": self.counts.pop(f"{name}_us", 0) / 1e6 for name in _TIMED}
        return {
            **self.counts,
            **seconds,
            **{kind: rows[kind] for kind in EXTRACTED},
            "records": records,
            "parquet_bytes": sum(file.bytes for file in self.files),
        }


class ReadCell(NamedTuple):
    """Its files are written, and count for nothing until they are committed."""

    cell: Cell
    files: list[File]
    counts: dict[str, Any]


class ExtractStage:
    def __init__(self, context: CrawlContext, cores: int | None = None) -> None:
        self._context = context
        job = context.job
        for use in uses_in(
            [job.items, job.follow, [[s.items, s.follow] for s in job.sites.values()]]
        ):
            use.require(job.name)
        self._specs = item_specs(job)
        topics = topic_models(context.home.ledger, job)
        self._pool = Pool(job, context.home.lake.local_url, topics, cores)
        items = (record_table(item, record_columns(job, item)) for item in job.items)
        self._tables = EXTRACTED | {table.name: table for table in items}
        self._outputs: dict[tuple[int, int], _CellOutput] = {}
        self._pending: dict[Future[None], Cell] = {}

    def close(self) -> None:
        self._pool.close()

    def start_on(self, cell: Cell, rows: Iterable[dict[str, Any]]) -> None:
        """Begin on a cell that is still being fetched. It must be given all of its rows."""
        self._context.journal.progress.answered_at[cell.level, cell.shard] = time.monotonic()
        fetched = (
            Fetched._make(map(row.get, Fetched._fields))
            for row in rows
            if row["final"] and row["outcome"] == "fetched" and row["kind"] != "login"
        )
        output = self._add(cell, fetched)
        if time.monotonic() - output.submitted_at > BATCH_WAIT_SECONDS:
            self._submit(output)

    def _add(self, cell: Cell, pages: Iterable[Fetched]) -> _CellOutput:
        if (output := self._outputs.get((cell.level, cell.shard))) is None:
            output = _CellOutput(self._context.store, cell, self._tables)
            self._outputs[cell.level, cell.shard] = output
        for page in pages:
            if page.has_content or page.location or page.sitemaps:
                output.waiting.append(page)
                output.waiting_bytes += page.body_length or 0
                if len(output.waiting) >= BATCH_PAGES or output.waiting_bytes > BATCH_BYTES:
                    self._submit(output)
        return output

    def _submit(self, output: _CellOutput) -> None:
        if output.waiting:
            future = self._pool.submit(output.place, output.waiting, output.keep)
            self._pending[future] = output.cell
        output.waiting, output.waiting_bytes, output.submitted_at = [], 0, time.monotonic()

    def _from_lake(self, cell: Cell) -> list[Fetched]:
        """Each URL's newest whole capture, and any redirect that it gave on the way there."""
        store = self._context.store
        own = store.source(ATTEMPTS, cell.level, cell.shard)
        rows = store.db.execute(f"""
            SELECT {FETCHED_COLUMNS} FROM {own}
            WHERE final AND outcome = 'fetched' AND kind != 'login' AND {self._is_own(cell, own)}
            QUALIFY finished_at = max(finished_at) OVER (PARTITION BY key, kind)
                OR location IS NOT NULL
            ORDER BY body_file, body_offset""").fetchall()
        return [Fetched._make(row) for row in rows]

    def _is_own(self, cell: Cell, own: str) -> str:
        """Refetched pages of two levels may both redirect to a new one. It is the first's."""
        if not (cell.extract_counts and cell.fetch_counts.get("frontier", {}).get("followed")):
            return "true"
        return f"""key NOT IN (
            SELECT key FROM {self._context.store.source(ATTEMPTS)}
            WHERE final AND outcome = 'fetched' AND location IS NULL AND {IS_TARGET}
                AND key IN (SELECT key FROM {own} WHERE followed)
            GROUP BY key HAVING arg_min(level, finished_at) != {cell.level}
        )"""

    def extract(self, cells: Sequence[Cell]) -> list[Cell]:
        """Extract fetched cells, which this process has taken, and commit them together."""
        return self.commit(self.read(cells))

    def read(self, cells: Sequence[Cell]) -> list[ReadCell]:
        progress = self._context.journal.progress
        for cell in cells:
            is_started = (cell.level, cell.shard) in self._outputs
            self._submit(self._add(cell, [] if is_started else self._from_lake(cell)))
        while self._pending:
            progress.check()
            for future in wait(self._pending, timeout=0.1, return_when=FIRST_EXCEPTION).done:
                cell = self._pending.pop(future)
                if future.exception():
                    progress.at_fault = (cell.level, cell.shard)
                future.result()
        outputs = [self._outputs.pop((cell.level, cell.shard)) for cell in cells]
        with self._context.home.lake.together():
            counts = [output.finish() for output in outputs]
        totals = progress.counts
        for own in counts:
            totals.update({name: own.get(name, 0) for name in _TOTALLED})
            totals["rows"] += sum(own["records"].values())
        return list(map(ReadCell, cells, (output.files for output in outputs), counts))

    def commit(self, read: Sequence[ReadCell]) -> list[Cell]:
        with self._context.home.ledger.write():
            return [self._commit(*each) for each in read]

    def _commit(self, cell: Cell, files: list[File], counts: dict[str, Any]) -> Cell:
        store, ledger = self._context.store, self._context.home.ledger
        old = []
        counts["specs"] = self._specs
        if cell.extract_counts:
            counts["again"] = True
            own = ledger.files.live(cell.crawl, level=cell.level, shard=cell.shard)
            old = [file for file in own if is_extracted(file.kind)] + store.files(URLS)
        ledger.files.replace(old, files)
        # Otherwise it is left alone, since Dagster may have been told of the fetch meanwhile.
        untold = {"reported": "fetched"} if cell.reported == "extracted" else {}
        return ledger.cells.update(
            cell, state="extracted", extract_counts=counts, compacted=False, **untold
        )


def extract_cells(context: CrawlContext, cells: Sequence[Cell]) -> list[Cell]:
    """Extract fetched cells from the lake, whether or not they have been extracted before."""
    for cell in cells:
        if cell.state == "planned":
            raise CrawlError(f"Nothing can be extracted until {cell} has been fetched.")
    taken = context.take(cells)
    with (
        closing(ExtractStage(context)) as stage,
        reporting_cells(context.journal, taken) as committed,
        context.journal.phase("extract", taken[0].level if len(taken) == 1 else None),
    ):
        committed += stage.extract(taken)
    return committed
