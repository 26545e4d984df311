"""The sender of a job that uses workers. A request is offered only when its turn has come."""

import asyncio
import json
import time
from dataclasses import dataclass, field
from functools import partial
from typing import get_args

from crawl_assets.fetch.politeness.leases import Leases
from crawl_assets.fetch.recorder import Recorder
from crawl_assets.fetch.remote.models import SiteFault
from crawl_assets.fetch.remote.offers import OfferQueue, Reply
from crawl_assets.fetch.remote.recheck import Rechecks
from crawl_assets.fetch.remote.records import read_record
from crawl_assets.fetch.sender import Exchange, RequestSpec, Sender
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
    """Its client still serves the hosts that have `via: local`."""

    def __init__(
        self, home: Home, settings: JobSettings, client: Client, leases: Leases, recorder: Recorder
    ) -> None:
        super().__init__(settings, client, leases)
        self._home = home
        self._offers = OfferQueue(home)
        self._rechecks = Rechecks(home, self, recorder)
        self._clock_ahead = time.time() - home.ledger.now()  # of the ledger's
        # By host. A worker whose own network is at fault fails fastest, and would get every retry.
        self._failed_by: dict[str, str] = {}
        job = settings.job
        # A login's cookies may be meant for other hosts too.
        self._withholds_cookies = any(job.fetch_for(h).via == "local" for h in ("", *job.sites))

    def forget(self, host: str) -> bool:
        if is_forgotten := super().forget(host):
            self._failed_by.pop(host, None)
        return is_forgotten

    async def send(self, spec: RequestSpec) -> Exchange:
        """Each attempt takes a turn of its own, since a lost one may have reached the site."""
        if self.settings.of(spec.host).fetch.via == "local":
            return await self.send_directly(spec)
        errand = _Errand(spec.host)
        offer = partial(self._offer, errand)
        while (exchange := await self._send_by(offer, spec)).is_stale:
            if errand.reply.reason == "yielded":
                await asyncio.sleep(STAND_ASIDE_SECONDS)
        exchange.worker = errand.reply.worker
        # The wait for a worker is no part of the request.
        claimed_at = errand.reply.claimed_at + self._clock_ahead
        exchange.started_at = min(max(exchange.started_at, claimed_at), exchange.finished_at)
        return await self._rechecks.checked(exchange, spec)

    def _told(self, request: Request, timeout: float, max_body: int) -> str:
        headers = request.headers
        if self._withholds_cookies:
            headers = [pair for pair in headers if pair[0].lower() != "cookie"]
        told = {"job": self.settings.job.name, "url": request.url, "headers": headers}
        sent = {"method": request.method, "body": request.body.decode()}
        return json.dumps(told | sent | {"timeout": timeout, "max_body": max_body})

    async def _offer(
        self, errand: _Errand, request: Request, *, timeout: float, max_body: int
    ) -> Response:
        host, pace = errand.host, self.pace(errand.host)
        if is_address(host) and not self.settings.guard.allows(host, host.strip("[]")):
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
            avoid=self._failed_by.get(host, ""),
            avoid_until=self._home.ledger.now() + AVOID_SECONDS if host in self._failed_by else 0,
        )
        posting = self._offers.post(offer, lambda: pace.contested)
        errand.reply = reply = await posting.reply
        # An offer of an ended generation stays in the ledger while a worker may be sending it.
        errand.id = 0 if reply.reason == "yielded" else posting.offer.id
        if reply.record is None:
            if reply.worker and reply.reason != "released":
                self._failed_by[host] = reply.worker
            raise _failure(errand)
        if self._failed_by.get(host) == reply.worker:
            del self._failed_by[host]
        if len(reply.record) > INLINE_BYTES:
            response = await asyncio.to_thread(read_record, reply.record, request.url, max_body)
        else:
            response = read_record(reply.record, request.url, max_body)
        if self._withholds_cookies and response.fields.pop("set-cookie", None) is not None:
            # Nor may a worker put a cookie of its own into a login's session.
            response.headers = [h for h in response.headers if h[0].lower() != "set-cookie"]
        return response
