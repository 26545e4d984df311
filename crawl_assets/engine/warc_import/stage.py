"""An import from end to end. No fetcher is ever made, so no request can be."""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import groupby
from pathlib import Path

from crawl_assets.engine.lifecycle import cancel_crawl, request_crawl, watching_state
from crawl_assets.engine.loop import release
from crawl_assets.engine.warc_import.choose import choose
from crawl_assets.engine.warc_import.load import Loader
from crawl_assets.engine.warc_import.spool import Spool
from crawl_assets.errors import CrawlError, InputError, for_user
from crawl_assets.export.finish import finish_crawl
from crawl_assets.extract.stage import ExtractStage
from crawl_assets.frontier.plan import plan_level
from crawl_assets.jobs.model import Job
from crawl_assets.store import warehouse
from crawl_assets.store.context import CrawlContext, open_context
from crawl_assets.store.home import Home
from crawl_assets.store.journal.cells import reporting_cells
from crawl_assets.store.journal.events import Journal
from crawl_assets.store.journal.keeper import name_crawl
from crawl_assets.store.journal.progress import Stopped
from crawl_assets.store.ledger.crawl_options import CrawlOptions
from crawl_assets.store.ledger.crawls import Crawl
from crawl_assets.store.tables.store import CrawlStore

MEMORY_LIMIT = "512MB"


def import_archives(
    home: Home,
    job: Job,
    paths: Sequence[Path],
    journal: Journal,
    on_damage: Callable[[str], None] | None = None,
) -> Crawl:
    """Gives the finished crawl. Without `on_damage`, a damaged file is an InputError."""
    scratch = home.liveness.scratch  # which the next process clears after a kill
    with (
        warehouse.connect(scratch, memory_limit=MEMORY_LIMIT) as db,
        tempfile.TemporaryFile(dir=scratch, buffering=2**20) as file,
    ):
        spool = Spool(db, file, job, home.shards, journal.progress)
        with journal.phase("read"):
            for path in paths:
                spool.read(path, on_damage)
            left_out = spool.passed_over + choose(db, job, list(home.ledger.rules.ignored()))
            _require_a_page(spool, left_out)
        files = [str(path.absolute()).encode(errors="replace").decode() for path in paths]
        options = CrawlOptions(files=files, left_out=dict(left_out))
        crawl = request_crawl(home, job, [], driver="import", options=options, owned=True)
        name_crawl(home, journal, crawl.crawl)
        with _owning(home, crawl, journal), journal.phase("load"):
            Loader(spool, CrawlStore(home, crawl.crawl, db), journal.progress).load(crawl)
    with _owning(home, crawl, journal), open_context(home, crawl, journal) as context:
        _finish(context)
    release(home, crawl)
    return home.ledger.crawls.get(crawl.crawl)


def _require_a_page(spool: Spool, left_out: Counter[str]) -> None:
    pages = "SELECT count(*) FROM chosen WHERE final AND kind = 'page' AND outcome = 'fetched'"
    if warehouse.scalar(spool.db, pages):
        return
    others = """
        SELECT concat_ws(' as ', outcome, coalesce(reason, kind)), count(*) FROM chosen GROUP BY 1
        UNION ALL SELECT 'skipped as ' || reason, count(*) FROM decided
        WHERE reason IS NOT NULL GROUP BY 1"""
    causes = [*sorted(spool.db.execute(others).fetchall()), *left_out.items()]
    found = "; ".join(f"{count:,} {cause}" for cause, count in causes) or "there are no captures"
    raise InputError(f"The files hold no page to import: {found}.")


@contextmanager
def _owning(home: Home, crawl: Crawl, journal: Journal) -> Iterator[None]:
    """Once its levels are committed, a stopped import can be resumed like any crawl."""
    try:
        with watching_state(home, crawl, journal):
            yield
    except Exception as error:
        is_loaded = home.ledger.crawls.last_level(crawl.crawl) is not None
        if journal.progress.stop_requested:
            if not is_loaded:
                cancel_crawl(home, crawl.crawl)
            release(home, crawl, Stopped())
            raise
        failure = for_user(error)
        release(home, crawl, CrawlError(str(failure)))
        if is_loaded:
            raise CrawlError(f"{failure}\nContinue it with: crawl resume {crawl.crawl}") from error
        raise


def _finish(context: CrawlContext) -> None:
    journal, cells = context.journal, context.home.ledger.cells.of(context.crawl.crawl)
    progress = journal.progress
    progress.done, progress.total = 0, sum(cell.planned for cell in cells)
    with closing(ExtractStage(context)) as extraction:
        for level, of_level in groupby(cells, key=lambda cell: cell.level):
            taken = context.take(list(of_level))
            with reporting_cells(journal, taken) as committed, journal.phase("extract", level):
                committed += extraction.extract(taken)
            progress.done += sum(cell.planned for cell in taken)
            progress.counts["fetch_failed"] += sum(cell.fetch_counts["failed"] for cell in taken)
    with journal.phase("plan", level + 1):
        plan_level(context.store, context.crawl, context.job, level + 1)
    finish_crawl(context)
