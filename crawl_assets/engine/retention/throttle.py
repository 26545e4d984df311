"""The admission throttle: it slows a crawl as space runs short, and pauses it before it is gone."""

import math
import time
from collections.abc import Callable
from contextlib import suppress

import duckdb
from sqlalchemy.exc import SQLAlchemyError

from crawl_assets.engine.retention.disk_reserve import is_full
from crawl_assets.engine.retention.evict import evict, policy_of, try_to_publish
from crawl_assets.engine.retention.limits import Room, measure, tightest
from crawl_assets.errors import DiskFullError
from crawl_assets.jobs.text import readable
from crawl_assets.store.context import CrawlContext
from crawl_assets.store.home import Home

CHECK_SECONDS = 0.25
EVICT_SECONDS = 2.0
# However large the home, checking and evicting take about this share of the time at most.
CHECK_SHARE, EVICT_SHARE = 0.01, 0.1
# A slowed crawl starts requests for a share of each second, which is never less than this.
SLOWEST = 0.2
# A paused crawl waits for this share of the margin, so that it does not pause again at once.
RESUME_SHARE = 0.25
_ADVICE = {
    "disk": "free some space, or see `crawl evict --help`",
    "lake_budget": "raise it with `crawl storage --budget`, or see `crawl evict --help`",
}


def make_room(home: Home) -> None:
    """Evict only what a job's retention or the budget already allows."""
    # On a full disk this may fail. The wait goes on, and `crawl evict` has the reserve.
    with suppress(SQLAlchemyError, OSError, duckdb.Error):
        evict(home, policy_of(home), at_once=True)


def can_go_on(room: Room) -> bool:
    return room.share >= RESUME_SHARE


class Throttle:
    """For the thread that drives a fetcher. `admit` is told how many more bytes may be archived."""

    def __init__(
        self, context: CrawlContext, admit: Callable[[int], None], unsealed: Callable[[], int]
    ) -> None:
        self._context, self._admit, self._unsealed = context, admit, unsealed
        self._check_at = self._evict_at = 0.0
        self._share = 1.0
        self._allowance = 0
        self._has_warned = False

    def regulate(self, settle: Callable[[], None]) -> None:
        """Call it often. It returns from a pause when there is room, and `settle`s meanwhile."""
        now = time.monotonic()
        if now >= self._check_at:
            self._check(settle)
        if self._share < 1 and now % 1 > max(self._share, SLOWEST):
            self._admit(0)
        elif self._allowance:
            self._admit(self._allowance)
            self._allowance = 0

    def _measure(self) -> list[Room]:
        home, began = self._context.home, time.thread_time()
        rooms = measure(home, self._unsealed())
        pause = max(CHECK_SECONDS, (time.thread_time() - began) / CHECK_SHARE)
        self._check_at = time.monotonic() + pause
        if tightest(rooms).share < 1 and time.monotonic() >= self._evict_at:
            self._admit(0)
            make_room(home)
            pause = max(EVICT_SECONDS, (time.thread_time() - began) / EVICT_SHARE)
            self._evict_at = time.monotonic() + pause
            rooms = measure(home, self._unsealed())
        return rooms

    def _check(self, settle: Callable[[], None]) -> None:
        rooms = self._measure()
        if tightest(rooms).left <= 0:
            self._admit(0)
            self._evict_at = 0
            rooms = self._measure()
        if tightest(rooms).left <= 0:
            rooms = self._wait(tightest(rooms), settle)
        room = tightest(rooms)
        self._share = room.share
        # Even the fastest server cannot then pass a limit between two checks.
        self._allowance = max(min(each.left for each in rooms) // 4, 1)
        if room.share < 1 and not self._has_warned:
            self._has_warned = True
            self._context.journal.warn(room.reason, f"Slowing down: {room}.")

    def _wait(self, room: Room, settle: Callable[[], None]) -> list[Room]:
        home, journal, name = self._context.home, self._context.journal, self._context.crawl.crawl
        if room.reason == "disk" and is_full(home.path):
            # Too late for a pause: not even the requests under way could be kept.
            raise DiskFullError(
                f"The disk is full ({readable(room.amount)} free). Free some space."
            )
        settle()
        is_own_disk = room.reason == "disk" and (home.lake.free_bytes() or math.inf) > room.amount
        if is_own_disk and home.settings.has_workers:
            raise DiskFullError(f"This worker leaves the crawl to others, since {room}.")
        text = f"Paused: {room}. It goes on when there is room: {_ADVICE[room.reason]}."
        home.ledger.crawls.pause(name, room.reason, text)
        try_to_publish(home)
        journal.progress.waiting = text
        journal.emit("item", name=room.reason, status="skipped", stopped_by=room.reason, error=text)
        try:
            while not can_go_on(tightest(rooms := self._measure())):
                journal.progress.check()
                time.sleep(CHECK_SECONDS)
                settle()
        finally:
            journal.progress.waiting = ""
            with suppress(SQLAlchemyError):
                home.ledger.crawls.end_wait_for_space(name)
                try_to_publish(home)
        journal.emit("item", name=room.reason, status="ok")
        return rooms


def revive_waiting(home: Home) -> list[str]:
    """Hand the sensors those crawls that were paused for space and whose process has gone."""
    ledger = home.ledger

    def deserted() -> list[str]:
        busy = ledger.space.busy_crawls(home.liveness.living())
        paused = ledger.crawls.all(states=["paused"])
        return [one.crawl for one in paused if one.is_waiting_for_space and one.crawl not in busy]

    if not deserted():
        return []
    make_room(home)
    if not can_go_on(tightest(measure(home))):
        return []
    with ledger.write():
        for name in (names := deserted()):
            ledger.crawls.resume(name)
    return names
