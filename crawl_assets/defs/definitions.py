"""Everything that Dagster loads."""

import dagster as dg

from crawl_assets.defs.assets.derived import derived_assets
from crawl_assets.defs.assets.export import exports
from crawl_assets.defs.assets.extract import extracted_records
from crawl_assets.defs.assets.fetch import fetched_bodies
from crawl_assets.defs.assets.frontier import frontier_level
from crawl_assets.defs.checkpoints import (
    checkpoint_job,
    checkpoint_schedule,
    rebuild_partitions_job,
)
from crawl_assets.defs.crawl_job import crawl_job
from crawl_assets.defs.retention import evict_hourly, evict_job
from crawl_assets.defs.sensors.alerts import crawl_alerts
from crawl_assets.defs.sensors.schedules import job_schedules_sensor, nightly_schedule
from crawl_assets.defs.sensors.upkeep import old_partitions, space_returned
from crawl_assets.defs.sensors.work import work_sensors

crawl = crawl_job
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
        crawl_alerts,
        checkpoint_schedule,
    ],
    schedules=[nightly_schedule(crawl), evict_hourly],
    executor=dg.in_process_executor,
)
