"""Looking after a home between crawls: a fresh snapshot, and no retired files."""

import time

from crawl_assets.store.home import Home
from crawl_assets.store.tables.snapshot import publish_snapshot, repair_snapshot
from crawl_assets.store.tables.sweep import delete_retired

# However large the home, publishing takes no more than this share of the time.
PUBLISH_SHARE = 0.03
MAX_AGE_SECONDS = 60


class Upkeep:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._published: object = None
        self._rest_until = 0.0

    def poll(self) -> None:
        """Call it often. Runs publish their own work; this shows what happens between them."""
        home, began = self._home, time.monotonic()
        if began < self._rest_until:
            return
        now = home.ledger.now()
        states = {
            (c.crawl, c.state) for c in home.ledger.crawls.active_since(now - MAX_AGE_SECONDS)
        }
        marks = (now // MAX_AGE_SECONDS, states)
        if marks != self._published:
            publish_snapshot(home)
            self._published = marks
        else:
            repair_snapshot(home)
        # Only now, since the snapshot before may still have named them.
        delete_retired(home)
        self._rest_until = began + (time.monotonic() - began) / PUBLISH_SHARE
