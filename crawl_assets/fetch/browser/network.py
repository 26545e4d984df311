"""The network as a page in the browser sees it: the crawl's own client, rules and archive."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from playwright.async_api import BrowserContext, WebSocketRoute

from crawl_assets.fetch.browser.cache import STATIC_TYPES, ResourceCache
from crawl_assets.fetch.browser.capture import Navigations
from crawl_assets.fetch.browser.frames import FrameRules
from crawl_assets.fetch.browser.sockets import Relay
from crawl_assets.fetch.browser.traffic import Answer, Asked
from crawl_assets.fetch.recorder import Recorder
from crawl_assets.fetch.redaction import script_url
from crawl_assets.fetch.sender import Exchange, RequestSpec, Sender, review
from crawl_assets.fetch.settings import SiteSettings
from crawl_assets.fetch.task import Refusal, Row, Task, refusal_row, side_task
from crawl_assets.jobs.values import is_credential
from crawl_assets.web.codings import CODING_HEADERS
from crawl_assets.web.globs import Globs
from crawl_assets.web.http import Response
from crawl_assets.web.unsafe import request_sign, unsafe_sign
from crawl_assets.web.urls import MAX_URL_LENGTH, domain_of, host_of, origin_of

MAX_RELOADS = 2
CONNECTIONS_PER_HOST = 6
MAX_POST_KEPT = 64 * 2**10
_STAY = Answer(204, [], b"")  # a navigation that is answered so leaves its page as it is


def for_browser(response: Response, body: bytes, without: Sequence[str] = ()) -> Answer:
    dropped = (*CODING_HEADERS, *without)
    headers = [pair for pair in response.headers if pair[0].lower() not in dropped]
    return Answer(response.status, headers, body)


def _sign_of(asked: Asked) -> str | None:
    if asked.type == "navigation":  # the page itself, once more
        return None
    if asked.type == "frame" and asked.method == "GET":
        return unsafe_sign(asked.url)
    is_form = any("x-www-form-urlencoded" in value for _, value in asked.headers)
    form = (asked.body or b"")[:MAX_POST_KEPT] if is_form else b""
    return request_sign(asked.method, asked.url, form.decode(errors="replace"))


@dataclass
class PageNetwork:
    """Its requests belong to the page's turn, and keep no gap among themselves."""

    page: Task
    first: Answer  # the page itself, which has been fetched
    context: BrowserContext
    sender: Sender
    recorder: Recorder
    frames: FrameRules
    cache: ResourceCache
    ignored: Globs
    navigations: Navigations = field(default_factory=Navigations)

    def __post_init__(self) -> None:
        self._url, self._host = self.page.target["url"], self.page.target["host"]
        self._site = self.sender.settings.at(self._url, self._host)
        self._options = self._site.fetch.capture
        self._requests = self._bytes = 0
        self._connections: dict[str, asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(CONNECTIONS_PER_HOST)
        )

    async def answer(self, asked: Asked) -> Answer | None:
        if asked.type == "navigation":
            return await self._navigate(asked)
        if asked.type == "other" and asked.url.endswith("/favicon.ico"):
            return None  # the browser's own wish, not the page's
        return await self._load(asked)

    async def _navigate(self, asked: Asked) -> Answer:
        """Another page is left to the frontier, where scope, robots.txt and the gap apply."""
        navigations = self.navigations
        if not navigations.loads:
            navigations.loads, self._own_url = 1, asked.url
            return self.first
        if asked.method != "GET" or (
            asked.url == self._own_url and navigations.loads > MAX_RELOADS
        ):
            await self._load(replace(asked, type="popup"))  # refused, and recorded
        elif asked.url != self._own_url:
            navigations.moved_to = navigations.moved_to or asked.url
            navigations.moved.set()
        else:
            navigations.loads += 1
            navigations.is_reloading = True
            answer = await self._load(asked)
            navigations.is_reloading = False
            return answer or _STAY
        return _STAY

    def _task(self, asked: Asked) -> Task:
        secrets = self._site.secrets
        url = script_url(asked.url[:MAX_URL_LENGTH], secrets)
        task = side_task(self.page, "resource", url, host_of(asked.url))
        task.target.update(resource_type=asked.type, method=asked.method)
        if asked.method == "POST":  # for the index of a replay
            body = secrets.from_request(asked.body or b"", self._site.has_credentials)
            task.target["post"] = body[:MAX_POST_KEPT].decode(errors="replace")
        return task

    def _keep(self, row: Row) -> None:
        self.recorder.rows.append(row | {"final": False})  # it is the result of no URL

    def _note(self, task: Task, refusal: Refusal, **facts: object) -> None:
        self._keep(refusal_row(task, refusal) | facts)

    def _refusal(self, asked: Asked) -> Refusal | None:
        url = asked.url
        if self._requests > self._options.max_requests or self._bytes > self._options.max_bytes:
            return Refusal("skipped", "budget", "past capture.max_requests or capture.max_bytes")
        # A prefetch is another page's, which would pass by scope, robots.txt and the gap.
        if asked.type in ("popup", "prefetch", *self._options.block):
            return Refusal("skipped", "blocked")
        if len(url) > MAX_URL_LENGTH:
            return Refusal("skipped", "url_too_long")
        if self.ignored and self.ignored.matches(url):
            return Refusal("skipped", "ignored")
        if self.sender.settings.of(host_of(url)).logs_out(url):
            return Refusal("skipped", "logout")
        if (sign := _sign_of(asked)) and not self.sender.settings.named_actions.matches(url):
            return Refusal("skipped", "unsafe", sign)
        return None

    async def _admit(self, asked: Asked) -> Task | None:
        self._requests += 1
        if self._requests > self._options.max_requests + 1:
            return None  # one row tells of the limit
        task, refusal = self._task(asked), self._refusal(asked)
        if refusal is None and asked.type == "frame":
            refusal = await self.frames.refusal(task, self._host)
        if refusal:
            self._note(task, refusal)
        return None if refusal else task

    def _settings(self, asked: Asked) -> SiteSettings:
        """Another site gets nothing of what is set for it under `sites`, but for its route."""
        settings, host = self.sender.settings, host_of(asked.url)
        site = settings.at(asked.url, host)
        own = {name.lower(): (name, value) for name, value in asked.headers}
        cookie = own.pop("cookie", None)
        if domain_of(host) != domain_of(self._host):
            site = replace(settings.for_strangers(), route=replace(site.route, certificate=None))
        elif site.jar is not self._site.jar:  # the browser holds the cookies of the page's jar
            cookie = None
        headers = site.headers_with(cookie[1]) if cookie and site.keeps_cookies else site.headers
        headers = own | headers
        if "accept" in own and all(name.lower() != "accept" for name in site.fetch.headers):
            headers["accept"] = own["accept"]
        private = site.private | set(filter(is_credential, own))
        # A page that is logged in may hand its tokens to any host, and be given new ones.
        has_credentials = site.has_credentials or self._site.has_credentials
        return replace(site, headers=headers, private=private, has_credentials=has_credentials)

    async def _load(self, asked: Asked) -> Answer | None:
        if (task := await self._admit(asked)) is None:
            return None
        origin = origin_of(self._url)
        if kept := self.cache.find(origin, asked):
            self._note(task, Refusal("fetched", "cached"), **kept.facts)
            return kept.answer
        try:
            async with self._connections[task.target["host"]]:
                if self._bytes > self._options.max_bytes:
                    self._note(task, Refusal("skipped", "budget", "past capture.max_bytes"))
                    return None
                exchange = await self._send(asked)
                row, body = await self.recorder.judge(task, exchange)
                self._bytes += max(len(body), row.get("bytes", 0))
                await self.recorder.archive(task, exchange, row)
        except asyncio.CancelledError:
            self._note(task, Refusal("failed", "timeout", "unanswered when the capture ended"))
            raise
        self._keep(row)
        if exchange.response is None or row["reason"] not in (None, "status", "unconfirmed"):
            return None
        # What the browser kept for itself would be missing from the next page's resources.
        is_static = asked.type in STATIC_TYPES
        answer = for_browser(exchange.response, body, ("cache-control",) * is_static)
        answer.headers.extend([("Cache-Control", "no-store")] * is_static)
        self.cache.offer(origin, asked, exchange.response, answer, row)
        return answer

    async def _send(self, asked: Asked) -> Exchange:
        site = self._settings(asked)
        spec = RequestSpec(asked.url, host_of(asked.url), body=asked.body, method=asked.method)
        while True:
            exchange = await self.sender.ask(spec, site, uses_jar=False)
            if not exchange.is_stale:
                await review(exchange)
                return exchange

    async def relay(self, socket: WebSocketRoute, on_open: Callable[[], None]) -> None:
        url = "http" + socket.url.removeprefix("ws").removeprefix("http")
        asked = Asked(url, "websocket", "GET", [("Origin", origin_of(self._url))], None)
        if (task := await self._admit(asked)) is None:
            return
        with suppress(Exception):  # a lost browser, which the capture will find
            if cookies := await self.context.cookies(url):
                text = "; ".join(f"{cookie['name']}={cookie['value']}" for cookie in cookies)
                asked.headers.append(("Cookie", text))
        site = self._settings(asked)
        relay = Relay(socket, url, site, min(site.fetch.max_body, self._options.max_bytes))
        try:
            await relay.run(self.sender.client, on_open)
        finally:
            self._bytes += relay.facts["bytes"]
            self._note(task, relay.outcome, url=script_url(socket.url, site.secrets), **relay.facts)
