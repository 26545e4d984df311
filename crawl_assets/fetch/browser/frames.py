"""Whether a frame may be loaded. It is a navigation, so scope and robots.txt decide."""

import asyncio
import time

from cachetools import LRUCache

from crawl_assets.fetch.politeness.robots_cache import Origin, RobotsLookup
from crawl_assets.fetch.recorder import Recorder
from crawl_assets.fetch.sender import Sender
from crawl_assets.fetch.task import Refusal, Task
from crawl_assets.store.ledger import Ledger
from crawl_assets.web.globs import Globs
from crawl_assets.web.urls import host_of, origin_of

MAX_ORIGINS = 1_000


class FrameRules:
    def __init__(self, ledger: Ledger, sender: Sender, recorder: Recorder) -> None:
        job = sender.settings.job
        self._domains = tuple(f".{domain}" for domain in job.scope.domains)
        self._seeds = {host_of(url).removeprefix("www.") for url in job.start_urls}
        self._include, self._exclude = Globs(job.scope.include), Globs(job.scope.exclude)
        # Within the page's turn: waiting for a host's turn while holding one could wait for ever.
        self._origins = RobotsLookup(ledger, sender, recorder, sender.ask)
        self._known: LRUCache[str, asyncio.Future[Origin]] = LRUCache(MAX_ORIGINS)

    def _in_scope(self, url: str, page_host: str) -> bool:
        host = host_of(url)
        if self._domains:
            is_ours = host == page_host or f".{host}".endswith(self._domains)
        else:
            bare = host.removeprefix("www.")
            is_ours = bare in self._seeds or bare == page_host.removeprefix("www.")
        is_included = not self._include or self._include.matches(url)
        return is_ours and is_included and not self._exclude.matches(url)

    async def refusal(self, frame: Task, page_host: str) -> Refusal | None:
        url = frame.target["url"]
        if not self._in_scope(url, page_host):
            return Refusal("skipped", "scope")
        origin = origin_of(url)
        learning = self._known.get(origin)
        if learning is None or (learning.done() and learning.result().expires_at < time.time()):
            learning = asyncio.ensure_future(self._origins.learn(origin, frame))
            self._known[origin] = learning
        known = await asyncio.shield(learning)
        if known.robots and not known.robots.allows(url):
            return Refusal("skipped", "robots", f"{origin}/robots.txt forbids it")
        return known.refusal
