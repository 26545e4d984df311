"""One page, with no job and no home. Opening a ledger would take longer than all the rest."""

import asyncio
from typing import NamedTuple

from crawl_assets.errors import CrawlError
from crawl_assets.web.codings import ACCEPT_ENCODING, BodyError, decode_body, decode_start
from crawl_assets.web.cookies import CookieJar
from crawl_assets.web.http import AddressGuard, Client, HttpFailure, Request, Response, Route
from crawl_assets.web.robots import MAX_ROBOTS_BYTES, Robots
from crawl_assets.web.urls import AS_WRITTEN, host_of, location_url, origin_of

USER_AGENT = "crawl-assets/0.1"
MAX_BYTES = 64 * 2**20
MAX_REDIRECTS = 20
TIMEOUT_SECONDS = 60
_HEADERS = [("User-Agent", USER_AGENT), ("Accept", "text/html,*/*;q=0.8")]


class Answer(NamedTuple):
    """The fields of a `Page`."""

    url: str
    body: bytes
    content_type: str
    status: int
    headers: list[tuple[str, str]]  # names in lower case
    post: str | None = None


def answer_of(url: str, response: Response, max_body: int) -> Answer:
    coding = response.coding
    body = decode_body(response.body, coding, max_body) if coding else response.body
    headers = [(name.lower(), value) for name, value in response.headers]
    return Answer(url, body, response.fields.get("content-type", ""), response.status, headers)


def fetch_page(url: str) -> Answer:
    """Obeys robots.txt at each hop. Only the URL's own host may have a private address."""
    return asyncio.run(_Visit(url).page(url))


class _Visit:
    def __init__(self, url: str) -> None:
        self._client = Client(AddressGuard([host_of(url)]))
        self._jar = CookieJar()
        self._robots: dict[str, Robots] = {}

    async def page(self, url: str) -> Answer:
        try:
            url, response = await self._follow(url, obeys=True)
            if response.cut:
                raise CrawlError(f"{url} did not come whole ({response.cut}).")
            return answer_of(url, response, MAX_BYTES)
        except BodyError as error:
            raise CrawlError(f"{url} cannot be unpacked: {error}.") from None
        finally:
            await self._client.close()

    async def _follow(self, url: str, *, obeys: bool) -> tuple[str, Response]:
        for _ in range(MAX_REDIRECTS + 1):
            if obeys:
                await self._ask_leave(url)
            response = await self._send(url)
            location = response.fields.get("location") if 300 <= response.status < 400 else None
            target = location and location_url(url, location.encode("latin-1"))
            if not (link := AS_WRITTEN.link(target or "")):
                return url, response
            url = link.url
        raise CrawlError(f"{url} was not fetched: it redirects without end.")

    async def _send(self, url: str) -> Response:
        headers = [*_HEADERS, ("Accept-Encoding", ACCEPT_ENCODING)]
        if cookie := self._jar.header_for(url):
            headers.append(("Cookie", cookie))
        try:
            response = await self._client.send(
                Request(url, headers, route=Route(http2=True)),
                timeout=TIMEOUT_SECONDS,
                max_body=MAX_BYTES,
            )
        except HttpFailure as failure:
            if failure.stale:  # an idle connection had closed, or HTTP/2 failed
                return await self._send(url)
            raise CrawlError(f"{url} was not fetched ({failure.reason}: {failure}).") from None
        self._jar.store(url, response.all("set-cookie"))
        return response

    async def _ask_leave(self, url: str) -> None:
        address = f"{origin_of(url)}/robots.txt"
        if address not in self._robots:
            _, response = await self._follow(address, obeys=False)
            if response.status == 429 or response.status >= 500:
                raise CrawlError(f"{url} was not fetched: {address} answered {response.status}.")
            body = response.body if 200 <= response.status < 300 else b""
            rules = decode_start(body, response.coding, MAX_ROBOTS_BYTES + 1) if body else b""
            self._robots[address] = Robots(rules, USER_AGENT)
        robots = self._robots[address]
        if rule := robots.forbidding_rule(url):
            raise CrawlError(f"{url} was not fetched: robots.txt forbids it ({rule}).")
        if (delay := robots.crawl_delay or 0) > TIMEOUT_SECONDS:
            raise CrawlError(f"{url} was not fetched: robots.txt asks for a wait of {delay:g} s.")
        await asyncio.sleep(delay)
