"""Launching a crawl's groups: as many runs as it has seats, each on a worker that is fit for it."""

import time
from collections import Counter
from collections.abc import Sequence

import dagster as dg

from crawl_assets.defs.ownership import run_tags
from crawl_assets.defs.sensors.tries import MAX_TRIES, give_up, is_resting
from crawl_assets.engine import names
from crawl_assets.store.fleet import live_nodes, queue_of
from crawl_assets.store.home import Home
from crawl_assets.store.ledger.due import Step, progress_of
from crawl_assets.store.ledger.nodes import Node

# A worker on which so many of a crawl's runs have failed in that time is set aside for that crawl.
# So is one where a run has failed since the crawl last committed anything.
MAX_FAILURES, FAILURE_SECONDS = 2, 300.0
RUNS_READ = 200
_UNSUBMITTED = dg.DagsterRunStatus.NOT_STARTED


class GroupRuns:
    """For one tick of the sensor."""

    def __init__(
        self, instance: dg.DagsterInstance, home: Home, under_way: Sequence[dg.DagsterRun]
    ) -> None:
        self._instance, self._home = instance, home
        self._runs = [run for run in under_way if run.job_name == names.GROUP_JOB]
        self._workers = [node for node in live_nodes(home) if node.slots and not node.fault]
        self._loads = Counter(run.tags.get(names.QUEUE_TAG) for run in self._runs)

    def _fit_workers(
        self, recent: Sequence[dg.RunRecord], in_vain: Sequence[dg.RunRecord]
    ) -> list[Node]:
        failures = Counter(one.dagster_run.tags.get(names.QUEUE_TAG) for one in recent)
        unfit = {queue for queue, count in failures.items() if count >= MAX_FAILURES}
        unfit |= {one.dagster_run.tags.get(names.QUEUE_TAG) for one in in_vain}
        return [node for node in self._workers if queue_of(node.owner) not in unfit]

    def _place(self, workers: Sequence[Node]) -> dict[str, str] | None:
        """Tags for the least loaded, or None if all are full. Other launchers need none."""
        if not workers:
            return {}
        node = min(workers, key=lambda one: self._loads[queue_of(one.owner)] / one.slots)
        if self._loads[queue := queue_of(node.owner)] >= node.slots:
            return None
        self._loads[queue] += 1
        return {names.QUEUE_TAG: queue}

    def requests(self, step: Step, wanted: int) -> list[dg.RunRequest]:
        home, name = self._home, step.crawl.crawl
        running = sum(run.tags.get(names.CRAWL_TAG) == name for run in self._runs)
        if running >= wanted:
            return []
        of_crawl = dg.RunsFilter(job_name=names.GROUP_JOB, tags=run_tags(home, step.crawl))
        earlier = self._instance.get_run_records(of_crawl, limit=RUNS_READ)
        failed = [one for one in earlier if one.dagster_run.status == dg.DagsterRunStatus.FAILURE]
        tag = f"group {name} at {progress_of(home.ledger, step)}"
        in_vain = [one for one in failed if one.dagster_run.tags.get(names.PROGRESS_TAG) == tag]
        recent = [one for one in failed if (one.end_time or 0) > time.time() - FAILURE_SECONDS]
        fit = self._fit_workers(recent, in_vain)
        if len(in_vain) >= MAX_TRIES and not fit:
            if not running:
                give_up(home, step, tag, in_vain[0].dagster_run.run_id)
            return []
        if is_resting((recent if running and not fit else in_vain)[:MAX_TRIES]):
            return []
        # A run that a dying daemon made and never submitted keeps its key, so it is submitted now.
        submitted = (one.dagster_run for one in earlier if one.dagster_run.status != _UNSUBMITTED)
        first = 1 + max((int(run.tags.get(names.GROUP_TAG, 0)) for run in submitted), default=0)
        tags = run_tags(home, step.crawl)
        tags |= {names.STEP_TAG: f"group {name}", names.PROGRESS_TAG: tag}
        # Rather than wait for another crawl to end, it tries again where it has failed.
        has_room = any(self._loads[queue_of(node.owner)] < node.slots for node in fit)
        workers = fit if has_room or (fit and running) else self._workers
        places = (self._place(workers) for _ in range(wanted - running))
        return [
            dg.RunRequest(
                f"group {name}, run {number}",
                {"ops": {names.GROUP_OP: {"config": {"crawl": name}}}},
                tags | place | {names.GROUP_TAG: str(number)},
                job_name=names.GROUP_JOB,
            )
            for number, place in enumerate(places, first)
            if place is not None
        ]
