"""Serving remote lakes to DuckDB, whose own reader of buckets is an extension to download."""

import io
import os
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from fsspec import AbstractFileSystem

from crawl_assets.store.lake.objects import ObjectLake, remote_lakes

if TYPE_CHECKING:
    import duckdb

_NEVER_CHANGED = datetime(2000, 1, 1, tzinfo=UTC)


class _Table(io.RawIOBase):
    def __init__(self, lake: ObjectLake, path: str) -> None:
        self._lake, self._path, self._offset = lake, path, 0
        self._head, self.size = lake.head_of_table(path)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._offset = offset + (0, self._offset, self.size)[whence]
        return self._offset

    def read(self, length: int = -1) -> bytes:
        start = self._offset
        end = self.size if length < 0 else min(start + length, self.size)
        self._offset = max(start, end)
        if end <= len(self._head):
            return self._head[start:end]
        return self._lake.read(self._path, start, self._offset - start)


class _Lakes(AbstractFileSystem):
    """Reads the exact files that it is asked for, and only in lakes that this process has open."""

    cachable = False

    def __init__(self, scheme: str) -> None:
        super().__init__()
        self.protocol = scheme

    def _table(self, path: str) -> _Table:
        url = self.unstrip_protocol(path)
        for lake in sorted(remote_lakes(), key=lambda lake: -len(lake.url)):
            if url.startswith(f"{lake.url}/"):
                return _Table(lake, url.removeprefix(f"{lake.url}/"))
        raise FileNotFoundError(f"{url} is not in the lake")

    def open(self, path: str, mode: str = "rb", *_: Any, **__: Any) -> _Table:
        if mode != "rb":
            raise PermissionError(f"SQL cannot write to {path}. `crawl export` can.")
        return self._table(path)

    def glob(self, path: str, *_: Any, **__: Any) -> list[str]:
        return [path]

    def info(self, path: str, **_: Any) -> dict[str, Any]:
        return {"name": path, "size": self._table(path).size, "type": "file"}

    def isdir(self, path: str) -> bool:
        return False

    def modified(self, path: str) -> datetime:
        return _NEVER_CHANGED


def serve_remote_lakes(connection: "duckdb.DuckDBPyConnection") -> None:
    for scheme in {lake.url.partition(":")[0] for lake in remote_lakes()}:
        connection.register_filesystem(_Lakes(scheme))
