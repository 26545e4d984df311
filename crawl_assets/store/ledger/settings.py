"""Named values that hold for a whole home."""

from crawl_assets.store.ledger.database import Store
from crawl_assets.store.ledger.declare import declare

settings = declare("settings", {"name": str, "value": str}, key="name")


class Settings(Store):
    def get(self, name: str) -> str | None:
        rows = self.db.select(settings, name=name)
        return rows[0].value if rows else None

    def put(self, name: str, value: str) -> None:
        self.db.upsert(settings, [{"name": name, "value": value}])

    def fix(self, name: str, value: str) -> str:
        """Set a value unless it has one, and give the one that holds."""
        if (found := self.get(name)) is not None:
            return found
        with self.db.write():
            value = self.get(name) or value
            self.put(name, value)
        return value
