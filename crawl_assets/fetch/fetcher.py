"""The fetcher: every host's queue on one event loop, in a thread that outlives each level.

Requests in flight when a level closes go on, and their rows join the next level.
"""

import asyncio
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from typing import Concatenate, ParamSpec, TypeVar

import uvloop

from crawl_assets.errors import CrawlError
from crawl_assets.fetch.host_queue import HostQueue, Services
from crawl_assets.fetch.politeness.leases import Leases
from crawl_assets.fetch.politeness.robots_cache import RobotsLookup
from crawl_assets.fetch.recorder import Recorder
from crawl_assets.fetch.sender import Sender
from crawl_assets.fetch.settings import JobSettings
from crawl_assets.fetch.task import SIDE_KINDS, Refusal, Row, Task
from crawl_assets.store.home import Home
from crawl_assets.web.http import Client

P = ParamSpec("P")
T = TypeVar("T")
Method = Callable[Concatenate["Fetcher", P], T]
MAX_ACTIVE_HOSTS = 5_000
# A level closes early when this share of its hosts would idle this long, or fewer for longer.
TAIL_SHARE, TAIL_SECONDS = 0.25, 0.5
IDLE_SHARE_SECONDS = 5.0
# A wait this short beside the level itself is the usual spread among equal hosts.
USUAL_SPREAD = 0.25


def _on_loop(method: Method[P, T]) -> Method[P, T]:
    """The method runs in the fetcher's own thread, while its caller waits."""

    def call(fetcher: "Fetcher", /, *arguments: P.args, **options: P.kwargs) -> T:
        result: Future[T] = Future()

        def run() -> None:
            try:
                result.set_result(method(fetcher, *arguments, **options))
            except BaseException as error:
                result.set_exception(error)

        fetcher._loop.call_soon_threadsafe(run)
        return result.result()

    return call


