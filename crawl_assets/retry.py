"""Trying again after a failure that may pass."""

import logging
import math
import sys
import time
from collections.abc import Callable
from typing import Any, TypeVar

import tenacity

OUTAGE_SECONDS = 120.0
# For a server that has never answered, where a wrong address is likelier than a restart.
FIRST_SECONDS = 8.0
T = TypeVar("T")


def backoff(failures: int, first: float, longest: float) -> float:
    """The wait after so many failures, also for tries that are queued and not looped over."""
    return min(first * 2 ** min(failures - 1, 64), longest)


def retrying(
    may_pass: Callable[[Any], bool],
    *,
    tries: int = sys.maxsize,
    seconds: float = math.inf,
    first: float = 0.05,
    longest: float = 1.0,
) -> Callable[[Callable[..., T]], Callable[..., T]]:
    """Decorates a function or a coroutine function. The last error is raised as it was."""
    return tenacity.retry(
        retry=tenacity.retry_if_exception(may_pass),
        stop=tenacity.stop_after_attempt(tries) | tenacity.stop_after_delay(seconds),
        wait=lambda state: backoff(state.attempt_number, first, longest),
        reraise=True,
    )


class OutageRetry:
    """One for a server. Once an outage has outlasted it, each call fails after a single try."""

    def __init__(self, name: str, is_passing: Callable[[Exception], bool]) -> None:
        self._name = name
        self._told_of: float | None = None
        self._is_passing = is_passing
        self._failing_since: float | None = None
        self._failed_at = 0.0
        self.is_first_contact = False

    def call(self, action: Callable[[], T]) -> T:
        since = math.inf
        # Nobody was watching in between, so this may well be another outage.
        if time.monotonic() - self._failed_at > OUTAGE_SECONDS:
            self._failing_since = None

        def is_worth_waiting(error: BaseException) -> bool:
            nonlocal since
            if not (isinstance(error, Exception) and self._is_passing(error)):
                return False
            now = self._failed_at = time.monotonic()
            self._failing_since = self._failing_since or now
            # Other calls may be getting through, as reads do on a server that takes no writes.
            since = min(since, self._failing_since)
            if now - since >= (FIRST_SECONDS if self.is_first_contact else OUTAGE_SECONDS):
                return False
            if now - since > FIRST_SECONDS and self._told_of != since:
                self._told_of = since
                told = "%s does not answer. Waiting up to %.0f s for it."
                logging.getLogger(__name__).warning(told, self._name, OUTAGE_SECONDS)
            return True

        try:  # setting up the retries costs more than most calls do
            result = action()
        except Exception as error:
            if not is_worth_waiting(error):
                raise
            result = retrying(is_worth_waiting)(action)()
        self._failing_since = None
        return result
