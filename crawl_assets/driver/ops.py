"""The Dagster job `crawl`: one run that carries every level and reports each partition."""

import json
import queue
import subprocess
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import dagster as dg
from pydantic import Field

from crawl_assets.driver.lifecycle import gather_seeds, request_crawl
from crawl_assets.driver.reports import Reporter
from crawl_assets.instance import keys
from crawl_assets.instance.runs import log_line, plain_failures
from crawl_assets.jobs.load import job_for_urls, load_job
from crawl_assets.journal.events import Line
from crawl_assets.tables.store import CrawlStore
from resources import warehouse
from resources.errors import CrawlError, InputError
from resources.home import Home, open_home
from resources.processes import start_module

REPORT_SECONDS = 0.5


class CrawlConfig(dg.Config):
    """Give one of the three."""

    job: str = Field(default="", description="The path of a job file, to start a new crawl.")
    urls: list[str] = Field(default=[], description="URLs to crawl under the default job.")
    crawl: str = Field(default="", description="The name of an unfinished crawl, to continue it.")


def _crawl_named_by(config: CrawlConfig, home: Home, context: dg.OpExecutionContext) -> str:
    if sum(map(bool, (config.job, config.urls, config.crawl))) != 1:
        raise InputError("Set one of `job`, `urls` and `crawl` in the run's config.")
    if config.crawl:
        return home.ledger.crawls.get(config.crawl).crawl
    job = load_job(Path(config.job)) if config.job else job_for_urls(config.urls)
    return request_crawl(home, job, gather_seeds(job, context.log.warning), owned=True).crawl


@contextmanager
def _engine(home: Home, name: str, run_id: str) -> Iterator[Iterable[bytes]]:
    process = start_module(
        "crawl_assets.driver.engine", name, run_id, home.presence.owner, stdout=subprocess.PIPE
    )
    assert process.stdin and process.stdout
    try:
        yield process.stdout
    except BaseException:
        # Terminating the run pauses the crawl.
        with suppress(OSError, subprocess.TimeoutExpired):
            process.stdin.write(b".")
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
    with warehouse.connect(home.presence.scratch) as db:
        reporter = Reporter(context, CrawlStore(home, name, db))
        end = None
        for lines in arriving(stream):
            for line in lines:
                log_line(context, line)
                end = line if line["event"] == "end" else end
            yield from reporter.catch_up()
        crawl = home.ledger.crawls.get(name)
        if crawl.state == "done":
            reporter.report_finish()
        elif end is None:
            raise CrawlError(f"{name} was cut off. Continue it with `crawl resume {name}`.")
        elif end["status"] != "ok":
            raise CrawlError(crawl.error or f"{name} is {crawl.state}.")


def fail_abandoned_runs(context: dg.OpExecutionContext, home: Home) -> None:
    """Dagster cannot tell that a run's process was killed, but the ledger can."""
    instance = context.instance
    runs = instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.STARTED]))
    living = home.presence.living()
    for run in runs:
        if run.tags.get(keys.OWNER_TAG) not in (None, *living):
            instance.report_run_failed(run, "Its process was killed.")


@dg.op(required_resource_keys={"journal_stream"}, out=dg.Out(dg.Nothing))
def carry_levels(context: dg.OpExecutionContext, config: CrawlConfig) -> Iterator[Any]:
    """Plans, fetches and extracts each level in turn, then publishes the exports."""
    with plain_failures(), open_home() as home:
        name = _crawl_named_by(config, home, context)
        tags = {keys.CRAWL_TAG: name, keys.OWNER_TAG: home.presence.owner}
        context.instance.add_run_tags(context.run_id, tags)
        fail_abandoned_runs(context, home)
        if (stream := context.resources.journal_stream) is not None:
            yield from _follow(context, home, name, stream)
        else:
            with _engine(home, name, context.run_id) as stream:
                yield from _follow(context, home, name, stream)
    yield dg.Output(None)


@dg.graph(name="crawl")
def crawl_graph() -> None:
    """Run a whole crawl. In the Launchpad, set `job` to the path of a job file."""
    carry_levels()


def crawl_job(journal_stream: Iterable[bytes] | None = None) -> dg.JobDefinition:
    """With a `journal_stream`, the crawl is already under way in the process that writes it."""
    return crawl_graph.to_job(
        resource_defs={
            "journal_stream": dg.ResourceDefinition.hardcoded_resource(journal_stream),
            "io_manager": dg.mem_io_manager,
        },
        executor_def=dg.in_process_executor,
    )
