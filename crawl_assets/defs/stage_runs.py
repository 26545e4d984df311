"""Running a stage inside a Dagster run."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

import dagster as dg

from crawl_assets.defs.ownership import claim_run
from crawl_assets.defs.resource import RunContext, home_of
from crawl_assets.engine import names
from crawl_assets.engine.lifecycle import watching_state
from crawl_assets.errors import CrawlError
from crawl_assets.store.context import CrawlContext, open_context
from crawl_assets.store.journal.events import Line
from crawl_assets.store.journal.keeper import open_journal
from crawl_assets.store.journal.progress import Stopped
from crawl_assets.store.tables.snapshot import showing_in_snapshot
from crawl_assets.store.tables.sweep import sweep_crawl


def log_line(context: RunContext, line: Line) -> None:
    """Dagster's run log is the journal."""
    log = context.log.error if line.get("status") == "failed" else context.log.info
    log(json.dumps(line, ensure_ascii=False))


@contextmanager
def plain_failures() -> Iterator[None]:
    try:
        yield
    except CrawlError as error:
        raise dg.Failure(str(error), allow_retries=False) from None
    except Stopped:
        raise dg.Failure("The crawl was paused or cancelled.", allow_retries=False) from None


def _status(context: RunContext) -> dg.DagsterRunStatus | None:
    run = context.instance.get_run_by_id(context.run.run_id)
    return run.status if run else None


def was_terminated(context: RunContext) -> bool:
    """By a person, as opposed to by a signal."""
    return _status(context) in (dg.DagsterRunStatus.CANCELING, dg.DagsterRunStatus.CANCELED)


@contextmanager
def asset_context(context: dg.AssetExecutionContext, name: str) -> Iterator[CrawlContext]:
    with plain_failures(), home_of(context) as home:
        crawl = home.ledger.crawls.get(name)
        if crawl.state == "cancelled":
            raise CrawlError(f"{name} has been cancelled.")
        is_sensors = names.STEP_TAG in context.run.tags and not context.run.parent_run_id
        if crawl.state == "paused" and is_sensors:
            raise CrawlError(f"{name} has been paused.")
        if home.settings.has_workers and _status(context) == dg.DagsterRunStatus.FAILURE:
            raise CrawlError("This run was given up for lost, and another has its work.")
        claim_run(context, home, crawl)
        journal = open_journal(home, context.run.run_id, context.op_def.name, name)
        journal.sinks.append(lambda line: log_line(context, line))
        try:
            with (
                watching_state(home, crawl, journal),
                showing_in_snapshot(home),
                journal.running(),
                open_context(home, crawl, journal) as crawl_context,
            ):
                sweep_crawl(home, name)
                yield crawl_context
        except BaseException:
            if names.STEP_TAG in context.run.tags and was_terminated(context):
                home.ledger.crawls.pause(name, "interrupt")  # or the sensor would launch it again
            raise
