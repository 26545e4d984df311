"""Whom a token stands for: the ledger's word, or its last word while it is down."""

import asyncio
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from resources.ledger import Ledger
from resources.ledger.tokens import digest_of
from resources.ledger.users import Caller

REFRESH_SECONDS = 5
PATIENCE_SECONDS = 2


class Callers:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._known = ledger.tokens.callers()

    def _ask(self, digest: str) -> Caller | None:
        if caller := self._ledger.tokens.caller(digest):
            self._known[digest] = caller
        else:
            self._known.pop(digest, None)
        return caller

    async def of_token(self, token: str, outlasts_ledger: bool) -> Caller | None:
        digest = digest_of(token)
        asking = asyncio.to_thread(self._ask, digest)
        if not outlasts_ledger:
            return await asking
        try:
            return await asyncio.wait_for(asking, PATIENCE_SECONDS)
        except Exception:
            if digest in self._known:
                return self._known[digest]
            raise

    @contextmanager
    def kept_fresh(self) -> Iterator[None]:
        """So that an outage revives no token that was revoked and has not been tried since."""
        done = threading.Event()

        def refresh() -> None:
            while not done.wait(REFRESH_SECONDS):
                with suppress(Exception):  # the ledger is down, which is what the copy is for
                    self._known = self._ledger.tokens.callers()

        threading.Thread(target=refresh, name="tokens", daemon=True).start()
        try:
            yield
        finally:
            done.set()
