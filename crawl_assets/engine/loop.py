"""Carrying a crawl: as its owner, as one of a fleet's groups, or as a helper of its owner."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from sqlalchemy.exc import SQLAlchemyError

from crawl_assets.engine.groups.local import LocalGroups
from crawl_assets.engine.groups.member import joined
from crawl_assets.engine.levels import Levels
from crawl_assets.engine.lifecycle import watching_state
from crawl_assets.engine.retention.upkeep import after_crawl, before_crawl
from crawl_assets.errors import CrawlError, DiskFullError, StaleWriterError, for_user
from crawl_assets.store.context import CrawlContext, open_context
from crawl_assets.store.home import Home
from crawl_assets.store.journal.events import Journal
from crawl_assets.store.journal.progress import Stopped
from crawl_assets.store.ledger.crawls import Crawl
from crawl_assets.store.tables.snapshot import publish_snapshot, refreshing_snapshot
from crawl_assets.store.tables.sweep import sweep_crawl


def _finish(context: CrawlContext) -> None:
    # Only now, so that the first request does not wait for the last stage's modules.
    from crawl_assets.export.finish import finish_crawl, levels_are_done

    home = context.home
    crawl = home.ledger.crawls.get(context.crawl.crawl)
    if crawl.is_unfinished and levels_are_done(home.ledger, crawl):
        ended = finish_crawl(context)
        if ended.state == "failed":
            raise CrawlError(ended.error)
        after_crawl(home, context.journal)


@contextmanager
def _working(home: Home, crawl: Crawl, journal: Journal) -> Iterator[CrawlContext]:
    with (
        journal.running(),
        watching_state(home, crawl, journal),
        open_context(home, crawl, journal) as context,
    ):
        yield context


def share_crawl(home: Home, crawl: Crawl, journal: Journal) -> None:
    """A failure here leaves the crawl running, for its other groups and for new runs."""
    with suppress(Stopped), _working(home, crawl, journal) as context:
        before_crawl(home, crawl, journal)
        with joined(context) as member:
            if Levels(context, member).run():
                sweep_crawl(home, crawl.crawl)  # for the groups that died on the way
                _finish(context)


def help_crawl(home: Home, crawl: Crawl, journal: Journal, cores: int) -> None:
    with suppress(Stopped), _working(home, crawl, journal) as context, joined(context) as member:
        Levels(context, member, cores=cores).run()


def run_crawl(home: Home, crawl: Crawl, journal: Journal) -> Crawl:
    """Carry a crawl that this process owns until it ends or is stopped. Gives it as it then is.

    A stop that `journal.progress` asks for leaves it paused, so that no sensor revives it.
    """
    try:
        with _working(home, crawl, journal) as context, refreshing_snapshot(home):
            before_crawl(home, crawl, journal)
            with joined(context) as member:
                with closing(LocalGroups(context)) as helpers:
                    Levels(context, member, helpers).run()
                _finish(context)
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
