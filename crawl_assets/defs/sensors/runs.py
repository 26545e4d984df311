"""Dagster's unfinished runs. It cannot tell that a run's process was killed, but the ledger can."""

import math
import time
from collections.abc import Sequence
from functools import cache

import dagster as dg

from crawl_assets.defs.instance.files import LOCATION
from crawl_assets.defs.ownership import is_ours, own_tag
from crawl_assets.engine import names
from crawl_assets.store.fleet import live_nodes, queued_tasks
from crawl_assets.store.home import Home

# A run of two assets has no owner for an instant between them.
SILENT_SECONDS = 10.0
# From its launch until it first names its owner.
STARTING_SECONDS = 120.0
# A run that is neither in the broker nor with a worker for this long was lost between them.
UNCLAIMED_SECONDS = 20.0
_LAUNCHED = [
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
    dg.DagsterRunStatus.CANCELING,
]
UNDER_WAY = [dg.DagsterRunStatus.QUEUED, *_LAUNCHED]
_ASSET_JOBS = ("plan_level", "crawl_cell", "finish_crawl", "__ASSET_JOB")


def _last_heard(instance: dg.DagsterInstance, record: dg.RunRecord) -> float:
    events = instance.get_records_for_run(record.dagster_run.run_id, limit=1, ascending=False)
    queued = float(record.dagster_run.tags.get(names.QUEUED_TAG, 0))
    return max(
        [queued, record.update_timestamp.timestamp(), *(e.timestamp for e in events.records)]
    )


def _end(instance: dg.DagsterInstance, run: dg.DagsterRun, cause: str) -> None:
    if run.status == dg.DagsterRunStatus.CANCELING:
        instance.report_run_canceled(run)
    else:
        instance.report_run_failed(run, cause)


def _end_lost_runs(
    home: Home, instance: dg.DagsterInstance, records: Sequence[dg.RunRecord], living: set[str]
) -> list[dg.RunRecord]:
    """Judges the runs that were sent to workers, and gives the others."""
    from dagster_celery.tags import DAGSTER_CELERY_TASK_ID_TAG

    others, queued = [], cache(lambda: queued_tasks(home))
    for record in records:
        run = record.dagster_run
        if runner := own_tag(instance, run, names.RUNNER_TAG):
            # Read again: a run that has ended since it was listed has given up its lease too.
            now = None if runner in living else instance.get_run_by_id(run.run_id)
            if now and not now.is_finished:
                _end(instance, now, "Its worker was killed, frozen or cut off.")
        elif run.status == dg.DagsterRunStatus.STARTED and not run.job_code_origin:  # a command's
            others.append(record)
        elif (silence := time.time() - _last_heard(instance, record)) > UNCLAIMED_SECONDS / 4:
            if run.tags.get(DAGSTER_CELERY_TASK_ID_TAG) in queued():
                instance.add_run_tags(run.run_id, {names.QUEUED_TAG: f"{time.time():.0f}"})
            elif silence > UNCLAIMED_SECONDS:
                _end(instance, run, "No worker took it from the broker.")
    return others


def _has_several_crawls(run: dg.DagsterRun, location: str | None) -> bool:
    """Under `crawl up`. Such a run has no one owner, but it ends with its code server."""
    origin = run.remote_job_origin
    is_here = origin is not None and origin.location_name == location == LOCATION
    return is_here and any(tag.startswith(names.GUEST_TAG) for tag in run.tags)


def end_abandoned_runs(
    instance: dg.DagsterInstance, home: Home, location: str | None = None, *, at_once: bool = False
) -> None:
    """So that they free their places in the run queue, and their work can be launched again.

    `at_once` is for a command, which cannot come back later. It spares only runs of assets.
    """
    launched = instance.get_run_records(dg.RunsFilter(statuses=_LAUNCHED))
    launcher_started = float(home.ledger.settings.get(names.LAUNCHER_STARTED) or 0)
    records = []
    for record in launched:
        run = record.dagster_run
        if is_ours(run, home, location):
            records.append(record)
        elif (
            _has_several_crawls(run, location) and _last_heard(instance, record) < launcher_started
        ):
            _end(instance, run, "Its process was killed.")
    if not records:
        return
    living = home.liveness.living()
    if home.settings.broker_url and not at_once:
        records = _end_lost_runs(home, instance, records, living)
    has_workers = bool(home.settings.broker_url or live_nodes(home))
    for record in records:
        run = record.dagster_run
        owner = own_tag(instance, run, names.OWNER_TAG)
        if owner in living or (has_workers and run.job_code_origin):
            continue
        timeout = SILENT_SECONDS if owner else STARTING_SECONDS
        if not owner and run.run_op_concurrency and run.status == dg.DagsterRunStatus.STARTED:
            timeout = math.inf  # it may be waiting for a place in its pool
        if not owner and run.job_code_origin and instance.run_monitoring_enabled:
            timeout = math.inf  # a pod may be slow to start, and Dagster has its own limit for that
        heard = _last_heard(instance, record)
        is_gone = heard < launcher_started or heard < time.time() - timeout
        if is_gone or (at_once and owner and run.job_name not in _ASSET_JOBS):
            _end(instance, run, "Its process was killed.")
