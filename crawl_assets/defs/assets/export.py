"""The `exports` asset."""

from collections.abc import Iterator

import dagster as dg

from crawl_assets.defs.assets.derived import derived_events
from crawl_assets.defs.metadata import describe_drift, describe_finish
from crawl_assets.defs.ownership import OWN_OP
from crawl_assets.defs.partitions import CRAWLS, OF_ALL_CELLS
from crawl_assets.defs.stage_runs import asset_context
from crawl_assets.engine import names
from crawl_assets.errors import CrawlError
from crawl_assets.export.finish import finish_crawl
from crawl_assets.export.superseded import spare_newer_exports

# A host's rates are known only when all of its cells are, so the check belongs to the crawl.
NO_DRIFT = dg.AssetCheckSpec(
    names.NO_DRIFT,
    asset=names.EXPORTS,
    description="On no host has a field's fill rate fallen sharply, or below its min_fill.",
    partitions_def=CRAWLS,
)


@dg.asset(  # type: ignore[call-overload]
    partitions_def=CRAWLS,
    deps=[OF_ALL_CELLS],
    op_tags=OWN_OP,
    group_name="crawl",
    kinds={"duckdb"},
    check_specs=[NO_DRIFT],
    dagster_type=dg.Nothing,  # inferred only for an asset that returns its result
)
def exports(
    context: dg.AssetExecutionContext,
) -> Iterator[dg.MaterializeResult | dg.AssetMaterialization]:
    """A finished crawl: compacted, with its job's exports published."""
    with asset_context(context, context.partition_key) as crawl_context:
        crawl_context.take([])
        # Compaction hides that a rebuild is due, so a kill before the exports needs this mark.
        if crawl_context.crawl.finished_at is not None:
            crawl_context.home.ledger.crawls.set_options(context.partition_key, rebuilding=True)
            spare_newer_exports(crawl_context)
        crawl = finish_crawl(crawl_context)
        crawl_context.home.ledger.crawls.set_options(context.partition_key, rebuilding=False)
        if crawl.state == "failed":
            raise CrawlError(crawl.error)
        passed, failures = describe_drift(crawl)
        result: dg.MaterializeResult = dg.MaterializeResult(
            metadata=describe_finish(crawl_context.store, crawl),
            check_results=[dg.AssetCheckResult(passed=passed, metadata=failures)],
        )
    yield result
    yield from derived_events(crawl)
