"""Turning due steps into runs: each once, and a bounded number of times if it keeps failing."""

from collections.abc import Callable, Collection
from typing import Any

import dagster as dg

from crawl_assets.defs.job_assets.specs import asset_job_name
from crawl_assets.defs.ownership import is_another_homes, run_tags
from crawl_assets.defs.partitions import list_level
from crawl_assets.defs.sensors.groups import GroupRuns
from crawl_assets.defs.sensors.runs import UNDER_WAY
from crawl_assets.defs.sensors.tries import JOBS, MAX_TRIES, give_up, is_resting, partition_of
from crawl_assets.engine import names
from crawl_assets.engine.groups.seats import seats
from crawl_assets.store.home import Home
from crawl_assets.store.ledger.due import Step, progress_of

# A run that ends well has done its step, but a later change can make the same step due again.
MAX_RUNS = 50


def run_config(op: str, **config: Any) -> dict[str, Any]:
    return {"ops": {op: {"config": config}}}


def _is_launched(step: Step, runs: list[dg.DagsterRun]) -> bool:
    """A cell waits for any run of its own partition, and other steps for any of their crawl."""
    name = step.crawl.crawl
    for run in runs:
        partition = run.tags.get("dagster/partition", "")
        if partition == partition_of(step):
            return True
        is_of_crawl = run.tags.get(names.CRAWL_TAG) == name or partition.startswith(f"{name}.L")
        if is_of_crawl and step.kind != "cell":
            return True
    return False


def _request(
    instance: dg.DagsterInstance, home: Home, step: Step, jobs: Collection[str]
) -> dg.RunRequest | None:
    name, partition = step.crawl.crawl, partition_of(step)
    label = f"{step.kind} {partition}"
    tag = f"{label} at {progress_of(home.ledger, step)}"
    # A run that a dying daemon made and never submitted keeps its key, so it is submitted now.
    earlier = [
        record
        for record in instance.get_run_records(dg.RunsFilter(tags={names.PROGRESS_TAG: tag}))
        if record.dagster_run.status != dg.DagsterRunStatus.NOT_STARTED
        and not is_another_homes(record.dagster_run, home)
    ]
    if not all(record.dagster_run.is_finished for record in earlier):
        return None
    failed = [record for record in earlier if not record.dagster_run.is_success]
    if len(failed) >= MAX_TRIES or len(earlier) >= MAX_RUNS:
        give_up(home, step, tag, earlier[0].dagster_run.run_id)
        return None
    if is_resting(failed):
        return None
    tags = run_tags(home, step.crawl) | {names.STEP_TAG: label, names.PROGRESS_TAG: tag}
    common: dict[str, Any] = {"run_key": f"{tag}, run {len(earlier) + 1}", "tags": tags}
    if step.kind == "carry":
        job, op = asset_job_name(step.crawl.job), names.job_op(step.crawl.job)
        if job not in jobs:
            job, op = names.CRAWL_JOB, names.CRAWL_OP
        return dg.RunRequest(job_name=job, run_config=run_config(op, crawl=name), **common)
    if step.kind == "finish":
        instance.add_dynamic_partitions(names.CRAWL_PARTITIONS, [name])
    else:
        list_level(instance, home, name, step.level)
    return dg.RunRequest(job_name=JOBS[step.kind], partition_key=partition, **common)


def _unattended(home: Home, steps: list[Step]) -> list[tuple[Step, int]]:
    """Each with the number of runs that it should have. A crawl with all its groups is left out."""
    found = seats(home) if any(step.kind == "group" for step in steps) else {}
    vacant = {name: own.wanted for name, own in found.items() if own.taken < own.wanted}
    return [
        (step, vacant.get(step.crawl.crawl, 1))
        for step in steps
        if step.kind != "group" or step.crawl.crawl in vacant
    ]


def run_requests(
    instance: dg.DagsterInstance,
    home: Home,
    due: Callable[[], list[Step]],
    jobs: Collection[str] = (),
) -> list[dg.RunRequest]:
    """`jobs` are the Dagster jobs that the sensor can launch."""
    if not _unattended(home, due()):
        return []
    # Read again after the runs, so that a run which ends in between has left its step done.
    under_way = instance.get_runs(dg.RunsFilter(statuses=UNDER_WAY))
    runs = [run for run in under_way if not is_another_homes(run, home)]
    groups, requests = GroupRuns(instance, home, runs), []
    for step, wanted in _unattended(home, due()):
        if step.kind == "group":
            requests += groups.requests(step, wanted)
        elif not _is_launched(step, runs) and (request := _request(instance, home, step, jobs)):
            requests.append(request)
    return requests