class Fetcher:
    """Its public methods are for the thread that drives it."""

    def __init__(self, home: Home, settings: JobSettings, recorder: Recorder) -> None:
        self.attention = threading.Event()  # set when it falls idle, fails or meets a redirect
        self.failure: BaseException | None = None
        self._recorder = recorder
        self._queues: dict[str, HostQueue] = {}
        self._open: set[str] = set()  # keys that are queued or in flight
        self._taken: set[str] = set()  # keys that this level has met
        self._redirects: list[Task] = []
        self._unplannable = 0  # return visits: their keys have a result, so no plan carries them
        self._level_hosts: set[str] = set()
        self._level_began = 0.0
        self._busy: set[HostQueue] = set()
        self._workers: set[asyncio.Task[None]] = set()
        self._admitted = math.inf  # no task starts once this many bytes have been archived
        self._readmitted = asyncio.Event()
        self._loop = uvloop.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="fetch", daemon=True)
        self._thread.start()
        self._start(home, settings, recorder)

    @_on_loop
    def _start(self, home: Home, settings: JobSettings, recorder: Recorder) -> None:
        self._client = home.client or Client(settings.guard)
        if settings.uses_workers:
            from crawl_assets.fetch.remote.sender import MAX_OFFERS, WorkerSender

            self._leases = Leases(home, MAX_OFFERS)
            sender: Sender = WorkerSender(home, settings, self._client, self._leases, recorder)
        else:
            self._leases = Leases(home, self._client.max_connections)
            sender = Sender(settings, self._client, self._leases)
        self._sender = sender
        robots = RobotsLookup(home.ledger, sender, recorder, sender.send)
        urls = settings.job.url_rules()
        self._services = Services(sender, recorder, robots, urls, self._on_redirect)
        if settings.rendering:
            from crawl_assets.fetch.browser.renderer import Renderer

            self._services.renderer = Renderer(home.ledger, sender, recorder)
        self._active_hosts = asyncio.Semaphore(MAX_ACTIVE_HOSTS * settings.job.fetch.per_host)
        self._leasing = self._loop.create_task(self._leases.run())
        self._leasing.add_done_callback(self._on_done)

    @property
    def inflight(self) -> int:
        return self._sender.inflight

    def admit(self, more_bytes: int) -> None:
        """Start tasks until this much more has been archived. Those under way always end."""
        self._admitted = self._recorder.written + more_bytes if more_bytes else 0
        if more_bytes:
            self._loop.call_soon_threadsafe(self._readmitted.set)

    @_on_loop
    def changed_cookies(self) -> dict[str, str]:
        return self._sender.settings.jar.take_changed()

    def withdraw(self, reasons: dict[str, str] | None) -> None:
        """Skip these keys when their turn comes. None leaves the present ones as they are."""
        if reasons is not None:
            self._services.withdrawn = reasons

    @_on_loop
    def drop_queued(self) -> None:
        """It falls idle once the tasks that are under way have ended."""
        self._keep_only(set())

    def _keep_only(self, planned: set[str]) -> None:
        for queue in self._busy:
            if dropped := {t.target["key"] for t in queue.tasks if not t.followed} - planned:
                queue.tasks = deque(t for t in queue.tasks if t.target["key"] not in dropped)
                self._open -= dropped

    @_on_loop
    def begin(self, tasks: list[Task], finished: set[str], held: Iterable[Row]) -> None:
        """Start a level. `finished` keys, and those of rows still `held`, are not fetched again."""
        # The plan may have dropped what was carried over, under a new rule.
        self._keep_only({task.target["key"] for task in tasks})
        unsealed = {row["key"] for row in (*held, *self._recorder.rows) if _is_result(row)}
        self._taken = finished | unsealed | self._open
        self._level_hosts = {task.target["host"] for task in tasks}
        self._level_began = time.time()
        for host, queue in list(self._queues.items()):
            is_needed = host in self._level_hosts or queue.workers or queue.is_worth_keeping
            if not is_needed and self._sender.forget(host):
                del self._queues[host]
        for task in tasks:
            if task.target["key"] not in self._taken:
                self._enqueue(task)

    def _enqueue(self, task: Task) -> None:
        key, host = task.target["key"], task.target["host"]
        self._taken.add(key)
        self._open.add(key)
        if (queue := self._queues.get(host)) is None:
            queue = self._queues[host] = HostQueue(host, self._services)
        if task.chain:
            queue.tasks.appendleft(task)
            self._unplannable += task.is_return_visit
        else:
            queue.tasks.append(task)
        if queue.workers < queue.site.fetch.per_host:
            if not queue.workers:
                queue.progressed_at = time.time()
            queue.workers += 1
            self._busy.add(queue)
            worker = self._loop.create_task(self._work(queue))
            self._workers.add(worker)
            worker.add_done_callback(self._on_done)

    async def _work(self, queue: HostQueue) -> None:
        async with self._active_hosts:
            turns = 0
            while queue.tasks:
                if self._recorder.written >= self._admitted:
                    self._readmitted.clear()
                    await self._readmitted.wait()
                    continue
                task = queue.tasks.popleft()
                if await self._visit(queue, task):
                    self._open.discard(task.target["key"])
                    self._unplannable -= task.is_return_visit
                turns += 1
                # Refusals never wait, and must not keep the loop to themselves.
                if turns % 256 == 0:
                    await asyncio.sleep(0)
        queue.workers -= 1
        if not queue.workers:
            self._busy.discard(queue)
            if not self._busy:
                self.attention.set()

    async def _visit(self, queue: HostQueue, task: Task) -> bool:
        try:
            return await queue.visit(task)
        except (ValueError, LookupError, ArithmeticError, RecursionError) as error:
            # One odd page must not end the crawl. Faults of this machine or its storage do.
            cause = f"{type(error).__name__}: {error}"
            self._recorder.refuse(task, Refusal("failed", "error", cause))
            return True

    def _on_done(self, worker: "asyncio.Task[None]") -> None:
        self._workers.discard(worker)
        if not worker.cancelled() and worker.exception():
            self.failure = self.failure or worker.exception()
            self.attention.set()

    def _on_redirect(self, task: Task) -> None:
        self._redirects.append(task)
        self.attention.set()

    def poll(self) -> tuple[list[Task], bool]:
        """The redirects that await a verdict, and whether all else is done."""
        if self.failure:
            raise self.failure
        return self._poll()

    @_on_loop
    def _poll(self) -> tuple[list[Task], bool]:
        redirects, self._redirects = self._redirects, []
        return redirects, not self._busy

    @_on_loop
    def follow(self, redirects: list[Task]) -> None:
        for task in redirects:
            if task.target["key"] not in self._taken or task.is_return_visit:
                self._enqueue(task)

    @_on_loop
    def has_slow_tail(self) -> bool:
        """Whether the hosts that are still working would keep the others waiting for long."""
        idle_share = 1 - len(self._busy) / max(len(self._level_hosts), 1)
        if idle_share <= 0 or not self._busy or len(self._busy) > MAX_ACTIVE_HOSTS:
            return False
        # With every connection in use, a new level could start nothing more.
        if self._unplannable or self._redirects or self._leases.connections.locked():
            return False
        now = time.time()
        left = max(queue.seconds_left(now) for queue in self._busy)
        # Hosts that are done could not be asked again within their own gap anyway.
        left -= self._sender.settings.job.fetch.delay
        if left < USUAL_SPREAD * (now - self._level_began):
            return False
        is_tail = idle_share >= TAIL_SHARE and left > TAIL_SECONDS
        return is_tail or idle_share * left > IDLE_SHARE_SECONDS

    def close(self) -> None:
        """Abandon what is in flight, and give the hosts back."""
        try:
            asyncio.run_coroutine_threadsafe(self._close(), self._loop).result(timeout=30)
        except TimeoutError as error:
            raise CrawlError("The fetcher did not stop.") from error
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _close(self) -> None:
        workers = list(self._workers)
        for worker in workers:
            worker.cancel()
        await asyncio.gather(*workers, return_exceptions=True)
        self._leases.close()
        await asyncio.gather(self._leasing, return_exceptions=True)
        if self._services.renderer:
            await self._services.renderer.close()
        await self._client.close()
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)


def _is_result(row: Row) -> bool:
    return bool(row["final"]) and row["kind"] not in SIDE_KINDS
