"""What a plan starts from: what the last plan of each of its shards left, and those cells' rows.

Each such file names the shards that have yet to read it. A plan takes its own off the list, and
the last to do so retires the file. So shards can be grouped anew between any two plans.
"""

from collections.abc import Sequence
from dataclasses import replace

from crawl_assets.frontier.exchange import in_shards
from crawl_assets.store.ledger.cells import Cell
from crawl_assets.store.ledger.files import File
from crawl_assets.store.tables.columns import Table
from crawl_assets.store.tables.pending import shards_of
from crawl_assets.store.tables.store import CrawlStore
from crawl_assets.store.tables.stored import DEFERRED, OFFERS, PLANNED, QUEUE, SPENT

_KINDS = [table.name for table in (PLANNED, QUEUE, SPENT, OFFERS)]
KEPT_ROWS = 10_000


class _OwnPaths(set[str]):
    """Of the files that this group's last plan left, which hold no other group's rows."""


def next_level(store: CrawlStore) -> int:
    """Levels rise for each shard, and a link is not planned for an earlier level than its own."""
    if store.shards is None:
        last = store.ledger.crawls.last_level(store.crawl)
        return last.level + 1 if last else 0
    after = [(file.level or 0) + 1 for file in store.own_files(SPENT)]
    return max([*after, *(file.level or 0 for file in store.own_files(OFFERS))])


class Inputs:
    def __init__(self, store: CrawlStore, level: int) -> None:
        self._store, self._level = store, level
        self._shards = store.shards or frozenset(range(store.home.shards))
        self.files = [f for f in store.ledger.files.live(store.crawl, _KINDS) if store.is_own(f)]
        # Whether the crawl is, or has until now been, planned in parts.
        self.is_split = store.shards is not None or any(
            file.kind in (SPENT.name, OFFERS.name) and file.shards for file in self.files
        )
        self.cells = self._last_cells()
        self._kept: list[File] = []

    def _last_cells(self) -> list[Cell]:
        cells, crawl = self._store.ledger.cells, self._store.crawl
        if not self.is_split:
            return cells.of(crawl, self._level - 1)
        return [
            cell
            for file in self.of(PLANNED)
            for cell in cells.of(crawl, file.level)
            if cell.shard in self._readers(file)
        ]

    def _readers(self, file: File) -> frozenset[int]:
        return shards_of(file, self._store.home) & self._shards

    def of(self, table: Table) -> list[File]:
        return [file for file in self.files if file.kind == table.name]

    def _is_shared(self, file: File) -> bool:
        if file.kind == DEFERRED.name:  # which may date from any earlier grouping
            return self.is_split or file.shards is not None
        return self.is_split and file.path not in self._store.caches.get(_OwnPaths, ())

    def keep_large(self, table: Table) -> str:
        """Gives the rows of files that are no longer inputs, and so stay for the next plan.

        A file is written again only when the smaller ones add up to as many rows.
        """
        files = sorted(self.of(table), key=lambda file: file.rows)
        kept = []
        while files and not self._is_shared(largest := files.pop()):
            if largest.rows < KEPT_ROWS or largest.rows <= sum(file.rows for file in files):
                break
            kept.append(largest)
            self.files.remove(largest)
        self._kept += kept
        return self._store.over(table, kept)

    def rows(self, table: Table) -> str:
        store, files = self._store, self.of(table)
        shared = list(filter(self._is_shared, files))
        parts = [f"FROM {store.over(table, [file for file in files if file not in shared])}"]
        parts += (
            f"FROM {store.over(table, [file])} WHERE {in_shards(store, self._readers(file))}"
            for file in shared
        )
        return f"({' UNION ALL BY NAME '.join(parts)})" if shared else store.over(table, files)

    def cell_files(self, table: Table) -> list[File]:
        places = {(cell.level, cell.shard) for cell in self.cells}
        levels = sorted({level for level, _ in places})
        files = (file for level in levels for file in self._store.files(table, level))
        return [file for file in files if (file.level, file.shard) in places]

    def cell_rows(self, table: Table) -> str:
        if self.is_split:
            return self._store.over(table, self.cell_files(table))
        return self._store.source(table, self._level - 1)

    def replace_with(self, new: Sequence[File]) -> None:
        """Inside the plan's transaction. Other groups may have taken their parts meanwhile."""
        store, files, paths = self._store, self._store.ledger.files, {f.path for f in self.files}
        read = self.files
        if store.shards is not None:
            live = files.live(store.crawl, [*_KINDS, DEFERRED.name])
            read = [file for file in live if file.path in paths]
        left = {file: shards_of(file, store.home) - self._shards for file in read}
        files.retire([file for file, shards in left.items() if not shards])
        files.add([*(replace(f, shards=shards) for f, shards in left.items() if shards), *new])
        own = (file.path for file in (*new, *self._kept) if file.kind != OFFERS.name)
        store.caches[_OwnPaths] = _OwnPaths(own)
