"""The Dagster job `evict` and its schedule."""

from datetime import UTC, datetime, timedelta

import dagster as dg

from crawl_assets.defs.ownership import claim_run
from crawl_assets.defs.prune import prune_history
from crawl_assets.defs.resource import OpJob, home_of
from crawl_assets.defs.stage_runs import log_line, plain_failures
from crawl_assets.engine import names
from crawl_assets.engine.retention.evict import policy_of
from crawl_assets.engine.retention.upkeep import evict_and_prune, is_short, report_victims
from crawl_assets.store.journal.keeper import open_journal

EVICT_CRON = "23 * * * *"
OWN_RUNS_KEPT = timedelta(days=7)


@dg.op(out=dg.Out(dg.Nothing))
def evict_old_data(context: dg.OpExecutionContext) -> None:
    """Applies each job's retention and the lake's budget."""
    with plain_failures(), home_of(context) as home:
        claim_run(context, home)
        journal = open_journal(home, context.run_id, "evict")
        journal.sinks.append(lambda line: log_line(context, line))
        with journal.running(), journal.phase("evict"):
            eviction = evict_and_prune(home, policy_of(home), at_once=is_short(home))
            report_victims(journal, eviction)
        prune_history(context.instance, home)
        ours = {names.HOME_TAG: home.id}
    ended = [dg.DagsterRunStatus.SUCCESS, dg.DagsterRunStatus.FAILURE]
    before = datetime.now(UTC) - OWN_RUNS_KEPT
    old = dg.RunsFilter(job_name="evict", statuses=ended, tags=ours, created_before=before)
    for run_id in context.instance.get_run_ids(old):
        context.instance.delete_run(run_id)
    context.add_output_metadata({"evicted": len(eviction.victims), "freed_bytes": eviction.freed})


evict_job = OpJob("evict", evict_old_data, "Remove the least valuable data, as `crawl evict` does.")
evict_hourly = dg.ScheduleDefinition(
    name="evict_hourly",
    job=evict_job,
    cron_schedule=EVICT_CRON,
    default_status=dg.DefaultScheduleStatus.RUNNING,
    description="Applies each job's retention and the lake's budget.",
)
