"""Doing a crawl's cells again: from the archive alone, or with new requests."""

from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import groupby

from more_itertools import constrained_batches
from sqlalchemy.exc import SQLAlchemyError

from crawl_assets.engine.retention.throttle import Throttle
from crawl_assets.errors import CrawlError, InputError
from crawl_assets.export.finish import finish_crawl, levels_are_done
from crawl_assets.export.superseded import spare_newer_exports
from crawl_assets.extract.stage import ExtractStage
from crawl_assets.fetch.backlog import Again
from crawl_assets.fetch.settings import JobSettings
from crawl_assets.fetch.stage import FetchStage
from crawl_assets.jobs.model import Job
from crawl_assets.jobs.records import record_columns
from crawl_assets.store.context import CrawlContext, open_context
from crawl_assets.store.home import Home
from crawl_assets.store.job_versions import load_version, record_job
from crawl_assets.store.journal.cells import reporting_cells
from crawl_assets.store.journal.events import Journal
from crawl_assets.store.ledger.cells import Cell
from crawl_assets.store.ledger.crawls import Crawl
from crawl_assets.store.tables.records import table_of
from crawl_assets.store.tables.stored import RECORDS_PREFIX, is_extracted
from crawl_assets.store.tables.sweep import delete_retired, sweep_crawl

# Cells are read in groups of about this many pages, which bounds the rows held in memory.
GROUP_PAGES = 20_000


@dataclass(frozen=True)
class Backfill:
    crawl: Crawl
    cells: list[Cell]
    again: Again | None = None  # None makes no request
    job: Job | None = None  # a version that the crawl is to have from now on


def require_idle(home: Home, crawl: Crawl) -> None:
    crawl.require_bodies()
    living = home.liveness.living() - {home.liveness.owner}
    owners = {crawl.owner, *(cell.owner for cell in home.ledger.cells.of(crawl.crawl))}
    if owners & living or (crawl.state == "running" and crawl.driver != "run"):
        raise InputError(f"{crawl.crawl} is being worked on. Try again when that has ended.")


def choose_cells(
    home: Home, name: str, shards: Collection[int], levels: Collection[int], again: Again | None
) -> Backfill:
    """Changes nothing. No shards, or no levels, means all. Unfetched cells are left to resume."""
    crawl = home.ledger.crawls.get(name)
    require_idle(home, crawl)
    cells = [cell for cell in home.ledger.cells.of(name) if cell.state != "planned"]
    if not cells:
        raise InputError(f"No level of {name} has been fetched, so there is nothing to do again.")
    for shard in shards:
        if not 0 <= shard < home.shards:
            raise InputError(f"There is no shard {shard}. They run from 0 to {home.shards - 1}.")
    for level in levels:
        if not 0 <= level <= cells[-1].level:
            raise InputError(
                f"{name} has not fetched a level {level}. Its last is {cells[-1].level}."
            )
    if again:
        JobSettings(load_version(home.ledger, crawl.version), home.vault)
    chosen = [
        cell
        for cell in cells
        if (not shards or cell.shard in shards)
        and (not levels or cell.level in levels)
        and (again != "failed" or cell.fetch_counts.get("failed"))
    ]
    return Backfill(crawl, chosen, again)


def choose_crawl(home: Home, job: Job, name: str | None) -> Backfill:
    """All of one crawl of the job, by default its newest, under this version of the job."""
    crawls = home.ledger.crawls
    crawl = crawls.get(name) if name else next(iter(crawls.all(job=job.name)), None)
    if crawl is None:
        raise InputError(f"Job {job.name} has no crawl to extract. Start one with `crawl run`.")
    if crawl.job != job.name:
        raise InputError(f"{crawl.crawl} is a crawl of {crawl.job}, not of {job.name}.")
    if crawl.is_unfinished:
        raise InputError(
            f"{crawl.crawl} has not ended ({crawl.state}). Let it end, or `crawl resume` it, "
            "or name another crawl with --crawl."
        )
    return replace(choose_cells(home, crawl.crawl, (), (), None), job=job)


