"""A page's turn at its host: the plain request, and then its capture in a browser."""

import asyncio
import time
from collections import defaultdict
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

from crawl_assets.fetch.browser.need import HostNeed, has_gained
from crawl_assets.fetch.recorder import Recorder
from crawl_assets.fetch.sender import Exchange, RequestSpec, Sender, end_turn, review
from crawl_assets.fetch.task import Task
from crawl_assets.store.ledger import Ledger
from crawl_assets.web.codings import BodyError, decode_body
from crawl_assets.web.globs import Globs

if TYPE_CHECKING:
    from crawl_assets.fetch.browser.chromium import Chromium
    from crawl_assets.fetch.browser.sessions import Sessions

_SHOWN = (200, 202, 203)
_HTML = ("text/html", "application/xhtml+xml")


@dataclass
class _Host:
    need: HostNeed = field(default_factory=HostNeed)
    capturing: asyncio.Lock = field(default_factory=asyncio.Lock)
    captured_at: float = 0


class Renderer:
    """Playwright is not even imported until a page needs it."""

    def __init__(self, ledger: Ledger, sender: Sender, recorder: Recorder) -> None:
        self._ledger, self._sender, self._recorder = ledger, sender, recorder
        self._hosts: dict[str, _Host] = defaultdict(_Host)
        self._globs = cache(Globs)
        self._sessions: Sessions | None = None

    def may_render(self, task: Task) -> bool:
        target = task.target
        render = self._sender.settings.of(target["host"]).fetch.render
        if render == "never" or target["kind"] != "page" or target["post"] is not None:
            return False
        return isinstance(render, str) or self._globs(tuple(render)).matches(target["url"])

    def _browsers(self) -> "Sessions":
        if self._sessions is None:
            from crawl_assets.fetch.browser.sessions import Sessions

            self._sessions = Sessions(self._ledger, self._sender, self._recorder)
        return self._sessions

    async def _borrow(self, host: str, stack: AsyncExitStack) -> "Chromium":
        return await stack.enter_async_context(self._browsers().lend(host))

    async def send(self, task: Task) -> Exchange:
        """No validators are sent, since a page that is unchanged may still show other data."""
        sender, url, name = self._sender, task.target["url"], task.target["host"]
        site, pace, host = sender.settings.at(url, name), sender.pace(name), self._hosts[name]
        is_auto = site.fetch.render == "auto"
        if not is_auto or host.captured_at:
            pace.spacing.slots = 1
        await pace.start()
        slots = pace.spacing.slots
        # The browser is given back after the turn, so tidying it costs the host no time.
        async with AsyncExitStack() as stack:
            try:
                browser = None if is_auto else await self._borrow(name, stack)
                exchange = await sender.ask(RequestSpec(url, name), site)
                await review(exchange)
                html = await asyncio.to_thread(_html_of, exchange)
                if html and (not is_auto or await asyncio.to_thread(host.need.wants, html)):
                    pace.spacing.slots = 1
                    # Requests that began before the host needed a browser may end side by side.
                    async with host.capturing:
                        await asyncio.sleep(host.captured_at + pace.spacing.owed - time.time())
                        browser = browser or await self._borrow(name, stack)
                        await self._browsers().capture(browser, task, exchange, html)
                        exchange.finished_at = host.captured_at = time.time()
                    if is_auto and (rendering := exchange.rendering):
                        gained = await asyncio.to_thread(has_gained, html, rendering.formats["dom"])
                        host.need.learn(gained or bool(rendering.moved_to))
            except BaseException:
                pace.finish(time.time())
                raise
            end_turn(pace, slots, exchange)
        return exchange

    async def close(self) -> None:
        if self._sessions:
            await self._sessions.close()


def _html_of(exchange: Exchange) -> bytes | None:
    """The body, if it is a whole page that a browser would show."""
    response = exchange.response
    if response is None or response.cut or exchange.failure or response.status not in _SHOWN:
        return None
    fields = response.fields
    if fields.get("content-disposition", "").lower().startswith("attachment"):
        return None
    media_type = fields.get("content-type", "").partition(";")[0].strip().lower()
    if media_type and media_type not in _HTML:
        return None
    try:
        body = decode_body(response.body, response.coding, exchange.max_body)
    except BodyError:
        return None
    return body if media_type or body.lstrip()[:5].lower() in (b"<!doc", b"<html") else None
