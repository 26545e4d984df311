"""An operator's rules, which outlive any crawl: URLs to ignore and page budgets for domains."""

from crawl_assets.store.ledger.database import Store
from crawl_assets.store.ledger.declare import Big, declare

ignores = declare("ignores", {"pattern": str, "note": str}, key="pattern")
budgets = declare("budgets", {"domain": str, "max_pages": Big}, key="domain")


class Rules(Store):
    def ignore(self, pattern: str, note: str = "") -> None:
        self.db.upsert(ignores, [{"pattern": pattern, "note": note}])

    def stop_ignoring(self, pattern: str) -> bool:
        return self.db.delete(ignores, pattern=pattern)

    def ignored(self) -> dict[str, str]:
        """Each pattern's note."""
        return {row.pattern: row.note for row in self.db.select(ignores)}

    def set_budget(self, domain: str, max_pages: int) -> None:
        self.db.upsert(budgets, [{"domain": domain, "max_pages": max_pages}])

    def remove_budget(self, domain: str) -> bool:
        return self.db.delete(budgets, domain=domain)

    def budgets(self) -> dict[str, int]:
        return {row.domain: row.max_pages for row in self.db.select(budgets)}
