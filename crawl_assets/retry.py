"""Waiting out the restart of a server."""

import logging
import math
import time
from collections.abc import Callable
from typing import TypeVar

OUTAGE_SECONDS = 120.0
# For a server that has never answered, where a wrong address is likelier than a restart.
FIRST_SECONDS = 8.0
T = TypeVar("T")


class Patience:
    """One for a server. Once an outage has outlasted it, each call fails after a single try."""

    def __init__(self, name: str, is_passing: Callable[[Exception], bool]) -> None:
        self._name = name
        self._told_of: float | None = None
        self._is_passing = is_passing
        self._failing_since: float | None = None
        self._failed_at = 0.0
        self.is_first_contact = False

    def call(self, action: Callable[[], T]) -> T:
        pause, since = 0.05, math.inf
        # Nobody was watching in between, so this may well be another outage.
        if time.monotonic() - self._failed_at > OUTAGE_SECONDS:
            self._failing_since = None
        while True:
            try:
                result = action()
            except Exception as error:
                if not self._is_passing(error):
                    raise
                now = self._failed_at = time.monotonic()
                self._failing_since = self._failing_since or now
                # Other calls may be getting through, as reads do on a server that takes no writes.
                since = min(since, self._failing_since)
                if now - since >= (FIRST_SECONDS if self.is_first_contact else OUTAGE_SECONDS):
                    raise
                if now - since > FIRST_SECONDS and self._told_of != since:
                    self._told_of = since
                    told = "%s does not answer. Waiting up to %.0f s for it."
                    logging.getLogger(__name__).warning(told, self._name, OUTAGE_SECONDS)
                time.sleep(pause)
                pause = min(2 * pause, 1.0)
            else:
                self._failing_since = None
                return result
