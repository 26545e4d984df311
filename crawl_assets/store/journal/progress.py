"""The live counts of running work, and the signal that stops it."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field


class Stopped(Exception):
    """The work was asked to stop. What it had sealed is kept."""


@dataclass
class Progress:
    """Written by the working thread, and read by whoever displays it."""

    level: int = 0
    phase: str = "start"
    total: int = 0  # URLs admitted so far
    done: int = 0  # those with a final outcome
    done_before: int = 0  # by earlier runs of the same crawl
    uncommitted: int = 0  # those of `done` that no committed cell counts yet
    inflight: int = 0
    left_to_helpers: int = 0  # those of `total` that other processes of this run have yet to do
    helpers_inflight: int = 0
    counts: Counter[str] = field(default_factory=Counter)
    seconds: dict[str, float] = field(default_factory=dict)  # by phase
    # When each cell, by level and shard, last had an answer.
    answered_at: dict[tuple[int, int], float] = field(default_factory=dict)
    at_fault: tuple[int, int] | None = None  # the cell that caused an error, where it is known
    waiting: str = ""  # why the work stands still, if it does
    stop_requested: bool = False
    began: float = field(default_factory=time.monotonic)
    _interrupts: list[Callable[[], None]] = field(default_factory=list, init=False)

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.began

    @property
    def all_inflight(self) -> int:
        return self.inflight + self.helpers_inflight

    @property
    def rate(self) -> float:
        """URLs a second."""
        return (self.done - self.done_before) / max(self.elapsed, 1e-3)

    def tally(self) -> dict[str, int]:
        """A helper's counts, for its parent to `absorb`."""
        left = max(self.total - self.done, 0)
        return dict(self.counts, done=self.done, left=left, inflight=self.inflight)

    def absorb(self, before: Counter[str], now: Counter[str]) -> None:
        """Adds what a helper has done between two tallies."""
        gains = {name: count - before[name] for name, count in now.items()}
        done, left = gains.pop("done", 0), gains.pop("left", 0)
        self.done += done
        self.total += done + left
        self.left_to_helpers += left
        self.helpers_inflight += gains.pop("inflight", 0)
        self.counts.update(gains)

    @contextmanager
    def interrupting(self, interrupt: Callable[[], None]) -> Iterator[None]:
        """Inside, a stop calls `interrupt`, which cuts a long query short."""
        self._interrupts.append(interrupt)
        try:
            yield
        finally:
            self._interrupts.remove(interrupt)

    def request_stop(self) -> None:
        self.stop_requested = True
        for interrupt in list(self._interrupts):
            with suppress(Exception):  # its work may have just ended
                interrupt()

    def request_stop_once(self) -> None:
        """For a watcher that polls: a second interrupt could cut short the sealing of the work."""
        if not self.stop_requested:
            self.request_stop()

    def check(self) -> None:
        """Long loops call this often."""
        if self.stop_requested:
            raise Stopped
