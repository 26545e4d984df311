"""A Dagster asset for each derived one. Finishing a crawl reports them, and each runs by hand."""

import dagster as dg

from crawl_assets.defs.metadata import describe_derived
from crawl_assets.defs.partitions import CRAWLS, OF_ALL_CELLS
from crawl_assets.defs.stage_runs import asset_context
from crawl_assets.export.derived.build import build_alone
from crawl_assets.export.derived.registry import DERIVED, Derived


def _asset(derived: Derived) -> dg.AssetsDefinition:
    @dg.asset(
        name=derived.name,
        description=derived.description,
        partitions_def=CRAWLS,
        deps=[OF_ALL_CELLS, *derived.needs],
        group_name="derived",
    )
    def build(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
        with asset_context(context, context.partition_key) as crawl_context:
            counts = build_alone(crawl_context, derived)
        job = crawl_context.job.name
        note = {"note": f"Job {job} does not use this."} if counts is None else {}
        return dg.MaterializeResult(metadata=describe_derived(job, counts or {}) | note)

    return build


derived_assets = [_asset(derived) for derived in DERIVED]
