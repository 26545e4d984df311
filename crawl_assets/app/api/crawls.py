"""The routes under /api/crawls."""

import threading
from collections.abc import Callable
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import APIRouter, Header, Path, Query, Request

from crawl_assets.app.api import models
from crawl_assets.app.api.errors import blaming
from crawl_assets.app.api.levels import PAGE_SIZE, LevelReports
from crawl_assets.app.api.refused import Refused
from crawl_assets.app.api.rules import allow, caller_of
from crawl_assets.app.api.starting import start_crawl
from crawl_assets.app.api.status import Statuses, overview
from crawl_assets.engine.lifecycle import cancel_crawl, pause_crawl
from crawl_assets.engine.webhook_levels import (
    ConflictError,
    ask_to_finish,
    plan_claimed,
    submit_level,
)
from crawl_assets.errors import for_user
from crawl_assets.jobs.text import brief
from crawl_assets.store.home import Home
from crawl_assets.store.ledger.crawls import Crawl

Offset = Annotated[int, Query(ge=0, le=10**12)]
Key = Annotated[
    str | None,
    Header(min_length=1, max_length=255, description="The same key gives the same crawl."),
]
_REFUSALS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": models.Refusal, "description": "A refusal, which changed nothing."}
}


def crawl_routes(home: Home, say: Callable[[str], None]) -> APIRouter:
    router = APIRouter(prefix="/api/crawls", responses=_REFUSALS)
    ledger, statuses, reports = home.ledger, Statuses(home), LevelReports(home)
    planning = threading.Lock()

    def named(name: str) -> Crawl:
        if found := ledger.crawls.find(name):
            return found
        raise Refused(404, f"There is no crawl named {brief(name)}.", "crawl")

    def plan(name: str) -> None:
        try:
            plan_claimed(home, name)
        except Exception as error:  # the request is durable, and a sensor will plan it
            say(f"Warning: {name} could not be planned at once: {for_user(error)}")

    def change(name: str, action: Callable[[Home, str], Crawl]) -> models.CrawlStatus:
        with blaming(None, 409):
            return statuses.of(action(home, named(name).crawl))

    @router.post("", status_code=202)
    @allow("operator")
    def request_crawl(
        asked: models.CrawlRequest, request: Request, idempotency_key: Key = None
    ) -> models.CrawlAccepted:
        """Answers once the crawl is durable."""
        key = idempotency_key and f"token {caller_of(request).name} {idempotency_key}"
        with planning:
            name = start_crawl(home, asked, key, lambda line: say(f"Warning: {line}"))
            plan(name)
        return models.CrawlAccepted(crawl=name)

    @router.get("")
    @allow("operator")
    def list_crawls(
        job: str | None = None,
        state: models.CrawlState | None = None,
        offset: Offset = 0,
        limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    ) -> models.CrawlList:
        """Newest first."""
        found = ledger.crawls.all(job=job, states=[state] if state else [])
        query = {"job": job, "state": state, "offset": offset + limit, "limit": limit}
        following = "/api/crawls?" + urlencode({k: v for k, v in query.items() if v})
        return models.CrawlList(
            crawls=[overview(ledger, crawl) for crawl in found[offset : offset + limit]],
            next=following if offset + limit < len(found) else None,
        )

    @router.get("/{crawl}")
    @allow("operator")
    def get_crawl(crawl: str) -> models.CrawlStatus:
        """Its state and counts."""
        return statuses.of(named(crawl))

    @router.post("/{crawl}/cancel")
    @allow("operator")
    def cancel(crawl: str) -> models.CrawlStatus:
        """Ends it for good. What it has stored stays."""
        return change(crawl, cancel_crawl)

    @router.post("/{crawl}/pause")
    @allow("operator")
    def pause(crawl: str) -> models.CrawlStatus:
        """Stops it, so that it can go on later."""
        return change(crawl, pause_crawl)

    @router.post("/{crawl}/resume")
    @allow("operator")
    def resume(crawl: str) -> models.CrawlStatus:
        """Continues a crawl that is paused, or that an error stopped."""
        return change(crawl, lambda home, name: home.ledger.crawls.resume(name))

    @router.post("/{crawl}/levels", status_code=202)
    @allow("operator")
    def post_level(crawl: str, asked: models.LevelRequest) -> models.LevelAccepted:
        """The same level again is harmless. With other URLs it is a 409."""
        with planning:
            with blaming("urls"), blaming("level", 409, ConflictError):
                submit_level(home, named(crawl).crawl, asked.level, asked.urls)
            plan(crawl)
        return models.LevelAccepted(crawl=crawl, level=asked.level)

    @router.get("/{crawl}/levels/{level}")
    @allow("operator")
    def get_level(
        crawl: str,
        level: Annotated[int, Path(ge=0, le=models.MAX_LEVEL)],
        offset: Offset = 0,
        limit: Annotated[int, Query(ge=1, le=PAGE_SIZE)] = PAGE_SIZE,
    ) -> models.LevelReport:
        """The report on a caller's level, a page at a time."""
        found = named(crawl)
        if ledger.requests.level_digest(crawl, level) is None:
            raise Refused(404, f"Level {level} has not been handed over.", "level")
        return reports.page(found, level, offset, limit)

    @router.post("/{crawl}/finish", status_code=202)
    @allow("operator")
    def finish(crawl: str) -> models.CrawlStatus:
        """Ends a caller-driven crawl, once the levels that were handed over are done."""
        with planning:
            with blaming(None, 409, ConflictError):
                ask_to_finish(home, named(crawl).crawl)
            plan(crawl)
        return statuses.of(named(crawl))

    return router
