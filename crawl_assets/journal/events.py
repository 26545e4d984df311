"""The journal: one structured line for each thing that running work does."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

import psutil

from crawl_assets.journal.progress import Progress, Stopped

Line = dict[str, Any]
Sink = Callable[[Line], None]
TICK_SECONDS = 30.0


def _rss_bytes() -> int:
    process = psutil.Process()
    total = process.memory_info().rss
    for child in process.children(recursive=True):
        try:
            total += child.memory_info().rss
        except psutil.Error:
            continue
    return int(total)


class Journal:
    def __init__(
        self, run: str, pipeline: str, free_bytes: Callable[[], int | None], **context: Any
    ) -> None:
        self.progress = Progress()
        self.sinks: list[Sink] = []
        self._context = {"run": run, "pipeline": pipeline, **context}
        self._free_bytes = free_bytes
        self._lock = threading.Lock()

    def emit(self, event: str, **fields: Any) -> None:
        stamp = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        line = {"ts": stamp, "event": event, **self._context, **fields}
        line = {
            name: round(value, 3) if isinstance(value, float) else value
            for name, value in line.items()
            if value is not None
        }
        with self._lock:
            for sink in self.sinks:
                sink(line)

    def totals(self) -> Line:
        progress = self.progress
        left = max(progress.total - progress.done, 0)
        return {
            "done": progress.done,
            "total": progress.total,
            "inflight": progress.inflight,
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
            outcome = {"status": "failed", "error": str(error) or type(error).__name__}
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
            return {"phase": name, "level": level, "elapsed_s": seconds}

        with self._reporting("phase", details):
            yield

    @contextmanager
    def running(self) -> Iterator[None]:
        """Emits the start, the ticks and the end."""
        ended = threading.Event()

        def tick() -> None:
            while not ended.wait(TICK_SECONDS):
                progress = self.progress
                self.emit("tick", level=progress.level, phase=progress.phase, **self.totals())

        self.emit("start")
        threading.Thread(target=tick, name="tick", daemon=True).start()
        try:
            with self._reporting("end", self.totals):
                yield
        finally:
            ended.set()
