"""Each shard's place in its lifecycle: active, draining or paused."""

from collections.abc import Iterable
from dataclasses import dataclass

from crawl_assets.store.ledger.cells import Cell
from crawl_assets.store.ledger.database import Store
from crawl_assets.store.ledger.declare import declare


@dataclass(frozen=True)
class Shard:
    shard: int
    state: str = "active"
    generation: int = 0
    reason: str = ""
    changed_at: float | None = None


# A shard that was never changed has no row.
shards = declare("shards", Shard, key="shard")


class Shards(Store):
    def all(self, count: int) -> list[Shard]:
        known = {row.shard: Shard(**row._mapping) for row in self.db.rows(shards.select())}
        return [known.get(number) or Shard(number) for number in range(count)]

    def closed(self) -> set[int]:
        """Those that take no new work."""
        return {row.shard for row in self.db.select(shards) if row.state != "active"}

    def admitted(self, cells: Iterable[Cell]) -> list[Cell]:
        """Those that may be taken. A draining shard still extracts what it has fetched."""
        states = {row.shard: row.state for row in self.db.rows(shards.select())}
        return [
            cell
            for cell in cells
            if (state := states.get(cell.shard, "active")) == "active"
            or (state, cell.state) == ("draining", "fetched")
        ]

    def put(self, shard: Shard) -> None:
        self.db.upsert(shards, [vars(shard)])
