"""A pool of extraction processes, in which a page that kills its parser costs only itself."""

import fcntl
import os
import pickle
import queue
import subprocess
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from crawl_assets.errors import CrawlError
from crawl_assets.jobs.model import Job
from crawl_assets.processes import start_module

if TYPE_CHECKING:
    from crawl_assets.extract.archived import Fetched
    from crawl_assets.extract.batch import Extracted, Place

MAX_WORKERS = 16
START_TRIES = 3
# A batch's answer fits, so the worker need not wait for the reader at every 64 KiB.
PIPE_BYTES = 2**20


class _WorkerDied(Exception):
    pass


class _NotStarted(_WorkerDied):
    pass


def worker_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MAX_WORKERS)


class _Worker:
    def __init__(self, setup: tuple[str, str, dict[str, str] | None]) -> None:
        self._setup = setup
        self._is_ready = False
        self.process = start_module("crawl_assets.extract.worker", stdout=subprocess.PIPE)
        assert self.process.stdout
        with suppress(AttributeError, OSError):  # only Linux has it, and may refuse
            fcntl.fcntl(self.process.stdout, fcntl.F_SETPIPE_SZ, PIPE_BYTES)

    def _ask(self, message: object) -> Any:
        assert self.process.stdin and self.process.stdout
        try:
            pickle.dump(message, self.process.stdin, protocol=5)
            self.process.stdin.flush()
            return pickle.load(self.process.stdout)
        except (EOFError, pickle.UnpicklingError, OSError, ValueError) as error:
            raise _WorkerDied from error

    def read(self, place: "Place", batch: "Sequence[Fetched]") -> "Extracted":
        if not self._is_ready:
            try:
                self._is_ready = self._ask(self._setup) == "ready"
            except _WorkerDied as error:
                raise _NotStarted from error
        answer = self._ask((place, batch))
        if isinstance(answer, CrawlError):
            raise answer
        return answer

    def end(self) -> None:
        self.process.kill()
        self.process.wait()
        for pipe in (self.process.stdin, self.process.stdout):
            with suppress(OSError):
                assert pipe
                pipe.close()


class Pool:
    """Processes start as the backlog calls for them, so a small crawl pays for one."""

    def __init__(self, job: Job, lake_url: str, topics: dict[str, str] | None = None) -> None:
        self._setup = (job.to_json(), lake_url, topics)
        self._threads = ThreadPoolExecutor(worker_count(), "extract")
        self._idle: queue.LifoQueue[_Worker] = queue.LifoQueue()
        self._workers: set[_Worker] = set()
        self._lock = threading.Lock()
        self._closed = False
        self._idle.put(self._start())

    def _start(self) -> _Worker:
        with self._lock:
            if self._closed:
                raise CrawlError("Extraction has been stopped.")
            worker = _Worker(self._setup)
            self._workers.add(worker)
            return worker

    def submit(
        self,
        place: "Place",
        batch: "Sequence[Fetched]",
        keep: "Callable[[Extracted | Fetched], None]",
    ) -> Future[None]:
        """`keep` is given each result, or a page that no process could read."""

        def work() -> None:
            for result in self._read(place, batch):
                keep(result)

        return self._threads.submit(work)

    def _read(
        self, place: "Place", batch: "Sequence[Fetched]", is_suspect: bool = False, tries: int = 1
    ) -> "Iterator[Extracted | Fetched]":
        try:
            worker = self._idle.get_nowait()
        except queue.Empty:
            worker = self._start()
        try:
            result = worker.read(place, batch)
        except _WorkerDied as death:
            with self._lock:
                self._workers.discard(worker)
            worker.end()
            if isinstance(death, _NotStarted):  # which is no fault of these pages
                if tries == START_TRIES:
                    raise CrawlError("An extraction process could not start.") from death
                yield from self._read(place, batch, is_suspect, tries + 1)
                return
            if is_suspect:
                yield batch[0]
            for fetched in () if is_suspect else batch:
                yield from self._read(place, [fetched], is_suspect=True)
            return
        self._idle.put(worker)
        yield result

    def close(self) -> None:
        with self._lock:
            self._closed = True
            workers = list(self._workers)
        for worker in workers:
            worker.process.kill()
        self._threads.shutdown(cancel_futures=True)
        for worker in workers:
            worker.end()
