"""The Dagster job `crawl`: one run that carries every level and reports each partition."""

import json
import os
import queue
import subprocess
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import dagster as dg
from pydantic import Field

from crawl_assets.defs.ownership import OWN_OP, claim_run
from crawl_assets.defs.reports import Reporter
from crawl_assets.defs.resource import OpJob, home_of
from crawl_assets.defs.sensors.runs import end_abandoned_runs
from crawl_assets.defs.stage_runs import log_line, plain_failures, was_terminated
from crawl_assets.engine import names
from crawl_assets.engine.lifecycle import gather_seeds, hand_to_workers, request_crawl
from crawl_assets.engine.orders import HAND_ON, PAUSE
from crawl_assets.engine.scheduled import Skipped, start_applied
from crawl_assets.errors import CrawlError, InputError
from crawl_assets.jobs.load import job_for_urls, load_job
from crawl_assets.processes import start_module
from crawl_assets.store import warehouse
from crawl_assets.store.fleet import has_broker
from crawl_assets.store.home import Home
from crawl_assets.store.journal.events import Line
from crawl_assets.store.tables.store import CrawlStore

REPORT_SECONDS = 0.5
# Set where the crawl is already under way, in the process that writes this journal.
command_journal: ContextVar[Iterable[bytes] | None] = ContextVar("journal", default=None)


class CrawlConfig(dg.Config):
    """Give one of `job`, `urls`, `crawl` and `applied`."""

    job: str = Field(default="", description="The path of a job file, to start a new crawl.")
    urls: list[str] = Field(default=[], description="URLs to crawl under the default job.")
    crawl: str = Field(default="", description="The name of an unfinished crawl, to continue it.")
    applied: str = Field(default="", description="The name of an applied job, to start a crawl.")
    from_targets: bool = Field(
        default=False, description="With `applied`: crawl the job's targets, at depth 0."
    )
    once: str = Field(default="", description="With `applied`: a key that starts only one crawl.")


def _crawl_named_by(config: CrawlConfig, home: Home, context: dg.OpExecutionContext) -> str:
    if sum(map(bool, (config.job, config.urls, config.crawl, config.applied))) != 1:
        raise InputError("Set one of `job`, `urls`, `crawl` and `applied` in the run's config.")
    if config.applied:
        return start_applied(
            home,
            config.applied,
            from_targets=config.from_targets,
            once=config.once,
            warn=context.log.warning,
        )
    if config.crawl:
        return home.ledger.crawls.get(config.crawl).crawl
    job = load_job(Path(config.job)) if config.job else job_for_urls(config.urls)
    return request_crawl(home, job, gather_seeds(job, context.log.warning), owned=True).crawl


@contextmanager
def _engine(context: dg.OpExecutionContext, home: Home, name: str) -> Iterator[Iterable[bytes]]:
    launched_by = "sensor" if names.STEP_TAG in context.run.tags else "hand"
    arguments = (name, context.run_id, home.liveness.owner, launched_by)
    env = os.environ | home.variables()
    process = start_module(
        "crawl_assets.engine.process", *arguments, stdout=subprocess.PIPE, env=env
    )
    assert process.stdin and process.stdout
    try:
        process.stdin.write(json.dumps(home.vault.given).encode() + b"\n")
        process.stdin.flush()
        yield process.stdout
    except BaseException:
        # Terminating the run pauses the crawl. A shutdown leaves it for the sensor to take over.
        with suppress(OSError, subprocess.TimeoutExpired):
            process.stdin.write(PAUSE if was_terminated(context) else HAND_ON)
            process.stdin.flush()
            process.wait(10)
        raise
    finally:
        with suppress(OSError):
            process.stdin.close()
        process.wait()


def arriving(stream: Iterable[bytes]) -> Iterator[list[Line]]:
    """The journal's lines in batches, which may be empty, until its writer has gone."""
    lines: queue.SimpleQueue[Line] = queue.SimpleQueue()
    ended = threading.Event()

    def read() -> None:
        for text in stream:
            with suppress(ValueError):  # a line cut short by a kill
                lines.put(json.loads(text))
        ended.set()

    threading.Thread(target=read, name="journal", daemon=True).start()
    while True:
        is_last = ended.wait(REPORT_SECONDS)
        yield [lines.get() for _ in range(lines.qsize())]
        if is_last:
            return


def _follow(
    context: dg.OpExecutionContext, home: Home, name: str, stream: Iterable[bytes]
) -> Iterator[Any]:
    with warehouse.connect(home.liveness.scratch) as db:
        reporter = Reporter(context, CrawlStore(home, name, db))
        end = None
        for lines in arriving(stream):
            for line in lines:
                log_line(context, line)
                end = line if line["event"] == "end" else end
            yield from reporter.catch_up()
        crawl = home.ledger.crawls.get(name)
        if crawl.state == "done":
            yield from reporter.report_finish()
        elif end is None:
            raise CrawlError(f"{name} was cut off. Continue it with `crawl resume {name}`.")
        elif end["status"] != "ok":
            raise CrawlError(crawl.error or f"{name} is {crawl.state}.")


def fail_abandoned_runs(context: dg.OpExecutionContext, home: Home) -> None:
    end_abandoned_runs(context.instance, home, at_once=True)


def _carry(context: dg.OpExecutionContext, home: Home, name: str) -> Iterator[Any]:
    claim_run(context, home, home.ledger.crawls.get(name))
    fail_abandoned_runs(context, home)
    if (stream := command_journal.get()) is not None:
        yield from _follow(context, home, name, stream)
    elif has_broker():
        hand_to_workers(home, name, may_revive=names.STEP_TAG not in context.run.tags)
        context.log.info(f"{name} is with the workers, in a run for each plan and cell.")
    else:
        with _engine(context, home, name) as stream:
            yield from _follow(context, home, name, stream)


@dg.op(out=dg.Out(dg.Nothing), tags=OWN_OP)
def carry_levels(context: dg.OpExecutionContext, config: CrawlConfig) -> Iterator[Any]:
    """Plans, fetches and extracts each level in turn, then publishes the exports."""
    with plain_failures(), home_of(context) as home:
        claim_run(context, home)
        try:
            name = _crawl_named_by(config, home, context)
        except Skipped as skip:
            context.log.warning(str(skip))
        else:
            yield from _carry(context, home, name)
    yield dg.Output(None)


crawl_job = OpJob(
    "crawl",
    carry_levels,
    "Run a whole crawl. In the Launchpad, set `job` to the path of a job file.",
)