@contextmanager
def owning(home: Home, name: str) -> Iterator[Crawl]:
    """Keeps sensors and other commands away. The crawl's state stays as it is."""
    ledger, owner = home.ledger, home.liveness.owner
    with ledger.write():
        crawl = ledger.crawls.get(name)
        require_idle(home, crawl)
        ledger.crawls.set_owner(name, owner)
    try:
        yield replace(crawl, owner=owner)
    finally:
        with suppress(SQLAlchemyError), ledger.write():
            if ledger.crawls.get(name).owner == owner:
                ledger.crawls.set_owner(name, crawl.owner)


def run_backfill(home: Home, backfill: Backfill, journal: Journal) -> Crawl:
    """Gives the crawl as it then is. After a kill, running it again completes it."""
    name = backfill.crawl.crawl
    with owning(home, name) as crawl, open_context(home, crawl, journal) as context:
        sweep_crawl(home, name)
        delete_retired(home)
        context.job = backfill.job or context.job
        with closing(ExtractStage(context)) as extraction:
            if backfill.again and backfill.cells:
                _fetch_again(context, extraction, backfill.cells, backfill.again)
            # Whatever was chosen, what a killed backfill had fetched is extracted too.
            chosen = set() if backfill.again else set(map(str, backfill.cells))
            cells = home.ledger.cells.of(name)
            if due := [cell for cell in cells if cell.state == "fetched" or str(cell) in chosen]:
                _extract_again(context, extraction, context.take(due), backfill.job)
        if crawl.state in ("done", "failed") and levels_are_done(home.ledger, crawl):
            spare_newer_exports(context)
            if (ended := finish_crawl(context)).state == "failed":
                raise CrawlError(ended.error)
    return home.ledger.crawls.get(name)


def _fetch_again(
    context: CrawlContext, extraction: ExtractStage, cells: list[Cell], again: Again
) -> None:
    journal = context.journal
    with closing(FetchStage(context, Throttle)) as fetching:
        for level, of_level in groupby(cells, key=lambda cell: cell.level):
            taken = context.take(list(of_level))
            with reporting_cells(journal, taken) as committed:
                with journal.phase("fetch", level):
                    fetched = fetching.fetch(taken, again=again)
                with journal.phase("extract", level):
                    committed += extraction.extract(fetched)


def _pages(cell: Cell) -> int:
    return int(cell.fetch_counts.get("fetched", 0))


def _extract_again(
    context: CrawlContext, stage: ExtractStage, cells: list[Cell], job: Job | None
) -> None:
    """One commit for all, so that no reader finds a crawl half under each of two versions."""
    ledger, journal, name = context.home.ledger, context.journal, context.crawl.crawl
    journal.progress.total += sum(map(_pages, cells))
    with reporting_cells(journal, cells) as committed:
        read = []
        for group in constrained_batches(cells, GROUP_PAGES, get_len=_pages, strict=False):
            journal.progress.level = group[0].level
            with journal.phase("extract"):
                read += stage.read(group)
            journal.progress.done += sum(map(_pages, group))
        with ledger.write():
            done = stage.commit(read)
            if len(ledger.cells.uncompacted(name)) == len(ledger.cells.of(name)):
                # No row of the compacted files counts now, and nor should their columns' types.
                files = ledger.files.live(name)
                ledger.files.retire([f for f in files if f.level is None and is_extracted(f.kind)])
            if job:
                context.crawl = replace(context.crawl, version=record_job(ledger, job))
                ledger.crawls.set_version(name, context.crawl.version)
        committed += done


def clashing_types(home: Home, job: Job) -> dict[str, list[str]]:
    """For each `item.field`, the crawls of the job that hold it as another type."""
    names = {crawl.crawl for crawl in home.ledger.crawls.all(job=job.name)}
    clashes: dict[str, set[str]] = {}
    for item in job.items:
        wanted = record_columns(job, item)
        for file in home.ledger.files.live(kinds=[RECORDS_PREFIX + item]):
            for field, kind in table_of(file).types.items() if file.crawl in names else ():
                if wanted.get(field, kind) != kind:
                    clashes.setdefault(f"{item}.{field}", set()).add(file.crawl)
    return {field: sorted(crawls) for field, crawls in clashes.items()}
