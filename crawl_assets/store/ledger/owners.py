"""The processes that hold work, each with one heartbeat for all that it holds."""

from crawl_assets.store.ledger.database import Store
from crawl_assets.store.ledger.declare import declare

owners = declare(
    "owners", {"owner": str, "machine": str, "pid": int, "heartbeat_at": float}, key="owner"
)


class Owners(Store):
    def beat(self, owner: str, machine: str, pid: int) -> None:
        row = {"owner": owner, "machine": machine, "pid": pid, "heartbeat_at": self.db.now()}
        self.db.upsert(owners, [row])

    def beating_since(self, moment: float) -> dict[str, str]:
        """Each such owner's machine."""
        rows = self.db.rows(owners.select().where(owners.c.heartbeat_at >= moment))
        return {row.owner: row.machine for row in rows}

    def knows(self, owner: str) -> bool:
        return bool(self.db.select(owners, owner=owner))

    def remove(self, owner: str) -> None:
        self.db.delete(owners, owner=owner)
