"""Each origin's robots.txt, by RFC 9309. Reading it also shows whether the origin is alive."""

import asyncio
import re
import time
from collections.abc import Awaitable
from dataclasses import dataclass, replace

from cachetools import LRUCache

from crawl_assets.fetch.recorder import Recorder
from crawl_assets.fetch.sender import Exchange, RequestSpec, Send, Sender
from crawl_assets.fetch.settings import SiteSettings
from crawl_assets.fetch.task import Refusal, Row, Task, refusal_row, side_task
from crawl_assets.retry import backoff
from crawl_assets.store.ledger import Ledger
from crawl_assets.store.ledger.robots import RobotsFile
from crawl_assets.web.codings import decode_start
from crawl_assets.web.robots import MAX_ROBOTS_BYTES, Robots
from crawl_assets.web.urls import AS_WRITTEN

CACHE_SECONDS = 86_400
# A file that forbids caching is still not asked for before every page.
MIN_MEMORY_SECONDS = 3_600
GIVEN_UP_SECONDS = 600
MAX_REDIRECTS = 10
MIN_TRIES = 3
FIRST_BACKOFF_SECONDS = 0.5
MAX_SITEMAPS = 1_000
MAX_OWN_FILES, MAX_OWN_BYTES = 2_000, 32 * 2**10
_NOT_WORTH_A_RETRY = ("address", "tls")
_CACHED = Refusal("fetched", "cached")


@dataclass
class Origin:
    expires_at: float
    robots: Robots | None = None
    refusal: Refusal | None = None  # applies to every URL
    owes_sitemaps: bool = False  # it was read for an asset or sitemap, and no page has come yet
    was_closed: bool = False  # the answer was a refusal or another page, as before a login
    saving: Awaitable[object] | None = None  # the write of its file to the ledger

    def serves(self, task: Task) -> bool:
        is_first_page = self.owes_sitemaps and task.target["kind"] == "page"
        return self.expires_at >= time.time() and not is_first_page


def _lifetime(exchange: Exchange) -> float:
    control = exchange.response.fields.get("cache-control", "").lower() if exchange.response else ""
    if "no-store" in control or "no-cache" in control:
        return 0
    max_age = re.search(r"max-age=(\d{1,9})", control)
    return min(int(max_age[1]), CACHE_SECONDS) if max_age else CACHE_SECONDS


def _first_part(exchange: Exchange) -> bytes | None:
    """What can be read of a file that passes the size limit: it is cut, not rejected."""
    assert exchange.response is not None
    body, coding = exchange.response.body, exchange.response.fields.get("content-encoding", "")
    part = decode_start(body, coding, MAX_ROBOTS_BYTES + 1)
    return part if len(part) > MAX_ROBOTS_BYTES else None


def _unreachable(row: Row) -> Refusal:
    if row["reason"] == "address":
        return Refusal("skipped", "address", row["error"])
    is_dead = row["reason"] in ("dns", "connection", "tls", "proxy")
    reason = row["reason"] if is_dead else "robots_unreachable"
    return Refusal("failed", reason, f"{row['url']}: {row['error']}")


