"""Crawls that start by the clock: the nightly targets, and each job's own schedule."""

import json
from datetime import UTC, datetime
from typing import Any

import dagster as dg

from crawl_assets.cron import next_time
from crawl_assets.defs.resource import home_of
from crawl_assets.defs.sensors.launch import MAX_TRIES, crawl_run_config
from crawl_assets.engine import names
from crawl_assets.engine.overlap import skip_reason
from crawl_assets.settings import read_settings
from crawl_assets.store.ledger import Ledger

TICK_TAG = "crawl/tick"
# How many of the newest failed runs are searched for ticks that never made their crawl.
RUNS_SEARCHED = 100
Answer = list[dg.RunRequest] | dg.SkipReason


def _request(job: str, from_targets: bool, tick: str, number: int = 1) -> dg.RunRequest:
    config = crawl_run_config(applied=job, from_targets=from_targets, once=tick)
    return dg.RunRequest(f"{tick}, run {number}", config, tags={TICK_TAG: tick})


def _start(
    context: Any, ledger: Ledger, due: dict[str, float], *, from_targets: bool
) -> tuple[list[dg.RunRequest], str]:
    requests, skips = [], []
    for job, moment in due.items():
        if reason := skip_reason(ledger, job, from_targets):
            context.log.warning(reason)
            skips.append(reason)
        else:
            what = "nightly" if from_targets else "schedule"
            tick = f"{what} {job} {datetime.fromtimestamp(moment, UTC):%Y-%m-%dT%H:%M:%SZ}"
            requests.append(_request(job, from_targets, tick))
    return requests, " ".join(skips)


def _lost_ticks(instance: dg.DagsterInstance, ledger: Ledger) -> list[dg.RunRequest]:
    """Ticks whose run was killed before it could make a crawl, or say why it could not."""
    failed = dg.RunsFilter(job_name="crawl", statuses=[dg.DagsterRunStatus.FAILURE])
    requests = {}
    for run in instance.get_runs(failed, limit=RUNS_SEARCHED):
        tick = run.tags.get(TICK_TAG)
        if tick and names.CRAWL_TAG not in run.tags and not ledger.requests.answered(tick):
            tries = instance.get_runs(dg.RunsFilter(tags={TICK_TAG: tick}))
            if len(tries) < MAX_TRIES and all(other.is_failure for other in tries):
                config: Any = run.run_config["ops"]
                asked = config["carry_levels"]["config"]
                requests[tick] = _request(
                    asked["applied"], asked["from_targets"], tick, len(tries) + 1
                )
    return list(requests.values())


def nightly_schedule(crawl: dg.JobDefinition) -> dg.ScheduleDefinition:
    cron, timezone = read_settings().nightly_time()

    @dg.schedule(
        cron,
        job=crawl,
        execution_timezone=timezone,
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
    def nightly(context: dg.ScheduleEvaluationContext) -> Answer:
        """Crawls the enabled targets at depth 0, with one crawl for each job."""
        with home_of(context) as home:
            moment = context.scheduled_execution_time.timestamp()
            due = dict.fromkeys(home.ledger.targets.jobs(), moment)
            requests, skips = _start(context, home.ledger, due, from_targets=True)
        return requests or dg.SkipReason(skips or "No target is enabled: `crawl target add URL`.")

    return nightly


def job_schedules_sensor(crawl: dg.JobDefinition) -> dg.SensorDefinition:
    # Dagster's schedules are fixed when the code loads, and jobs are applied at any time.
    @dg.sensor(job=crawl, minimum_interval_seconds=5, default_status=dg.DefaultSensorStatus.RUNNING)
    def job_schedules(context: dg.SensorEvaluationContext) -> Answer:
        """Starts each applied job at the times that its `schedule` gives."""
        known = json.loads(context.cursor or "{}")
        upcoming, due = {}, {}
        with home_of(context) as home:
            ledger = home.ledger
            now = ledger.now()
            for job, version in ledger.jobs.applied().items():
                before = known.get(job, {})
                when = (
                    before["when"] if before.get("version") == version else _when(ledger, version)
                )
                at = before["at"] if before and before["when"] == when else None
                if at and at <= now:
                    due[job], at = at, None
                at = at or (when and next_time(when[0], when[1], now))
                upcoming[job] = {"version": version, "when": when, "at": at}
            requests, skips = _start(context, ledger, due, from_targets=False)
            requests += _lost_ticks(context.instance, ledger)
        context.update_cursor(json.dumps(upcoming))
        return requests or dg.SkipReason(skips or "No job's schedule is due.")

    return job_schedules


def _when(ledger: Ledger, version: str) -> list[str] | None:
    schedule = json.loads(ledger.jobs.document(version)).get("schedule")
    return [schedule["cron"], schedule.get("timezone", "UTC")] if schedule else None
