"""A URL on its way through the fetcher, and the rows that it leaves."""

import time
from dataclasses import dataclass
from typing import Any, NamedTuple

from crawl_assets.fetch.sender import NOT_SENT, Exchange

Row = dict[str, Any]
MAX_HEADER_KEPT = 1024
# Requests that the fetcher makes for its own sake. They are the result of no URL.
SIDE_KINDS = ("robots", "login", "probe")


class Capture(NamedTuple):
    """An earlier crawl's copy of a page. It always names a record that holds the body."""

    body_file: str
    body_offset: int
    body_length: int
    body_id: str
    body_date: str
    payload_digest: str
    sha256: str
    content_type: str | None
    etag: str | None
    last_modified: str | None


class Refusal(NamedTuple):
    """Why a URL is not requested."""

    outcome: str
    reason: str | None
    error: str | None = None


@dataclass(slots=True)
class Task:
    target: Row  # the columns that the frontier handed over, and the shard
    tries: int = 0
    followed: bool = False
    capture: Capture | None = None
    not_before: float = 0
    logins: int = 0
    failed_in_browser: bool = False
    chain: tuple[str, ...] = ()  # the keys of the redirects that led here
    chain_set_cookies: bool = False

    @property
    def is_return_visit(self) -> bool:
        return self.target["key"] in self.chain


def side_task(task: Task, kind: str, url: str, host: str) -> Task:
    """A request made for the sake of `task`, and recorded in its cell."""
    target = {"key": url, "url": url, "host": host, "kind": kind, "shard": task.target["shard"]}
    return Task(target | {"via": task.target["url"]})


def refusal_row(task: Task, refusal: Refusal) -> Row:
    facts = {"requested": False, "final": True, "finished_at": int(time.time() * 1e6)}
    return task.target | facts | refusal._asdict() | {"followed": task.followed}


def reuse_row(task: Task, capture: Capture) -> Row:
    """For a page that is not asked: its earlier copy stands, with the time that that came."""
    facts: Row = {"requested": False, "followed": False, "final": True, "status": 200}
    facts |= {"outcome": "fetched", "reason": "not_due", "finished_at": task.target["as_of"]}
    return task.target | capture._asdict() | facts


def attempt_row(task: Task, exchange: Exchange) -> Row:
    """The request as it went on the wire. The caller may yet overrule its outcome."""
    row = task.target.copy()
    row.update(
        requested=True,
        followed=task.followed,
        final=True,
        attempt=task.tries + 1,
        started_at=int(exchange.started_at * 1e6),
        finished_at=int(exchange.finished_at * 1e6),
        gap=exchange.gap,
        slots=exchange.slots,
        worker=exchange.worker,
        outcome="fetched",
        reason=None,
    )
    response, fetch = exchange.response, exchange.site.fetch
    if response is None:
        assert exchange.failure is not None
        row.update(outcome="failed", reason=exchange.failure.reason, error=str(exchange.failure))
        if exchange.failure.reason in NOT_SENT:
            row.update(outcome="failed" if row["reason"] == "hook" else "skipped", requested=False)
        return row
    content_type = response.fields.get("content-type")
    row.update(
        status=response.status,
        content_type=content_type and content_type[:MAX_HEADER_KEPT],
        address=response.address,
        bytes=len(response.body),
    )
    if exchange.is_overloaded:
        row.update(outcome="failed", reason="status", error=f"the answer was {response.status}")
    elif exchange.failure:  # a hook's verdict on the answer
        row.update(outcome="failed", reason=exchange.failure.reason, error=str(exchange.failure))
    elif response.cut:
        error = {
            "too_large": f"the body passes max_body, {exchange.max_body:,} bytes",
            "timeout": f"the body was not complete after {fetch.timeout:g} s",
            "truncated": "the connection closed before the body's end",
        }[response.cut]
        row.update(outcome="failed", reason=response.cut, error=error)
    elif response.status == 206 and _is_unasked_part(exchange):
        row.update(outcome="failed", reason="truncated", error="the answer was a part (206)")
    elif response.is_unconfirmed:
        row["reason"] = "unconfirmed"
    return row


def _is_unasked_part(exchange: Exchange) -> bool:
    assert exchange.response is not None
    size = len(exchange.response.body)
    is_whole = exchange.response.fields.get("content-range") == f"bytes 0-{size - 1}/{size}"
    return not is_whole and all(name.lower() != "range" for name, _ in exchange.request.headers)
