"""One polite request. Everything that the crawler sends passes through here."""

import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from email.utils import mktime_tz, parsedate_tz

from crawl_assets.fetch.politeness.leases import Leases, Pace
from crawl_assets.fetch.politeness.spacing import Spacing
from crawl_assets.fetch.settings import JobSettings, SiteSettings
from crawl_assets.web.http import Client, HttpFailure, Request, Response
from crawl_assets.web.preferences import is_switch, without_preferences
from crawl_assets.web.renderings import Rendering
from crawl_assets.web.urls import location_url

REDIRECTS = frozenset({301, 302, 303, 307, 308})
NOT_SENT = ("address", "hook", "hook_skipped")  # as reasons for having no response
MAX_REST_SECONDS = 86_400
FIRST_PENALTY_SECONDS = 0.1
# In gaps or seconds, whichever is longer. A 500 is more often one broken page than a sign of load.
_PENALTY_CEILINGS = {429: (4, 4.0), 503: (4, 4.0), 500: (2, 0.25)}


@dataclass(slots=True)
class RequestSpec:
    """What is to be asked. The site's settings give the rest of the request."""

    url: str
    host: str
    extra: Sequence[tuple[str, str]] = ()  # headers
    body: bytes | None = None
    max_body: int | None = None
    method: str | None = None
    linked_from: str | None = None
    is_robots: bool = False
    logged_in: bool = True


@dataclass(slots=True)
class Exchange:
    request: Request
    site: SiteSettings
    started_at: float
    finished_at: float
    max_body: int
    response: Response | None
    failure: HttpFailure | None
    gap: float | None = None  # both None for a request within another's turn
    slots: int | None = None
    rendering: Rendering | None = None
    worker: str | None = None

    @property
    def is_overloaded(self) -> bool:
        status = self.response.status if self.response else 0
        return status in (408, 429) or 500 <= status < 600

    @property
    def is_stale(self) -> bool:
        """Its failure is no fault of the site's, so it is tried again for nothing."""
        return self.failure is not None and self.failure.stale

    def location(self) -> str | None:
        """Where a redirect leads, if that is a web address."""
        response = self.response
        if response is None or response.status not in REDIRECTS:
            return None
        raw = response.fields.get("location")
        return location_url(self.request.url, raw.encode("latin-1")) if raw else None


Send = Callable[[RequestSpec], Awaitable[Exchange]]
Transport = Callable[..., Awaitable[Response]]  # called as `Client.send` is


def retry_after(response: Response, now: float) -> float:
    """The seconds of rest that a 429 or 503 asks for. A date is read by the server's clock."""
    value = response.fields.get("retry-after", "").strip()
    if response.status not in (429, 503) or not value:
        return 0
    try:
        seconds = float(value)
    except ValueError:
        try:
            until, sent = parsedate_tz(value), parsedate_tz(response.fields.get("date", ""))
            seconds = mktime_tz(until) - (mktime_tz(sent) if sent else now) if until else 0
        except (ValueError, OverflowError):
            return 0
    return min(seconds, MAX_REST_SECONDS) if seconds > 0 else 0


