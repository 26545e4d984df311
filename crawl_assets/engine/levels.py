"""A group's loop: fetch and extract its shards' cells, plan their next level, and go round."""

import time
from contextlib import closing, suppress

from crawl_assets.engine.groups.local import LocalGroups
from crawl_assets.engine.groups.member import Member, Turn
from crawl_assets.engine.retention.throttle import Throttle
from crawl_assets.engine.shards import held_up_by
from crawl_assets.errors import ReplanError
from crawl_assets.extract.revision import load_revision, revise_records
from crawl_assets.extract.stage import ExtractStage
from crawl_assets.fetch.stage import FetchStage
from crawl_assets.frontier.inputs import next_level
from crawl_assets.frontier.plan import plan_level
from crawl_assets.store.context import CrawlContext
from crawl_assets.store.journal.cells import reporting_cells, urls_done
from crawl_assets.store.ledger.cells import Cell
from crawl_assets.store.tables.stored import PLANNED

# A group with nothing to do looks again after a tenth of the time that it has waited so far.
SHORTEST_WAIT, LONGEST_WAIT = 0.02, 0.25


class Levels:
    def __init__(
        self,
        context: CrawlContext,
        member: Member,
        helpers: LocalGroups | None = None,
        cores: int | None = None,
    ) -> None:
        """Only the crawl's owner has `helpers`."""
        self._context, self._member, self._helpers, self._cores = context, member, helpers, cores
        self._ledger, self._name = context.home.ledger, context.crawl.crawl
        self._progress = context.journal.progress
        self._queued = 0
        self._idle_since: float | None = None
        self._fetching: FetchStage | None = None
        if helpers:
            cells = (cell for cell in self._ledger.cells.of(self._name) if cell.state != "planned")
            self._progress.done = self._progress.done_before = sum(map(urls_done, cells))
            last = self._ledger.crawls.last_level(self._name)
            self._queued = last.counts["queued"] if last else 0

    def run(self) -> bool:
        """Until it has no more part in the crawl. True if the crawl is then its to finish."""
        while True:
            load_revision(self._context)
            with closing(ExtractStage(self._context, self._cores)) as extraction:
                try:
                    finishes = self._run_version(extraction)
                finally:
                    self._close_fetching()
                    self._progress.waiting = ""
            if finishes is not None:
                return finishes

    def _run_version(self, extraction: ExtractStage) -> bool | None:
        """None when the crawl has got another version of its job."""
        context, member, has_followed = self._context, self._member, False
        while True:
            self._progress.check()
            held = member.shards
            is_still_fetching = bool(self._fetching and self._fetching.is_still_fetching)
            turn = member.regroup(is_still_fetching=is_still_fetching)
            if member.shards != held:
                self._close_fetching()  # which gives its hosts back
            if turn.revision != context.crawl.options.revision:
                return None
            if not self._helpers and (turn.is_surplus or (turn.is_ended and not turn.leads)):
                return False
            may_plan = member.holds_all or not turn.needs_all
            if member.holds_all and not has_followed:
                revise_records(context)
                has_followed = True
            unfinished = self._ledger.cells.unfinished(self._name)
            cells = [cell for cell in unfinished if cell.shard in member.shards]
            has_news = member.holds_all or bool(member.shards & turn.work.active)
            if cells and may_plan and self._work_on(cells, turn, extraction):
                self._stop_waiting()
            elif turn.is_ended and not unfinished and member.holds_all:
                return True
            elif not cells and may_plan and not turn.is_ended and has_news:
                self._stop_waiting()
                self._plan()
            else:
                self._wait()

    def _plan(self) -> None:
        context, level = self._context, next_level(self._context.store)
        with context.journal.phase("plan", level), suppress(ReplanError):
            planned = plan_level(context.store, context.crawl, context.job, level)
            self._queued = planned.counts["queued"]

    def _work_on(self, cells: list[Cell], turn: Turn, extraction: ExtractStage) -> bool:
        """On the first level among them. False if their shards take no new work."""
        context, progress, journal = self._context, self._progress, self._context.journal
        if not (admitted := self._ledger.shards.admitted(cells)):
            return False
        level = admitted[0].level
        if not (taken := context.take_admitted([one for one in admitted if one.level == level])):
            return False
        urls = sum(cell.planned for cell in cells if cell.state == "planned")
        progress.total = progress.done + urls + self._queued + progress.left_to_helpers
        if self._helpers:
            self._helpers.start_for(len(turn.work.busy), urls)
        with reporting_cells(journal, taken) as committed:
            fetched = [cell for cell in taken if cell.state == "fetched"]
            if unfetched := [cell for cell in taken if cell.state == "planned"]:
                # Shards that come from several plans are brought into one level at once.
                is_mixed = len(context.store.own_files(PLANNED)) > 1
                at_once = is_mixed or turn.shards != self._member.shards
                with journal.phase("fetch", level):
                    self._fetching = self._fetching or FetchStage(context, Throttle)
                    fetched += self._fetching.fetch(
                        unfetched,
                        is_cut_short=lambda: at_once or self._member.is_due_to_regroup(),
                        on_rows=extraction.start_on,
                    )
            with journal.phase("extract", level):
                committed += extraction.extract(fetched)
        return True

    def _close_fetching(self) -> None:
        if fetching := self._fetching:
            self._fetching = None
            fetching.close()

    def _wait(self) -> None:
        if self._fetching and self._fetching.is_still_fetching:
            self._close_fetching()  # no level is coming to take its rows
        now, text = time.monotonic(), held_up_by(self._context.home, self._name)
        if text and text != self._progress.waiting:
            self._context.journal.warn("shards", text)
        self._progress.waiting, self._idle_since = text, self._idle_since or now
        time.sleep(min(max((now - self._idle_since) / 10, SHORTEST_WAIT), LONGEST_WAIT))

    def _stop_waiting(self) -> None:
        self._progress.waiting, self._idle_since = "", None
