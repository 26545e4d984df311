"""The `fetched_bodies` asset, and the check that it was polite."""

import dagster as dg
from pydantic import Field

from crawl_assets.defs.metadata import column_schema, describe_fetch
from crawl_assets.defs.partitions import CELLS, EMPTY_CELL
from crawl_assets.defs.reports import Reporter, alert_if_impolite
from crawl_assets.defs.stage_runs import asset_context
from crawl_assets.engine import names
from crawl_assets.engine.cells import fetch_cell
from crawl_assets.fetch.backlog import Again
from crawl_assets.fetch.politeness.audit import short_gaps
from crawl_assets.store.context import CrawlContext
from crawl_assets.store.ledger.cells import Cell
from crawl_assets.store.tables.stored import ATTEMPTS

_NOTHING_SENT = (
    "No request was sent: this cell had been fetched. To fetch it again, set `refetch` or `failed`."
)


class FetchConfig(dg.Config):
    refetch: bool = Field(default=False, description="Fetch a finished cell's URLs again.")
    failed: bool = Field(default=False, description="Fetch again only those that failed.")


def _report_submitted_level(
    context: dg.AssetExecutionContext, crawl_context: CrawlContext, cell: Cell
) -> None:
    """The API plans a caller's level with no run, so the level's first cell reports it."""
    ledger = crawl_context.home.ledger
    level = ledger.crawls.level(cell.crawl, cell.level)
    if level is None or level.reported:
        return
    if ledger.cells.of(cell.crawl, cell.level)[0].shard == cell.shard:
        Reporter(context, crawl_context.store).report_level(level)
        ledger.crawls.mark_reported(level)


@dg.asset(
    partitions_def=CELLS,
    deps=[names.FRONTIER_LEVEL],
    group_name="crawl",
    metadata={"dagster/column_schema": column_schema(ATTEMPTS.public)},
    kinds={"python"},
    check_specs=[
        dg.AssetCheckSpec(
            names.POLITE,
            asset=names.FETCHED_BODIES,
            description="By the recorded times, no request came before its host's gap had passed.",
            partitions_def=CELLS,
        )
    ],
)
def fetched_bodies(context: dg.AssetExecutionContext, config: FetchConfig) -> dg.MaterializeResult:
    """The requests of one shard in one level, with their bodies archived as WARC.

    An unfinished cell resumes. A finished one is fetched again only if the config says so.
    """
    crawl, level, shard = names.parse_cell_key(context.partition_key)
    with asset_context(context, crawl) as crawl_context:
        cell = crawl_context.cell(level, shard)
        if cell is None:
            passed = dg.AssetCheckResult(passed=True)
            return dg.MaterializeResult(metadata=EMPTY_CELL, check_results=[passed])
        again: Again | None = "all" if config.refetch else "failed" if config.failed else None
        was_finished = cell.state != "planned"
        cell = fetch_cell(crawl_context, cell, again)
        if cell.state == "fetched":
            crawl_context.home.ledger.cells.mark_reported(cell)
        short = short_gaps(crawl_context.store, cell)
        alert_if_impolite(crawl_context.home, cell, short)
        _report_submitted_level(context, crawl_context, cell)
        check = dg.AssetCheckResult(passed=not short, metadata={"short_gaps": short})
        facts = describe_fetch(crawl_context.store, cell)
        if was_finished and not again:
            context.log.warning(_NOTHING_SENT)
            facts |= {"requests": 0, "note": _NOTHING_SENT}
        return dg.MaterializeResult(metadata=facts, check_results=[check])
