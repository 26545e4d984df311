"""One crawl's files, as SQL reads and writes them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from crawl_assets.store.home import Home
from crawl_assets.store.ledger.cells import Cell
from crawl_assets.store.ledger.files import File
from crawl_assets.store.tables.columns import Table
from crawl_assets.store.tables.sources import source
from crawl_assets.store.tables.stored import URLS, is_extracted
from crawl_assets.store.tables.writer import FileWriter
from crawl_assets.store.warehouse import Connection, identifier, literal, sized_for

# Reading costs about 0.3 ms a file, so lists are merged at this length.
MERGE_AT = 16
# A reader that listed a file before it was retired has this long to finish.
RETIRED_SECONDS = 300.0
ONE_THREAD_BYTES = 32 * 2**20  # of the files that are merged
T = TypeVar("T")


def is_compacted(home: Home, crawl: str) -> bool:
    """And its tables are still in the lake."""
    return bool(home.ledger.files.live(crawl, [URLS.name]))


class CrawlStore(FileWriter):
    def __init__(self, home: Home, crawl: str, db: Connection) -> None:
        super().__init__(home, crawl)
        self.ledger = home.ledger
        self.db = db
        self.shards: frozenset[int] | None = None  # those that this process plans. None is all
        self.caches: dict[Any, Any] = {}  # by class. They go with the shards, unless `is_lasting`
        self.has_shard_function = False

    def keep_to(self, shards: frozenset[int]) -> None:
        self.shards = None if len(shards) == self.home.shards else shards
        self.caches = {k: v for k, v in self.caches.items() if getattr(k, "is_lasting", False)}

    def cached(self, kind: Callable[..., T], *arguments: Any) -> T:
        """The one of its class, which is made at first use from the store and `arguments`."""
        if kind not in self.caches:
            self.caches[kind] = kind(self, *arguments)
        return self.caches[kind]

    def is_own(self, file: File) -> bool:
        """Whether it may hold rows of this process's shards."""
        held = file.shards if file.shard is None else {file.shard}
        return self.shards is None or held is None or not self.shards.isdisjoint(held)

    def may_merge(self, file: File) -> bool:
        """Of the groups that read a file, only one may."""
        return self.shards is None or min(file.shards or [0]) in self.shards

    def is_unshared(self, file: File) -> bool:
        return self.shards is None or (file.shards is not None and file.shards <= self.shards)

    def write_query(
        self,
        table: Table,
        query: str,
        level: int | None = None,
        shard: int | None = None,
        *,
        any_order: bool = False,
    ) -> File:
        """`any_order` lets each thread write its rows as they come, which is quicker."""
        path = self.new_path(table.name, "parquet", level, shard)
        columns = ", ".join(
            f"{identifier(name)}::{kind} AS {identifier(name)}"
            for name, kind in table.types.items()
        )
        with self.home.lake.create(path) as local:
            # Groups are cut by size where rows are long, to bound the writer's memory.
            group = 2048 if {"markdown", "chunk", "_spec"} & table.types.keys() else 65536
            order = ", PRESERVE_ORDER false" if any_order else ""
            ((rows,),) = self.db.execute(
                f"COPY (SELECT {columns} FROM ({query})) TO {literal(str(local))} (FORMAT parquet, "
                f"COMPRESSION zstd, COMPRESSION_LEVEL 1, ROW_GROUP_SIZE {group}{order})"
            ).fetchall()
            size = local.stat().st_size
        return File(path, self.crawl, table.name, level, shard, rows, size, table.layout)

    def write_if_any(self, table: Table, query: str) -> list[File]:
        """No file where the query gives no row."""
        if (file := self.write_query(table, query)).rows:
            return [file]
        self.home.lake.delete(file.path)
        return []

    def write_merged(
        self, table: Table, files: Sequence[File], query: str, *place: int | None
    ) -> File:
        """`query` gives the rows of `files` in their order."""
        with sized_for(self.db, is_small=sum(file.bytes for file in files) < ONE_THREAD_BYTES):
            return self.write_query(table, query, *place)

    def files(self, table: Table, level: int | None = None, shard: int | None = None) -> list[File]:
        return self.ledger.files.live(self.crawl, [table.name], level, shard)

    def own_files(self, table: Table) -> list[File]:
        return list(filter(self.is_own, self.files(table)))

    def own_source(self, table: Table, level: int | None = None) -> str:
        """As `source`, but it opens no file that is for other groups' shards alone."""
        if self.shards is None:
            return self.source(table, level)
        return self.over(table, list(filter(self.is_own, self.files(table, level))))

    def over(self, table: Table, files: Sequence[File], redone: Sequence[Cell] = ()) -> str:
        return source(self.home.lake, table, files, redone)

    def source(self, table: Table, level: int | None = None, shard: int | None = None) -> str:
        """SQL for the crawl's rows of a table, or for those of one level or cell."""
        with self.ledger.read():
            files = self.ledger.files.covering(self.crawl, table.name, level, shard)
            is_compacted = any(file.level is None for file in files)
            redone = []
            if is_compacted and is_extracted(table.name):
                redone = self.ledger.cells.uncompacted(self.crawl)
        rows = self.over(table, files, redone)
        if not is_compacted or (level is None and shard is None):
            return rows
        place = {"level": level, "shard": shard}
        where = " AND ".join(f"{name} = {n}" for name, n in place.items() if n is not None)
        return f"(FROM {rows} WHERE {where})"

    def since(self, table: Table, level: int) -> str:
        """SQL for the rows of that level and later ones, in this process's shards."""
        files = [
            file for file in self.own_files(table) if file.level is None or file.level >= level
        ]
        return f"(FROM {self.over(table, files)} WHERE level >= {level})"

    def some_rows(self, table: Table, level: int, shard: int) -> str:
        """SQL for a few of a cell's rows, from as few files as may be."""
        own = [file for file in self.files(table, level, shard) if file.rows]
        return self.over(table, own[:1]) if own else self.source(table, level, shard)

    def merge_small(self, table: Table, files: Sequence[File], shard: int | None = None) -> None:
        """Keep a list of files short. Only the smaller ones are rewritten, so cost stays low."""
        if len(files) < MERGE_AT:
            return
        by_size = sorted(files, key=lambda file: file.rows)
        while len(by_size) > 2 and by_size[-1].rows > sum(file.rows for file in by_size[:-1]):
            by_size.pop()
        level = max(file.level or 0 for file in by_size)
        merged = self.write_merged(
            table, by_size, f"FROM {self.over(table, by_size)}", level, shard
        )
        sets = [file.shards for file in by_size if file.shards]
        shards = frozenset().union(*sets) if len(sets) == len(by_size) else None
        self.ledger.files.replace(by_size, [replace(merged, shards=shards)])
