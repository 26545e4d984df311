"""Keeping a site's cookies the same in the crawl's jar and in the browser.

Other sites' cookies never leave the browser, so a third party cannot follow the crawl around.
"""

import asyncio
import math
import time
from contextlib import suppress

from playwright.async_api import BrowserContext
from playwright.async_api import Error as PlaywrightError

from crawl_assets.fetch.browser.chromium import CLEANUP_SECONDS
from crawl_assets.web.cookies import Cookie, CookieJar
from crawl_assets.web.urls import domain_of

Cookies = dict[tuple[str, str, str], Cookie]
_LONGEST_LIFE_SECONDS = 400 * 86_400


def _recoded(text: str, written: str, read: str) -> str:
    """The jar holds a header's bytes as Latin-1, and the browser holds text."""
    return text.encode(written, "replace").decode(read, "replace")


async def _held(context: BrowserContext, host: str) -> Cookies:
    cookies = (
        Cookie(
            _recoded(each["name"], "utf-8", "latin-1"),
            _recoded(each["value"], "utf-8", "latin-1"),
            each["domain"].removeprefix("."),
            not each["domain"].startswith("."),
            each["path"],
            each["secure"],
            math.inf if each["expires"] < 0 else each["expires"],
            each["httpOnly"],
        )
        for each in await context.cookies()
    )
    return {each.key: each for each in cookies if domain_of(each.domain) == domain_of(host)}


def _changes(old: Cookies, new: Cookies) -> list[Cookie]:
    """A cookie that has gone is given as expired."""
    changed = [each for key, each in new.items() if key not in old or old[key].value != each.value]
    return changed + [old[key]._replace(expires_at=1) for key in old.keys() - new.keys()]


async def _set(context: BrowserContext, cookie: Cookie) -> None:
    expires_at = min(cookie.expires_at, time.time() + _LONGEST_LIFE_SECONDS)
    with suppress(PlaywrightError):  # the browser refuses some that the jar takes
        await context.add_cookies(
            [
                {
                    "name": _recoded(cookie.name, "latin-1", "utf-8"),
                    "value": _recoded(cookie.value, "latin-1", "utf-8"),
                    "domain": cookie.domain if cookie.is_host_only else f".{cookie.domain}",
                    "path": cookie.path,
                    "secure": cookie.is_secure,
                    "httpOnly": cookie.is_http_only,
                    "expires": -1 if cookie.expires_at == math.inf else expires_at,
                }
            ]
        )


async def lend_cookies(jar: CookieJar, host: str, context: BrowserContext) -> Cookies | None:
    """Gives those that the browser then holds. None if it is lost, as the capture will find."""
    with suppress(Exception):
        async with asyncio.timeout(CLEANUP_SECONDS):
            held = await _held(context, host)
            changes = _changes(held, {cookie.key: cookie for cookie in jar.of_site(host)})
            for cookie in changes:
                await _set(context, cookie)
            return await _held(context, host) if changes else held
    return None


async def take_cookies(jar: CookieJar, host: str, context: BrowserContext, lent: Cookies) -> None:
    with suppress(Exception):
        for cookie in _changes(lent, await asyncio.wait_for(_held(context, host), CLEANUP_SECONDS)):
            jar.keep(cookie)
