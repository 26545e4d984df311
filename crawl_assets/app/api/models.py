"""What the API takes and gives."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from crawl_assets.web.urls import MAX_URL_LENGTH, seed_url

MAX_URLS = 100_000
MAX_LEVEL = 1_000_000
CrawlState = Literal["running", "paused", "done", "failed", "cancelled"]


def _checked_url(text: str) -> str:
    """It stays as it was written, so that a caller can find it again in a report."""
    seed_url(text)
    return text


Url = Annotated[str, Field(max_length=MAX_URL_LENGTH), AfterValidator(_checked_url)]
Urls = Annotated[list[Url], Field(max_length=MAX_URLS, fail_fast=True)]


class _Request(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class CrawlRequest(_Request):
    """With an `Idempotency-Key` header, the same body gives the same crawl, and another body is a
    409. The address guard does not trust these URLs. Under `sensors` and `caller`, a login is
    made again in each cell.
    """

    job: str = Field(max_length=200, description="A job that `crawl apply` has registered.")
    seeds: Urls | None = Field(None, description="URLs that stand in for the job's own seeds.")
    from_targets: bool | None = Field(None, description="Start from the job's enabled targets.")
    max_depth: int | None = Field(None, ge=0, le=10**9, description="Overrides the job's.")
    driver: Literal["run", "sensors", "caller"] | None = Field(
        None,
        description="run (the default): one run carries all levels. sensors: a run for each group "
        "of shards. caller: you hand over each level.",
    )
    callback_url: Url | None = Field(None, description="Where reports are posted.")


class LevelRequest(_Request):
    """The URLs are seeds, so scope, depth and page budgets do not apply. robots.txt, `crawl ignore`
    and the address guard do. A level may be handed over before the last is done.
    """

    level: int = Field(ge=0, le=MAX_LEVEL, description="From 0, in order.")
    urls: Urls = Field(min_length=1)


class Refusal(BaseModel):
    """The body of every error. A refusal changes nothing.

    400: not JSON. 401: no valid token. 403: the role is too low, or suspended. 404: no such crawl
    or level. 409: it does not fit the crawl's state, or an earlier request. 413: too large. 422: a
    wrong field. 429: too many calls, see `Retry-After`. 503: the ledger cannot be reached. 507: the
    disk is full.
    """

    error: str
    field: str | None = Field(description="The part of the request that is at fault, if one is.")


class CrawlAccepted(BaseModel):
    crawl: str


class LevelAccepted(CrawlAccepted):
    level: int


class Callback(BaseModel):
    """A message to `callback_url`: `level.done` with its report, or `crawl.done`, `crawl.cancelled`
    or `crawl.failed` with the crawl's status.

    It is delivered at least once, so drop repeats by `Webhook-Id`. Anything but a 2xx or a 410 is
    tried again for about half a day, so messages can arrive out of order.
    """

    event: str
    level: int | None
    state: Literal["pending", "sent", "failed"]
    tries: int
    error: str | None


class CrawlOverview(BaseModel):
    crawl: str
    job: str
    state: CrawlState
    driver: str
    started_at: datetime
    finished_at: datetime | None
    stopped_by: str | None
    error: str | None
    levels: int
    fetched: int
    failed: int


class CrawlStatus(CrawlOverview):
    urls: int
    pages: int
    skipped: int
    queued: int
    reasons: dict[str, dict[str, int]] = Field(description="Counts, by outcome and then reason.")
    records: dict[str, int] = Field(description="Counts, by item.")
    rejects: int
    documents: int
    failed_checks: list[str]
    callbacks: list[Callback] = Field(description="Those not sent yet, or given up.")


class CrawlList(BaseModel):
    crawls: list[CrawlOverview]
    next: str | None = Field(description="The path of the next page.")


class Result(BaseModel):
    url: str = Field(description="As it was handed over.")
    outcome: Literal["fetched", "failed", "skipped"]
    status: int | None
    reason: str | None
    error: str | None
    final_url: str = Field(description="What gave the answer, after redirects on the same host.")


class LevelReport(BaseModel):
    """A URL that the crawl has tried before is not requested again, and gives its earlier result. A
    redirect to another host is itself the result, and its destination is among the links.
    """

    crawl: str
    level: int
    state: Literal["queued", "running", "done", "paused", "failed", "cancelled"]
    results: list[Result] = Field(description="Empty until the level is done.")
    links: list[str] = Field(description="The distinct URLs that the level's pages lead to.")
    total_results: int
    total_links: int
    next: str | None = Field(description="The path of the next page of both lists.")
