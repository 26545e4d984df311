"""What every request passes first: its caller's role, the rate limit and the limit on its size."""

import math
import time
from collections.abc import Callable, Hashable
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from crawl_assets.app.api.authentication import Authenticator
from crawl_assets.app.api.pages.render import SESSION_COOKIE, render, see
from crawl_assets.app.api.refused import Refused
from crawl_assets.app.api.rules import REQUESTS_A_SECOND, Rule, routes_of, rule_of
from crawl_assets.store.ledger.users import Caller

BURST_SECONDS = 4
MAX_BUCKETS = 100_000
# The router will answer 404 or 405, which any valid token may learn.
_NO_ROUTE = Rule("worker")


def refusal(request: Request, refused: HTTPException) -> Response:
    """A page's refusal is a page."""
    status, rule = refused.status_code, getattr(request.state, "rule", None)
    body = {"error": refused.detail, "field": getattr(refused, "field", None)}
    # What a caller sent may hold a lone surrogate, which has no UTF-8.
    body = {k: v and v.encode(errors="backslashreplace").decode() for k, v in body.items()}
    if not (rule and rule.is_page):
        return JSONResponse(body, status, refused.headers)
    return see("/sign-in") if status == 401 else render(request, "refused", status, **body)


class RateLimit:
    """A token bucket for each name and rate."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._buckets: dict[Hashable, tuple[float, float]] = {}

    def seconds_to_wait(self, name: Hashable, rate: int = REQUESTS_A_SECOND) -> float:
        """0 takes one request's place."""
        now, burst = self._clock(), rate * BURST_SECONDS
        if len(self._buckets) > MAX_BUCKETS:  # addresses come and go
            self._buckets.clear()
        left, since = self._buckets.get((name, rate), (burst, now))
        left = min(left + (now - since) * rate, burst)
        self._buckets[name, rate] = (left - 1 if left >= 1 else left, now)
        return max(1 - left, 0) / rate


class AccessMiddleware:
    """It stands before the router, so a new route cannot be left open by mistake."""

    def __init__(self, app: ASGIApp, callers: Authenticator, rate: RateLimit) -> None:
        self._app, self._callers, self._rate = app, callers, rate
        self._routes: list[tuple[Any, set[str] | None, Rule | None]] = []

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        request = Request(scope)
        rule = request.state.rule = self._rule(scope)
        try:
            if rule is None:
                raise HTTPException(403, "This route does not say who may use it, so nobody may.")
            await self._admit(request, rule)
        except HTTPException as error:
            await refusal(request, error)(scope, receive, send)
        else:
            await self._app(scope, _limited(receive, rule.max_bytes), send)

    def _rule(self, scope: Scope) -> Rule | None:
        self._routes = self._routes or [
            (route.path_regex, getattr(route, "methods", None), rule_of(route))
            for route in routes_of(scope["app"])
        ]
        for pattern, methods, rule in self._routes:
            if pattern.match(scope["path"]) and (not methods or scope["method"] in methods):
                return rule
        return _NO_ROUTE

    async def _caller(self, request: Request, rule: Rule) -> Caller | None:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        try:
            if rule.is_page:
                if cookie := request.cookies.get(SESSION_COOKIE):
                    return await self._callers.of_cookie(cookie)
            elif rule.role != "anyone" and scheme.lower() == "bearer":
                return await self._callers.of_token(token.strip(), rule.outlasts_ledger)
        except Exception:
            error = "The ledger cannot be reached, so nobody can be recognised. Try again soon."
            raise HTTPException(503, error, {"Retry-After": "5"}) from None
        return None

    async def _admit(self, request: Request, rule: Rule) -> None:
        caller = request.state.caller = await self._caller(request, rule)
        # Strangers are told apart by address, so that one of them cannot use up all sign-ins.
        who = caller.name if caller else ("address", request.client and request.client.host)
        if rule.per_second and (wait := self._rate.seconds_to_wait(who, rule.per_second)):
            error = f"More than {rule.per_second} requests a second."
            raise HTTPException(429, error, {"Retry-After": str(math.ceil(wait))})
        if rule.role != "anyone":
            if caller is None:
                error = "Send `Bearer TOKEN`, with a token from `crawl token create NAME`."
                raise Refused(401, error, "Authorization", {"WWW-Authenticate": "Bearer"})
            if caller.is_suspended:
                raise HTTPException(
                    403, f"{caller.name} is suspended, or not yet approved. Ask an admin."
                )
            if not caller.may(rule.role):
                error = f"This needs the role {rule.role}, and {caller.name} has {caller.role}."
                raise HTTPException(403, error)
        length = request.headers.get("content-length", "")
        if length.isdecimal() and int(length) > rule.max_bytes:
            raise _too_large(rule.max_bytes)
        # Every body that FastAPI parses is JSON, whatever `curl -d` calls it.
        others = [pair for pair in request.scope["headers"] if pair[0] != b"content-type"]
        request.scope["headers"] = [*others, (b"content-type", b"application/json")]


def _too_large(limit: int) -> HTTPException:
    size = f"{limit // 2**20} MiB" if limit % 2**20 == 0 else f"{limit:,} bytes"
    return HTTPException(413, f"The body is larger than {size}.")


def _limited(receive: Receive, limit: int) -> Receive:
    """A chunked body declares no length."""
    size = 0

    async def counted() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > limit:
            raise _too_large(limit)
        return message

    return counted
