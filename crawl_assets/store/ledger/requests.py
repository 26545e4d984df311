"""What has been asked from outside, kept so that asking again changes nothing."""

from typing import NamedTuple

import sqlalchemy as sa

from crawl_assets.store.ledger.database import Store
from crawl_assets.store.ledger.declare import declare

submitted_levels = declare(
    "handed_levels", {"crawl": str, "level": int, "digest": str}, key="crawl level"
)


class Answered(NamedTuple):
    digest: str  # of what was asked
    crawl: str


request_keys = declare("request_keys", Answered, sa.Column("key", sa.Text), key="key")


class Requests(Store):
    def answered(self, key: str) -> Answered | None:
        rows = self.db.select(request_keys, key=key)
        return Answered(rows[0].digest, rows[0].crawl) if rows else None

    def remember(self, key: str, answered: Answered) -> None:
        self.db.upsert(request_keys, [{"key": key, **answered._asdict()}])

    def levels_submitted(self, crawl: str) -> int:
        """They are handed over in order, so this is also the next one's number."""
        query = sa.select(sa.func.count()).where(submitted_levels.c.crawl == crawl)
        return self.db.rows(query)[0][0]

    def level_digest(self, crawl: str, level: int) -> str | None:
        rows = self.db.select(submitted_levels, crawl=crawl, level=level)
        return rows[0].digest if rows else None

    def add_level(self, crawl: str, level: int, digest: str) -> None:
        self.db.insert(submitted_levels, [{"crawl": crawl, "level": level, "digest": digest}])
