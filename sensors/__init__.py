"""When this deployment starts work. A job's own schedule comes with the job."""

from collections.abc import Iterable
from typing import Any

import dagster as dg

from crawl_assets.defs.checkpoints import checkpoint_schedule
from crawl_assets.defs.crawl_job import crawl_job
from crawl_assets.defs.project import CRAWL_JOBS
from crawl_assets.defs.retention import evict_hourly
from crawl_assets.defs.sensors.alerts import crawl_alerts
from crawl_assets.defs.sensors.schedules import lost_ticks_sensor, nightly_schedule
from crawl_assets.defs.sensors.upkeep import old_partitions, space_returned
from crawl_assets.defs.sensors.work import work_sensors


def automation(asset_jobs: Iterable[Any]) -> dg.Definitions:
    """`asset_jobs` are those of the home's jobs, which the sensors launch for requested crawls."""
    jobs = [*CRAWL_JOBS, *asset_jobs]
    crawling = [*work_sensors(jobs), lost_ticks_sensor(jobs), crawl_alerts]
    upkeep = [old_partitions, space_returned, checkpoint_schedule]
    return dg.Definitions(
        sensors=[*crawling, *upkeep], schedules=[nightly_schedule(crawl_job), evict_hourly]
    )
