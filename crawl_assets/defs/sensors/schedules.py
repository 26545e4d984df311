"""Crawls that start by the clock: the nightly targets, and each job's own schedule."""

from collections.abc import Iterator, Sequence
from datetime import UTC
from typing import Any

import dagster as dg

from crawl_assets.cron import is_common, next_time
from crawl_assets.defs.job_assets.specs import asset_job_name
from crawl_assets.defs.ownership import run_tags
from crawl_assets.defs.resource import home_of, repository_of
from crawl_assets.defs.sensors.launch import MAX_TRIES, run_config
from crawl_assets.defs.sensors.runs import UNDER_WAY
from crawl_assets.engine import names
from crawl_assets.engine.scheduled import abandoned_crawl, give_up, skip_reason
from crawl_assets.jobs.model import Job
from crawl_assets.settings import read_settings
from crawl_assets.store.home import Home
from crawl_assets.store.job_versions import load_version

TICK_TAG = "crawl/tick"
# How many of the newest runs are searched for ticks that never made their crawl.
RUNS_SEARCHED = 100
Answer = list[dg.RunRequest] | dg.SkipReason
ON = dg.DefaultScheduleStatus.RUNNING


def schedule_name(job: str) -> str:
    return f"{asset_job_name(job)}_schedule"


def _tags(home: Home, job: str) -> dict[str, str]:
    return run_tags(home) | {names.JOB_TAG: job}


def _tick_of(run: dg.DagsterRun, kind: str) -> str:
    """Empty unless it is of that kind, `nightly` or `schedule`. Ticks of a kind sort by time."""
    tick = run.tags.get(TICK_TAG, "")
    return tick if tick.startswith(f"{kind} ") and not run.parent_run_id else ""


def _request(
    context: dg.ScheduleEvaluationContext, home: Home, kind: str, job: str
) -> dg.RunRequest | str:
    """Or why there is none."""
    is_nightly = kind == "nightly"
    waiting = dg.RunsFilter(statuses=UNDER_WAY, tags=_tags(home, job))
    # A context that a test has built may have no instance.
    for run in context.instance.get_runs(waiting) if context.instance_ref else ():
        if _tick_of(run, kind) and names.CRAWL_TAG not in run.tags:
            return f"Skipped {job}: the run for {_tick_of(run, kind)} is still waiting to start."
    reason = skip_reason(home.ledger, job, is_nightly)
    if reason and (is_nightly or not abandoned_crawl(home, job)):
        return reason
    tick = f"{kind} {job} {context.scheduled_execution_time.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
    if is_nightly:
        config = run_config(names.CRAWL_OP, applied=job, from_targets=True, once=tick)
    else:
        config = run_config(names.job_op(job), once=tick)
    return dg.RunRequest(f"{tick}, run 1", config, tags=_tags(home, job) | {TICK_TAG: tick})


def nightly_schedule(crawl: dg.JobDefinition) -> dg.ScheduleDefinition:
    cron, timezone = read_settings().nightly_time()

    @dg.schedule(cron, job=crawl, execution_timezone=timezone, default_status=ON)
    def nightly(context: dg.ScheduleEvaluationContext) -> Answer:
        """Crawls the enabled targets at depth 0, with one crawl for each job."""
        with home_of(context) as home:
            answers = [
                _request(context, home, "nightly", job) for job in home.ledger.targets.jobs()
            ]
        if skips := " ".join(answer for answer in answers if isinstance(answer, str)):
            context.log.warning(skips)
        requests = [answer for answer in answers if isinstance(answer, dg.RunRequest)]
        return requests or dg.SkipReason(skips or "No target is enabled: `crawl target add URL`.")

    return nightly


def job_schedule(job: Job, asset_job: Any) -> dg.ScheduleDefinition:
    assert job.schedule
    cron, timezone = job.schedule.cron, job.schedule.timezone

    @dg.schedule(
        # Days that Dagster would refuse or read otherwise are picked out of a daily schedule.
        cron if is_common(cron) else " ".join([*cron.split()[:2], "* * *"]),
        name=schedule_name(job.name),
        job=asset_job,
        execution_timezone=timezone,
        default_status=ON,
        description=f"Crawls with the job {job.name}, at `{cron}`.",
    )
    def tick(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        moment = context.scheduled_execution_time.timestamp()
        if not is_common(cron) and next_time(cron, timezone, moment - 1) != moment:
            return dg.SkipReason(f"Today is not a day of `{cron}`.")
        with home_of(context) as home:
            answer = _request(context, home, "schedule", job.name)
        return dg.SkipReason(answer) if isinstance(answer, str) else answer

    return tick


def _lost(instance: dg.DagsterInstance, home: Home) -> Iterator[list[dg.DagsterRun]]:
    """The runs of each schedule's newest tick, if all failed before they could make a crawl."""
    failed = dg.RunsFilter(statuses=[dg.DagsterRunStatus.FAILURE], tags=run_tags(home))
    ticks = {run.tags.get(TICK_TAG) for run in instance.get_runs(failed, limit=RUNS_SEARCHED)}
    for tick in sorted(tick for tick in ticks if tick and not home.ledger.requests.answered(tick)):
        kind, job, _ = tick.split()
        runs = instance.get_runs(dg.RunsFilter(tags=_tags(home, job)), limit=RUNS_SEARCHED)
        tries = [run for run in runs if _tick_of(run, kind) == tick]
        is_newest = not any(_tick_of(run, kind) > tick for run in runs)
        if tries and is_newest and all(run.is_failure for run in tries):
            yield tries


def _warn_of_unloaded(home: Home, repository: dg.RepositoryDefinition) -> None:
    for job, version in home.ledger.jobs.applied().items():
        is_loaded = repository.has_schedule_def(schedule_name(job))
        if not is_loaded and load_version(home.ledger, version).schedule:
            text = (
                f"The job {job} has a schedule that this code location does not load. "
                "Add `job_definitions` of its file, or use `dagster_definitions(jobs_of=crawler)`."
            )
            home.ledger.outbox.alert(f"unloaded {version}", "schedule.failed", text, None, job=job)


def lost_ticks_sensor(jobs: Sequence[Any], *, has_home_jobs: bool = True) -> dg.SensorDefinition:
    @dg.sensor(
        jobs=jobs, minimum_interval_seconds=15, default_status=dg.DefaultSensorStatus.RUNNING
    )
    def lost_ticks(context: dg.SensorEvaluationContext) -> Answer:
        """Launches a schedule's newest tick again, if its run ended before it could crawl."""
        requests, repository = [], repository_of(context)
        with home_of(context) as home:
            if repository and not has_home_jobs:
                _warn_of_unloaded(home, repository)
            for tries in _lost(context.instance, home):
                last, tick = tries[0], tries[0].tags[TICK_TAG]
                kind, job, _ = tick.split()
                if kind == "nightly":
                    is_wanted = job in home.ledger.targets.jobs()
                else:
                    is_wanted = bool(repository and repository.has_schedule_def(schedule_name(job)))
                if is_wanted and len(tries) < MAX_TRIES and last.job_name in {j.name for j in jobs}:
                    key, tags = f"{tick}, run {len(tries) + 1}", _tags(home, job) | {TICK_TAG: tick}
                    requests.append(dg.RunRequest(key, last.run_config, tags, last.job_name))
                else:
                    give_up(home.ledger, tick, job, f"the log of run {last.run_id} says why.")
        return requests or dg.SkipReason("No tick has been lost.")

    return lost_ticks
