"""The `exports` asset."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from crawl_assets.defs.job_assets.events import job_events
from crawl_assets.defs.metadata import column_schema, describe_drift, describe_finish
from crawl_assets.defs.partitions import CRAWLS, OF_ALL_CELLS
from crawl_assets.defs.reports import Reporter
from crawl_assets.defs.stage_runs import asset_context
from crawl_assets.engine import names
from crawl_assets.errors import CrawlError
from crawl_assets.export.derived.registry import DERIVED
from crawl_assets.export.finish import finish_crawl
from crawl_assets.export.superseded import spare_newer_exports
from crawl_assets.store.tables.stored import URLS

# A host's rates are known only when all of its cells are, so the check belongs to the crawl.
NO_DRIFT = dg.AssetCheckSpec(
    names.NO_DRIFT,
    asset=names.EXPORTS,
    description="On no host has a field's fill rate fallen sharply, or below its min_fill.",
    partitions_def=CRAWLS,
)


@dg.asset(  # type: ignore[call-overload]
    partitions_def=CRAWLS,
    deps=[OF_ALL_CELLS, *(one.name for one in DERIVED if one.feeds_exports)],
    metadata={"dagster/column_schema": column_schema(URLS.public)},
    group_name="derived",  # with the graphs that feed it, or the two groups would form a circle
    kinds={"duckdb"},
    check_specs=[NO_DRIFT],
    dagster_type=dg.Nothing,  # inferred only for an asset that returns its result
)
def exports(
    context: dg.AssetExecutionContext,
) -> Iterator[Any]:
    """A finished crawl: compacted, with its job's exports published."""
    with asset_context(context, context.partition_key) as crawl_context:
        crawl_context.take([])
        # Compaction hides that a rebuild is due, so a kill before the exports needs this mark.
        if crawl_context.crawl.finished_at is not None:
            crawl_context.home.ledger.crawls.set_options(context.partition_key, rebuilding=True)
            spare_newer_exports(crawl_context)
        crawl = finish_crawl(crawl_context)
        crawl_context.home.ledger.crawls.set_options(context.partition_key, rebuilding=False)
        store = crawl_context.store
        if crawl.state == "failed":
            # A partition that is missing would hold back every eager asset below this one.
            context.instance.delete_dynamic_partition(names.CRAWL_PARTITIONS, crawl.crawl)
            yield from job_events(context, store, crawl)
            raise CrawlError(crawl.error)
        reporter = Reporter(context, store)
        reporter.report_derived(crawl, feeding_exports=True)
        passed, failures = describe_drift(crawl)
        yield dg.MaterializeResult(
            metadata=describe_finish(store, crawl),
            check_results=[dg.AssetCheckResult(passed=passed, metadata=failures)],
        )
        reporter.report_derived(crawl, feeding_exports=False)
        yield from job_events(context, store, crawl)
