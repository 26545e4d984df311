"""One host's waiting URLs, and what happens to each: robots.txt, login, request and retry."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from crawl_assets.fetch.leases import HostResting
from crawl_assets.fetch.login import FormSession
from crawl_assets.fetch.origins import GIVEN_UP_SECONDS, Origin, Origins
from crawl_assets.fetch.recorder import Recorder
from crawl_assets.fetch.sender import REDIRECTS, Exchange, Sender
from crawl_assets.fetch.task import Refusal, Row, Task
from crawl_assets.web.urls import UrlRules, origin_of

RETRIED = frozenset({"status", "connection", "timeout", "truncated", "dns", "proxy"})
FIRST_RETRY_SECONDS = 0.25
MAX_RETRY_SECONDS = 30.0
MAX_LOGINS_A_URL = 2
# Strikes count URLs that fail in a row: three for silence, and one for a 429 or 5xx.
PROBE_AT, GIVE_UP_AT = 12, 45


@dataclass
class Services:
    """What every host's queue shares."""

    sender: Sender
    recorder: Recorder
    origins: Origins
    urls: UrlRules
    on_redirect: Callable[[Task], None]


class HostQueue:
    def __init__(self, host: str, services: Services) -> None:
        self.host = host
        self.tasks: deque[Task] = deque()
        self.workers = 0
        self.site = services.sender.settings.of(host)
        self.seconds_a_request = 0.0  # a moving mean, the gap left out
        self.progressed_at = time.time()
        self._services = services
        self._origins: dict[str, Origin] = {}
        self._learning = asyncio.Lock()
        self._strikes = 0
        self._probed = False
        login = self.site.login
        self._session = None
        if login and login.form:
            self._session = FormSession(host, login.form, services.sender, services.recorder)

    @property
    def is_worth_keeping(self) -> bool:
        """Whether it knows something that the ledger does not."""
        now = time.time()
        refuses = any(o.refusal and o.expires_at > now for o in self._origins.values())
        return refuses or self._session is not None

    def seconds_left(self, now: float) -> float:
        """An estimate. A request is expected to go on for as long again as it has taken."""
        spacing = self._services.sender.pace(self.host).spacing
        each = self.seconds_a_request + max(spacing.owed, spacing.penalty)
        stalled = now - self.progressed_at - spacing.gap
        resting = spacing.rest_until - now
        expected = len(self.tasks) * each / spacing.slots + self.seconds_a_request - stalled
        return max(expected, 2 * stalled, resting)

    async def visit(self, task: Task) -> bool:
        """Gives whether the task has its final row. If not, it is back in the queue."""
        try:
            refusal = await self._refusal(task)
            if refusal is None:
                return await self._request(task)
        except HostResting:
            asked = f"the site asks for a longer rest than max_wait, {self.site.fetch.max_wait:g} s"
            refusal = Refusal("failed" if task.tries else "skipped", "retry_after", asked)
        self._services.recorder.refuse(task, refusal)
        return True

    async def _refusal(self, task: Task) -> Refusal | None:
        url = task.target["url"]
        origin = origin_of(url)
        known = self._origins.get(origin)
        if known is None or known.expires_at < time.time() or self._learning.locked():
            async with self._learning:
                known = self._origins.get(origin)
                if known is None or known.expires_at < time.time():
                    known = self._origins[origin] = await self._services.origins.learn(origin, task)
        if known.robots and not known.robots.allows(url):
            return Refusal("skipped", "robots", f"{origin}/robots.txt forbids it")
        if known.refusal is None and self._session:
            return await self._session.open(task)
        return known.refusal

    async def _send(self, task: Task) -> Exchange:
        if task.not_before:
            await asyncio.sleep(max(task.not_before - time.time(), 0))
        target, capture, extra = task.target, task.capture, []
        post = target["post"]
        if post is not None:
            extra.append(("Content-Type", "application/json"))
        elif capture and self.site.fetch.revalidate:
            if capture.etag:
                extra.append(("If-None-Match", capture.etag))
            if capture.last_modified:
                extra.append(("If-Modified-Since", capture.last_modified))
        body = None if post is None else post.encode()
        return await self._services.sender.send(target["url"], self.host, extra, body)

    async def _request(self, task: Task) -> bool:
        recorder = self._services.recorder
        logins = self._session.logins if self._session else 0
        exchange = await self._send(task)
        took = exchange.finished_at - exchange.started_at
        self.seconds_a_request += (took - self.seconds_a_request) / 2
        self.progressed_at = exchange.finished_at
        row, body = await recorder.judge(task, exchange)
        is_first_try = task.tries == 0
        is_stale = exchange.failure is not None and exchange.failure.stale
        if is_stale or self._must_log_in_again(task, exchange, row, body, logins):
            row["final"] = False
            self.tasks.appendleft(task)
        elif row["reason"] in RETRIED and task.tries < self.site.fetch.retries:
            row["final"] = False
            task.tries += 1
            wait = min(FIRST_RETRY_SECONDS * 2 ** (task.tries - 1), MAX_RETRY_SECONDS)
            task.not_before = exchange.finished_at + wait
            self.tasks.append(task)
        if row["reason"] != "login":
            await recorder.archive(task, exchange, row)
        if row["outcome"] == "fetched" and row["status"] in REDIRECTS:
            self._redirect(task, exchange, row)
        recorder.rows.append(row)
        if exchange.response and not exchange.is_overloaded:
            self._strikes, self._probed = 0, False
        elif is_first_try and not is_stale and row["reason"] in RETRIED:
            await self._strike(task, row, 1 if exchange.response else 3)
        return bool(row["final"])

    def _must_log_in_again(
        self, task: Task, exchange: Exchange, row: Row, body: bytes, logins: int
    ) -> bool:
        sign = self._session and self._session.sign_of_ending(exchange, body)
        if not self._session or not sign:
            return False
        is_new_session = logins != self._session.logins
        if not is_new_session and task.logins >= (MAX_LOGINS_A_URL if sign == "sure" else 1):
            if sign == "sure":
                row.update(outcome="failed", reason="login", error="refused after a new login")
            return False
        row.update(outcome="failed", reason="login", error="the session had ended")
        task.logins += not is_new_session
        self._session.ended(logins)
        return True

    def _redirect(self, task: Task, exchange: Exchange, row: Row) -> None:
        assert exchange.response is not None
        link = self._services.urls.link(exchange.location() or "")
        if link is None:
            row.update(reason="bad_redirect", error="its Location is missing or no web address")
            return
        row["location"] = link.url
        chain = (*task.chain, task.target["key"])
        set_cookies = task.chain_set_cookies or "set-cookie" in exchange.response.fields
        # A site may send a visitor round once, to give it a cookie.
        if link.key in chain and not (set_cookies and chain.count(link.key) == 1):
            row.update(reason="redirect_loop", error=f"it leads back to {link.url}")
        elif link.host == self.host:
            self._services.on_redirect(
                Task(redirect_target(row, link.key), 0, True, None, 0, 0, chain, set_cookies)
            )

    async def _strike(self, task: Task, row: Row, strikes: int) -> None:
        """A run of failures may be a few bad pages. robots.txt shows whether the host lives."""
        self._strikes += strikes
        origin = origin_of(task.target["url"])
        verdict = None
        if self._strikes >= GIVE_UP_AT:
            verdict = row["error"]
        elif self._strikes >= PROBE_AT and not self._probed:
            self._probed = True
            async with self._learning:
                try:
                    known = await self._services.origins.learn(origin, task, afresh=True)
                except HostResting:
                    return
                self._origins[origin] = known
                verdict = known.refusal.error if known.refusal and not known.robots else None
        if verdict:
            self._strikes, self._probed = 0, False
            refusal = Refusal("failed", "dead_host", f"given up after a run of errors: {verdict}")
            self._origins[origin] = Origin(time.time() + GIVEN_UP_SECONDS, refusal=refusal)


def redirect_target(row: Row, key: str) -> Row:
    """The target of a redirect within one host: as deep as its source, and one hop further."""
    kept = {name: row[name] for name in ("host", "kind", "depth", "seed", "carry", "shard")}
    moved = {"key": key, "url": row["location"], "via": row["url"], "hops": row["hops"] + 1}
    return kept | moved | {"post": None}
