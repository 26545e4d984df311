"""Dagster's unfinished runs. It cannot tell that a run's process was killed, but the ledger can."""

import time

import dagster as dg

from resources.home import Home
from sensors import names

# A run of two assets has no owner for an instant between them.
SILENT_SECONDS = 10.0
# From its launch until it first names its owner.
STARTING_SECONDS = 120.0
_LAUNCHED = [
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
    dg.DagsterRunStatus.CANCELING,
]
_ASSET_JOBS = ("plan_level", "crawl_cell", "finish_crawl", "__ASSET_JOB")
_ASSETS = {"frontier_level", "fetched_bodies", "extracted_records", "exports"}
_ASSETS |= {"entity_graph", "link_graph", "search_index"}


def runs_under_way(instance: dg.DagsterInstance) -> list[dg.DagsterRun]:
    statuses = [dg.DagsterRunStatus.QUEUED, *_LAUNCHED]
    return list(instance.get_runs(dg.RunsFilter(statuses=statuses)))


def _is_ours(run: dg.DagsterRun) -> bool:
    """Another project may share the instance, and its steps may be silent for long."""
    if run.job_name == "__ASSET_JOB":
        chosen = {key.to_user_string() for key in run.asset_selection or ()}
        return bool(chosen) and chosen <= _ASSETS
    is_command = run.job_name.startswith(("crawl_", "evict")) and names.OWNER_TAG in run.tags
    return is_command or run.job_name in ("crawl", *_ASSET_JOBS)


def _last_heard(instance: dg.DagsterInstance, record: dg.RunRecord) -> float:
    events = instance.get_records_for_run(record.dagster_run.run_id, limit=1, ascending=False)
    return max([record.update_timestamp.timestamp(), *(e.timestamp for e in events.records)])


def end_abandoned_runs(instance: dg.DagsterInstance, home: Home, *, at_once: bool = False) -> None:
    """So that they free their places in the run queue, and their work can be launched again.

    `at_once` is for a command, which cannot come back later. It spares only runs of assets.
    """
    records = instance.get_run_records(dg.RunsFilter(statuses=_LAUNCHED))
    if not records:
        return
    living = home.presence.living()
    launcher_started = float(home.ledger.settings.get(names.LAUNCHER_STARTED) or 0)
    for record in records:
        run = record.dagster_run
        owner = run.tags.get(names.OWNER_TAG)
        if owner in living or not _is_ours(run):
            continue
        patience = SILENT_SECONDS if owner else STARTING_SECONDS
        heard = _last_heard(instance, record)
        is_gone = heard < launcher_started or heard < time.time() - patience
        if is_gone or (at_once and owner and run.job_name not in _ASSET_JOBS):
            if run.status == dg.DagsterRunStatus.CANCELING:
                instance.report_run_canceled(run)
            else:
                instance.report_run_failed(run, "Its process was killed.")
