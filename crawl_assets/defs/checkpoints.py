"""The Dagster jobs that take a scheduled checkpoint and report a restored home."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import dagster as dg

from crawl_assets.defs.history import own_instance
from crawl_assets.defs.ownership import claim_run
from crawl_assets.defs.prune import listed_crawls
from crawl_assets.defs.reports import Reporter
from crawl_assets.defs.resource import OpJob, home_of
from crawl_assets.defs.stage_runs import plain_failures
from crawl_assets.engine import names
from crawl_assets.engine.checkpoint.plan import plan_of
from crawl_assets.errors import InputError, for_user
from crawl_assets.store.tables.store import CrawlStore

_NO_PLAN = "No checkpoint is scheduled: `crawl checkpoint schedule DEST`."


@dg.op(out=dg.Out(dg.Nothing))
def take_checkpoint(context: dg.OpExecutionContext) -> None:
    """Takes a checkpoint to the scheduled place. A failure is sent as an alert."""
    from crawl_assets.engine.checkpoint.create import create_checkpoint

    with plain_failures(), home_of(context) as home:
        claim_run(context, home)
        if (plan := plan_of(home.ledger)) is None:
            raise InputError(_NO_PLAN)
        try:
            taken = create_checkpoint(home, plan.to, keep=plan.keep)
        except Exception as error:
            text = f"The checkpoint to {plan.to} failed: {for_user(error)}"
            home.ledger.outbox.alert(context.run_id, "checkpoint.failed", text, None)
            raise
    context.add_output_metadata({"id": taken.manifest.id, "copied_bytes": taken.copied_bytes})


checkpoint_job = OpJob(
    "checkpoint", take_checkpoint, "Take the checkpoint that `crawl checkpoint schedule` describes."
)


@dg.sensor(
    job=checkpoint_job, minimum_interval_seconds=30, default_status=dg.DefaultSensorStatus.RUNNING
)
def checkpoint_schedule(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
    """Starts each scheduled checkpoint. Times that were missed give one checkpoint in all."""
    with home_of(context) as home:
        plan, now = plan_of(home.ledger), home.ledger.now()
    if plan is None:
        return dg.SkipReason(_NO_PLAN)
    if (due := plan.next_after(float(context.cursor or 0))) > now:
        return dg.SkipReason("No checkpoint is due.")
    context.update_cursor(str(now))
    return dg.RunRequest(f"checkpoint {due:.0f}")


@dg.op(out=dg.Out(dg.Nothing))
def report_ledger(context: dg.OpExecutionContext) -> Iterator[Any]:
    """Reports what the ledger has committed, for the crawls that belong on the partition lists."""
    with plain_failures(), home_of(context) as home, home.duckdb() as db:
        claim_run(context, home)
        for crawl in reversed(listed_crawls(home, Counter())):
            reporter = Reporter(context, CrawlStore(home, crawl.crawl, db))
            yield from reporter.catch_up()
            if crawl.finished_at:
                yield from reporter.report_end(crawl)
    yield dg.Output(None)


rebuild_partitions_job = OpJob(
    "rebuild_partitions", report_ledger, "Show a restored home's partitions as its ledger has them."
)


def rebuild_partitions(home: Path) -> bool:
    quiet = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
    with own_instance(home) as instance:
        run = rebuild_partitions_job.execute_in_process(
            quiet, instance, raise_on_error=False, tags={names.COMMAND_TAG: "restore"}
        )
    return run.success
