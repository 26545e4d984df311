"""The standard worker: claim, send each request behind its own address guard, and deliver."""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from crawl_assets.fetch.remote import models
from crawl_assets.fetch.remote.client import Result, Server, ServerError, Unreachable
from crawl_assets.fetch.remote.records import read_record, write_record
from crawl_assets.web.http import AddressGuard, Client, HttpFailure, Request, Route

T = TypeVar("T")
Key = tuple[int, int, int]
MAX_RETRY_SECONDS = 30.0
MAX_REQUEST_SECONDS = 3_600.0
# What the server is told, since the real cause describes the volunteer's own network, and advice.
_OWN_FAULTS = {
    "address": ("the worker's address guard refused it", "see --allow-address"),
    "proxy": ("the worker's proxy failed", "see https_proxy and http_proxy"),
}


@dataclass(slots=True)
class _Held:
    claim: models.Claim
    good_until: float  # by the wall clock, which also counts the time that a laptop sleeps
    sending: "asyncio.Task[None] | None" = None


class Worker:
    """Holds up to `batch` claims. Results go up as they come, since each holds up its host."""

    def __init__(
        self,
        server: Server,
        guard: AddressGuard,
        *,
        batch: int = models.DEFAULT_BATCH,
        lease: float = models.LEASE_SECONDS,
        ca_file: str | None = None,
        say: Callable[[str], None] = lambda _: None,
    ) -> None:
        self.counts: Counter[str] = Counter()  # completed, failed, stale and bytes
        self.is_paused = False
        self._server, self._guard, self._say = server, guard, say
        self._batch, self._lease, self._route = batch, lease, Route(ca_file)
        self._held: dict[Key, _Held] = {}
        self._results: list[Result] = []
        self._failures: list[models.Failure] = []
        self._has_news, self._has_changed = asyncio.Event(), asyncio.Event()
        self._is_cut_off = False
        self._stop_asked = asyncio.Event()
        self._warned: set[str] = set()

    @property
    def is_stopping(self) -> bool:
        return self._stop_asked.is_set()

    @property
    def held(self) -> int:
        return len(self._held)

    def pause(self, is_paused: bool = True) -> None:
        """What it holds is finished and delivered."""
        self.is_paused = is_paused
        self._has_changed.set()

    def stop(self) -> None:
        """Finish what it holds. A second call hands back the requests that are still in flight."""
        if self.is_stopping:
            for held in self._held.values():
                if held.sending:
                    held.sending.cancel()
        self._stop_asked.set()
        self._has_changed.set()

    async def run(self) -> None:
        """Until it is stopped, or its token is refused. It waits for a server that is down."""
        self._client = Client(self._guard)
        self._fault: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        duties = (self._keep_claiming(), self._keep_delivering(), self._keep_extending())
        tasks = [self._fault, *map(asyncio.ensure_future, duties)]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        finally:
            tasks += [held.sending for held in self._held.values() if held.sending]
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            await self._client.close()

    async def _patiently(self, call: Callable[[], Awaitable[T]]) -> T:
        wait = 0.5
        while True:
            try:
                answer = await call()
            except Unreachable as error:
                if self.is_stopping:
                    raise
                if not self._is_cut_off:
                    self._say(f"Warning: {error}. Trying again.")
                self._is_cut_off = True
                wait = min(2 * wait, MAX_RETRY_SECONDS)
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._stop_asked.wait(), wait)
            else:
                if self._is_cut_off:
                    self._say("The server is back.")
                self._is_cut_off = False
                return answer

    async def _keep_claiming(self) -> None:
        offers: asyncio.Future[Any] | None = None
        try:
            while not self.is_stopping or self._held:
                self._has_changed.clear()
                if offers and offers.done():
                    offers.result()
                    offers = None
                room = 0 if self.is_paused or self.is_stopping else self._batch - self.held
                if room and not offers:
                    if await self._claim(room) == room:
                        continue
                    offers = asyncio.ensure_future(self._patiently(self._server.wait_for_offers))
                    offers.add_done_callback(lambda _: self._has_changed.set())
                await self._has_changed.wait()
        finally:
            if offers:
                offers.cancel()

    async def _claim(self, room: int) -> int:
        asked_at = time.time()
        try:
            claims = await self._server.claim(room, self._lease)
        except Unreachable:
            await asyncio.sleep(1)
            return 0
        for claim in claims[:room]:
            held = self._held[claim.key] = _Held(claim, asked_at + self._lease)
            held.sending = asyncio.create_task(self._send(held))
            held.sending.add_done_callback(partial(self._on_sent, held))
        return len(claims)

    async def _send(self, held: _Held) -> None:
        claim = held.claim
        if time.time() > held.good_until:  # the host may be another worker's by now
            raise HttpFailure("released", "its lease ran out before it was sent")
        request = Request(claim.url, claim.headers, claim.method, claim.body.encode(), self._route)
        response = await self._client.send(
            request,
            timeout=min(claim.timeout, MAX_REQUEST_SECONDS),
            max_body=min(claim.max_body, models.MAX_BODY_BYTES),
        )
        record = write_record(claim.url, response)
        try:
            read_record(record, claim.url, claim.max_body)  # one refusal would cost a whole file
        except ValueError as error:
            raise HttpFailure("protocol", f"the answer cannot be archived: {error}") from None
        self._results.append(Result(claim, record))

    def _on_sent(self, held: _Held, task: "asyncio.Task[None]") -> None:
        held.sending = None
        error = HttpFailure("released") if task.cancelled() else task.exception()
        if isinstance(error, HttpFailure):
            reason: Any = "released" if error.stale else error.reason
            text = str(error)[: models.MAX_ERROR_CHARACTERS].encode(errors="replace").decode()
            if reason in _OWN_FAULTS:
                cause, (text, advice) = text, _OWN_FAULTS[reason]
                if reason not in self._warned:
                    self._warned.add(reason)
                    self._say(f"Warning: {cause}. Such requests are handed back; {advice}.")
            self._failures.append(models.Failure(**held.claim.named(), reason=reason, error=text))
        elif error and not self._fault.done():
            self._fault.set_exception(error)
        self._has_news.set()

    async def _keep_delivering(self) -> None:
        while True:
            await self._has_news.wait()
            self._has_news.clear()
            results, failures = self._results, self._failures
            self._results, self._failures = [], []
            if failures:
                verdict = await self._patiently(partial(self._server.fail, failures))
                self.counts.update(failed=verdict.accepted, stale=len(verdict.stale))
            if results:
                await self._deliver(results)
            for attempt in (*failures, *(result.attempt for result in results)):
                self._held.pop(attempt.key, None)
            self._has_changed.set()

    async def _deliver(self, results: list[Result]) -> None:
        try:
            verdict = await self._patiently(lambda: self._server.deliver(results))
        except ServerError as error:
            # If the token is what was refused, this call fails too and ends the worker.
            back = [models.Failure(**r.attempt.named(), reason="released") for r in results]
            verdict = await self._patiently(lambda: self._server.fail(back))
            self.counts["failed"] += verdict.accepted
            self._say(f"Warning: {len(results)} results were handed back. {error}")
            return
        self.counts.update(completed=verdict.accepted, stale=len(verdict.stale))
        self.counts["bytes"] += sum(len(result.record) for result in results)

    async def _keep_extending(self) -> None:
        while True:
            await asyncio.sleep(min(self._lease / 6, 1))
            now = time.time()
            due = [held for held in self._held.values() if held.good_until < now + self._lease / 2]
            if not due:
                continue
            with suppress(Unreachable, TimeoutError):
                async with asyncio.timeout(self._lease / 3):
                    verdict = await self._server.extend([held.claim for held in due], self._lease)
                stale = {attempt.key for attempt in verdict.stale}
                for held in due:
                    held.good_until = 0 if held.claim.key in stale else now + self._lease
            for held in due:
                if held.sending and held.good_until < time.time():
                    held.sending.cancel()
