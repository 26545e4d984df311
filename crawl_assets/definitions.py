"""Everything that Dagster loads."""

import dagster as dg

from crawl_assets.driver.ops import crawl_job
from crawl_assets.export.assets import exports
from crawl_assets.extract.assets import extracted_records
from crawl_assets.fetch.assets import fetched_bodies
from crawl_assets.frontier.assets import frontier_level

# One run cannot hold assets that are partitioned differently, hence three jobs.
defs = dg.Definitions(
    assets=[frontier_level, fetched_bodies, extracted_records, exports],
    jobs=[
        crawl_job(),
        dg.define_asset_job("plan_level", [frontier_level]),
        dg.define_asset_job("crawl_cell", [fetched_bodies, extracted_records]),
        dg.define_asset_job("finish_crawl", [exports]),
    ],
    executor=dg.in_process_executor,
)
