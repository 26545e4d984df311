"""Everything that Dagster loads."""

import dagster as dg

from crawl_assets.checkpoint.ops import checkpoint_job, checkpoint_schedule, rebuild_partitions_job
from crawl_assets.derived.assets import derived_assets
from crawl_assets.driver.ops import crawl_job
from crawl_assets.driver.upkeep_ops import evict_hourly, evict_job, space_returned
from crawl_assets.export.assets import exports
from crawl_assets.extract.assets import extracted_records
from crawl_assets.fetch.assets import fetched_bodies
from crawl_assets.frontier.assets import frontier_level
from sensors.partitions import old_partitions
from sensors.schedules import job_schedules_sensor, nightly_schedule
from sensors.work import work_sensors

crawl = crawl_job()
# One run cannot hold assets that are partitioned differently, hence three jobs.
steps = [
    dg.define_asset_job("plan_level", [frontier_level]),
    dg.define_asset_job("crawl_cell", [fetched_bodies, extracted_records]),
    dg.define_asset_job("finish_crawl", [exports]),
]
defs = dg.Definitions(
    assets=[frontier_level, fetched_bodies, extracted_records, exports, *derived_assets],
    jobs=[crawl, *steps, evict_job, checkpoint_job, rebuild_partitions_job],
    sensors=[
        *work_sensors([crawl, *steps]),
        job_schedules_sensor(crawl),
        old_partitions,
        space_returned,
        checkpoint_schedule,
    ],
    schedules=[nightly_schedule(crawl), evict_hourly],
    executor=dg.in_process_executor,
)
