"""Telling whoever watches a crawl that it stands still for want of workers."""

import time

from crawl_assets.store.context import CrawlContext

QUIET_SECONDS = 5.0
TEXT = "Waiting for workers. They need `crawl up` here, and run `crawl worker --server URL`."


class Notice:
    def __init__(self, context: CrawlContext) -> None:
        self._home, self._journal = context.home, context.journal
        self._look_at = time.monotonic() + QUIET_SECONDS

    def update(self, *, has_news: bool) -> None:
        progress, now = self._journal.progress, time.monotonic()
        if not has_news and now < self._look_at:
            return
        self._look_at, text = now + QUIET_SECONDS, ""
        if not has_news:
            ledger, own = self._home.ledger, self._home.liveness.owner
            if shards := {shard for owner, shard in ledger.claims.unattended() if owner == own}:
                is_closed = shards <= ledger.shards.closed()
                text = f"Waiting for `crawl shard resume {min(shards)}`." if is_closed else TEXT
        if text != progress.waiting:
            progress.waiting = text
            if text:
                self._journal.warn("workers", text)
