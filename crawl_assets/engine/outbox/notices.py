"""Finding what should be told. It is read from the ledger, so no kill can lose a notice."""

from crawl_assets.engine.outbox.conditions import queue_changes
from crawl_assets.engine.webhook_levels import is_level_done
from crawl_assets.store.home import Home
from crawl_assets.store.ledger.crawls import Crawl
from crawl_assets.store.ledger.outbox import Message

_NOTICED_UNTIL = "noticed_until"
# A crawl's time of ending is taken a little before it is committed.
OVERLAP_SECONDS = 120.0
# Crawls that ended longer than this before a home's first sender started are no longer news.
FIRST_LOOK_SECONDS = 3600.0
MAX_CHECKS = 10


class Notices:
    def __init__(self, home: Home) -> None:
        self._home = home
        ledger = self._ledger = home.ledger
        first = str(ledger.now() - FIRST_LOOK_SECONDS)
        self._first = float(ledger.settings.fix("noticed_from", first))
        self._until = float(ledger.settings.get(_NOTICED_UNTIL) or self._first)
        self._levels_told: dict[str, int] = {}

    def queue(self) -> None:
        ledger, now = self._ledger, self._ledger.now()
        crawls = ledger.crawls.active_since(max(self._until - OVERLAP_SECONDS, self._first))
        told, self._levels_told = self._levels_told, {}
        for crawl in crawls:
            if crawl.options.callback_url:
                self._queue_callbacks(crawl, told.get(crawl.crawl, 0))
            self._queue_alerts(crawl)
            if crawl.state == "done":
                queue_changes(self._home, crawl)
        if now - self._until > OVERLAP_SECONDS:
            ledger.settings.put(_NOTICED_UNTIL, str(now))
            self._until = now

    def _queue_callbacks(self, crawl: Crawl, level: int) -> None:
        ledger, name = self._ledger, crawl.crawl
        while level < ledger.requests.levels_submitted(name) and is_level_done(ledger, name, level):
            facts = {"event": "level.done", "level": level}
            ledger.outbox.add(Message(f"level:{name}:{level}", "callback", name, facts))
            level += 1
        self._levels_told[name] = level
        # A caller ends its own crawl, so only a failure is news to it.
        endings = ("failed",) if crawl.driver == "caller" else ("done", "failed", "cancelled")
        if crawl.state in endings:
            key = f"{crawl.state}:{name}:{crawl.epoch}"
            ledger.outbox.add(Message(key, "callback", name, {"event": f"crawl.{crawl.state}"}))

    def _queue_alerts(self, crawl: Crawl) -> None:
        outbox, name = self._ledger.outbox, crawl.crawl
        if crawl.state == "failed" or crawl.is_waiting_for_space:
            text = f"{name} is {crawl.state}: {crawl.error}"
            facts = {"job": crawl.job, "state": crawl.state, "error": crawl.error}
            outbox.alert(f"{name}:{crawl.epoch}", "crawl.failed", text, name, **facts)
        if checks := (crawl.summary or {}).get("failed_checks"):
            more = [f"and {len(checks) - MAX_CHECKS:,} more"] if len(checks) > MAX_CHECKS else []
            text = "\n".join([f"{name} is unhealthy", *map(str, checks[:MAX_CHECKS]), *more])
            outbox.alert(name, "check.failed", text, name, job=crawl.job, checks=checks)
