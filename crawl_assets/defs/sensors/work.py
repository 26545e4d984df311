"""The sensors that keep crawls moving. They hold no state: the ledger says what is due."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import dagster as dg

from crawl_assets.defs.instance.files import LOCATION
from crawl_assets.defs.job_assets.specs import asset_job_name
from crawl_assets.defs.partitions import SHARDS, fill_gaps
from crawl_assets.defs.resource import home_of
from crawl_assets.defs.sensors.launch import run_requests
from crawl_assets.defs.sensors.runs import end_abandoned_runs
from crawl_assets.store.fleet import ready_slots
from crawl_assets.store.home import Home
from crawl_assets.store.ledger import Ledger
from crawl_assets.store.ledger.due import Step, due_rebuilds, due_steps

# Dagster starts a tick every 5 s. One that waits for most of that time sees new work at once.
WAIT_SECONDS = 4.2
POLL_SECONDS = 0.2
POLL_SHARE = 0.04  # of a core, however many crawls there are
# After this, a crawl whose job is still not loaded gets a run of the job `crawl`.
RELOAD_SECONDS = 30.0
Finder = Callable[[Ledger, set[str]], Iterator[Step]]
ON = dg.DefaultSensorStatus.RUNNING


def _requests(
    context: dg.SensorEvaluationContext, home: Home, find: Finder, jobs: Sequence[Any]
) -> list[dg.RunRequest]:
    loaded, origin = {job.name for job in jobs}, context.code_location_origin
    reloads = origin is not None and origin.location_name == LOCATION

    def is_ready(step: Step) -> bool:
        """A job that was applied a moment ago is about to have its own asset job."""
        if not reloads or step.kind != "carry" or asset_job_name(step.crawl.job) in loaded:
            return True
        return step.crawl.started_at < home.ledger.now() - RELOAD_SECONDS

    def due() -> list[Step]:
        with home.ledger.read():
            return list(filter(is_ready, find(home.ledger, home.liveness.living())))

    if home.settings.broker_url and not ready_slots(home):
        return []
    return run_requests(context.instance, home, due, loaded)


def work_sensors(jobs: Sequence[Any]) -> list[dg.SensorDefinition]:
    @dg.sensor(jobs=jobs, minimum_interval_seconds=1, default_status=ON)
    def due_work(context: dg.SensorEvaluationContext) -> list[dg.RunRequest] | dg.SkipReason:
        """Starts requested crawls, levels and cells, and takes over from owners that have gone."""
        deadline = time.monotonic() + WAIT_SECONDS
        with home_of(context) as home:
            origin = context.code_location_origin
            end_abandoned_runs(context.instance, home, origin.location_name if origin else None)
            if not context.instance.get_dynamic_partitions(str(SHARDS.name)):
                fill_gaps(context.instance, home)  # the first release listed levels alone
            worked = time.thread_time()
            while not (requests := _requests(context, home, due_steps, jobs)):
                pause = max(POLL_SECONDS, (time.thread_time() - worked) / POLL_SHARE)
                if time.monotonic() + pause > deadline:
                    is_stalled = home.settings.broker_url and not ready_slots(home)
                    idle = "No worker is ready." if is_stalled else "No crawl is waiting for a run."
                    return dg.SkipReason(idle)
                time.sleep(pause)
                worked = time.thread_time()
            return requests

    @dg.sensor(jobs=jobs, minimum_interval_seconds=10, default_status=ON)
    def changed_cells(context: dg.SensorEvaluationContext) -> list[dg.RunRequest] | dg.SkipReason:
        """Rebuilds what lies downstream when a finished crawl's cell has been done again."""
        with home_of(context) as home:
            requests = _requests(context, home, due_rebuilds, jobs)
        return requests or dg.SkipReason("No finished crawl is waiting to be rebuilt.")

    return [due_work, changed_cells]
