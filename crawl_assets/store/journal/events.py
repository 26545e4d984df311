"""The journal: one structured line for each thing that running work does."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any

import psutil

from crawl_assets.errors import for_user
from crawl_assets.store.journal.counters import LIVE_COUNTS, gains_of
from crawl_assets.store.journal.progress import Progress, Stopped
from crawl_assets.threads import repeating

Line = dict[str, Any]
Sink = Callable[[Line], None]
TICK_SECONDS = 30.0
MAX_TEXT_CHARACTERS = 2000


def _rss_bytes() -> int:
    process = psutil.Process()
    total = process.memory_info().rss
    for child in process.children(recursive=True):
        with suppress(psutil.Error):
            total += child.memory_info().rss
    return int(total)


def _plain(value: Any) -> Any:
    if isinstance(value, str):
        # A lone surrogate, as from a file's name, is not valid in JSON.
        return value[:MAX_TEXT_CHARACTERS].encode(errors="backslashreplace").decode()
    return round(value, 3) if isinstance(value, float) else value


class Journal:
    """`keeper.open_journal` makes one whose lines are kept in the home."""

    def __init__(
        self, run: str, pipeline: str, free_bytes: Callable[[], int | None], **context: Any
    ) -> None:
        self.run, self.progress = run, Progress()
        self.sinks: list[Sink] = []
        self.on_start: list[Callable[[], None]] = []
        self.on_end: list[Callable[[], Line]] = []  # after success; each adds fields to `end`
        self._counters: Counter[str] = Counter()
        self.context = {"run": run, "pipeline": pipeline, **context}
        self._free_bytes = free_bytes
        self._lock = threading.Lock()

    def _line(self, event: str, **fields: Any) -> Line:
        stamp = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        line = {"ts": stamp, "event": event, **self.context, **fields}
        return {name: _plain(value) for name, value in line.items() if value is not None}

    def emit(self, event: str, **fields: Any) -> None:
        with self._lock:
            line = self._line(event, **fields)
            self._counters.update(gains_of(line))
            for sink in self.sinks:
                sink(line)

    def warn(self, name: str, text: str) -> None:
        """Something about `name` was passed over, and the work goes on."""
        self.emit("item", name=name, status="skipped", error=text)

    def counters(self) -> dict[str, float]:
        live = {key: self.progress.counts[name] for name, key in LIVE_COUNTS.items()}
        return {**self._counters, **live}

    def _position(self) -> Line:
        return {"level": self.progress.level, "phase": self.progress.phase, **self.totals()}

    def state(self) -> Line:
        """What a tick would say now."""
        return self._line("tick", **self._position(), uncommitted=self.progress.uncommitted)

    def totals(self) -> Line:
        progress = self.progress
        left = max(progress.total - progress.done, 0)
        return {
            "done": progress.done,
            "total": progress.total,
            "inflight": progress.all_inflight,
            **{
                name: progress.counts[name]
                for name in ("committed", "skipped", "failed", "fetch_failed")
            },
            **dict(progress.counts),
            **{f"{phase}_s": seconds for phase, seconds in dict(progress.seconds).items()},
            "rate_per_hour": progress.rate * 3600,
            "eta_s": left / progress.rate if progress.rate else None,
            "elapsed_s": progress.elapsed,
            "free_disk_bytes": self._free_bytes(),
            "rss_bytes": _rss_bytes(),
        }

    @contextmanager
    def _reporting(self, event: str, details: Callable[[], Line]) -> Iterator[None]:
        outcome: Line = {"status": "ok"}
        try:
            yield
        except BaseException as error:
            # An interrupted query raises an error of its own.
            if self.progress.stop_requested:
                outcome = {"status": "skipped", "error": "stopped"}
                raise Stopped from error
            outcome = {"status": "failed", "error": str(for_user(error))}
            raise
        finally:
            self.emit(event, **details(), **outcome)

    @contextmanager
    def phase(self, name: str, level: int | None = None) -> Iterator[None]:
        progress = self.progress
        progress.check()
        progress.phase = name
        progress.level = progress.level if level is None else level
        began = time.monotonic()

        def details() -> Line:
            seconds = time.monotonic() - began
            progress.seconds[name] = progress.seconds.get(name, 0) + seconds
            return {"phase": name, "level": level, f"{name}_s": seconds, "elapsed_s": seconds}

        with self._reporting("phase", details):
            yield

    @contextmanager
    def running(self) -> Iterator[None]:
        """Emits the start, the ticks and the end."""
        result: Line = {}
        self.emit("start")
        with (
            self._reporting("end", lambda: self.totals() | result),
            repeating(lambda: self.emit("tick", **self._position()), TICK_SECONDS, "tick"),
        ):
            for begin in self.on_start:
                begin()
            yield
            for conclude in self.on_end:
                result |= conclude()
