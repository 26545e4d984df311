"""Following work that another process does, so that Dagster's events never hold up a request."""

import json
import queue
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, NamedTuple

import dagster as dg

from crawl_assets.defs.ownership import claim_run
from crawl_assets.defs.reports import Reporter
from crawl_assets.defs.resource import RunContext
from crawl_assets.defs.sensors.runs import end_abandoned_runs
from crawl_assets.defs.stage_runs import log_line, was_terminated
from crawl_assets.errors import CrawlError
from crawl_assets.store.home import Home
from crawl_assets.store.journal.events import Line
from crawl_assets.store.ledger.crawls import Crawl
from crawl_assets.store.tables.store import CrawlStore

REPORT_SECONDS = 0.5


class Link(NamedTuple):
    journal: Iterable[bytes]
    stop: Callable[[], None]


# Set in the run of a command, whose own process is doing the work.
command_link: ContextVar[Link | None] = ContextVar("command_link", default=None)


def _arriving(stream: Iterable[bytes]) -> Iterator[list[Line]]:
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


def _how_to_go_on(name: str) -> str:
    return f"To continue {name}, re-execute this run, or use `crawl resume {name}`."


def _failure(crawl: Crawl | None, end: Line | None) -> CrawlError:
    cause = end["error"] if end else "The process that did the work was killed."
    if crawl is None or not crawl.is_unfinished:
        is_cancelled = crawl and crawl.state == "cancelled"
        return CrawlError(f"{crawl.crawl} was cancelled." if crawl and is_cancelled else cause)
    if cause == "stopped":
        cause = "The crawl was stopped."
    return CrawlError(f"{cause} {_how_to_go_on(crawl.crawl)}")


def _leads(context: RunContext, home: Home, name: str, *, until_now: bool) -> bool:
    with home.ledger.read():
        groups = home.ledger.groups.of(name, home.liveness.living())
    return groups[0].run == context.run.run_id if groups else until_now


def follow(
    context: RunContext, home: Home, name: str | None, link: Link, *, is_shared: bool = False
) -> Iterator[Any]:
    """Logs the journal, and reports what the ledger commits, until the work ends.

    Of the runs that share a crawl, only the leading group's reports.
    """
    end_abandoned_runs(context.instance, home, at_once=True)
    reporter, end, is_stopping, reports = None, None, False, not is_shared
    with home.duckdb() as db:
        try:
            for lines in _arriving(link.journal):
                for line in lines:
                    log_line(context, line)
                    end = line if line["event"] == "end" else end
                    # An import makes its crawl only once it has read its files.
                    if not name and (name := line.get("crawl")):
                        claim_run(context, home, home.ledger.crawls.find(line["crawl"]))
                if name and is_shared:
                    has_finished = end is not None and "publish_s" in end
                    reports = has_finished or _leads(context, home, name, until_now=reports)
                if name and reports:
                    reporter = reporter or Reporter(context, CrawlStore(home, name, db))
                    yield from reporter.catch_up()
                if not is_stopping and (is_stopping := was_terminated(context)):
                    link.stop()
            if is_stopping and not (end and end["status"] == "ok"):
                raise dg.DagsterExecutionInterruptedError
        except BaseException:  # an interrupt that lands in a query comes as DuckDB's own error
            if name and was_terminated(context) and home.ledger.crawls.get(name).is_unfinished:
                context.log.info(f"The crawl is paused. {_how_to_go_on(name)}")
            raise
        if reporter and end:
            yield from reporter.conclude(end)
    if is_shared and end and end["status"] == "skipped":
        context.log.info(f"{name} has ended, or has been paused or taken over.")
    elif not end or end["status"] != "ok":
        raise _failure(home.ledger.crawls.find(name or ""), end)
