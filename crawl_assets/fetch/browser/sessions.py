"""What a crawl's captures share: the browsers, the cookie jar and resources already fetched."""

import asyncio
from contextlib import AbstractAsyncContextManager

from crawl_assets.fetch.browser.cache import ResourceCache
from crawl_assets.fetch.browser.capture import Visit
from crawl_assets.fetch.browser.chromium import Chromium, Profile
from crawl_assets.fetch.browser.cookies import lend_cookies, take_cookies
from crawl_assets.fetch.browser.frames import FrameRules
from crawl_assets.fetch.browser.network import PageNetwork, for_browser
from crawl_assets.fetch.browser.pool import BrowserPool
from crawl_assets.fetch.recorder import Recorder
from crawl_assets.fetch.sender import Exchange, Sender
from crawl_assets.fetch.task import Task
from crawl_assets.store.ledger import Ledger
from crawl_assets.web.globs import Globs
from crawl_assets.web.http import HttpFailure


class Sessions:
    def __init__(self, ledger: Ledger, sender: Sender, recorder: Recorder) -> None:
        settings = sender.settings
        assert settings.rendering
        self._ledger, self._sender, self._recorder = ledger, sender, recorder
        self._scripts = settings.rendering.scripts
        self._pool = BrowserPool(settings.rendering.places, settings.job.browser.recycle_after)
        self._frames = FrameRules(ledger, sender, recorder)
        self._cache = ResourceCache()

    def lend(self, host: str) -> AbstractAsyncContextManager[Chromium]:
        site = self._sender.settings.of(host)
        options, user_agent = site.fetch.capture, site.headers["user-agent"][1]
        before = tuple(self._scripts[name].source for name in options.before)
        return self._pool.lend(Profile(host, user_agent, options.width, options.height, before))

    async def capture(self, browser: Chromium, task: Task, exchange: Exchange, html: bytes) -> None:
        """Gives the exchange its rendering, or else a failure."""
        assert exchange.response
        site, url, jar = exchange.site, exchange.request.url, exchange.site.jar
        options, context = site.fetch.capture, browser.page.context
        ignored = Globs(list(await asyncio.to_thread(self._ledger.rules.ignored)))
        first = for_browser(exchange.response, html, without=("set-cookie",))
        network = PageNetwork(
            task, first, context, self._sender, self._recorder, self._frames, self._cache, ignored
        )
        before = [self._scripts[name] for name in options.before]
        after = [self._scripts[name] for name in options.after]
        host = task.target["host"]
        lent = await lend_cookies(jar, host, context) if site.keeps_cookies else None
        try:
            async with browser.connected(network) as traffic:
                navigations = network.navigations
                visit = Visit(
                    url, options, before, after, exchange.max_body, browser, traffic, navigations
                )
                exchange.rendering = await visit.capture()
        except HttpFailure as failure:
            exchange.failure = failure
        if lent is not None and exchange.rendering:
            await take_cookies(jar, host, context, lent)

    async def close(self) -> None:
        await self._pool.close()
