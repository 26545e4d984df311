"""The Dagster job `evict`, its schedule, and the sensor that ends a pause for space."""

import json
from datetime import UTC, datetime, timedelta

import dagster as dg

from crawl_assets.defs.history import forget_crawls
from crawl_assets.defs.stage_runs import plain_failures
from crawl_assets.engine.retention.evict import policy_of
from crawl_assets.engine.retention.throttle import revive_waiting
from crawl_assets.engine.retention.upkeep import evict_and_prune, is_short, report_victims
from crawl_assets.store.home import open_home
from crawl_assets.store.journal.keeper import open_journal

EVICT_CRON = "23 * * * *"
OWN_RUNS_KEPT = timedelta(days=7)


@dg.op(out=dg.Out(dg.Nothing))
def evict_old_data(context: dg.OpExecutionContext) -> None:
    """Applies each job's retention and the lake's budget."""
    with plain_failures(), open_home() as home:
        journal = open_journal(home, context.run_id, "evict")
        journal.sinks.append(lambda line: context.log.info(json.dumps(line)))
        with journal.running(), journal.phase("evict"):
            eviction = evict_and_prune(home, policy_of(home), at_once=is_short(home))
            report_victims(journal, eviction)
        forget_crawls(context.instance, home)
    old = dg.RunsFilter(job_name="evict", created_before=datetime.now(UTC) - OWN_RUNS_KEPT)
    for run_id in context.instance.get_run_ids(old):
        context.instance.delete_run(run_id)
    context.add_output_metadata({"evicted": len(eviction.victims), "freed_bytes": eviction.freed})


@dg.job(name="evict", resource_defs={"io_manager": dg.mem_io_manager})
def evict_job() -> None:
    """Remove the least valuable data, as `crawl evict` does."""
    evict_old_data()


evict_hourly = dg.ScheduleDefinition(
    name="evict_hourly",
    job=evict_job,
    cron_schedule=EVICT_CRON,
    default_status=dg.DefaultScheduleStatus.RUNNING,
    description="Applies each job's retention and the lake's budget.",
)


@dg.sensor(minimum_interval_seconds=15, default_status=dg.DefaultSensorStatus.RUNNING)
def space_returned() -> dg.SkipReason:
    """Lets crawls go on that were paused for space, and whose process has since gone."""
    with open_home() as home:
        revived = revive_waiting(home)
    return dg.SkipReason(f"Going on: {', '.join(revived)}." if revived else "No crawl can go on.")
