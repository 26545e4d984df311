"""What is done with a page in the browser: load, wait, scroll, click, run scripts and keep."""

import asyncio
import time
from collections.abc import Awaitable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import TimeoutError as WaitedInVain

from crawl_assets.fetch.browser.chromium import Chromium, cause_of
from crawl_assets.fetch.browser.settings import Script
from crawl_assets.fetch.browser.traffic import Traffic
from crawl_assets.jobs.browser import Capture
from crawl_assets.web.http import HttpFailure
from crawl_assets.web.renderings import Rendering

T = TypeVar("T")
MAX_SCREENSHOT_HEIGHT = 16_384
# Scrolling and clicking end here, so that an endless feed leaves time to keep what it gave.
STEPS_SHARE = 2 / 3
POLL_SECONDS = 0.25
# Where a policy forbids scripts, no listener or timer is ever called.
_NEXT_FRAME = """() => new Promise(done => {
    let runs = false
    const probe = new EventTarget()
    probe.addEventListener('probe', () => { runs = true })
    probe.dispatchEvent(new Event('probe'))
    if (!runs) done()
    requestAnimationFrame(() => setTimeout(done)); setTimeout(done, 250) })"""
_SIZE = """() => [document.documentElement.scrollHeight,
    document.getElementsByTagName('*').length]"""
# Many apps scroll a panel rather than the window. A jump would miss what loads on sight.
_SCROLL = f"""async screensBack => {{
    const panels = [...document.querySelectorAll('body, body *')].filter(node =>
        node.scrollHeight > node.clientHeight
        && /auto|scroll/.test(getComputedStyle(node).overflowY))
    const ways = [document.scrollingElement, ...panels].filter(Boolean).map(node => {{
        const screen = Math.max(node.clientHeight, 1), end = node.scrollHeight - screen
        const start = Math.max(node.scrollTop - screensBack * screen, 0)
        return {{node, start, end, screens: (end - start) / screen}}
    }})
    const steps = Math.ceil(Math.min(Math.max(1, ...ways.map(way => way.screens)), 50))
    for (let step = screensBack ? 0 : 1; step <= steps; step++) {{
        for (const {{node, start, end}} of ways)
            node.scrollTo({{top: start + (end - start) * step / steps, behavior: 'instant'}})
        await ({_NEXT_FRAME})()
    }}
}}"""
# A replay or a screenshot would have holes without them. Once begun, a load goes on.
_LOAD_LAZY = """() => [...document.querySelectorAll('img[loading=lazy]')]
    .filter(node => !node.complete)
    .map(node => { node.loading = 'eager'; node.loading = 'lazy' }).length"""
# After history.pushState, relative links start from the new address.
_DOM = """([url, limit]) => {
    const base = document.createElement('base')
    base.href = document.baseURI
    if (base.href.split('#')[0] != url && !document.querySelector('base[href]'))
        document.head?.prepend(base)
    const doctype = document.doctype ? new XMLSerializer().serializeToString(document.doctype) : ''
    const html = doctype + (document.documentElement?.outerHTML ?? '')
    base.remove()
    return html.slice(0, limit + 1)
}"""


@dataclass
class Navigations:
    """What the page has tried to do with its own tab."""

    loads: int = 0
    is_reloading: bool = False
    moved_to: str | None = None
    moved: asyncio.Event = field(default_factory=asyncio.Event)


