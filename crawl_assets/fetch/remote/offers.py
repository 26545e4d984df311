"""Posting requests in the ledger and collecting their answers, in batches."""

import asyncio
import hashlib
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from crawl_assets.store.home import Home
from crawl_assets.store.ledger.claims import Answer, Offer

FIRST_POLL_SECONDS, LAST_POLL_SECONDS = 0.004, 0.1
POLL_SECONDS = 0.5
# A request that nobody has claimed for this long gives its host up to a job that waits for it.
YIELD_SECONDS = 2.0
_NUMBERS_AT_ONCE = 1_000


class Reply(NamedTuple):
    """A record, or else a worker's reason, or expired, damaged or yielded."""

    worker: str | None
    claimed_at: float = 0
    record: bytes | None = None
    reason: str = ""
    error: str = ""


@dataclass(slots=True)
class Posting:
    offer: Offer  # the queue fills in its generation, and the id of a first attempt
    is_contested: Callable[[], bool]
    reply: "asyncio.Future[Reply]"
    since: float


def end_dead_generations(home: Home) -> None:
    """A crawl that was killed offers nothing more, and what it had out is stale."""
    ledger = home.ledger
    owners = ledger.claims.owners()
    living = home.liveness.living() if owners else set()
    for generation, owner in owners.items():
        if owner not in living:
            ledger.claims.end(generation)
    ledger.claims.free_rested_hosts()


class OfferQueue:
    """For one event loop. Its generation ends when the task that runs it is cancelled."""

    def __init__(self, home: Home) -> None:
        self._home, self._claims = home, home.ledger.claims
        self._owner = home.liveness.owner
        end_dead_generations(home)
        self._generation = self._claims.begin(self._owner)
        self._numbers: Iterator[int] = iter(())
        self._new: list[Posting] = []
        self._posted: dict[int, Posting] = {}
        self._wake = asyncio.Event()
        self._polled_at = time.monotonic()
        self._running = asyncio.ensure_future(self._run())
        self._running.add_done_callback(self._on_end)

    def post(self, offer: Offer, is_contested: Callable[[], bool]) -> Posting:
        if self._running.done():
            self._running.result()
        reply = asyncio.get_running_loop().create_future()
        self._new.append(posting := Posting(offer, is_contested, reply, time.monotonic()))
        self._wake.set()
        return posting

    async def _run(self) -> None:
        loop, poll = asyncio.get_running_loop(), FIRST_POLL_SECONDS
        while True:
            self._wake.clear()
            new = self._new[:]
            step = loop.run_in_executor(None, self._exchange, new)
            try:
                replies = await asyncio.shield(step)
            except asyncio.CancelledError:
                await asyncio.wait([step])  # nothing may be offered after the generation's end
                raise
            del self._new[: len(new)]
            for number, reply in replies.items():
                if (posting := self._posted.pop(number, None)) and not posting.reply.done():
                    posting.reply.set_result(reply)
            poll = FIRST_POLL_SECONDS if new or replies else min(poll * 1.2, LAST_POLL_SECONDS)
            with suppress(TimeoutError):
                async with asyncio.timeout(poll if self._posted else None):
                    await self._wake.wait()

    def _on_end(self, running: "asyncio.Future[None]") -> None:
        # If this fails, whoever finds this process gone ends the generation.
        with suppress(Exception):
            unread = {answer.upload for answer in self._claims.collect(self._generation)}
            self._claims.end(self._generation)
            for path in filter(None, unread):
                self._home.lake.delete(path)
        if not running.cancelled() and (error := running.exception()):
            for posting in (*self._new, *self._posted.values()):
                if not posting.reply.done():
                    posting.reply.set_exception(error)

    def _number(self) -> int:
        if (number := next(self._numbers, None)) is None:
            number = self._claims.reserve(_NUMBERS_AT_ONCE)
            self._numbers = iter(range(number + 1, number + _NUMBERS_AT_ONCE))
        return number

    def _exchange(self, new: list[Posting]) -> dict[int, Reply]:
        """In a thread, while the loop leaves `_posted` alone."""
        replies = self._poll_leases() if time.monotonic() - self._polled_at > POLL_SECONDS else {}
        for posting in new:
            number = posting.offer.id or self._number()
            posting.offer = posting.offer._replace(id=number, generation=self._generation)
            self._posted[number] = posting
        self._claims.offer([posting.offer for posting in new])
        for path, answers in groupby(self._claims.collect(self._generation), lambda a: a.upload):
            if path:
                replies |= self._records(path, list(answers))
            else:
                replies |= {a.id: Reply(a.worker, a.claimed_at, None, *a.detail) for a in answers}
        return replies

    def _records(self, path: str, answers: list[Answer]) -> dict[int, Reply]:
        """The digests are the receipt's: an upload's URL could be used again after its check."""
        lake, data, replies = self._home.lake, b"", {}
        with suppress(FileNotFoundError):
            data = lake.read(path, 0, max(sum(answer.detail[:2]) for answer in answers))
        for answer in answers:
            offset, length, digest = answer.detail
            record = data[offset : offset + length]
            replies[answer.id] = (
                Reply(answer.worker, answer.claimed_at, record)
                if hashlib.sha256(record).hexdigest() == digest
                else Reply(answer.worker, reason="damaged", error="its upload changed")
            )
        lake.delete(path)
        return replies

    def _poll_leases(self) -> dict[int, Reply]:
        claims, now = self._claims, time.monotonic()
        self._polled_at = now
        if self._generation not in claims.owners():  # this process slept, and was taken for dead
            self._home.liveness.renew()
            claims.end(self._generation)
            self._generation = claims.begin(self._owner)
            return dict.fromkeys(self._posted, Reply(None, reason="yielded"))
        expired = claims.expire(self._generation)
        for worker, count in Counter(expired.values()).items():
            self._home.ledger.workers.add(worker, is_seen=False, expired=count)
        replies = {
            number: Reply(worker, reason="expired", error="its lease ran out")
            for number, worker in expired.items()
        }
        if wanted := [
            number
            for number, posting in self._posted.items()
            if now - posting.since > YIELD_SECONDS and posting.is_contested()
        ]:
            replies |= dict.fromkeys(claims.take_back(wanted), Reply(None, reason="yielded"))
        return replies
