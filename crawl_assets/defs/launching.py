"""What every run that crawls does: it settles which crawl, gets it under way, and follows it."""

import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from crawl_assets.defs.follow import Link, command_link, follow
from crawl_assets.defs.ownership import claim_run, crawl_of
from crawl_assets.defs.resource import RunContext
from crawl_assets.defs.stage_runs import was_terminated
from crawl_assets.engine import names
from crawl_assets.engine.lifecycle import submit_to_fleet
from crawl_assets.engine.orders import HAND_ON, PAUSE, SEAL_SECONDS, send, start_engine
from crawl_assets.engine.scheduled import Skipped, start_again
from crawl_assets.errors import InputError
from crawl_assets.jobs.model import Job
from crawl_assets.store.home import Home


def _is_by_hand(context: RunContext) -> bool:
    """Only a person may revive a crawl that a person has paused."""
    run = context.run
    is_sensors = names.STEP_TAG in run.tags and not run.parent_run_id
    return not is_sensors and "dagster/retry_number" not in run.tags


def crawl_to_run(
    context: RunContext,
    home: Home,
    named: str,
    start: Callable[[], str],
    present: Callable[[], Job | None],
    job: str | None = None,
) -> str:
    """A re-executed run continues its parent's crawl, or starts its like if that has ended.

    `present` gives the job as it is now, since a run is most often repeated after a repair.
    """
    claim_run(context, home)
    crawls, parent_id = home.ledger.crawls, context.run.parent_run_id
    parent = context.instance.get_run_by_id(parent_id) if parent_id else None
    earlier = crawls.find(crawl_of(parent, job) or named) if parent else None
    if earlier and not earlier.is_unfinished:
        # A command brought its own job, which need not be the one that the home has by that name.
        now = None if names.COMMAND_TAG in context.run.tags else present()
        return start_again(home, earlier, now, context.log.warning)
    if not (earlier or named):
        return start()
    crawl = earlier or crawls.get(named)
    if job not in (None, crawl.job):
        raise InputError(f"{crawl.crawl} is a crawl of {crawl.job}, not of {job}.")
    if not command_link.get():  # whose crawl may well have ended by now
        if not crawl.is_unfinished and not _is_by_hand(context):
            raise Skipped(f"{crawl.crawl} has ended meanwhile.")
        crawl.require_unfinished()
    return crawl.crawl


@contextmanager
def engine(context: RunContext, home: Home, role: str, name: str, *more: str) -> Iterator[Link]:
    process = start_engine(home, role, name, context.run.run_id, *more)
    assert process.stdin and process.stdout
    try:
        yield Link(process.stdout, lambda: send(process, PAUSE))
    except BaseException:
        # Terminating the run pauses the crawl. A shutdown leaves it for the sensor to take over.
        send(process, PAUSE if was_terminated(context) else HAND_ON)
        with suppress(subprocess.TimeoutExpired):
            process.wait(SEAL_SECONDS)
        raise
    finally:
        with suppress(OSError):
            process.stdin.close()
        process.wait()


def run_and_follow(context: RunContext, home: Home, name: str) -> Iterator[Any]:
    claim_run(context, home, home.ledger.crawls.get(name))
    if link := command_link.get():
        yield from follow(context, home, name, link)
    elif home.settings.has_workers:
        submit_to_fleet(home, name, may_revive=_is_by_hand(context))
        context.log.info(f"{name} is with the workers, in a run for each group of shards.")
    else:
        launched_by = "hand" if _is_by_hand(context) else "sensor"
        with engine(context, home, "carry", name, home.liveness.owner, launched_by) as link:
            yield from follow(context, home, name, link)
