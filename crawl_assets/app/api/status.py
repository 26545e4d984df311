"""A crawl as the API shows it."""

import threading
import time
from typing import Any

from crawl_assets.app.api.models import Callback, CrawlOverview, CrawlStatus
from crawl_assets.store.home import Home
from crawl_assets.store.ledger import Ledger
from crawl_assets.store.ledger.crawls import Crawl
from crawl_assets.store.tables.summary import summarise

# However often a running crawl is polled, counting it takes no more than this share of the time.
COUNTING_SHARE = 0.05


def overview(ledger: Ledger, crawl: Crawl) -> CrawlOverview:
    """From the ledger alone. An unfinished crawl's counts are those of its committed cells."""
    counts = crawl.summary or ledger.cells.counts(crawl.crawl)
    return CrawlOverview.model_validate(counts | vars(crawl))


class Statuses:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._one_at_a_time = threading.Lock()
        self._recent: dict[object, tuple[float, dict[str, Any]]] = {}

    def of(self, crawl: Crawl) -> CrawlStatus:
        callbacks = [
            Callback.model_validate({"level": None} | message.facts | vars(message))
            for message in self._home.ledger.outbox.callbacks(crawl.crawl)
            if message.state != "sent"
        ]
        counts = crawl.summary or self._counts(crawl)
        checks = [str(check) for check in counts.get("failed_checks", [])]
        return CrawlStatus.model_validate(
            counts | vars(crawl) | {"callbacks": callbacks, "failed_checks": checks}
        )

    def _counts(self, crawl: Crawl) -> dict[str, Any]:
        home = self._home
        # A commit makes the counts stale at once, so they never lag behind a level's report.
        key = (
            crawl.crawl,
            crawl.state,
            *(cell.state for cell in home.ledger.cells.of(crawl.crawl)),
        )
        with self._one_at_a_time:
            began = time.monotonic()
            self._recent = {k: kept for k, kept in self._recent.items() if kept[0] > began}
            if key not in self._recent:
                with home.duckdb() as db:
                    counts = summarise(home, db, crawl.crawl)
                self._recent[key] = (began + (time.monotonic() - began) / COUNTING_SHARE, counts)
            return self._recent[key][1]
