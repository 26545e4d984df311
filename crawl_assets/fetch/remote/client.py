"""A worker's connection to a server."""

import hashlib
import ipaddress
import os
import re
import stat
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar
from urllib.parse import quote, urljoin, urlsplit

from more_itertools import constrained_batches
from pydantic import BaseModel, ValidationError
from pydantic_core import from_json, to_json

from crawl_assets.errors import CrawlError, InputError
from crawl_assets.fetch.remote import models
from crawl_assets.retry import retrying
from crawl_assets.web.http import AddressGuard, Client, HttpFailure, Request, Route, check_route

M = TypeVar("M", bound=BaseModel)
TIMEOUT_SECONDS = 60.0
UPLOAD_SECONDS = 900.0
MAX_ANSWER_BYTES = 64 * 2**20


class ServerError(CrawlError):
    """The server refused a call, and would refuse it again."""

    def __init__(self, status: int, error: str) -> None:
        super().__init__(f"The server answered {status}: {error}")
        self.status = status


class Unreachable(CrawlError):
    """No answer, a 429 or a 5xx, several times over. A later call may succeed."""


class Result(NamedTuple):
    attempt: models.Attempt
    record: bytes  # from `write_record`


def read_token(path: Path) -> str:
    """From a file that only its owner can read."""
    try:
        with path.open("rb") as file:
            mode, data = os.fstat(file.fileno()).st_mode, file.read(4096)
    except OSError as error:
        raise InputError(f"Cannot read the token file {path}: {error.strerror}.") from None
    if stat.S_ISREG(mode) and mode & 0o077:
        raise InputError(f"Other users can reach the token in {path}. Run: chmod 600 {path}")
    # Without a BOM, and without the zero bytes of UTF-16.
    token = data.decode("ascii", "ignore").replace("\0", "").strip()
    if not re.fullmatch(r"[!-~]{1,512}", token):
        raise InputError(f"{path} must hold a token, and nothing else.")
    return token


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _host_of(url: str, allow_http: bool) -> str:
    try:
        parts = urlsplit(url)
        host = parts.hostname if parts.port != 0 and "@" not in parts.netloc else None
    except ValueError:
        host = None
    if not host or not url.isascii() or parts.scheme not in ("http", "https"):
        raise InputError("The server must be a URL such as https://crawl.example, with no user.")
    if parts.scheme == "http" and not allow_http and not _is_loopback(host):
        raise InputError(
            f"Plain HTTP to {host} could be read and changed on the way. "
            "Use https, or pass --allow-http if you trust the network."
        )
    return host