class Sender:
    def __init__(self, settings: JobSettings, client: Client, leases: Leases) -> None:
        self.settings = settings
        self.inflight = 0
        self.client = client
        self._leases = leases
        self._paces: dict[str, Pace] = {}

    def pace(self, host: str) -> Pace:
        if (pace := self._paces.get(host)) is None:
            fetch = self.settings.of(host).fetch
            spacing = Spacing(fetch.delay, fetch.per_host)
            pace = self._paces[host] = Pace(self._leases, host, spacing, fetch.max_wait)
        return pace

    def forget(self, host: str) -> bool:
        """Drop a host that is not in use. The ledger still has its times."""
        pace = self._paces.get(host)
        if self._leases.involves(host) or (pace and not pace.idle):
            return False
        self._paces.pop(host, None)
        return True

    async def send_directly(self, spec: RequestSpec) -> Exchange:
        """For what may carry credentials: it never goes through an outside worker."""
        return await self._send_by(self.client.send, spec)

    async def send(self, spec: RequestSpec) -> Exchange:
        """By the job's way, which is an outside worker in a `WorkerSender`."""
        return await self._send_by(self.client.send, spec)

    async def _send_by(self, transport: Transport, spec: RequestSpec) -> Exchange:
        """Headers are chosen for this origin alone, so none follows a redirect elsewhere."""
        site, pace = self.settings.at(spec.url, spec.host), self.pace(spec.host)
        if not spec.logged_in:
            headers = {name: pair for name, pair in site.headers.items() if name != "authorization"}
            site = replace(site, headers=headers)
        await pace.start()
        slots = pace.spacing.slots
        try:
            exchange = await self.ask(spec, site, uses_jar=spec.logged_in, transport=transport)
        except BaseException:
            pace.finish(time.time())
            raise
        end_turn(pace, slots, exchange)
        if site.hooks and spec.logged_in and not spec.is_robots:
            await review(exchange)
        return exchange

    async def ask(
        self,
        spec: RequestSpec,
        site: SiteSettings | None = None,
        *,
        uses_jar: bool = True,
        transport: Transport | None = None,
    ) -> Exchange:
        """The request itself, for a caller that has taken a turn.

        A link must not change the currency or language of later pages. A site may keep those in
        its session, so a switch is asked as a stranger, unless that would leave a login.
        """
        url, body, linked_from = spec.url, spec.body, spec.linked_from
        site = site or self.settings.at(url, spec.host)
        if linked_from and not site.login and is_switch(url, linked_from):
            uses_jar = False
        jar, keeps_cookies = site.jar, uses_jar and site.keeps_cookies
        max_body = spec.max_body or site.fetch.max_body
        response, failure = None, None
        headers = site.headers
        if keeps_cookies and (cookie := jar.header_for(url)):
            headers = site.headers_with(cookie)
        if spec.extra:
            headers = {name.lower(): (name, value) for name, value in spec.extra} | headers
        method = spec.method or ("GET" if body is None else "POST")
        request = Request(url, list(headers.values()), method, body or b"", site.route)
        self.inflight += 1
        started_at = time.time()
        try:
            if site.hooks:
                # What a hook adds may well be a credential.
                site.private |= await site.hooks.outward(request, spec.is_robots)
                started_at = time.time()
            send = transport or self.client.send
            response = await send(request, timeout=site.fetch.timeout, max_body=max_body)
        except HttpFailure as error:
            failure = error
        finally:
            finished_at = time.time()
            self.inflight -= 1
        if response and keeps_cookies and "set-cookie" in response.fields:
            cookies = response.all("set-cookie")
            jar.store(url, without_preferences(cookies, url) if linked_from else cookies)
        return Exchange(request, site, started_at, finished_at, max_body, response, failure)


async def review(exchange: Exchange) -> None:
    """Pass a whole answer back through the site's hooks."""
    hooks, response = exchange.site.hooks, exchange.response
    if hooks and response and not response.cut:
        verdict = await hooks.back(exchange.request, response, exchange.max_body)
        exchange.response, exchange.failure = verdict


def end_turn(pace: Pace, slots: int, exchange: Exchange) -> None:
    """Errors slow a host down, and each good answer halves the penalty."""
    spacing, response = pace.spacing, exchange.response
    pace.finish(exchange.finished_at)
    exchange.gap, exchange.slots = spacing.owed, slots
    if response and not exchange.is_overloaded:
        spacing.penalty = spacing.penalty / 2 if spacing.penalty > FIRST_PENALTY_SECONDS else 0
    elif response and (rest := retry_after(response, exchange.finished_at)):
        pace.tighten(rest_until=exchange.finished_at + rest)
    elif not (exchange.failure and (exchange.failure.stale or exchange.failure.reason in NOT_SENT)):
        gaps, seconds = _PENALTY_CEILINGS.get(response.status if response else 0, (4, 1.0))
        ceiling = max(gaps * spacing.gap, seconds)
        doubled = 2 * max(spacing.penalty, spacing.gap, FIRST_PENALTY_SECONDS / 2)
        spacing.penalty = min(doubled, ceiling)
