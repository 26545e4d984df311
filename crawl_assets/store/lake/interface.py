"""What every lake does, wherever its files lie."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from crawl_assets.errors import InputError

CHUNK_BYTES = 8 * 2**20
FORMAT_VERSION = 1
FORMAT_FILE = "FORMAT"
LAKE_ENTRIES = (FORMAT_FILE, "crawl=*", "_ledger")


class Appender:
    """A file that grows. Only a length that has been sealed may be recorded in the ledger."""

    def __init__(self, local: Path) -> None:
        self._file = local.open("xb", buffering=2**20)
        self.length = 0

    def append(self, data: bytes) -> None:
        self._file.write(data)
        self.length += len(data)

    def flush(self) -> None:
        """Let other processes read all that has been appended."""
        self._file.flush()

    def seal(self) -> None:
        """Make all that has been flushed survive a crash."""
        os.fsync(self._file.fileno())

    def close(self) -> None:
        self._file.close()


class Lake(ABC):
    url: str
    # Its files are stored whole, so a seal ends an appender's file.
    is_remote = False

    @property
    def local_url(self) -> str:
        """Opens the lake for a child process, which can then read what is flushed but unsealed."""
        return self.url

    @abstractmethod
    def sql_path(self, path: str) -> str:
        """The name by which DuckDB reads this one file."""

    @abstractmethod
    def create(self, path: str) -> AbstractContextManager[Path]:
        """A local path to write. The file is durable in the lake when the block ends."""

    def together(self) -> AbstractContextManager[None]:
        """Files that this thread creates inside may become durable only when this block ends."""
        return nullcontext()

    @abstractmethod
    def put(self, path: str, source: Path) -> None:
        """Store a copy of a local file, whole or not at all, in place of any of that name."""

    @abstractmethod
    def appender(self, path: str) -> Appender: ...

    @abstractmethod
    def read(self, path: str, offset: int = 0, length: int | None = None) -> bytes: ...

    @abstractmethod
    def size(self, path: str) -> int: ...

    def has(self, path: str, length: int = 0) -> bool:
        """Whether the file is there, with at least that many bytes."""
        try:
            return self.size(path) >= length
        except FileNotFoundError:
            return False

    def cut(self, path: str, length: int) -> None:  # noqa: B027
        """Drop the unsealed tail that a dead writer left. A file that is stored whole has none."""

    @abstractmethod
    def delete(self, path: str) -> None: ...

    @abstractmethod
    def walk(self, prefix: str) -> Iterator[str]: ...

    def free_bytes(self) -> int | None:
        """None where the store has no limit."""
        return None

    def chunks(self, path: str, length: int | None = None) -> Iterator[bytes]:
        """A file or its first `length` bytes, piece by piece, as the store itself has it."""
        end = self.size(path) if length is None else min(length, self.size(path))
        for offset in range(0, end, CHUNK_BYTES):
            yield self._read_stored(path, offset, min(CHUNK_BYTES, end - offset))

    def _read_stored(self, path: str, offset: int, length: int) -> bytes:
        return self.read(path, offset, length)

    def upload_url(self, path: str, seconds: int, size: int | None = None) -> str | None:
        """A URL to which anyone may PUT this one file for a time, where the store can sign one.

        With a `size`, the store takes no body of another length.
        """
        return None

    def prune(self, prefix: str) -> None:  # noqa: B027
        """Remove the empty folders of a crawl that nobody is writing, where there are folders."""

    def keep_private(self, own: Sequence[str]) -> None:  # noqa: B027
        """Closes a folder to other users, as `private_folder` does. A bucket has its own policy."""

    def reach(self, path: str = FORMAT_FILE) -> None:  # noqa: B027
        """Refuses, and soon, a store that is absent or will not let this process in."""

    def check_format(self) -> None:
        try:
            found = self.read(FORMAT_FILE).strip()
        except FileNotFoundError:
            found = b""
        if not found:
            with self.create(FORMAT_FILE) as local:
                local.write_text(f"{FORMAT_VERSION}\n")
        elif not found.isdigit() or int(found) > FORMAT_VERSION:
            raise InputError(
                f"The lake at {self.url} has format {found[:20].decode(errors='replace')}, newer "
                f"than this program knows ({FORMAT_VERSION}). Upgrade crawl-assets to open it."
            )
