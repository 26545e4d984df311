"""The `extracted_records` asset."""

import dagster as dg

from crawl_assets.defs.metadata import describe_extraction
from crawl_assets.defs.ownership import OWN_OP
from crawl_assets.defs.partitions import CELLS, EMPTY_CELL, LEVELS
from crawl_assets.defs.resource import home_of
from crawl_assets.defs.stage_runs import asset_context
from crawl_assets.defs.stale import CURRENT, adopt_applied, data_version
from crawl_assets.engine import names
from crawl_assets.extract.stage import extract_cells


@dg.asset(
    partitions_def=CELLS,
    deps=[names.FETCHED_BODIES],
    op_tags=OWN_OP,
    group_name="crawl",
    kinds={"parquet"},
    code_version=CURRENT,
)
def extracted_records(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
    """The links, records and documents of one cell, computed from the archive with no request."""
    crawl, level, shard = names.parse_cell_key(context.partition_key)
    with home_of(context) as home:
        adopt_applied(home, crawl)
    with asset_context(context, crawl) as crawl_context:
        ledger = crawl_context.home.ledger
        cell = crawl_context.cell(level, shard)
        if cell is None:
            return dg.MaterializeResult(metadata=EMPTY_CELL)
        (cell,) = extract_cells(crawl_context, [cell])
        ledger.cells.mark_reported(cell)
        is_level_done = all(other.state == "extracted" for other in ledger.cells.of(crawl, level))
        is_last = ledger.crawls.level(crawl, level + 1) is None
        if is_level_done and is_last and crawl_context.crawl.driver != "caller":
            context.instance.add_dynamic_partitions(
                str(LEVELS.name), [names.level_key(crawl, level + 1)]
            )
        return dg.MaterializeResult(
            metadata=describe_extraction(crawl_context.store, crawl_context.job, cell),
            data_version=data_version(cell),
        )
