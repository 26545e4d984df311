"""Receivers, and the sources that workers have sent to them."""

from dataclasses import dataclass

from crawl_assets.store.ledger.database import Store
from crawl_assets.store.ledger.declare import declare

receivers = declare("receivers", {"name": str, "is_open": bool}, key="name")


@dataclass(frozen=True)
class Received:
    path: str  # in the lake
    receiver: str
    worker: str
    jobs: int
    created_at: float
    is_withdrawn: bool = False


received = declare("received", Received, key="path", indexed=["receiver"])


class Receivers(Store):
    def put(self, name: str, *, is_open: bool) -> None:
        self.db.upsert(receivers, [{"name": name, "is_open": is_open}])

    def all(self) -> dict[str, bool]:
        """Whether each is open."""
        return {row.name: row.is_open for row in self.db.select(receivers)}

    def has(self, path: str) -> bool:
        return bool(self.db.select(received, path=path))

    def add(self, source: Received) -> None:
        self.db.insert(received, [vars(source)])

    def sources(self, name: str) -> list[Received]:
        """Oldest first, without the withdrawn."""
        rows = self.db.select(received, receiver=name, is_withdrawn=False)
        return sorted((Received(*row) for row in rows), key=lambda source: source.created_at)

    def withdraw(self, worker: str) -> int:
        own = (received.c.worker == worker, ~received.c.is_withdrawn)
        return self.db.change(received.update().where(*own).values(is_withdrawn=True))
