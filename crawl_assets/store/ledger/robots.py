"""Each origin's robots.txt, as it was given to one kind of asker, kept until it expires."""

from collections.abc import Sequence
from dataclasses import dataclass

from crawl_assets.store.ledger.database import Store
from crawl_assets.store.ledger.declare import declare


@dataclass(frozen=True)
class RobotsFile:
    origin: str
    status: int
    body: bytes
    expires_at: float
    asker: str = ""  # a digest of who asked. Another's copy is replaced, and never used


robots = declare("robots", RobotsFile, key="origin", indexed=["expires_at"])


class RobotsCache(Store):
    def fresh(self, origins: Sequence[str]) -> dict[str, RobotsFile]:
        query = robots.select().where(robots.c.expires_at > self.db.now())
        rows = self.db.rows_in(query, robots.c.origin, origins)
        return {row.origin: RobotsFile(*row) for row in rows}

    def keep(self, entries: Sequence[RobotsFile]) -> None:
        with self.db.write():
            self.db.change(robots.delete().where(robots.c.expires_at <= self.db.now()))
            self.db.upsert(robots, [vars(entry) for entry in entries])
