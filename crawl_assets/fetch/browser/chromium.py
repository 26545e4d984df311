"""One browser, which shows one page at a time.

Requests are intercepted for the whole browser, since Playwright's routing of a page misses
redirect hops and shared and service workers. What interception cannot see meets a dead proxy.
"""

import asyncio
import os
import re
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager, suppress
from typing import Any, NamedTuple

from playwright.async_api import (
    Browser,
    BrowserContext,
    CDPSession,
    Page,
    Playwright,
    ProxySettings,
    WebSocketRoute,
    async_playwright,
)

from crawl_assets.fetch.browser.endpoints import Place
from crawl_assets.fetch.browser.traffic import Network, Traffic, reply
from crawl_assets.settings import read_settings
from crawl_assets.web.http import HttpFailure

START_SECONDS = 60
CONNECT_SECONDS = 30
CLEANUP_SECONDS = 15
PAGES_A_TAB = 20  # its process grows by about 2 MB with each
# This list replaces Playwright's own, so it starts with those of them that matter here.
_FEATURES_OFF = (
    *("AvoidUnnecessaryBeforeUnloadCheckSync", "AvoidCorsURLLoaderRestartOnRedirect"),
    *("DestroyProfileOnBrowserClose", "HttpsUpgrades", "HttpsFirstBalancedModeAutoEnable"),
    *("PaintHolding", "ThirdPartyStoragePartitioning", "MediaRouter", "LensOverlay", "AimEnabled"),
    *("OptimizationHints", "NetworkTimeServiceQuerying", "PreconnectToSearch"),
    # Unseen pages for the address bar, a spare process and a new frame for each document
    # together take half of the CPU that a small page costs.
    *("WebUIOmniboxPopup", "WebUIOmniboxAimPopup"),
    *("SpareRendererForSitePerProcess", "RenderDocument"),
)
_FLAGS = [
    f"--disable-features={','.join(_FEATURES_OFF)}",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--js-flags=--max-old-space-size=1024",
]
# Nothing can listen on port 0, and the bypass rule takes away loopback's usual exemption.
_DEAD_PROXY = ProxySettings(server="http://127.0.0.1:0", bypass="<-loopback>")
# WebRTC's UDP passes any proxy, and a remote browser was not started with the flag above.
_NO_WEBRTC = "delete window.RTCPeerConnection; delete window.webkitRTCPeerConnection;"
_WEB = [{"urlPattern": "http://*"}, {"urlPattern": "https://*"}]
_FULL = re.compile(r"\b(429|503) [A-Z]|status (429|503)\b")


class Busy(Exception):
    """The endpoint is serving somebody else."""


class Unreachable(Exception):
    """It would not start, or cannot be connected to."""


class Profile(NamedTuple):
    """Pages share cookies and storage only while this stays the same."""

    site: str
    user_agent: str
    width: int
    height: int
    scripts: tuple[str, ...]  # to run before each page's own


def cause_of(error: BaseException) -> str:
    line = str(error).strip().partition("\n")[0]
    return re.sub(r"^[A-Z]\w+\.\w+: ", "", line)[:300] or type(error).__name__


async def _succeeds(work: Awaitable[Any]) -> bool:
    with suppress(Exception):  # a dead driver raises a bare Exception
        await asyncio.wait_for(work, CLEANUP_SECONDS)
        return True
    return False


