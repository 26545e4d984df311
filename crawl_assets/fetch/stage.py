"""The fetch stage: carrying cells from planned to fetched, sealing as it goes."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import pyarrow as pa

from crawl_assets.errors import InputError
from crawl_assets.fetch.archive import Archive
from crawl_assets.fetch.backlog import Again, EarlierCaptures, to_fetch_again, unfinished
from crawl_assets.fetch.counts import COUNTED, CellCounter
from crawl_assets.fetch.fetcher import Fetcher
from crawl_assets.fetch.kept_cookies import restore_cookies, sealed_cookies
from crawl_assets.fetch.origins import stored_seed_origins
from crawl_assets.fetch.recorder import Recorder
from crawl_assets.fetch.remote.notice import Notice
from crawl_assets.fetch.settings import JobSettings
from crawl_assets.fetch.task import SIDE_KINDS, Row, Task
from crawl_assets.frontier.admit import max_depth_of
from crawl_assets.frontier.redirects import followable
from crawl_assets.frontier.revision import Withdrawals
from crawl_assets.store.context import CrawlContext
from crawl_assets.store.journal.progress import Stopped
from crawl_assets.store.ledger.cells import Cell
from crawl_assets.store.ledger.files import File
from crawl_assets.store.tables.store import MERGE_AT
from crawl_assets.store.tables.stored import ATTEMPTS, SEEDS, URLS

SEAL_SECONDS = 2.0
POLL_SECONDS = 0.1
# A level that is cut short waits this long for its requests, so that none has to be repeated.
DRAIN_SECONDS = 10.0
OnRows = Callable[[Cell, list[Row]], None]


class Throttle(Protocol):
    """Tells the fetcher, through `admit`, how many more bytes it may archive."""

    def __init__(
        self, context: CrawlContext, admit: Callable[[int], None], unsealed: Callable[[], int]
    ) -> None: ...

    def regulate(self, settle: Callable[[], None]) -> None: ...


@dataclass
class _OpenCell:
    cell: Cell
    is_fresh: bool  # it had no rows when this run took it
    counter: CellCounter = field(default_factory=CellCounter)
    unsealed: list[Row] = field(default_factory=list)
    files: int = 0


class FetchStage:
    """One stage can carry a crawl through all its levels, keeping connections and sessions."""

    def __init__(self, context: CrawlContext, throttle: type[Throttle]) -> None:
        store, crawl, job = context.store, context.crawl, context.job
        self._store, self._crawl, self._job = store, crawl, job
        self._progress = context.journal.progress
        self._urls = job.url_rules()
        self._captures = EarlierCaptures(store, crawl, job)
        self._withdrawals = Withdrawals(store)
        self._archive = Archive(store)
        self._recorder = Recorder(self._archive)
        self._context = context
        settings = self._settings = JobSettings(job, store.home.vault)
        restore_cookies(context, settings.jar)
        self._notice = Notice(context) if settings.uses_workers else None
        self._fetcher = Fetcher(store.home, settings, self._recorder)
        self._throttle = throttle(context, self._fetcher.admit, self._archive.unsealed_bytes)
        self._fetcher.admit(0)
        self._seed_files: list[File] = []
        self._held: list[Row] = []  # rows of shards that have no cell in this level
        self._open: dict[int, _OpenCell] = {}
        self._on_rows: OnRows | None = None
        self.is_still_fetching = False  # the last level's slow hosts, whose rows join the next

    def close(self) -> None:
        try:
            self._fetcher.close()
        finally:
            self._archive.close()

    def fetch(
        self,
        cells: Sequence[Cell],
        *,
        is_cut_short: Callable[[], bool] | None = None,
        again: Again | None = None,
        on_rows: OnRows | None = None,
    ) -> list[Cell]:
        """Fetch cells of one level, which this process has taken, and commit them.

        With `is_cut_short`, URLs may be left to the next level: those of slow hosts, and all that
        are not under way once it gives True. `on_rows` is given the rows of each fresh cell as soon
        as their bytes can be read.
        """
        store, level = self._store, cells[0].level
        if self._crawl.driver == "import":
            raise InputError(
                f"{store.crawl} was imported, and never makes a request. "
                "To fetch its pages anew, start a crawl with `crawl run`."
            )
        if self._settings.has_credentials and (seeds := store.files(SEEDS)) != self._seed_files:
            self._settings.origins.add_seeds(stored_seed_origins(self._context))
            self._seed_files = seeds
        self._on_rows, self.is_still_fetching = on_rows, False
        self._open = {cell.shard: self._reopen(cell, again) for cell in cells}
        if again:
            backlog = to_fetch_again(store, cells, again)
            self._progress.total += len(backlog.tasks)
        else:
            backlog = unfinished(store, cells, self._urls)
            self._captures.attach(backlog.tasks)
            self._progress.uncommitted = len(backlog.finished)
            self._progress.done += len(backlog.finished)
            self._progress.done_before += len(backlog.finished)
        self._fetcher.withdraw(self._withdrawals.news(level))
        may_carry_over = is_cut_short is not None and self._others_could_go_on(backlog.tasks, level)
        self._fetcher.begin(backlog.tasks, backlog.finished, self._held)
        self._follow(backlog.redirects, level)
        del backlog
        try:
            self._run(level, may_carry_over, is_cut_short)
        except Stopped:
            self._settle()
            raise
        return self._seal(commit=True)

    def _reopen(self, cell: Cell, again: Again | None) -> _OpenCell:
        store = self._store
        if again:
            with store.ledger.write():
                cell = store.ledger.cells.update(cell, state="fetched", reported="planned")
                store.ledger.files.retire(store.files(URLS))
        # The first generation is this one, so nothing can have been sealed before.
        opened = _OpenCell(cell, is_fresh=cell.generation == 1)
        if not opened.is_fresh:
            sealed = store.source(ATTEMPTS, cell.level, cell.shard)
            query = f"SELECT {', '.join(COUNTED)} FROM {sealed} ORDER BY finished_at"
            opened.counter.add(store.db.sql(query).to_arrow_table().to_pylist())
            opened.files = len(store.files(ATTEMPTS, cell.level, cell.shard))
        return opened

    def _others_could_go_on(self, tasks: list[Task], level: int) -> bool:
        planned = self._store.ledger.crawls.level(self._crawl.crawl, level)
        if (planned and planned.counts["queued"]) or self._job.follow or self._job.sites:
            return True
        max_depth = max_depth_of(self._crawl, self._job)
        return any(
            task.target["depth"] < max_depth or task.target["gist"] is not None for task in tasks
        )

    def _run(
        self, level: int, may_carry_over: bool, is_cut_short: Callable[[], bool] | None
    ) -> None:
        fetcher, ends_at = self._fetcher, math.inf
        sealed_at = judged_at = time.monotonic()
        redirects: list[Task] = []
        while True:
            self._progress.check()
            fetcher.attention.clear()
            found, is_idle = fetcher.poll()
            redirects += found
            self._collect()
            now = time.monotonic()
            if redirects and (is_idle or now > judged_at):
                self._follow(redirects, level)
                # A check reads the seen set, so on a large crawl redirects wait for company.
                redirects, judged_at = [], now + 5 * (time.monotonic() - now)
                continue
            if is_idle or now > ends_at:
                return
            if ends_at == math.inf and is_cut_short and is_cut_short():
                fetcher.drop_queued()
                ends_at = now + DRAIN_SECONDS
            may_leave = may_carry_over and not redirects and ends_at == math.inf
            if may_leave and fetcher.has_slow_tail():
                self.is_still_fetching = True
                return
            self._throttle.regulate(self._settle)
            if now - sealed_at > SEAL_SECONDS:
                if self._archive.is_worth_sealing():
                    self._seal()
                fetcher.withdraw(self._withdrawals.news(level))
                sealed_at = now
            fetcher.attention.wait(POLL_SECONDS)

    def _settle(self) -> None:
        self._collect()
        self._seal(merge=False)

    def _follow(self, redirects: list[Task], level: int) -> None:
        if redirects:
            targets = [task.target for task in redirects]
            keys = followable(self._store, self._crawl, self._job, level, targets)
            chosen = [
                task for task in redirects if task.target["key"] in keys or task.is_return_visit
            ]
            self._captures.attach(chosen)
            self._fetcher.follow(chosen)

    def _collect(self) -> None:
        source, progress = self._recorder.rows, self._progress
        progress.inflight = self._fetcher.inflight
        if self._notice:
            self._notice.update(has_news=bool(source))
        rows = self._held + [source.popleft() for _ in range(len(source))]
        self._held = []
        by_shard: dict[int, list[Row]] = defaultdict(list)
        for row in rows:
            (by_shard[row["shard"]] if row["shard"] in self._open else self._held).append(row)
        if by_shard:
            self._archive.flush()
        for shard, new in by_shard.items():
            opened = self._open[shard]
            opened.counter.add(new)
            opened.unsealed += new
            finals = [r for r in new if r["final"] and r["kind"] not in SIDE_KINDS]
            progress.done += len(finals)
            progress.uncommitted += len(finals)
            progress.counts["warc_bytes"] += sum(row.get("warc_length", 0) for row in new)
            progress.counts["bytes"] += sum(row.get("bytes", 0) for row in new)
            progress.total += sum(row["followed"] for row in finals)
            progress.counts["fetch_failed"] += sum(row["outcome"] == "failed" for row in finals)
            if self._on_rows and opened.is_fresh:
                self._on_rows(opened.cell, new)

    def _write(self, opened: _OpenCell) -> pa.Table:
        cell, rows = opened.cell, pa.Table.from_pylist(opened.unsealed, ATTEMPTS.arrow)
        rows = rows.set_column(0, "crawl", pa.repeat(cell.crawl, len(rows)))
        return rows.set_column(1, "level", pa.repeat(pa.scalar(cell.level, pa.int32()), len(rows)))

    def _seal(self, *, commit: bool = False, merge: bool = True) -> list[Cell]:
        store, ledger = self._store, self._store.ledger
        changed = [opened for opened in self._open.values() if opened.unsealed]
        if not changed and not commit:
            return []
        with store.home.lake.together():
            files = [
                store.write_rows(ATTEMPTS, self._write(one), one.cell.level, one.cell.shard)
                for one in changed
            ]
            archives = self._archive.seal()
        cookies = sealed_cookies(self._context, self._fetcher.changed_cookies())
        with ledger.write():
            cells = [
                ledger.cells.update(
                    opened.cell,
                    fetch_counts=opened.counter.counts(opened.cell.planned),
                    state="fetched",
                )
                if commit
                else ledger.cells.update(opened.cell)
                for opened in (self._open.values() if commit else changed)
            ]
            ledger.files.add([*archives, *files])
            ledger.cookies.put(store.crawl, cookies)
        self._archive.sealed(archives)
        if commit:
            self._progress.uncommitted = 0
        for opened in changed:
            opened.unsealed = []
            opened.files += 1
            if merge and opened.files >= MERGE_AT:
                place = (opened.cell.level, opened.cell.shard)
                store.merge_small(ATTEMPTS, store.files(ATTEMPTS, *place), opened.cell.shard)
                opened.files = len(store.files(ATTEMPTS, *place))
        return cells
