"""The crawler's assets, merged with one that depends on them.

From the folder above this one: dagster dev -m analytics.definitions
"""

import os

import dagster as dg
import polars as pl

import crawl_assets
from analytics.resources import Repository


@dg.asset(
    deps=["exports"],  # the last asset of a crawl
    partitions_def=crawl_assets.crawl_partitions(),
    group_name="analytics",
)
def site_health(context: dg.AssetExecutionContext, repository: Repository) -> dg.MaterializeResult:
    """For each host of one crawl, how many of its URLs answered and how many are broken."""
    urls = crawl_assets.open_crawl(context.partition_key).table("urls")
    health = (
        urls.filter(pl.col("outcome") != "skipped")
        .group_by("host")
        .agg(
            urls=pl.len(),
            broken=((pl.col("outcome") == "failed") | (pl.col("status") >= 400)).sum(),
        )
        .sort("host")
    )
    path = repository.put(context.partition_key, health)
    return dg.MaterializeResult(metadata={"dagster/row_count": len(health), "path": str(path)})


health_job = dg.define_asset_job("health_job", [site_health])


@dg.sensor(job=health_job, default_status=dg.DefaultSensorStatus.RUNNING)
def finished_crawls(context: dg.SensorEvaluationContext) -> dg.SensorResult:
    """One run for each crawl that is done, whether this project or `crawl run` started it."""
    done = [crawl.name for crawl in crawl_assets.crawls() if crawl.state == "done"][:100]
    return dg.SensorResult(
        run_requests=[dg.RunRequest(run_key=name, partition_key=name) for name in done],
        dynamic_partitions_requests=[crawl_assets.crawl_partitions().build_add_request(done)],
    )


defs = dg.Definitions.merge(
    crawl_assets.dagster_definitions(),
    dg.Definitions(
        assets=[site_health],
        jobs=[health_job],
        sensors=[finished_crawls],
        resources={
            "shelf": Repository(folder=os.environ.get("SHELF", "shelf")),
            "io_manager": dg.FilesystemIOManager(),
        },
        executor=dg.multiprocess_executor.configured({"max_concurrent": 2}),
    ),
)
