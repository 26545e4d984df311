"""The sender of a job that uses workers. A request is offered only when its turn has come."""

import asyncio
import json
import time
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import Any, cast, get_args

from crawl_assets.fetch.politeness.leases import Leases
from crawl_assets.fetch.recorder import Recorder
from crawl_assets.fetch.remote.models import SiteFault
from crawl_assets.fetch.remote.offers import OfferQueue, Reply
from crawl_assets.fetch.remote.recheck import Rechecks
from crawl_assets.fetch.remote.records import read_record
from crawl_assets.fetch.sender import Exchange, Sender
from crawl_assets.fetch.settings import JobSettings
from crawl_assets.store.home import Home
from crawl_assets.store.ledger.claims import Offer
from crawl_assets.web.http import Client, HttpFailure, Request, Response
from crawl_assets.web.urls import domain_of, is_address, shard_of

MAX_ATTEMPTS = 5
MAX_OFFERS = 20_000
# After a worker has failed at a host, others have this long to claim its requests first.
AVOID_SECONDS = 1.0
STAND_ASIDE_SECONDS = 5.0
INLINE_BYTES = 64 * 2**10


@dataclass(slots=True)
class _Errand:
    """One request, through all of its attempts."""

    host: str
    id: int = 0
    attempt: int = 0
    lost: int = 0  # attempts that a worker had, and that brought nothing
    reply: Reply = field(default=Reply(None))


_errand: ContextVar[_Errand | None] = ContextVar("errand", default=None)


class _Relay:
    """Stands in for the client, which still serves the hosts that have `via: local`."""

    def __init__(self, home: Home, settings: JobSettings, sender: Sender, client: Client) -> None:
        self._home, self._sender, self._client = home, sender, client
        self.dial = client.dial
        self._board = OfferQueue(home)
        # By host. A worker whose own network is at fault fails fastest, and would get every retry.
        self.failed_by: dict[str, str] = {}
        job = settings.job
        # A login's cookies may be meant for other hosts too.
        self._withholds_cookies = any(job.fetch_for(h).via == "local" for h in ("", *job.sites))

    def _told(self, request: Request, timeout: float, max_body: int) -> str:
        headers = request.headers
        if self._withholds_cookies:
            headers = [pair for pair in headers if pair[0].lower() != "cookie"]
        told = {"job": self._sender.settings.job.name, "url": request.url, "headers": headers}
        sent = {"method": request.method, "body": request.body.decode()}
        return json.dumps(told | sent | {"timeout": timeout, "max_body": max_body})

    async def send(self, request: Request, *, timeout: float, max_body: int) -> Response:
        if (errand := _errand.get()) is None:
            return await self._client.send(request, timeout=timeout, max_body=max_body)
        host, pace = errand.host, self._sender.pace(errand.host)
        if is_address(host) and not self._sender.settings.guard.allows(host, host.strip("[]")):
            raise HttpFailure("address", f"{host} is a private address")
        errand.attempt += 1
        offer = Offer(
            id=errand.id,
            attempt=errand.attempt,
            generation=0,
            host=host,
            shard=shard_of(domain_of(host), self._home.shards),
            gap=pace.spacing.owed,
            request=self._told(request, timeout, max_body),
            avoid=self.failed_by.get(host, ""),
            avoid_until=self._home.ledger.now() + AVOID_SECONDS if host in self.failed_by else 0,
        )
        posting = self._board.post(offer, lambda: pace.contested)
        errand.reply = reply = await posting.reply
        # An offer of an ended generation stays in the ledger while a worker may be sending it.
        errand.id = 0 if reply.reason == "yielded" else posting.offer.id
        if reply.record is None:
            if reply.worker and reply.reason != "released":
                self.failed_by[host] = reply.worker
            raise _failure(errand)
        if self.failed_by.get(host) == reply.worker:
            del self.failed_by[host]
        if len(reply.record) > INLINE_BYTES:
            response = await asyncio.to_thread(read_record, reply.record, request.url, max_body)
        else:
            response = read_record(reply.record, request.url, max_body)
        if self._withholds_cookies and response.fields.pop("set-cookie", None) is not None:
            # Nor may a worker put a cookie of its own into a login's session.
            response.headers = [h for h in response.headers if h[0].lower() != "set-cookie"]
        return response


def _failure(errand: _Errand) -> HttpFailure:
    """A stale one is no fault of the site's, and is tried again for nothing."""
    reply = errand.reply
    if reply.reason in get_args(SiteFault):
        return HttpFailure(reply.reason, reply.error)
    errand.lost += reply.reason != "yielded"
    if errand.lost < MAX_ATTEMPTS:
        return HttpFailure("abandoned", stale=True)
    cause = f"{MAX_ATTEMPTS} attempts brought nothing; the last: {reply.error or reply.reason}"
    return HttpFailure("address" if reply.reason == "address" else "abandoned", cause)


class WorkerSender(Sender):
    def __init__(
        self, home: Home, settings: JobSettings, client: Client, leases: Leases, recorder: Recorder
    ) -> None:
        self._rechecks = Rechecks(home, settings.job.name, recorder)
        self._relay = _Relay(home, settings, self, client)
        super().__init__(settings, cast(Client, self._relay), leases)
        self._clock_ahead = time.time() - home.ledger.now()  # of the ledger's

    def forget(self, host: str) -> bool:
        if is_forgotten := super().forget(host):
            self._relay.failed_by.pop(host, None)
        return is_forgotten

    async def send(self, url: str, host: str, *more: Any, **options: Any) -> Exchange:
        """Each attempt takes a turn of its own, since a lost one may have reached the site."""
        if self.settings.of(host).fetch.via == "local":
            return await super().send(url, host, *more, **options)
        errand = _Errand(host)
        token = _errand.set(errand)
        try:
            while True:
                exchange = await super().send(url, host, *more, **options)
                if not exchange.is_stale:
                    break
                if errand.reply.reason == "yielded":
                    await asyncio.sleep(STAND_ASIDE_SECONDS)
        finally:
            _errand.reset(token)
        exchange.worker = errand.reply.worker
        # The wait for a worker is no part of the request.
        claimed_at = errand.reply.claimed_at + self._clock_ahead
        exchange.started_at = min(max(exchange.started_at, claimed_at), exchange.finished_at)
        again = partial(self._send_again, url, host, *more, **options)
        return await self._rechecks.checked(exchange, host, bool(options.get("is_robots")), again)

    async def _send_again(self, *arguments: Any, **options: Any) -> Exchange:
        while True:
            exchange = await self.send_directly(*arguments, **options)
            if not exchange.is_stale:
                return exchange