class Server:
    """For one event loop. It follows no redirect, and sends the token to this server alone.

    Uploads may go to its host, to public addresses and to `allow_addresses`.
    """

    def __init__(
        self,
        url: str,
        token: str,
        *,
        allow_http: bool = False,
        allow_addresses: Sequence[str] = (),
        ca_file: str | None = None,
    ) -> None:
        self._url, self._allow_http = url.rstrip("/") + "/", allow_http
        self._client = Client(AddressGuard([_host_of(url, allow_http)], allow_addresses))
        self._ca_file = ca_file
        check_route(Route(ca_file))
        self._headers = [("Authorization", f"Bearer {token}"), ("Content-Type", "application/json")]

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._client.close()

    @retrying(lambda error: isinstance(error, Unreachable), tries=3, first=0.35)
    async def _send(
        self, method: str, url: str, headers: list[tuple[str, str]], body: bytes, timeout: float
    ) -> bytes:
        is_near = _is_loopback(_host_of(url, self._allow_http))
        route = Route(self._ca_file, "none" if is_near else None)
        request, place = Request(url, headers, method, body, route), urlsplit(url).netloc
        try:
            got = await self._client.send(request, timeout=timeout, max_body=MAX_ANSWER_BYTES)
        except HttpFailure as failure:
            if failure.reason in ("address", "tls"):
                raise InputError(f"{place}: {failure}") from None
            raise Unreachable(f"{place} cannot be reached: {failure}") from None
        if 200 <= got.status < 300 and not got.cut:
            return got.body
        if 300 <= got.status < 500 and got.status not in (408, 429):
            raise ServerError(got.status, _error_in(got.body))
        cause = got.cut or _error_in(got.body)
        raise Unreachable(f"{place} cannot be reached: it answered {got.status}: {cause}")

    async def _call(self, path: str, body: Mapping[str, Any] | None, answer: type[M]) -> M:
        method, data = ("GET", b"") if body is None else ("POST", to_json(body))
        url = f"{self._url}api/{path}"
        text = await self._send(method, url, self._headers, data, TIMEOUT_SECONDS)
        try:
            return answer.model_validate_json(text)
        except ValidationError:
            raise InputError(f"{self._url} does not answer as the claim API does.") from None

    async def wait_for_offers(self, seconds: float = models.MAX_WAIT_SECONDS) -> bool:
        """It claims nothing, so it is safe to cancel."""
        return (await self._call(f"offers?wait={seconds:g}", None, models.Offers)).available

    async def claim(
        self, limit: int = models.DEFAULT_BATCH, lease: float = models.LEASE_SECONDS
    ) -> list[models.Claim]:
        return (await self._call("claims", {"limit": limit, "lease": lease}, models.Batch)).claims

    async def extend(
        self, attempts: Sequence[models.Attempt], lease: float = models.LEASE_SECONDS
    ) -> models.Verdict:
        asked = {"attempts": [attempt.named() for attempt in attempts], "lease": lease}
        return await self._call("claims/extend", asked, models.Verdict)

    async def fail(self, failures: Sequence[models.Failure]) -> models.Verdict:
        return await self._call("claims/fail", {"failures": failures}, models.Verdict)

    async def upload(self, results: Sequence[Result]) -> tuple[str | None, list[models.Attempt]]:
        """One file of one generation. Gives its receipt, and the stale attempts left out of it."""
        stale: list[models.Attempt] = []
        while results:
            data = b"".join(result.record for result in results)
            parts = [attempt.named() | {"length": len(record)} for attempt, record in results]
            asked = {"parts": parts, "sha256": hashlib.sha256(data).hexdigest()}
            grant = await self._call("uploads", asked, models.Grant)
            if grant.upload:
                url, ticket = urljoin(self._url, grant.upload.url), grant.upload.ticket
                await self._send("PUT", url, [], data, UPLOAD_SECONDS)
                checked = await self._call("receipts", {"ticket": ticket}, models.Receipt)
                return checked.receipt, stale
            stale += grant.stale
            dropped = {attempt.key for attempt in grant.stale}
            results = [result for result in results if result.attempt.key not in dropped]
        return None, stale

    async def complete(self, receipt: str) -> models.Verdict:
        return await self._call("claims/complete", {"receipt": receipt}, models.Verdict)

    async def deliver(self, results: Sequence[Result]) -> models.Verdict:
        """Upload and complete any number of results, in as few files as the limits allow."""
        total = models.Verdict(accepted=0, stale=[])
        for file in _files(results):
            receipt, stale = await self.upload(file)
            total.stale += stale
            if receipt:
                verdict = await self.complete(receipt)
                total.accepted += verdict.accepted
                total.stale += verdict.stale
        return total

    async def submit(self, receiver: str, jobs: Sequence[Mapping[str, Any]]) -> models.Stored:
        """Each job is a line of a source, such as `{"url": "https://example.org/"}`."""
        return await self._call(f"receivers/{quote(receiver, '')}", {"jobs": jobs}, models.Stored)


def _files(results: Sequence[Result]) -> Iterator[Sequence[Result]]:
    for generation in sorted({result.attempt.generation for result in results}):
        own = (result for result in results if result.attempt.generation == generation)
        limits = models.MAX_UPLOAD_BYTES, models.MAX_BATCH
        yield from constrained_batches(own, *limits, lambda one: len(one.record), strict=False)


def _error_in(body: bytes) -> str:
    try:
        text = str(from_json(body)["error"])
    except (ValueError, LookupError, TypeError):
        text = body[:200].decode(errors="replace")
    return "".join(filter(str.isprintable, text[:500]))
