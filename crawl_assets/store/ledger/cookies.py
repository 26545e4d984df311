"""An unfinished crawl's cookies, sealed, so that its next process is the same visitor."""

from collections.abc import Mapping

import sqlalchemy as sa

from crawl_assets.store.ledger.database import Store
from crawl_assets.store.ledger.declare import metadata

cookies = sa.Table(
    "cookies",
    metadata,
    sa.Column("crawl", sa.Text, primary_key=True),
    sa.Column("site", sa.Text, primary_key=True),
    sa.Column("sealed", sa.Text, nullable=False),
)


class Cookies(Store):
    def put(self, crawl: str, sealed: Mapping[str, str]) -> None:
        rows = [{"crawl": crawl, "site": site, "sealed": text} for site, text in sealed.items()]
        self.db.upsert(cookies, rows)

    def of(self, crawl: str) -> dict[str, str]:
        rows = self.db.rows(cookies.select().where(cookies.c.crawl == crawl))
        return {row.site: row.sealed for row in rows}

    def drop(self, crawl: str) -> None:
        self.db.change(cookies.delete().where(cookies.c.crawl == crawl))
