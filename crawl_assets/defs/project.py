"""The shared definitions, for another Dagster project to add to its own."""

import warnings
from typing import Any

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
from crawl_assets.defs.group_job import group_job
from crawl_assets.defs.job_assets.definitions import home_job_definitions
from crawl_assets.defs.partitions import CRAWLS
from crawl_assets.defs.resource import CrawlResource
from crawl_assets.defs.retention import evict_hourly, evict_job
from crawl_assets.defs.sensors.alerts import crawl_alerts
from crawl_assets.defs.sensors.schedules import lost_ticks_sensor, nightly_schedule
from crawl_assets.defs.sensors.upkeep import old_partitions, space_returned
from crawl_assets.defs.sensors.work import work_sensors

# Dagster says this of its own copy of each sensor whose jobs it gives resources to.
warnings.filterwarnings("ignore", "Parameter `owners` of initializer")

# One run cannot hold assets that are partitioned differently, hence three jobs.
CRAWL_JOBS: list[Any] = [
    crawl_job,
    group_job,
    dg.define_asset_job("plan_level", [frontier_level], description="Plan one level."),
    dg.define_asset_job(
        "crawl_cell", [fetched_bodies, extracted_records], description="Fetch and extract one cell."
    ),
    dg.define_asset_job(
        "finish_crawl", [exports], description="Compact, publish and export a crawl."
    ),
]


def shared_definitions() -> dg.Definitions:
    """The assets and jobs that every job shares, with no sensor or schedule."""
    return dg.Definitions(
        assets=[frontier_level, fetched_bodies, extracted_records, exports, *derived_assets],
        jobs=[*CRAWL_JOBS, evict_job, checkpoint_job, rebuild_partitions_job],
    )


def dagster_definitions(*, jobs_of: CrawlResource | None = None) -> dg.Definitions:
    """For `Definitions.merge`. They bring no executor, resource or logger to clash with yours.

    With `jobs_of`, that home is read now, for the assets and schedules of its applied jobs.
    """
    # With those that were only run, a job of `job_definitions` would come twice once it had run.
    return with_jobs(home_job_definitions(jobs_of, only_applied=True) if jobs_of else None)


def with_jobs(home_jobs: dg.Definitions | None) -> dg.Definitions:
    own = home_jobs or dg.Definitions()
    jobs = [*CRAWL_JOBS, *(own.jobs or ())]
    automation = dg.Definitions(
        sensors=[
            *work_sensors(jobs),
            lost_ticks_sensor(jobs, has_home_jobs=home_jobs is not None),
            old_partitions,
            space_returned,
            crawl_alerts,
            checkpoint_schedule,
        ],
        schedules=[nightly_schedule(crawl_job), evict_hourly],
    )
    return dg.Definitions.merge(shared_definitions(), own, automation)


def crawl_partitions() -> dg.DynamicPartitionsDefinition:
    """The partitions of the `exports` asset. Each key is a crawl's name."""
    return CRAWLS