@dataclass
class Visit:
    url: str
    options: Capture
    before: Sequence[Script]
    after: Sequence[Script]
    max_dom: int
    browser: Chromium
    traffic: Traffic
    navigations: Navigations
    _unmet: str | None = None
    _began: float = field(default_factory=time.monotonic)

    async def capture(self) -> Rendering:
        """Raises HttpFailure, or whatever went wrong in answering the page's requests."""
        failure, timeout = self.traffic.failure, self.options.timeout
        try:
            async with asyncio.timeout(timeout) as limit:
                work = await _race(self._capture(), asyncio.shield(failure))
            if failure.done():
                raise failure.result()
        except TimeoutError:
            if not limit.expired():
                raise
            raise HttpFailure("render", f"the capture took over {timeout:g} s") from None
        try:
            return work.result()
        except HttpFailure:
            raise
        except Exception as error:  # a dead driver raises a bare Exception
            raise HttpFailure("render", cause_of(error)) from None

    async def _capture(self) -> Rendering:
        page, navigations = self.browser.page, self.navigations
        for script in self.before:  # whose own errors nobody would see
            await self._run(script, "source => { new Function(source) }", script.source)
        await page.goto(self.url, wait_until="commit")
        errors = 0
        while True:
            loads, self._unmet = navigations.loads, None
            try:
                steps = await _race(self._steps(), navigations.moved.wait())
                if not navigations.moved_to:
                    steps.result()
                formats = await self._formats()
            except (PlaywrightError, HttpFailure):
                # Each reload excuses one, since it takes the document from under a step.
                if (errors := errors + 1) >= navigations.loads:
                    raise
                continue
            if navigations.loads == loads:  # or else it has reloaded itself meanwhile
                hashes = [script.sha256 for script in (*self.before, *self.after)]
                return Rendering(formats, hashes, navigations.moved_to, self._unmet)

    async def _steps(self) -> None:
        page, options = self.browser.page, self.options
        steps_end = self._began + options.timeout * STEPS_SHARE
        if not await self._reaches("domcontentloaded", steps_end):
            self._unmet = "capture.timeout left no time for its scripts to arrive"
            return
        await self._reaches("load", time.monotonic() + options.patience)
        if options.wait_for:
            try:
                found = page.locator(f"css={options.wait_for}").first
                await found.wait_for(state="attached", timeout=options.patience * 1e3)
            except WaitedInVain:
                self._unmet = f"nothing matched {options.wait_for} in {options.patience:g} s"
        await (self._react() if options.quiet else self._settle())
        scrolls, clicks = options.scroll, options.max_clicks if options.click else 0
        while scrolls or clicks:
            if time.monotonic() > steps_end:
                self._unmet = "capture.timeout left no time to scroll or click further"
                break
            if scrolls and await self._scroll():
                scrolls -= 1
            elif clicks and await self._click():
                clicks -= 1
            else:
                break
        if await page.evaluate(_LOAD_LAZY):
            await self._react()
        for script in self.after:
            await self._run(script, f"async () => {{ {script.source}\n}}")
            await self._settle()

    async def _reaches(self, event: Literal["domcontentloaded", "load"], deadline: float) -> bool:
        """A page that stops itself, or tries to leave as it loads, is complete with no event."""
        page = self.browser.page
        while True:
            with suppress(WaitedInVain):
                await page.wait_for_load_state(event, timeout=POLL_SECONDS * 1e3)
                return True
            state = await page.evaluate("document.readyState")
            if state == "complete" and not self.navigations.is_reloading:
                return True
            if time.monotonic() > deadline:
                return False

    async def _settle(self) -> None:
        await self.traffic.quiet(self.options.quiet, self.options.patience)

    async def _react(self) -> None:
        """Handlers run at the next frame, and what they fetch is drawn at a later one."""
        await self.browser.page.evaluate(_NEXT_FRAME)
        await self._settle()
        await self.browser.page.evaluate(_NEXT_FRAME)

    async def _scroll(self) -> bool:
        """Whether the page grew.

        It gets a second chance, from higher up: a handler may be late, or a footer tall.
        """
        page = self.browser.page
        size = await page.evaluate(_SIZE)
        for screens_back in (0, 4):
            await page.evaluate(_SCROLL, screens_back)
            await self._react()
            if await page.evaluate(_SIZE) != size:
                return True
        return False

    async def _click(self) -> bool:
        button = (
            self.browser.page.locator(f"css={self.options.click}").locator("visible=true").first
        )
        if not await button.count() or not await button.is_enabled():
            return False
        # By script, since a banner over the button would stop a mouse.
        await button.dispatch_event("click")
        await self._react()
        return True

    async def _run(self, script: Script, code: str, argument: str | None = None) -> None:
        try:
            await self.browser.page.evaluate(code, argument)
        except PlaywrightError as error:
            cause = cause_of(error)
            if cause.startswith("Target ") or not self.browser.is_open:
                raise
            raise HttpFailure("script", f"{script.name}: {cause}") from None

    async def _formats(self) -> dict[str, bytes]:
        page, options = self.browser.page, self.options
        if not page.url.startswith("http"):
            raise HttpFailure("render", f"the tab went to {page.url[:100]}")
        dom = str(await page.evaluate(_DOM, [self.url, self.max_dom])).encode(errors="replace")
        if len(dom) > self.max_dom:
            raise HttpFailure("too_large", f"the DOM passes max_body, {self.max_dom:,} bytes")
        formats = {"dom": dom}
        if "mhtml" in options.formats:
            snapshot = await self.browser.tab.send("Page.captureSnapshot", {"format": "mhtml"})
            formats["mhtml"] = snapshot["data"].encode(errors="replace")
        if "screenshot" in options.formats:
            await page.evaluate("scrollTo({top: 0, behavior: 'instant'})")
            formats["screenshot"] = await page.screenshot(
                full_page=True,
                clip={"x": 0, "y": 0, "width": options.width, "height": MAX_SCREENSHOT_HEIGHT},
            )
        if "pdf" in options.formats:
            formats["pdf"] = await page.pdf(print_background=True)
        if sum(map(len, formats.values())) > options.max_bytes + len(dom):
            raise HttpFailure("too_large", f"its formats pass {options.max_bytes:,} bytes")
        return formats


async def _race(work: Awaitable[T], interruption: Awaitable[object]) -> "asyncio.Future[T]":
    """The work's future, which is cancelled if the interruption came first."""
    own, other = asyncio.ensure_future(work), asyncio.ensure_future(interruption)
    try:
        await asyncio.wait((own, other), return_when=asyncio.FIRST_COMPLETED)
    finally:
        own.cancel()
        other.cancel()
        await asyncio.gather(own, other, return_exceptions=True)
    return own
