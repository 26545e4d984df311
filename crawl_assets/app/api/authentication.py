"""Whom a token or a cookie stands for: the ledger's word, or its last word while it is down."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import TypeVar

import anyio

from crawl_assets.store.ledger import Ledger
from crawl_assets.store.ledger.tokens import digest_of
from crawl_assets.store.ledger.users import Caller

REFRESH_SECONDS = 5
# The ledger's own client waits out a restart, which takes longer than a request should hang.
TIMEOUT_SECONDS = 20
TIMEOUT_WITH_COPY_SECONDS = 2
T = TypeVar("T")


class Authenticator:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._known = ledger.tokens.callers()
        self._silent_since: float | None = None
        # Threads of their own, since routes that wait for the ledger may hold all the others.
        self._threads = anyio.CapacityLimiter(8)

    def _timed(self, question: Callable[[], T]) -> T:
        self._silent_since = self._silent_since or time.monotonic()
        try:
            return question()
        finally:
            self._silent_since = None

    async def _ask(self, question: Callable[[], T], timeout: float) -> T:
        """The timeout runs from the ledger's first silence, so an outage piles up no threads."""
        now = time.monotonic()
        with anyio.fail_after(timeout - (now - (self._silent_since or now))):
            return await anyio.to_thread.run_sync(
                self._timed, question, abandon_on_cancel=True, limiter=self._threads
            )

    async def of_cookie(self, cookie: str) -> Caller | None:
        return await self._ask(partial(self._ledger.sessions.caller, cookie), TIMEOUT_SECONDS)

    async def of_token(self, token: str, outlasts_ledger: bool) -> Caller | None:
        digest = digest_of(token)
        has_copy = outlasts_ledger and digest in self._known
        timeout = TIMEOUT_WITH_COPY_SECONDS if has_copy else TIMEOUT_SECONDS
        try:
            caller = await self._ask(partial(self._ledger.tokens.caller, digest), timeout)
        except Exception:
            if has_copy:
                return self._known.get(digest)
            raise
        if caller:
            self._known[digest] = caller
        else:
            self._known.pop(digest, None)
        return caller

    @contextmanager
    def kept_fresh(self) -> Iterator[None]:
        """So that an outage revives no token that was revoked and has not been tried since."""
        done = threading.Event()

        def refresh() -> None:
            while not done.wait(REFRESH_SECONDS):
                with suppress(Exception):  # the ledger is down, which is what the copy is for
                    self._known = self._timed(self._ledger.tokens.callers)

        threading.Thread(target=refresh, name="tokens", daemon=True).start()
        try:
            yield
        finally:
            done.set()
