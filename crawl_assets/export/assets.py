"""The `exports` asset."""

import dagster as dg

from crawl_assets.export.finish import finish_crawl
from crawl_assets.instance import keys
from crawl_assets.instance.metadata import describe_finish
from crawl_assets.instance.partitions import CRAWLS
from crawl_assets.instance.runs import asset_work
from resources.errors import CrawlError

# No built-in mapping names just one crawl's cells. An empty one keeps the edge in the graph, and
# keeps a backfill of one cell from targeting every crawl.
OF_ALL_CELLS = dg.AssetDep(
    keys.EXTRACTED_RECORDS, partition_mapping=dg.SpecificPartitionsPartitionMapping([])
)


@dg.asset(partitions_def=CRAWLS, deps=[OF_ALL_CELLS], group_name="crawl", kinds={"duckdb"})
def exports(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
    """A finished crawl: compacted, with its job's exports published."""
    with asset_work(context, context.partition_key) as work:
        work.take([])
        crawl = finish_crawl(work)
        if crawl.state == "failed":
            raise CrawlError(crawl.error)
        return dg.MaterializeResult(metadata=describe_finish(work.store, crawl))