class Chromium:
    """It has a driver of its own. Each ends when its parent's pipe closes, even after a kill."""

    page: Page

    def __init__(self, place: Place) -> None:
        self.place = place
        self.profile: Profile | None = None
        self.pages = 0  # since it was started
        self._driver: Playwright | None = None
        self._browser: Browser | None = None
        self._context: BrowserContext | None = None
        self._traffic: Traffic | None = None

    @property
    def is_open(self) -> bool:
        return self._browser is not None and self._browser.is_connected()

    async def prepare(self, profile: Profile) -> None:
        """Have a blank tab ready, or raise Busy or Unreachable."""
        if self.is_open and (self.profile == profile or await _succeeds(self._new_tab(profile))):
            return
        if self._browser:
            await self.close()
        try:
            async with asyncio.timeout(START_SECONDS * 2):
                await self._open()
                await self._new_tab(profile)
        except Exception as error:
            if isinstance(error, Busy) or (self.place.is_remote and _FULL.search(str(error))):
                await self._disconnect()
                raise Busy from None
            await self.close()
            cause = re.sub(r"\w+://\S+", "it", cause_of(error))  # an address may hold a token
            if "sandbox" in str(error).lower() and _is_sandboxed():
                cause += ". If this machine allows it no sandbox, set CRAWL_BROWSER_SANDBOX=0"
            raise Unreachable(cause) from None

    async def _open(self) -> None:
        self._driver = self._driver or await async_playwright().start()
        chromium, address = self._driver.chromium, self.place.address
        if self.place.is_remote:
            self._browser = await chromium.connect_over_cdp(address, timeout=CONNECT_SECONDS * 1e3)
        else:
            self._browser = await chromium.launch(
                executable_path=address,
                args=_FLAGS,
                chromium_sandbox=_is_sandboxed(),
                handle_sigint=False,  # the crawl stops it, once it has sealed its work
                timeout=START_SECONDS * 1e3,
            )
        self._cdp: CDPSession = await self._browser.new_browser_cdp_session()
        if self.place.is_remote:
            await self._claim()
        self._browser.on("disconnected", lambda _: self._lose("the browser was lost"))
        self._cdp.on("Fetch.requestPaused", self._on_request)
        await self._cdp.send("Fetch.enable", {"patterns": _WEB})

    async def _claim(self) -> None:
        """An empty context marks the browser as taken. Of two that mark it at once, both yield."""
        await self._cdp.send("Target.createBrowserContext", {"disposeOnDetach": True})
        contexts = (await self._cdp.send("Target.getBrowserContexts"))["browserContextIds"]
        targets = (await self._cdp.send("Target.getTargets"))["targetInfos"]
        if len(contexts) > 1 or any(target["url"].startswith("http") for target in targets):
            raise Busy

    async def _new_tab(self, profile: Profile) -> None:
        assert self._browser
        await self._drop_tab()
        context = self._context = await self._browser.new_context(
            proxy=_DEAD_PROXY,
            user_agent=profile.user_agent,
            viewport={"width": profile.width, "height": profile.height},
            accept_downloads=False,
            service_workers="block",
        )
        context.set_default_timeout(0)
        await context.route_web_socket(re.compile(""), self._on_socket)
        for script in (_NO_WEBRTC, *profile.scripts):
            await context.add_init_script(script)
        self.page = await context.new_page()
        self.page.on("crash", lambda _: self._lose("the tab crashed"))
        context.on("page", _close_popup)
        self.tab: CDPSession = await context.new_cdp_session(self.page)
        self._main_frame = (await self.tab.send("Target.getTargetInfo"))["targetInfo"]["targetId"]
        self.profile = profile

    async def _drop_tab(self) -> None:
        context, self._context, self.profile = self._context, None, None
        if context:
            await context.close()

    def _lose(self, cause: str) -> None:
        self.profile = None
        if self._traffic:
            self._traffic.fail(HttpFailure("render", cause))

    async def _on_request(self, event: dict[str, Any]) -> None:
        if self._traffic:
            self._traffic.on_request(event)
        else:
            await reply(self._cdp, event, None)

    async def _on_socket(self, socket: WebSocketRoute) -> None:
        if self._traffic:
            await self._traffic.on_socket(socket)

    @asynccontextmanager
    async def connected(self, network: Network) -> AsyncIterator[Traffic]:
        """Outside this block, every request fails."""
        self.pages += 1
        traffic = self._traffic = Traffic(network, self._cdp, self._main_frame)
        try:
            yield traffic
        except BaseException:
            self.profile = None
            raise
        finally:
            self._traffic = None
            await traffic.end()

    async def clear(self) -> None:
        """End the page: by leaving it, or else with its tab, or else with the whole browser."""
        is_fit = self.profile and self.pages % PAGES_A_TAB
        if is_fit and await _succeeds(self.page.goto("about:blank")):
            return
        if not await _succeeds(self._drop_tab()):
            await self.close()

    async def _disconnect(self) -> None:
        if self._browser:
            await _succeeds(self._browser.close())
        self._browser = self._context = self.profile = None
        self.pages = 0

    async def close(self) -> None:
        await self._disconnect()
        if self._driver:
            await _succeeds(self._driver.stop())
        self._driver = None


def _is_sandboxed() -> bool:
    """Chromium refuses to run its sandbox as root."""
    return os.geteuid() != 0 and read_settings().browser_sandbox != "0"


async def _close_popup(page: Page) -> None:
    await _succeeds(page.close())
