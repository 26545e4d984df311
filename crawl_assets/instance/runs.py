"""Running a stage inside a Dagster run."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

import dagster as dg

from crawl_assets.instance import keys
from crawl_assets.instance.metadata import EMPTY_CELL
from crawl_assets.instance.partitions import cell_partition
from crawl_assets.journal.events import Line
from crawl_assets.journal.keeper import open_journal
from crawl_assets.tables.snapshot import publish_snapshot
from crawl_assets.tables.sweep import sweep_crawl
from crawl_assets.work import Work, open_work
from resources.errors import CrawlError
from resources.home import Home, open_home
from resources.ledger.crawls import Level

Context = dg.OpExecutionContext | dg.AssetExecutionContext


def log_line(context: Context, line: Line) -> None:
    """Dagster's run log is the journal."""
    log = context.log.error if line.get("status") == "failed" else context.log.info
    log(json.dumps(line, ensure_ascii=False))


@contextmanager
def plain_failures() -> Iterator[None]:
    try:
        yield
    except CrawlError as error:
        raise dg.Failure(str(error), allow_retries=False) from None


@contextmanager
def asset_work(context: dg.AssetExecutionContext, name: str) -> Iterator[Work]:
    with plain_failures(), open_home() as home:
        crawl = home.ledger.crawls.get(name)
        if crawl.state == "cancelled":
            raise CrawlError(f"{name} has been cancelled.")
        context.instance.add_run_tags(context.run.run_id, {keys.CRAWL_TAG: name})
        pipeline = context.op_def.name
        journal = open_journal(home, context.run.run_id, pipeline, name)
        journal.sinks.append(lambda line: log_line(context, line))
        with journal.running(), open_work(home, crawl, journal) as work:
            sweep_crawl(home, name)
            yield work
        publish_snapshot(home)


def report_empty_cells(context: Context, home: Home, level: Level) -> None:
    """A shard with nothing to fetch is done, and must not look missing."""
    busy = {cell.shard for cell in home.ledger.cells.of(level.crawl, level.level)}
    for shard in sorted(set(range(home.shards)) - busy):
        partition = cell_partition(level.crawl, level.level, shard)
        for asset in (keys.FETCHED_BODIES, keys.EXTRACTED_RECORDS):
            context.log_event(dg.AssetMaterialization(asset, None, EMPTY_CELL, partition))
