"""The routes that outside workers use."""

import asyncio
import tempfile
import threading
import time
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from crawl_assets.app.api.refused import Refused
from crawl_assets.app.api.rules import allow, caller_of
from crawl_assets.app.api.workers.claims import ClaimService
from crawl_assets.app.api.workers.receivers import receive
from crawl_assets.fetch.remote import models
from crawl_assets.store.home import Home

REQUESTS_A_SECOND = 1_000
LOOK_SECONDS = 0.005
IDLE_LOOK_SECONDS = 0.1
CHECKS_AT_ONCE = 4  # each holds an upload in memory
_for_workers = allow("worker", per_second=REQUESTS_A_SECOND, max_bytes=2**20)


class _Lookout:
    """Waiting workers take turns to look at the ledger, so a crowd costs no more than one."""

    def __init__(self, service: ClaimService) -> None:
        self._service = service
        self._turn = asyncio.Lock()
        self._pause = LOOK_SECONDS

    async def finds_offers(self, request: Request, seconds: float) -> bool:
        worker, deadline = caller_of(request).name, time.monotonic() + seconds
        if await run_in_threadpool(self._service.has_offers, worker):
            return True
        with suppress(TimeoutError):
            while (left := deadline - time.monotonic()) > 0 and not await request.is_disconnected():
                async with asyncio.timeout(left), self._turn:
                    await asyncio.sleep(self._pause)
                    if await run_in_threadpool(self._service.has_offers, worker):
                        self._pause = LOOK_SECONDS
                        return True
                    self._pause = min(self._pause * 1.1, IDLE_LOOK_SECONDS)
        return False


def claim_routes(home: Home) -> APIRouter:
    router, service = APIRouter(prefix="/api", tags=["workers"]), ClaimService(home)
    lookout, checks = _Lookout(service), threading.BoundedSemaphore(CHECKS_AT_ONCE)

    @router.get("/offers")
    @_for_workers
    async def wait_for_offers(
        request: Request, wait: Annotated[float, Query(ge=0, le=models.MAX_WAIT_SECONDS)] = 0
    ) -> models.Offers:
        """Answers as soon as there is something to claim, or after `wait` seconds."""
        return models.Offers(available=await lookout.finds_offers(request, wait))

    @router.post("/claims", response_model=models.Batch)
    @_for_workers
    def claim(request: Request, asked: models.ClaimRequest | None = None) -> Response:
        """Requests whose turn has come. The list may be empty."""
        batch = service.claim(caller_of(request).name, asked or models.ClaimRequest())
        return Response(batch, media_type="application/json")

    @router.post("/claims/extend")
    @_for_workers
    def extend(asked: models.Extension, request: Request) -> models.Verdict:
        """Renews the lease of each attempt that is still current."""
        return service.extend(caller_of(request).name, asked)

    @router.post("/claims/fail")
    @_for_workers
    def fail(asked: models.Failures, request: Request) -> models.Verdict:
        """For attempts that brought no response. A 404 or a 500 is a response."""
        return service.fail(caller_of(request).name, asked)

    @router.post("/claims/complete")
    @_for_workers
    def complete(asked: models.Receipt, request: Request) -> models.Verdict:
        """Completes each attempt that the receipt names."""
        return service.complete(caller_of(request).name, asked.receipt)

    @router.post("/uploads")
    @_for_workers
    def grant_upload(asked: models.UploadRequest, request: Request) -> models.Grant:
        """Gives a URL to which the WARC file of some claims can be sent."""
        return service.uploads.grant(caller_of(request).name, asked)

    @router.put("/uploads/{signed}", status_code=204)
    @allow("anyone", per_second=REQUESTS_A_SECOND, max_bytes=models.MAX_UPLOAD_BYTES)
    async def upload(signed: str, request: Request) -> None:
        """The URL is its own permission."""
        with tempfile.SpooledTemporaryFile(2**20) as file:
            place = await run_in_threadpool(service.uploads.place_of, signed)
            async for chunk in request.stream():
                if file.tell() + len(chunk) > place.size:
                    raise Refused(413, f"This URL was granted for {place.size:,} bytes.")
                file.write(chunk)
            await run_in_threadpool(service.uploads.store, place, file)

    @router.post("/receipts")
    @_for_workers
    def check_upload(asked: models.Ticket, request: Request) -> models.Receipt:
        """Checks the upload's size and digests, and that its records are those claimed."""
        with checks:
            return models.Receipt(
                receipt=service.uploads.check(caller_of(request).name, asked.ticket)
            )

    @router.post("/receivers/{name}", status_code=201)
    @allow("worker")
    def send_to_receiver(name: str, asked: models.Discovered, request: Request) -> models.Stored:
        """Answers once the jobs are stored as a source."""
        return receive(home, name, caller_of(request).name, asked.jobs)

    return router
