"""A pool of extraction processes, in which a page that kills its parser costs only itself."""

import fcntl
import os
import pickle
import queue
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from crawl_assets.errors import CrawlError
from crawl_assets.extract.forks import Forks
from crawl_assets.jobs.model import Job

if TYPE_CHECKING:
    from crawl_assets.extract.archived import Fetched
    from crawl_assets.extract.batch import Place
    from crawl_assets.extract.extracted import Extracted

MAX_WORKERS = 16
START_TRIES = 3
# A batch's answer fits, so the worker need not wait for the reader at every 64 KiB.
PIPE_BYTES = 2**20
# Given each result, or a page that no process could read.
Keep = Callable[["Extracted | Fetched"], None]


class _WorkerDied(Exception):
    pass


def worker_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MAX_WORKERS)


class _Worker:
    def __init__(self, requests: int, answers: int) -> None:
        self._requests, self._answers = os.fdopen(requests, "wb"), os.fdopen(answers, "rb")
        with suppress(AttributeError, OSError):  # only Linux has it, and may refuse
            fcntl.fcntl(answers, fcntl.F_SETPIPE_SZ, PIPE_BYTES)

    def ask(self, message: object) -> Any:
        try:
            pickle.dump(message, self._requests, protocol=5)
            self._requests.flush()
            return pickle.load(self._answers)
        except (EOFError, pickle.UnpicklingError, OSError, ValueError) as error:
            self.close()
            raise _WorkerDied from error

    def close(self) -> None:
        for pipe in (self._requests, self._answers):
            with suppress(OSError):
                pipe.close()


class Pool:
    """Processes start as the backlog calls for them, so a small crawl pays for one."""

    def __init__(
        self,
        job: Job,
        lake_url: str,
        topics: dict[str, str] | None = None,
        cores: int | None = None,
    ) -> None:
        self._setup = (job.to_json(), lake_url, topics)
        self._threads = ThreadPoolExecutor(cores or worker_count(), "extract")
        self._idle: queue.LifoQueue[_Worker] = queue.LifoQueue()
        self._forks = Forks()
        self._forking = threading.Lock()  # held for as long as the parent takes to load
        self._lock = threading.Lock()
        self._closed = False

    def _start(self) -> _Worker:
        for _ in range(START_TRIES):
            with self._forking:
                if not (pipes := self._forks.fork()):
                    self._renew_forks()
                    continue
            worker = _Worker(*pipes)
            with suppress(_WorkerDied):
                worker.ask(self._setup)
                return worker
        raise CrawlError("An extraction process could not start.")

    def _renew_forks(self) -> None:
        with self._lock:
            if self._closed:
                raise CrawlError("Extraction has been stopped.")
            self._forks.end()
            self._forks = Forks()

    def submit(self, place: "Place", batch: "Sequence[Fetched]", keep: Keep) -> Future[None]:
        return self._threads.submit(self._read, place, batch, keep)

    def _read(
        self, place: "Place", batch: "Sequence[Fetched]", keep: Keep, is_suspect: bool = False
    ) -> None:
        try:
            worker = self._idle.get_nowait()
        except queue.Empty:
            worker = self._start()
        try:
            answer = worker.ask((place, list(map(tuple, batch))))  # named ones pickle slowly
        except _WorkerDied:
            self._close_idle()  # they may have been killed too, and a page would get the blame
            if is_suspect:
                keep(batch[0])
            for fetched in () if is_suspect else batch:
                self._read(place, [fetched], keep, is_suspect=True)
            return
        self._idle.put(worker)
        if isinstance(answer, CrawlError):
            raise answer
        keep(answer)

    def close(self) -> None:
        with self._lock:
            if self._closed:
                return
            self._closed = True
        self._forks.end()
        self._threads.shutdown(cancel_futures=True)
        self._close_idle()

    def _close_idle(self) -> None:
        with suppress(queue.Empty):
            while True:
                self._idle.get_nowait().close()
