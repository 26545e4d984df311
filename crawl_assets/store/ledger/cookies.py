"""An unfinished crawl's cookies, sealed, so that its next process is the same visitor."""

from collections.abc import Mapping

from crawl_assets.store.ledger.database import Store
from crawl_assets.store.ledger.declare import declare

cookies = declare("cookies", {"crawl": str, "site": str, "sealed": str}, key="crawl site")


class Cookies(Store):
    def put(self, crawl: str, sealed: Mapping[str, str]) -> None:
        rows = [{"crawl": crawl, "site": site, "sealed": text} for site, text in sealed.items()]
        self.db.upsert(cookies, rows)

    def of(self, crawl: str) -> dict[str, str]:
        return {row.site: row.sealed for row in self.db.select(cookies, crawl=crawl)}

    def drop(self, crawl: str) -> None:
        self.db.delete(cookies, crawl=crawl)
