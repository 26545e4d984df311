"""The journal's line for each cell that is committed, or that fails."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from crawl_assets.errors import for_user
from crawl_assets.store.journal.events import Journal, Line
from crawl_assets.store.ledger.cells import Cell

_OF_EXTRACTION = ("html_bytes", "md_bytes", "parquet_bytes", "extract_s", "convert_s")


def urls_done(cell: Cell) -> int:
    return sum(cell.fetch_counts.get(name, 0) for name in ("fetched", "failed", "skipped"))


def _counts(cell: Cell) -> Line:
    fetch = cell.fetch_counts
    extract = cell.extract_counts if cell.state == "extracted" else {}
    return {
        "total": cell.planned,
        "done": urls_done(cell),
        "fetch_failed": fetch.get("failed"),
        "rows": sum(extract["records"].values()) if extract else None,
        **{name: fetch.get(name) for name in ("bytes", "warc_bytes")},
        **{name: extract.get(name) for name in _OF_EXTRACTION},
    }


@contextmanager
def reporting_cells(journal: Journal, cells: Sequence[Cell]) -> Iterator[list[Cell]]:
    """The caller adds each cell to the list as it is committed."""
    progress, began, before = journal.progress, time.monotonic(), dict(journal.progress.seconds)
    committed: list[Cell] = []
    outcome: Line = {"status": "skipped"}
    try:
        yield committed
    except Exception as error:
        if not progress.stop_requested:
            outcome = {"status": "failed", "error": str(for_user(error))}
        raise
    finally:
        times = {
            f"{phase}_s": progress.seconds[phase] - before.get(phase, 0)
            for phase in ("fetch", "extract")
            if progress.seconds.get(phase, 0) > before.get(phase, 0)
        }
        times["elapsed_s"] = time.monotonic() - began
        done = {(cell.level, cell.shard): cell for cell in committed}
        for cell in cells:
            own = done.get((cell.level, cell.shard))
            facts = {"status": "ok", **_counts(own)} if own else {"total": cell.planned, **outcome}
            if not own and progress.at_fault not in (None, (cell.level, cell.shard)):
                facts |= {"status": "skipped", "error": None}
            facts = times | {name: value for name, value in facts.items() if value is not None}
            # A level's cells are fetched together, and only this tells the slow one apart.
            answered_at = progress.answered_at.pop((cell.level, cell.shard), None)
            if own and "fetch_s" in facts:
                facts["fetch_s"] = answered_at - began if answered_at else facts["fetch_s"]
                facts["rate_per_hour"] = facts["done"] * 3600 / max(facts["fetch_s"], 1e-3)
            progress.counts["committed" if own else facts["status"]] += 1
            journal.emit("shard", level=cell.level, shard=cell.shard, **facts)