class RobotsLookup:
    def __init__(self, ledger: Ledger, sender: Sender, recorder: Recorder, send: Send) -> None:
        self._ledger = ledger
        self._sender, self._send = sender, send
        self._recorder = recorder
        self._asked: list[str] = []
        self._learned: list[RobotsFile] = []
        # Those that the ledger may not hold. A host's queue does not outlive a level without work.
        self._own: LRUCache[str, RobotsFile] = LRUCache(MAX_OWN_FILES)
        self._batch: asyncio.Future[dict[str, RobotsFile]] | None = None

    def _in_next_batch(self) -> "asyncio.Future[dict[str, RobotsFile]]":
        if self._batch is None:
            self._batch = asyncio.ensure_future(self._run_batch())
        return asyncio.shield(self._batch)

    async def _run_batch(self) -> dict[str, RobotsFile]:
        await asyncio.sleep(0.002)
        asked, learned, self._asked, self._learned = self._asked, self._learned, [], []
        self._batch = None
        if learned:
            await asyncio.to_thread(self._ledger.robots.keep, learned)
        return await asyncio.to_thread(self._ledger.robots.fresh, asked) if asked else {}

    async def learn(self, origin: str, task: Task, *, afresh: bool = False) -> Origin:
        """`task` is the URL that needs to know."""
        host = task.target["host"]
        own = side_task(task, "robots", f"{origin}/robots.txt", host)
        site = self._sender.settings.at(origin, host)
        file = None
        if not afresh:
            self._asked.append(origin)
            file = (await self._in_next_batch()).get(origin)
            if (mine := self._own.get(origin)) and mine.expires_at > time.time():
                file = mine
        if file and file.asker == site.asker(file.status):
            row = refusal_row(own, _CACHED)
        else:
            row, file = await self._download(origin, site, own)
        if file is None:
            self._recorder.rows.append(row)
            return Origin(time.time() + GIVEN_UP_SECONDS, refusal=_unreachable(row))
        known = self._obey(file, own, task, row)
        was_moved = not row["url"].endswith("/robots.txt")
        known.was_closed = site.has_credentials and (file.status in (401, 403) or was_moved)
        # A refusal ends when the password is put right.
        if row["requested"] and not known.was_closed:
            self._keep(file, known)
        return known

    def _keep(self, file: RobotsFile, known: Origin) -> None:
        self._own.pop(file.origin, None)
        if file.expires_at > time.time():
            self._learned.append(file)
            # Not waited for here: meanwhile the connection would go to another host.
            known.saving = self._in_next_batch()
        elif len(file.body) <= MAX_OWN_BYTES:
            self._own[file.origin] = replace(file, expires_at=known.expires_at)

    def _obey(self, file: RobotsFile, own: Task, task: Task, row: Row) -> Origin:
        settings, host, url = self._sender.settings, own.target["host"], own.target["url"]
        fetch = settings.of(host).fetch
        robots = Robots(file.body, fetch.user_agent)
        known = Origin(max(file.expires_at, time.time() + MIN_MEMORY_SECONDS), robots)
        delay = robots.crawl_delay or 0
        if delay > fetch.max_wait:
            asked = f"robots.txt asks for {delay:g} s, and max_wait is {fetch.max_wait:g} s"
            known.refusal = Refusal("skipped", "crawl_delay", asked)
        elif delay:
            self._sender.pace(host).tighten(crawl_delay=delay)
        facts: Row = {"crawl_delay": robots.crawl_delay}
        if settings.job.reads_sitemaps and task.target["kind"] != "page":
            known.owes_sitemaps = True
        elif settings.job.reads_sitemaps:
            named = robots.sitemaps[:MAX_SITEMAPS] or ["/sitemap.xml"]
            links = (AS_WRITTEN.link(sitemap, url) for sitemap in named)
            facts["sitemaps"] = [link.url for link in links if link]
        if row["url"] != url:
            # The request was a redirect's last hop, and these facts are the asking origin's.
            self._recorder.rows.append(row | {"final": False})
            row = refusal_row(own, _CACHED)
        self._recorder.rows.append(row | facts | {"status": file.status})
        return known

    async def _download(
        self, origin: str, site: SiteSettings, own: Task
    ) -> tuple[Row, RobotsFile | None]:
        """The last request's row, still to be recorded, and the file unless it is unreachable."""
        tries = max(self._sender.settings.of(own.target["host"]).fetch.retries + 1, MIN_TRIES)
        hop, hops, by_worker = own, 0, False
        while True:
            url, host = hop.target["url"], hop.target["host"]
            spec = RequestSpec(url, host, max_body=4 * MAX_ROBOTS_BYTES, is_robots=True)
            exchange = await self._send(spec)
            row, body = await self._recorder.judge(hop, exchange)
            await self._recorder.archive(hop, exchange, row)
            status = row.get("status") or 0
            by_worker |= exchange.worker is not None  # whose word serves nobody else
            if row["reason"] == "too_large" and (part := _first_part(exchange)) is not None:
                row.update(outcome="fetched", reason=None, error=None)
                body = part
            target = AS_WRITTEN.link(exchange.location() or "")
            if target and hops < MAX_REDIRECTS:
                hop, hops = side_task(own, "robots", target.url, target.host), hops + 1
            elif row["outcome"] == "fetched" or (
                400 <= status < 500 and not exchange.is_overloaded
            ):
                # Any other answer, endless redirects included, means that there are no rules.
                rules = body[: MAX_ROBOTS_BYTES + 1] if 200 <= status < 300 else b""
                lifetime = 0 if by_worker else _lifetime(exchange)
                expires_at = time.time() + lifetime
                return row, RobotsFile(origin, status, rules, expires_at, site.asker(status))
            elif not exchange.is_stale:
                own.tries += 1
                if own.tries >= tries or row["reason"] in _NOT_WORTH_A_RETRY:
                    return row, None
                hop, hops = own, 0
            self._recorder.rows.append(row | {"final": False})
            if hop is own and own.tries:
                await asyncio.sleep(backoff(own.tries, FIRST_BACKOFF_SECONDS, 30))
