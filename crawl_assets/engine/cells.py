"""Fetching under the home's limits on space."""

from contextlib import closing

from crawl_assets.engine.retention.throttle import Throttle
from crawl_assets.fetch.backlog import Again
from crawl_assets.fetch.stage import FetchStage
from crawl_assets.store.context import Work
from crawl_assets.store.journal.cells import reporting_cells
from crawl_assets.store.ledger.cells import Cell


def fetch_cell(work: Work, cell: Cell, again: Again | None = None) -> Cell:
    """Fetch one cell alone. An unfinished one resumes, and a finished one needs `again`."""
    if cell.state != "planned" and not again:
        return cell
    (cell,) = work.take([cell])
    if cell.state == "planned":
        again = None
    elif not again:
        return cell
    with (
        closing(FetchStage(work, Throttle)) as stage,
        reporting_cells(work.journal, [cell]) as committed,
        work.journal.phase("fetch", cell.level),
    ):
        committed += stage.fetch([cell], again=again)
    return committed[0]
