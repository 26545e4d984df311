"""The `frontier_level` asset."""

import dagster as dg

from crawl_assets.defs.metadata import LEVEL_COLUMNS, column_schema, describe_level
from crawl_assets.defs.partitions import LEVELS, report_empty_cells
from crawl_assets.defs.stage_runs import asset_context, plain_failures
from crawl_assets.engine import names
from crawl_assets.errors import CrawlError
from crawl_assets.frontier.plan import plan_level
from crawl_assets.store.context import CrawlContext


def _require_submitted(crawl_context: CrawlContext, level: int) -> None:
    crawl = crawl_context.crawl
    is_open = crawl.driver == "caller" and not crawl.options.finish
    if is_open and level >= crawl_context.home.ledger.requests.levels_submitted(crawl.crawl):
        raise CrawlError(f"The caller of {crawl.crawl} has not handed over level {level} yet.")


@dg.asset(
    partitions_def=LEVELS,
    group_name="crawl",
    kinds={"duckdb"},
    metadata={"dagster/column_schema": column_schema(LEVEL_COLUMNS)},
)
def frontier_level(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
    """The URLs that one level fetches: new links, less those seen, through scope and budgets.

    A level that has been planned stays as it was planned.
    """
    with plain_failures():
        crawl, number = names.parse_level_key(context.partition_key)
    with asset_context(context, crawl) as crawl_context:
        if crawl_context.home.ledger.crawls.level(crawl, number) is None:
            crawl_context.take([])
            _require_submitted(crawl_context, number)
        with crawl_context.journal.phase("plan", number):
            level = plan_level(crawl_context.store, crawl_context.crawl, crawl_context.job, number)
        report_empty_cells(context, crawl_context.home, crawl, number)
        if not level.planned:  # so `exports` is next
            context.instance.add_dynamic_partitions(names.CRAWL_PARTITIONS, [crawl])
        crawl_context.home.ledger.crawls.mark_reported(level)
        return dg.MaterializeResult(metadata=describe_level(crawl_context.store, level))
