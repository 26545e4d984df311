"""What every stage is handed: one crawl, its job, its files and the journal."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from sqlalchemy.exc import SQLAlchemyError

from crawl_assets.errors import CrawlError
from crawl_assets.jobs.model import Job
from crawl_assets.store.home import Home
from crawl_assets.store.job_versions import load_version
from crawl_assets.store.journal.events import Journal
from crawl_assets.store.ledger.cells import Cell
from crawl_assets.store.ledger.crawls import Crawl
from crawl_assets.store.ledger.files import File
from crawl_assets.store.tables.store import CrawlStore


@dataclass
class CrawlContext:
    home: Home
    crawl: Crawl
    job: Job
    store: CrawlStore
    journal: Journal

    def cell(self, level: int, shard: int) -> Cell | None:
        """None when the level has nothing for that shard."""
        name = self.crawl.crawl
        if self.home.ledger.crawls.level(name, level) is None:
            raise CrawlError(f"Level {level} of {name} has not been planned yet.")
        return self.home.ledger.cells.find(name, level, shard)

    def take(self, cells: Sequence[Cell]) -> list[Cell]:
        """Own cells until this work ends. A crawl's live owner or groups keep all of its cells."""
        ledger, liveness = self.home.ledger, self.home.liveness
        owner = liveness.owner
        with ledger.write():
            living = liveness.living()
            current = ledger.crawls.require_epoch(self.crawl)
            current.require_bodies()
            groups = [group.owner for group in ledger.groups.of(current.crawl, {*living, owner})]
            if owner not in (current.owner, *groups) and (groups or current.owner in living):
                raise CrawlError(f"{self.crawl.crawl} is running. Try again when it has ended.")
            liveness.require_lease()
            admitted = {cell.shard for cell in ledger.shards.admitted(cells)}
            if closed := [cell for cell in cells if cell.shard not in admitted]:
                raise CrawlError(
                    f"Shard {closed[0].shard} takes no new work, so {closed[0]} must wait. "
                    "See `crawl shard list`."
                )
            return [ledger.cells.take(cell, owner, living) for cell in cells]

    def commit(self, old: Sequence[File], new: Iterable[File]) -> None:
        """Replace files of the crawl, unless it has been taken over or evicted meanwhile."""
        with self.home.ledger.write():
            self.home.ledger.crawls.require_epoch(self.crawl).require_tables()
            self.home.ledger.files.replace(old, new)

    def take_admitted(self, cells: Sequence[Cell]) -> list[Cell]:
        """Leaves those whose shards take no new work."""
        with self.home.ledger.write():
            return self.take(self.home.ledger.shards.admitted(cells))


@contextmanager
def open_context(home: Home, crawl: Crawl, journal: Journal) -> Iterator[CrawlContext]:
    crawl.require_tables()
    job = load_version(home.ledger, crawl.version)
    with home.liveness.working(), home.duckdb() as db:
        try:
            with journal.progress.interrupting(db.interrupt):
                yield CrawlContext(home, crawl, job, CrawlStore(home, crawl.crawl, db), journal)
        finally:
            with suppress(SQLAlchemyError):  # they come free anyway when this process ends
                home.ledger.cells.release(home.liveness.owner, crawl.crawl)
