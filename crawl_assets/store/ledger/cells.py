"""Cells: one level of one shard, the unit of work, lease, commit and backfill."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from crawl_assets.errors import CrawlError, StaleWriterError
from crawl_assets.store.ledger.database import Store
from crawl_assets.store.ledger.declare import Big, declare
from crawl_assets.store.ledger.owners import Owners


@dataclass(frozen=True)
class Cell:
    crawl: str
    level: int
    shard: int
    planned: Big
    state: str = "planned"  # then "fetched", then "extracted"
    owner: str | None = None
    generation: int = 0
    fetch_counts: dict[str, Any] = field(default_factory=dict)
    extract_counts: dict[str, Any] = field(default_factory=dict)
    compacted: bool = False  # its extracted rows are those in the crawl's compacted files
    reported: str = "planned"  # the last state that Dagster was told of

    def __str__(self) -> str:
        return f"level {self.level}, shard {self.shard} of {self.crawl}"


cells = declare("cells", Cell, key="crawl level shard")


def _generation_of(cell: Cell) -> dict[str, Any]:
    return {name: getattr(cell, name) for name in ("crawl", "level", "shard", "generation")}


class Cells(Store):
    def add(self, new: Iterable[Cell]) -> None:
        self.db.insert(cells, [vars(cell) for cell in new])

    def _where(self, *conditions: Any) -> list[Cell]:
        query = cells.select().where(*conditions).order_by(cells.c.level, cells.c.shard)
        return [Cell(**row._mapping) for row in self.db.rows(query)]

    def of(self, crawl: str, level: int | None = None) -> list[Cell]:
        """A shard with nothing to fetch in a level has no cell."""
        place = {"crawl": crawl} if level is None else {"crawl": crawl, "level": level}
        return [Cell(**row._mapping) for row in self.db.select(cells, **place)]

    def find(self, crawl: str, level: int, shard: int) -> Cell | None:
        return next((cell for cell in self.of(crawl, level) if cell.shard == shard), None)

    def counts(self, crawl: str) -> dict[str, int]:
        """For a crawl that has no summary yet: what its committed cells add up to."""
        own = self.of(crawl)
        sums = {n: sum(cell.fetch_counts.get(n, 0) for cell in own) for n in ("fetched", "failed")}
        return sums | {"levels": len({cell.level for cell in own})}

    def unfinished(self, crawl: str | None = None) -> list[Cell]:
        return self._where(crawl is None or cells.c.crawl == crawl, cells.c.state != "extracted")

    def open(self, crawl: str, owners: Collection[str]) -> list[Cell]:
        """Those that are unfinished, or that one of these owners holds."""
        is_open = (cells.c.state != "extracted") | cells.c.owner.in_(owners)
        return self._where(cells.c.crawl == crawl, is_open)

    def unreported(self, crawl: str) -> list[Cell]:
        return self._where(cells.c.crawl == crawl, cells.c.reported != cells.c.state)

    def uncompacted(self, crawl: str | None = None) -> list[Cell]:
        return self._where(crawl is None or cells.c.crawl == crawl, ~cells.c.compacted)

    def take(self, cell: Cell, owner: str, living: Collection[str]) -> Cell:
        """Own a cell under a new generation, which shuts out whoever had it before."""
        with self.db.write():
            (row,) = self.db.select(cells, crawl=cell.crawl, level=cell.level, shard=cell.shard)
            current = Cell(**row._mapping)
            if current.owner in living and current.owner != owner:
                raise CrawlError(f"Another process is working on {cell}. Try again when it ends.")
            if current.owner and current.owner != owner:
                Owners(self.db).remove(current.owner)  # so that it stops, if it is only frozen
            return self.update(current, owner=owner, generation=current.generation + 1)

    def update(self, cell: Cell, **values: Any) -> Cell:
        """Change a cell, provided that it is still of this generation."""
        values = values or {"generation": cell.generation}
        if not self.db.update(cells, _generation_of(cell), **values):
            raise StaleWriterError(f"Another process has taken over {cell}.")
        return replace(cell, **values)

    def mark_reported(self, cell: Cell) -> None:
        self.db.update(cells, _generation_of(cell), reported=cell.state)

    def mark_compacted(self, crawl: str) -> None:
        self.db.update(cells, {"crawl": crawl}, compacted=True)

    def release(self, owner: str, crawl: str) -> None:
        self.db.update(cells, {"crawl": crawl, "owner": owner}, owner=None)
