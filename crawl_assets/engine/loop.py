"""The one-run driver: one process carries a crawl through all of its levels."""

from contextlib import closing, suppress

from sqlalchemy.exc import SQLAlchemyError

from crawl_assets.engine.lifecycle import watching_state
from crawl_assets.engine.retention.throttle import Throttle
from crawl_assets.engine.retention.upkeep import after_crawl, before_crawl
from crawl_assets.engine.shards import held_up_by, wait_for_shards
from crawl_assets.errors import CrawlError, DiskFullError, RevisedError, StaleWriterError, for_user
from crawl_assets.extract.revision import follow_revision, is_revised
from crawl_assets.extract.stage import ExtractStage
from crawl_assets.fetch.stage import FetchStage
from crawl_assets.frontier.plan import plan_level
from crawl_assets.store.context import CrawlContext, open_context
from crawl_assets.store.home import Home
from crawl_assets.store.journal.cells import reporting_cells, urls_done
from crawl_assets.store.journal.events import Journal
from crawl_assets.store.journal.progress import Stopped
from crawl_assets.store.ledger.cells import Cell
from crawl_assets.store.ledger.crawls import Crawl
from crawl_assets.store.tables.snapshot import publish_snapshot, refreshing_snapshot
from crawl_assets.store.tables.sweep import sweep_crawl


def run_crawl(home: Home, crawl: Crawl, journal: Journal) -> Crawl:
    """Carry a crawl that this process owns until it ends or is stopped. Gives it as it then is.

    A stop that `journal.progress` asks for leaves it paused, so that no sensor revives it.
    """
    try:
        with (
            journal.running(),
            watching_state(home, crawl, journal),
            refreshing_snapshot(home),
            open_context(home, crawl, journal) as context,
        ):
            sweep_crawl(home, crawl.crawl)
            before_crawl(home, crawl, journal)
            while _run_levels(context):
                if waiting := held_up_by(home, crawl.crawl):
                    journal.warn("shards", waiting)
                wait_for_shards(home, crawl.crawl, journal.progress)
            # Only now, so that the first request does not wait for the last stage's modules.
            from crawl_assets.export.finish import finish_crawl, levels_are_done

            if levels_are_done(home.ledger, home.ledger.crawls.get(crawl.crawl)):
                ended = finish_crawl(context)
                if ended.state == "failed":
                    raise CrawlError(ended.error)
                after_crawl(home, journal)
    except Stopped as stop:
        release(home, crawl, stop)
    except Exception as error:
        release(home, crawl, failure := for_user(error))
        if failure is error:
            raise
        raise failure from error
    else:
        release(home, crawl)
    return home.ledger.crawls.get(crawl.crawl)


def release(home: Home, crawl: Crawl, cause: BaseException | None = None) -> None:
    """Give up a crawl, recording what ended the work early."""
    crawls, name = home.ledger.crawls, crawl.crawl
    # On a full disk even this may fail. The crawl is then resumed as after a kill.
    with suppress(SQLAlchemyError, StaleWriterError), home.ledger.write():
        if crawls.require_epoch(crawl).state == "running":
            if isinstance(cause, Stopped):
                crawls.pause(name, "interrupt")
            elif isinstance(cause, DiskFullError):
                crawls.pause(name, "disk", str(cause))
            elif cause:
                crawls.fail(name, str(cause))
        crawls.set_owner(name, None)
    try:
        publish_snapshot(home)
    except Exception:
        if not cause:
            raise


def _run_levels(context: CrawlContext) -> bool:
    """True when it ended early, for a closed shard or for another version of the crawl's job."""
    follow_revision(context)
    ledger, journal, name = context.home.ledger, context.journal, context.crawl.crawl
    progress = journal.progress
    last = ledger.crawls.last_level(name)
    level = last.level if last else 0
    earlier = [cell for cell in ledger.cells.of(name) if cell.level < level]
    this_run = progress.done - progress.done_before
    progress.done = sum(map(urls_done, earlier))
    progress.done_before = progress.done - this_run
    with (
        closing(ExtractStage(context)) as extraction,
        closing(FetchStage(context, Throttle)) as fetching,
    ):
        # A cell that was being fetched again by hand when its process died.
        if redone := [cell for cell in earlier if cell.state != "extracted"]:
            extraction.extract(context.take(redone))
        while not is_revised(context):
            try:
                with journal.phase("plan", level):
                    planned = plan_level(context.store, context.crawl, context.job, level)
            except RevisedError:
                break
            if not planned.planned:
                return False
            cells = ledger.cells.of(name, level)
            progress.total = progress.done + planned.planned + planned.counts["queued"]
            already = sum(urls_done(cell) for cell in cells if cell.state != "planned")
            progress.done += already
            progress.done_before += already
            if cells := [cell for cell in cells if cell.state != "extracted"]:
                if taken := context.take_admitted(cells):
                    _run_cells(context, taken, fetching, extraction)
                if len(taken) < len(cells):
                    break
            level += 1
    return True


def _run_cells(
    context: CrawlContext, cells: list[Cell], fetching: FetchStage, extraction: ExtractStage
) -> None:
    journal, level = context.journal, cells[0].level
    with reporting_cells(journal, cells) as committed:
        fetched = [cell for cell in cells if cell.state == "fetched"]
        if unfetched := [cell for cell in cells if cell.state == "planned"]:
            with journal.phase("fetch", level):
                fetched += fetching.fetch(
                    unfetched, may_carry_over=True, on_rows=extraction.start_on
                )
        with journal.phase("extract", level):
            committed += extraction.extract(fetched)
