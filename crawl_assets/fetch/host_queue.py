"""One host's waiting URLs, and what happens to each: robots.txt, login, request and retry."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from crawl_assets.fetch.bot_checks import heed_bot_check
from crawl_assets.fetch.given_login import GivenLogin
from crawl_assets.fetch.politeness.leases import HostResting
from crawl_assets.fetch.politeness.robots_cache import GIVEN_UP_SECONDS, Origin, RobotsLookup
from crawl_assets.fetch.recorder import Recorder
from crawl_assets.fetch.sender import REDIRECTS, Exchange, RequestSpec, Sender
from crawl_assets.fetch.task import Refusal, Row, Task, reuse_row
from crawl_assets.jobs.posts import redirected
from crawl_assets.retry import backoff
from crawl_assets.web.unsafe import redirect_sign
from crawl_assets.web.urls import AS_WRITTEN, Link, UrlRules, origin_of
from crawl_assets.web.withholding import WITHHELD

if TYPE_CHECKING:
    from crawl_assets.fetch.browser.renderer import Renderer

RETRIED = frozenset({"status", "connection", "timeout", "truncated", "dns", "proxy", "hook_retry"})
FIRST_RETRY_SECONDS = 0.25
MAX_RETRY_SECONDS = 30.0
# Strikes count URLs that fail in a row: three for silence, and one for a 429 or 5xx.
PROBE_AT, GIVE_UP_AT = 12, 45
# Turning a queue by this share, again and again, samples it evenly.
_GOLDEN_SHARE = 0.382


@dataclass
class Services:
    """What every host's queue shares."""

    sender: Sender
    recorder: Recorder
    origins: RobotsLookup
    urls: UrlRules
    on_redirect: Callable[[Task], None]
    withdrawn: dict[str, str] = field(default_factory=dict)  # keys not to fetch, with reasons
    renderer: "Renderer | None" = None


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
        self._saving: list[Awaitable[object]] = []  # robots.txt files on their way to the ledger
        self._strikes = 0
        self._probed = False
        self._good_url: str | None = None  # the last page that it served
        login = self.site.login
        self._session = self._given_login = None
        if login and login.form:
            from crawl_assets.fetch.login import FormSession

            self._session = FormSession(host, login.form, services.sender, services.recorder)
        elif login:
            self._given_login = GivenLogin(host, services.sender, services.recorder)

    @property
    def is_worth_keeping(self) -> bool:
        """Whether it knows something that the ledger does not."""
        now = time.time()
        refuses = any(o.refusal and o.expires_at > now for o in self._origins.values())
        return refuses or self.site.login is not None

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
            if refusal is None and task.capture and task.target.get("as_of"):
                self._services.recorder.rows.append(reuse_row(task, task.capture))
                return True
            if refusal is None:
                return await self._request(task)
        except HostResting:
            asked = f"the site asks for a longer rest than max_wait, {self.site.fetch.max_wait:g} s"
            refusal = Refusal("failed" if task.tries else "skipped", "retry_after", asked)
        finally:
            while self._saving:
                await self._saving.pop()
        self._services.recorder.refuse(task, refusal)
        return True

    async def _refusal(self, task: Task) -> Refusal | None:
        url = task.target["url"]
        if reason := self._services.withdrawn.get(task.target["key"]):
            return Refusal("skipped", reason)
        # Links are judged as they are read. Redirects and robots.txt's sitemaps are not links.
        if task.target["hops"] and self.site.logs_out(url):
            return Refusal("skipped", "logout")
        is_no_link = task.target["hops"] or task.target["kind"] == "sitemap"
        if is_no_link and (sign := self._unsafe_sign(url, task.target["via"])):
            return Refusal("skipped", "unsafe", sign)
        address = self._address_of(url)
        if WITHHELD in address and self._services.sender.settings.has_credentials:
            return Refusal("failed", "login", "its address holds a credential that is withheld")
        origin = origin_of(url)
        known = self._origins.get(origin)
        if known is None or not known.serves(task) or self._learning.locked():
            async with self._learning:
                known = self._origins.get(origin)
                if known is None or not known.serves(task):
                    known = await self._learn(origin, task)
        if known.robots and not known.robots.allows(address):
            return Refusal("skipped", "robots", f"{origin}/robots.txt forbids it")
        if known.refusal or not self._session:
            return known.refusal or (self._given_login.refusal if self._given_login else None)
        if (refusal := await self._session.open(task)) or not known.was_closed:
            return refusal
        # The rules may lie behind the login.
        async with self._learning:
            if self._origins[origin] is known:
                known = await self._learn(origin, task, afresh=True)
                known.was_closed = False
        return await self._refusal(task)

    async def _learn(self, origin: str, task: Task, *, afresh: bool = False) -> Origin:
        known = await self._services.origins.learn(origin, task, afresh=afresh)
        self._origins[origin] = known
        if known.saving:
            self._saving.append(known.saving)
        return known

    def _unsafe_sign(self, url: str, via: str | None) -> str | None:
        settings = self._services.sender.settings
        if settings.named_actions.matches(url):
            return None
        return redirect_sign(via or "", url, settings.job.has_credentials_for(self.host))

    async def _send(self, task: Task) -> Exchange:
        if task.not_before:
            await asyncio.sleep(max(task.not_before - time.time(), 0))
        if (renderer := self._services.renderer) and renderer.may_render(task):
            return await renderer.send(task)
        target, capture = task.target, task.capture
        spec = RequestSpec(self._address_of(target["url"]), self.host)
        spec.max_body = self.site.max_body_of(target["kind"])
        spec.linked_from = None if target["hops"] else target["via"]
        if target["post"] is not None:
            spec.extra, spec.body = [("Content-Type", "application/json")], target["post"].encode()
        elif capture and self.site.fetch.revalidate:
            validators = {"If-None-Match": capture.etag, "If-Modified-Since": capture.last_modified}
            spec.extra = [(name, value) for name, value in validators.items() if value]
        exchange = await self._services.sender.send(spec)
        if spec.url != target["url"]:
            exchange.request = replace(exchange.request, url=target["url"])
        return exchange

    def _address_of(self, url: str) -> str:
        """What is asked. Where the site put a secret into the URL, what is stored lacks it."""
        return self.site.secrets.restored(url, origin_of(url)) if WITHHELD in url else url

    async def _request(self, task: Task) -> bool:
        recorder = self._services.recorder
        logins = self._session.logins if self._session else 0
        exchange = await self._send(task)
        took = exchange.finished_at - exchange.started_at
        self.seconds_a_request += (took - self.seconds_a_request) / 2
        self.progressed_at = exchange.finished_at
        row, body = await recorder.judge(task, exchange)
        heed_bot_check(row, body, self._services.sender.pace(self.host).spacing)
        is_first_try = task.tries == 0
        if exchange.is_stale or await self._must_log_in_again(task, exchange, row, body, logins):
            row["final"] = False
            self.tasks.appendleft(task)
        elif (row["reason"] in RETRIED and task.tries < self.site.fetch.retries) or (
            row["reason"] == "render" and not task.failed_in_browser
        ):
            task.failed_in_browser |= row["reason"] == "render"
            row["final"] = False
            task.tries += 1
            wait = backoff(task.tries, FIRST_RETRY_SECONDS, MAX_RETRY_SECONDS)
            task.not_before = exchange.finished_at + wait
            self.tasks.append(task)
        if row["reason"] != "login":
            await recorder.archive(task, exchange, row)
        if row["outcome"] == "fetched" and row["status"] in REDIRECTS:
            self._redirect(task, exchange, row)
        recorder.rows.append(row)
        if exchange.response and not exchange.is_overloaded:
            self._strikes, self._probed = 0, False
            if exchange.response.status in (200, 304) and task.target["post"] is None:
                self._good_url = task.target["url"]
        elif row["reason"] == "address":
            self._refuse_origin(task, Refusal("skipped", "address", row["error"]))
        elif is_first_try and not exchange.is_stale and row["reason"] in RETRIED:
            await self._strike(task, row, 1 if exchange.response else 3)
        return bool(row["final"])

    async def _must_log_in_again(
        self, task: Task, exchange: Exchange, row: Row, body: bytes, logins: int
    ) -> bool:
        status = row.get("status")
        if self.site.has_credentials and not exchange.site.has_credentials:
            if status in (401, 403):
                origin = origin_of(exchange.request.url)
                row["error"] = f"the job's credentials were not sent: no seed is on {origin}"
        elif self._session:
            return await self._session.must_repeat(task, exchange, row, body, logins)
        elif self._given_login:
            await self._given_login.judge(task, exchange, row)
        return False

    def _redirect(self, task: Task, exchange: Exchange, row: Row) -> None:
        assert exchange.response is not None
        link = self._services.urls.link(exchange.location() or "")
        if link and (shown := self.site.secrets.from_text(link.url)) != link.url:
            link = self._services.urls.link(shown)
        if link is None:
            row.update(reason="bad_redirect", error="its Location is missing or no web address")
            return
        row["location"] = link.url
        chain = (*task.chain, task.target["key"])
        set_cookies = task.chain_set_cookies or "set-cookie" in exchange.response.fields
        target = redirect_target(row, link)
        visits = chain.count(key := target["key"])
        # A site may send a visitor round once, to give it a cookie.
        if visits and not (set_cookies and visits == 1):
            # Or it insists on its own spelling, such as a parameter that the key leaves out.
            written = self.site.secrets.from_text(exchange.location() or "")
            spelled = link if self.site.login else AS_WRITTEN.link(written)
            if key != chain[-1] or visits > 2 or not spelled or spelled.url == row["url"]:
                row.update(reason="redirect_loop", error=f"it leads back to {link.url}")
                return
            target["url"] = spelled.url
        if link.host == self.host:
            self._services.on_redirect(
                Task(target, followed=True, chain=chain, chain_set_cookies=set_cookies)
            )

    def _refuse_origin(self, task: Task, refusal: Refusal) -> None:
        given_up = Origin(time.time() + GIVEN_UP_SECONDS, refusal=refusal)
        self._origins[origin_of(task.target["url"])] = given_up

    async def _strike(self, task: Task, row: Row, strikes: int) -> None:
        """A run of failures may be a few bad pages, so the host is tested before it is given up."""
        self._strikes += strikes
        verdict = None
        with suppress(HostResting):
            if self._strikes >= GIVE_UP_AT:
                self._strikes, self._probed = 0, False
                verdict = None if await self._serves_a_good_page(task) else row["error"]
            elif self._strikes >= PROBE_AT and not self._probed:
                self._probed = True
                # A 429 shows that the host lives, and its limit may take a minute to pass.
                if row.get("status") != 429:
                    verdict = await self._why_robots_fails(task)
        if verdict:
            self._strikes, self._probed = 0, False
            cause = f"given up after a run of errors: {verdict}"
            self._refuse_origin(task, Refusal("failed", "dead_host", cause))
        elif self._probed:
            # Bad pages tend to be neighbours.
            self.tasks.rotate(int(len(self.tasks) * _GOLDEN_SHARE))

    async def _why_robots_fails(self, task: Task) -> str | None:
        origin = origin_of(task.target["url"])
        async with self._learning:
            known = await self._learn(origin, task, afresh=True)
        return known.refusal.error if known.refusal and not known.robots else None

    async def _serves_a_good_page(self, task: Task) -> bool:
        url, services = self._good_url, self._services
        if url is None or origin_of(url) != origin_of(task.target["url"]):
            return False
        spec = RequestSpec(url, self.host)
        exchange, _, _ = await services.recorder.probe(task, spec, services.sender.send)
        return exchange.response is not None and not exchange.is_overloaded


def redirect_target(row: Row, link: Link) -> Row:
    """The target of a redirect within one host: as deep as its source, and one hop further."""
    link, post = redirected(link, row["status"], row["key"], row["post"])
    kept = {name: row[name] for name in ("host", "kind", "depth", "seed", "carry", "shard")}
    moved = {"key": link.key, "url": row["location"], "via": row["url"], "hops": row["hops"] + 1}
    return kept | moved | {"post": post, "gist": row.get("gist")}
