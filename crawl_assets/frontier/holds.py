"""Which queued pages a level passes over, and which it takes from the archive without asking."""

from collections import Counter

from crawl_assets.frontier.recrawl import Recrawl
from crawl_assets.frontier.shares import Demand
from crawl_assets.frontier.waste.screen import FEW_DERIVED, Screen
from crawl_assets.jobs.model import Job
from crawl_assets.store.ledger.crawls import Crawl
from crawl_assets.store.ledger.files import File
from crawl_assets.store.tables.store import CrawlStore
from crawl_assets.store.tables.stored import HISTORY, SHAPES
from crawl_assets.store.warehouse import scalar

# With no more than a few pages queued, shapes are looked at only once in this many pages.
LOOK_EVERY = 25


class Holds:
    """Its expressions are over the `key` of a queued URL, and are constants when none is held."""

    def __init__(self, store: CrawlStore, crawl: Crawl, job: Job, level: int) -> None:
        self._store, self._crawl, self._job, self._level = store, crawl, job, level
        self._chooses = crawl.driver not in ("caller", "import")
        max_age = job.frontier.max_age
        self._recrawl = Recrawl(store, crawl, max_age) if max_age and self._chooses else None
        self.is_held = "false"
        self.reason = "NULL"  # for skipping it, once nothing else is left
        self.as_of = "NULL"
        self.count = 0
        self.old_files: list[File] = []
        self.files: list[File] = []

    def decide(self, demands: list[Demand], totals: Counter[str], *, was_split: bool) -> None:
        """`totals` go from plan to plan. Groups leave it to a plan of all shards to note waste."""
        most = max((demand.pages for demand in demands), default=0)
        is_due = (
            most > FEW_DERIVED or totals["wary"] or totals["pages"] >= totals["looked"] + LOOK_EVERY
        )
        # Every link that a follow rule picks is named by the job.
        may_skip = self._chooses and self._job.frontier.skip_waste and self._job.follow is None
        is_owed = was_split and self._store.shards is None and totals["wary"]
        if may_skip and ((most and is_due) or is_owed):
            totals["looked"] = totals["pages"]
            self._screen(totals)
        if most and self._recrawl:
            self._recrawl.spare()
            waits = "SELECT id FROM spared WHERE as_of IS NULL"
            self.count += scalar(self._store.db, f"SELECT count(*) FROM ({waits})")
            self.is_held = f"({self.is_held} OR hash(key) IN ({waits}))"
            self.as_of = "(SELECT as_of FROM spared WHERE spared.id = hash(key))"

    def _screen(self, totals: Counter[str]) -> None:
        store, screen = self._store, self._store.cached(Screen, self._crawl)
        if not screen.has_doubts(self._level, is_wary=bool(totals["wary"])):
            return
        self.count = screen.hold(self._job, self._level)
        if self.count:
            self.is_held = "hash(key) IN (SELECT id FROM held)"
            self.reason = "(SELECT reason FROM held WHERE held.id = hash(key))"
        rows = screen.waste()
        if store.shards is None:
            self.old_files += store.files(SHAPES)
            self.files += [store.write_query(SHAPES, rows, self._level)] if rows else []
        totals["wary"] = int(bool(self.count or rows))

    def end_crawl(self) -> None:
        if self._recrawl:
            self.old_files += self._store.files(HISTORY)
            self.files.append(self._recrawl.write_history(self._level))
