"""Turning due steps into runs: each once, and a bounded number of times if it keeps failing."""

import time
from collections.abc import Callable, Collection
from typing import Any

import dagster as dg

from crawl_assets.defs.job_assets.specs import asset_job_name
from crawl_assets.defs.ownership import is_another_homes, run_tags
from crawl_assets.defs.partitions import list_level
from crawl_assets.defs.sensors.runs import runs_under_way
from crawl_assets.engine import names
from crawl_assets.store.home import Home
from crawl_assets.store.ledger.due import Step, progress_of, steps_of

# Runs in a row that end with nothing committed. The wait between them doubles from this.
MAX_TRIES = 5
FIRST_WAIT_SECONDS = 2.0
# A run that ends well has done its step, but a later change can make the same step due again.
MAX_RUNS = 50
_JOBS = {"carry": "crawl", "plan": "plan_level", "cell": "crawl_cell", "finish": "finish_crawl"}


def crawl_run_config(**config: Any) -> dict[str, Any]:
    """The run config of the job `crawl`."""
    return {"ops": {"carry_levels": {"config": config}}}


def job_run_config(job: str, **config: Any) -> dict[str, Any]:
    """The run config of a job's own asset job."""
    return {"ops": {names.job_op(job): {"config": config}}}


def _partition(step: Step) -> str:
    name = step.crawl.crawl
    if step.kind == "cell":
        return names.cell_key(name, step.level, step.shard)
    return names.level_key(name, step.level) if step.kind == "plan" else name


def _is_launched(step: Step, runs: list[dg.DagsterRun]) -> bool:
    """A cell waits for any run of its own partition, and other steps for any of their crawl."""
    name = step.crawl.crawl
    for run in runs:
        partition = run.tags.get("dagster/partition", "")
        if partition == _partition(step):
            return True
        is_of_crawl = run.tags.get(names.CRAWL_TAG) == name or partition.startswith(f"{name}.L")
        if is_of_crawl and step.kind != "cell":
            return True
    return False


def _give_up(home: Home, step: Step, tag: str, last_run: str) -> None:
    ledger, name = home.ledger, step.crawl.crawl
    error = (
        f"Gave up on {_JOBS[step.kind]} for {_partition(step)}: {MAX_TRIES} runs in a row "
        f"committed nothing. The log of run {last_run} says why."
    )
    if step.crawl.finished_at:
        ledger.outbox.alert(tag, "rebuild.failed", error, name, job=step.crawl.job)
        return
    with ledger.write():
        crawl = ledger.crawls.get(name)
        if crawl.state == "running" and step in steps_of(ledger, crawl, home.liveness.living()):
            ledger.crawls.fail(name, error)


def _request(
    instance: dg.DagsterInstance, home: Home, step: Step, jobs: Collection[str]
) -> dg.RunRequest | None:
    name, partition = step.crawl.crawl, _partition(step)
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
        _give_up(home, step, tag, earlier[0].dagster_run.run_id)
        return None
    wait = FIRST_WAIT_SECONDS * (2 ** (len(failed) - 1) - 1)
    if failed and time.time() < (failed[0].end_time or 0) + wait:
        return None
    tags = run_tags(home, step.crawl) | {names.STEP_TAG: label, names.PROGRESS_TAG: tag}
    common: dict[str, Any] = {"run_key": f"{tag}, run {len(earlier) + 1}", "tags": tags}
    if step.kind == "carry" and (own := asset_job_name(step.crawl.job)) in jobs:
        config = job_run_config(step.crawl.job, crawl=name)
        return dg.RunRequest(job_name=own, run_config=config, **common)
    if step.kind == "carry":
        return dg.RunRequest(job_name="crawl", run_config=crawl_run_config(crawl=name), **common)
    if step.kind == "finish":
        instance.add_dynamic_partitions(names.CRAWL_PARTITIONS, [name])
    else:
        list_level(instance, home, name, step.level)
    return dg.RunRequest(job_name=_JOBS[step.kind], partition_key=partition, **common)


def run_requests(
    instance: dg.DagsterInstance,
    home: Home,
    due: Callable[[], list[Step]],
    jobs: Collection[str] = (),
) -> list[dg.RunRequest]:
    """`jobs` are the Dagster jobs that the sensor can launch."""
    if not due():
        return []
    # Read again after the runs, so that a run which ends in between has left its step done.
    runs = [run for run in runs_under_way(instance) if not is_another_homes(run, home)]
    requests = (
        _request(instance, home, step, jobs) for step in due() if not _is_launched(step, runs)
    )
    return [request for request in requests if request]
