"""Fetching a sample of the workers' answers again, to catch a worker that makes them up."""

import asyncio
import re
import secrets
from collections import Counter

from crawl_assets.fetch.recorder import Recorder
from crawl_assets.fetch.sender import Exchange, RequestSpec, Sender
from crawl_assets.fetch.task import Task, attempt_row
from crawl_assets.store.home import Home
from crawl_assets.web.codings import decode_start
from crawl_assets.web.urls import domain_of, shard_of

# After a wrong answer, all of a worker's are checked until this many in a row are right.
PROBATION = 20
MIN_SHARED_WORDS = 0.5
COMPARED_BYTES = 2**20
# The site may be refusing this machine, which is a reason to use workers.
_REFUSALS = (401, 403, 407, 451)


def _body(exchange: Exchange) -> bytes:
    assert exchange.response
    coding = exchange.response.fields.get("content-encoding", "")
    return decode_start(exchange.response.body, coding, COMPARED_BYTES)


def _shared_words(one: bytes, other: bytes) -> float:
    ours, theirs = (set(re.findall(rb"[\w\x80-\xff]+", body)) for body in (one, other))
    return len(ours & theirs) / max(len(ours | theirs), 1)


def _is_an_answer(exchange: Exchange) -> bool:
    if (response := exchange.response) is None or response.cut or exchange.is_overloaded:
        return False
    return response.status not in _REFUSALS


class Rechecks:
    def __init__(self, home: Home, sender: Sender, recorder: Recorder) -> None:
        self._home, self._sender, self._recorder = home, sender, recorder
        self._met: set[tuple[str, bool]] = set()
        self._owed: Counter[str] = Counter()  # right answers, by worker

    def _is_due(self, worker: str, is_robots: bool, share: float) -> bool:
        """Each worker's first robots.txt and first page, and then by lot."""
        is_first = (worker, is_robots) not in self._met
        self._met.add((worker, is_robots))
        return share > 0 and (
            is_first or self._owed[worker] > 0 or secrets.randbelow(10**6) < share * 10**6
        )

    async def checked(self, theirs: Exchange, spec: RequestSpec) -> Exchange:
        """Gives the exchange that stands. The others are recorded as probes."""
        worker, host = theirs.worker, spec.host
        if not worker or theirs.response is None or theirs.response.cut or theirs.is_overloaded:
            return theirs
        if not self._is_due(worker, spec.is_robots, theirs.site.fetch.recheck):
            return theirs
        ours = await self._fetch(spec)
        if not _is_an_answer(ours):
            self._note(ours, host)
            return theirs
        if not (difference := await self._difference(theirs, ours, spec)):
            self._owed[worker] = max(self._owed[worker] - 1, 0)
            self._note(ours, host)
            return theirs
        self._note(theirs, host, difference)
        if not self._owed[worker]:
            await asyncio.to_thread(self._report, worker, theirs.request.url, difference)
        self._owed[worker] = PROBATION
        return ours

    async def _fetch(self, spec: RequestSpec) -> Exchange:
        while True:
            exchange = await self._sender.send_directly(spec)
            if not exchange.is_stale:
                return exchange

    async def _difference(self, theirs: Exchange, ours: Exchange, spec: RequestSpec) -> str | None:
        assert theirs.response and ours.response
        if theirs.response.status != ours.response.status:
            return f"it said {theirs.response.status}, and the site {ours.response.status}"
        claimed, real = ((_body(each), each.location()) for each in (theirs, ours))
        if claimed == real:
            return None
        if _shared_words(claimed[0], real[0]) < MIN_SHARED_WORDS:
            return "its body is another than the site's"
        # A page with a clock in it differs each time. One that does not has been altered.
        again = await self._fetch(spec)
        self._note(again, spec.host)
        is_steady = _is_an_answer(again) and (_body(again), again.location()) == real
        return "its answer differs from the site's, which does not vary" if is_steady else None

    def _note(self, exchange: Exchange, host: str, difference: str | None = None) -> None:
        url, shard = exchange.request.url, shard_of(domain_of(host), self._home.shards)
        target = {"key": url, "url": url, "host": host, "kind": "probe", "shard": shard}
        row = attempt_row(Task(target), exchange) | {"final": False}
        if difference:
            row.update(outcome="failed", reason="disputed", error=difference)
        self._recorder.rows.append(row)

    def _report(self, worker: str, url: str, difference: str) -> None:
        ledger, job = self._home.ledger, self._sender.settings.job.name
        text = (
            f"The worker {worker} gave {job} a wrong answer for {url}: {difference}. If it is not "
            f"to be trusted, suspend it and run `crawl volunteers withdraw {worker}`."
        )
        day = int(ledger.now() // 86_400)
        with ledger.write():
            ledger.audit.add(job, "worker.disputed", worker, difference, {"url": url})
            ledger.outbox.alert(f"{worker}:{day}", "worker.disputed", text, None, job=job)
