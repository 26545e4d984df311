"""A Dagster asset for each derived one. Finishing a crawl reports them, and each runs by hand."""

from collections.abc import Iterator

import dagster as dg

from crawl_assets.defs.metadata import Metadata
from crawl_assets.defs.ownership import OWN_OP
from crawl_assets.defs.partitions import CRAWLS, OF_ALL_CELLS
from crawl_assets.defs.stage_runs import asset_context
from crawl_assets.engine import names
from crawl_assets.export.derived.build import build_alone, built_for
from crawl_assets.export.derived.registry import DERIVED, Counts, Derived
from crawl_assets.store.ledger.crawls import Crawl


def _described(counts: Counts) -> Metadata:
    return {"dagster/row_count": next(iter(counts.values()), 0), **counts}


def derived_events(crawl: Crawl) -> Iterator[dg.AssetMaterialization]:
    for name, counts in built_for(crawl).items():
        yield dg.AssetMaterialization(name, None, _described(counts), crawl.crawl)


def _asset(derived: Derived) -> dg.AssetsDefinition:
    @dg.asset(
        name=derived.name,
        description=derived.description,
        partitions_def=CRAWLS,
        # `exports` compacts the crawl, which a run by hand needs first.
        deps=[OF_ALL_CELLS, names.EXPORTS, *derived.needs],
        op_tags=OWN_OP,
        group_name="derived",
    )
    def build(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
        with asset_context(context, context.partition_key) as crawl_context:
            counts = build_alone(crawl_context, derived)
        unused = _described({}) | {"note": f"Job {crawl_context.job.name} does not use this."}
        return dg.MaterializeResult(metadata=unused if counts is None else _described(counts))

    return build


derived_assets = [_asset(derived) for derived in DERIVED]
