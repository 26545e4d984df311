"""Who may use a route. Each says so with `@allow`, and one that does not is refused to all."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from fastapi import FastAPI, Request, routing

from crawl_assets.store.ledger.users import Caller, Role

MAX_BODY_BYTES = 16 * 2**20
REQUESTS_A_SECOND = 50
Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])


@dataclass(frozen=True)
class Rule:
    # The least role. With "anyone" no token is asked for.
    role: Role | Literal["anyone"]
    max_bytes: int = MAX_BODY_BYTES
    # For each caller, among the routes that have the same figure. None is no limit.
    per_second: int | None = REQUESTS_A_SECOND
    # While the ledger is down, tokens count as it last gave them. Only for routes that read.
    outlasts_ledger: bool = False
    # A page knows its caller by a session's cookie, and never by a bearer token.
    is_page: bool = False


def allow(role: Role | Literal["anyone"], **options: Any) -> Callable[[Endpoint], Endpoint]:
    """Goes under the route's own decorator. The options are those of `Rule`."""

    def mark(endpoint: Endpoint) -> Endpoint:
        endpoint.__dict__["rule"] = Rule(role, **options)
        return endpoint

    return mark


def rule_of(route: Any) -> Rule | None:
    return getattr(getattr(route, "endpoint", None), "rule", None)


def routes_of(app: FastAPI) -> Iterator[Any]:
    """In the order in which they match. Newer FastAPI keeps included routers nested."""
    return getattr(routing, "iter_route_contexts", iter)(app.routes)


def caller_of(request: Request) -> Caller:
    return request.state.caller
