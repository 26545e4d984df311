"""Lending browsers out, one page each at a time."""

import asyncio
import logging
import math
import random
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress

from crawl_assets.errors import CrawlError
from crawl_assets.fetch.browser.chromium import Busy, Chromium, Profile, Unreachable
from crawl_assets.fetch.browser.endpoints import Place

BUSY_SECONDS = (0.5, 3.0)  # at random, so that rivals for an endpoint fall out of step
SKIP_SECONDS = 60.0
TELL_AFTER_SECONDS = 30.0
# An idle endpoint is given back soon, since others may be waiting for it.
IDLE_SECONDS = {True: 5.0, False: 120.0}


class BrowserPool:
    """For one event loop. A browser starts when it is first needed."""

    def __init__(self, places: Sequence[Place], recycle_after: int) -> None:
        self._all = [Chromium(place) for place in places]
        self._free = dict.fromkeys(self._all, 0.0)  # since when
        self._recycle_after = recycle_after
        self._line = asyncio.Semaphore(len(places))
        self._returned = asyncio.Event()
        self._not_before = dict.fromkeys(self._all, 0.0)
        self._unreachable: dict[Chromium, tuple[float, str]] = {}  # since when, and why
        self._busy_since: dict[Chromium, float] = {}
        self._sweeper = asyncio.get_running_loop().create_task(self._close_idle())

    @asynccontextmanager
    async def lend(self, profile: Profile) -> AsyncIterator[Chromium]:
        async with self._line:
            browser = await self._take(profile)
            pages = browser.pages
            try:
                yield browser
                if browser.pages >= self._recycle_after:
                    await browser.close()
                elif browser.pages > pages:
                    await browser.clear()
            finally:
                self._give_back(browser)

    def _give_back(self, browser: Chromium) -> None:
        self._free[browser] = time.monotonic()
        self._returned.set()

    def _choose(self, profile: Profile, asked_at: float) -> Chromium | None:
        ready = [each for each in self._free if self._not_before[each] <= time.monotonic()]
        if len(self._unreachable) == len(self._all):
            # Old news is checked before the crawl is failed on it.
            stale = [each for each, (at, _) in self._unreachable.items() if at < asked_at]
            if not stale:
                causes = {f"{each.place}: {why}" for each, (_, why) in self._unreachable.items()}
                raise CrawlError(f"No browser can be reached ({'; '.join(sorted(causes))}).")
            ready = [each for each in stale if each in self._free]
        # A change of site costs a new tab, and a start costs more.
        return max(ready, key=lambda b: (b.profile == profile, b.is_open), default=None)

    async def _take(self, profile: Profile) -> Chromium:
        asked_at = time.monotonic()
        while True:
            if (browser := self._choose(profile, asked_at)) is None:
                self._returned.clear()
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._returned.wait(), BUSY_SECONDS[0])
                continue
            del self._free[browser]
            try:
                await browser.prepare(profile)
            except Busy:
                self._unreachable.pop(browser, None)
                self._not_before[browser] = time.monotonic() + random.uniform(*BUSY_SECONDS)
                self._tell_if_long_busy(browser)
            except Unreachable as error:
                self._not_before[browser] = time.monotonic() + SKIP_SECONDS
                self._unreachable[browser] = (time.monotonic(), str(error))
            else:
                self._unreachable.pop(browser, None)
                self._busy_since.pop(browser, None)
                self._not_before[browser] = 0
                return browser
            self._give_back(browser)

    def _tell_if_long_busy(self, browser: Chromium) -> None:
        """Once. A tab that somebody left open keeps an endpoint busy for ever."""
        now = time.monotonic()
        if now - self._busy_since.setdefault(browser, now) > TELL_AFTER_SECONDS:
            self._busy_since[browser] = math.inf
            told = "The browser at %s is busy: it is full, or has another's tab open. Waiting."
            logging.getLogger(__name__).warning(told, browser.place)

    async def _close_idle(self) -> None:
        while True:
            await asyncio.sleep(1)
            for browser in self._all:
                since = self._free.get(browser)
                limit = IDLE_SECONDS[browser.place.is_remote]
                if since and browser.is_open and time.monotonic() - since > limit:
                    del self._free[browser]
                    await browser.close()
                    self._give_back(browser)

    async def close(self) -> None:
        self._sweeper.cancel()
        await asyncio.gather(self._sweeper, return_exceptions=True)
        await asyncio.gather(*(browser.close() for browser in self._all))
