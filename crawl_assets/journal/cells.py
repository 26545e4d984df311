"""The journal's line for each cell that is committed, or that fails."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from crawl_assets.journal.events import Journal, Line
from resources.errors import for_user
from resources.ledger.cells import Cell


def _counts(cell: Cell) -> Line:
    fetch, extract = cell.fetch_counts, cell.extract_counts
    return {
        "total": cell.planned,
        "done": sum(fetch.get(name, 0) for name in ("fetched", "failed", "skipped")),
        "fetch_failed": fetch.get("failed"),
        "rows": sum(extract["records"].values()) if extract else None,
        **{name: fetch.get(name) for name in ("bytes", "warc_bytes")},
        **{name: extract.get(name) for name in ("html_bytes", "md_bytes", "parquet_bytes")},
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
            facts = {"status": "ok", **_counts(own)} if own else outcome
            progress.counts["committed" if own else outcome["status"]] += 1
            journal.emit("shard", level=cell.level, shard=cell.shard, **facts, **times)
