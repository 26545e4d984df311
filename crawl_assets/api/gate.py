"""What every request passes first: its token, the rate limit and the limit on its size."""

import math
import time
from collections.abc import Callable

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from resources.ledger import Ledger

MAX_BODY_BYTES = 16 * 2**20
REQUESTS_A_SECOND = 50
BURST = 200
_TOO_LARGE = f"The body is larger than {MAX_BODY_BYTES // 2**20} MiB."


def refusal(status: int, error: str, field: str | None = None, **headers: str) -> JSONResponse:
    body = {"error": f"{field}: {error}" if field else error, "field": field}
    # What a caller sent may hold a lone surrogate, which has no UTF-8.
    body = {k: v and v.encode(errors="backslashreplace").decode() for k, v in body.items()}
    return JSONResponse(body, status, {k.replace("_", "-"): v for k, v in headers.items()})


class RateLimit:
    """A token bucket for each name."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._buckets: dict[str | None, tuple[float, float]] = {}

    def seconds_to_wait(self, name: str | None) -> float:
        """0 takes one request's place."""
        now = self._clock()
        left, since = self._buckets.get(name, (BURST, now))
        left = min(left + (now - since) * REQUESTS_A_SECOND, BURST)
        self._buckets[name] = (left - 1 if left >= 1 else left, now)
        return max(1 - left, 0) / REQUESTS_A_SECOND


class Gate:
    """It stands before the router, so a new route cannot be left open by mistake."""

    def __init__(self, app: ASGIApp, ledger: Ledger, rate: RateLimit) -> None:
        self._app, self._ledger, self._rate = app, ledger, rate

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or (scope["method"], scope["path"]) == ("GET", "/healthz"):
            await self._app(scope, receive, send)
        elif refused := await self._refusal(scope):
            await refused(scope, receive, send)
        else:
            await self._app(scope, _limited(receive), send)

    async def _refusal(self, scope: Scope) -> JSONResponse | None:
        headers = Headers(scope=scope)
        scheme, _, token = headers.get("authorization", "").partition(" ")
        name = None
        if scheme.lower() == "bearer":
            name = await run_in_threadpool(self._ledger.tokens.name_of, token.strip())
        if wait := self._rate.seconds_to_wait(name):
            error = f"More than {REQUESTS_A_SECOND} requests a second."
            return refusal(429, error, retry_after=str(math.ceil(wait)))
        if name is None:
            error = "Send `Bearer TOKEN`, with a token from `crawl token create NAME`."
            return refusal(401, error, "Authorization", www_authenticate="Bearer")
        length = headers.get("content-length", "")
        if length.isdecimal() and int(length) > MAX_BODY_BYTES:
            return refusal(413, _TOO_LARGE)
        scope.setdefault("state", {})["token"] = name
        # Every body is JSON, whatever `curl -d` calls it.
        others = [pair for pair in scope["headers"] if pair[0] != b"content-type"]
        scope["headers"] = [*others, (b"content-type", b"application/json")]
        return None


def _limited(receive: Receive) -> Receive:
    """A chunked body declares no length."""
    size = 0

    async def counted() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > MAX_BODY_BYTES:
            raise HTTPException(413, _TOO_LARGE)
        return message

    return counted
