"""Fetching under the home's limits on space."""

from contextlib import closing

from crawl_assets.engine.retention.throttle import Throttle
from crawl_assets.fetch.backlog import Again
from crawl_assets.fetch.stage import FetchStage
from crawl_assets.store.context import CrawlContext
from crawl_assets.store.journal.cells import reporting_cells
from crawl_assets.store.ledger.cells import Cell


def fetch_cell(context: CrawlContext, cell: Cell, again: Again | None = None) -> Cell:
    """Fetch one cell alone. An unfinished one resumes, and a finished one needs `again`."""
    if cell.state == "planned" or again:
        (cell,) = context.take([cell])  # another run may have finished it meanwhile
    if cell.state != "planned" and not again:
        return cell
    with (
        closing(FetchStage(context, Throttle)) as stage,
        reporting_cells(context.journal, [cell]) as committed,
        context.journal.phase("fetch", cell.level),
    ):
        committed += stage.fetch([cell], again=None if cell.state == "planned" else again)
    return committed[0]
