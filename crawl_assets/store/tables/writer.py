"""Writing a crawl's files. Each counts only once the ledger names it."""

import itertools
from typing import TYPE_CHECKING

from crawl_assets.store.home import Home
from crawl_assets.store.ledger.files import File
from crawl_assets.store.tables.columns import Table

if TYPE_CHECKING:
    import pyarrow as pa

SMALL_BYTES = 2**20
_PRUNED_BY = ["crawl", "level", "shard"]
_serial = itertools.count()


class FileWriter:
    """It needs no DuckDB, whose start takes longer than a small file does."""

    def __init__(self, home: Home, crawl: str) -> None:
        self.home = home
        self.crawl = crawl

    def new_path(
        self, kind: str, suffix: str, level: int | None = None, shard: int | None = None
    ) -> str:
        """The name holds its writer's, which tells a sweep whose unfinished work it is."""
        place = ("" if level is None else f"L{level:03}-") + ("" if shard is None else f"s{shard}-")
        name = f"{place}{next(_serial):05}-{self.home.liveness.owner}.{suffix}"
        return f"crawl={self.crawl}/{kind}/{name}"

    def write_rows(
        self, table: Table, rows: "pa.Table", level: int | None = None, shard: int | None = None
    ) -> File:
        import pyarrow.parquet as pq

        path = self.new_path(table.name, "parquet", level, shard)
        with self.home.lake.create(path) as local, local.open("wb") as file:
            pq.write_table(
                rows,
                file,
                # Starting zstd for each column costs more than it saves on a small file.
                compression="lz4" if rows.get_total_buffer_size() < SMALL_BYTES else "zstd",
                use_dictionary=False,
                store_schema=False,
                write_statistics=_PRUNED_BY,
            )
            size = file.tell()
        return File(path, self.crawl, table.name, level, shard, len(rows), size, table.layout)

    def copy(self, file: File) -> File:
        """Another crawl's file, as this one's own."""
        lake, path = self.home.lake, self.new_path(file.kind, "parquet")
        with lake.create(path) as local, local.open("wb") as copied:
            copied.writelines(lake.chunks(file.path))
        return File(path, self.crawl, file.kind, None, None, file.rows, file.bytes, file.columns)
