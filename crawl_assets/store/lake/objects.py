"""A lake in a bucket. A file is drafted on the local disk, and stored whole when it is done."""

import hashlib
import os
import tempfile
import threading
import weakref
from abc import ABC, abstractmethod
from collections import OrderedDict
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from crawl_assets.errors import CrawlError, InputError
from crawl_assets.retry import OutageRetry
from crawl_assets.store.lake.interface import FORMAT_FILE, Appender, Lake

SCRATCH_MARK = "\0"
# Sealed archives stay on the local disk up to this size, since extraction is about to read them.
SPOOL_BYTES = 256 * 2**20
# Tables up to the first size are read in one request, and kept in memory up to the second.
SMALL_BYTES, KEPT_BYTES = 2**20, 64 * 2**20
READ_AHEAD_BYTES = 2**20
# A larger file is sent in parts of this size, and the bucket's library retries each on its own.
PART_BYTES = 16 * 2**20
UPLOADS_AT_ONCE = 16
T = TypeVar("T")
_opened: "weakref.WeakSet[ObjectLake]" = weakref.WeakSet()
_opening = threading.Lock()


def remote_lakes() -> list["ObjectLake"]:
    """Those that this process has open."""
    with _opening:
        return list(_opened)


class Bucket(ABC):
    """Each call raises its library's own errors. Only the parts of a file are retried.

    obstore would serve both kinds, but cannot sign the length of a worker's upload.
    """

    url: str

    @abstractmethod
    def get(self, key: str, offset: int, length: int | None) -> bytes: ...

    @abstractmethod
    def put(self, key: str, source: Path) -> None: ...

    @abstractmethod
    def size(self, key: str) -> int: ...

    @abstractmethod
    def delete(self, key: str) -> None: ...

    @abstractmethod
    def keys(self, prefix: str, limit: int | None = None) -> list[str]: ...

    @abstractmethod
    def upload_url(self, key: str, seconds: int, size: int | None = None) -> str | None: ...

    @abstractmethod
    def status_of(self, error: Exception) -> int | None:
        """The HTTP status that an error stands for: 503 for no answer, None for a local fault."""


class _SpooledAppender(Appender):
    def __init__(self, lake: "ObjectLake", path: str) -> None:
        self._lake, self._path = lake, path
        self._local = lake.spooled(path)
        self._local.parent.mkdir(parents=True, exist_ok=True)
        super().__init__(self._local)

    def seal(self) -> None:
        self._lake.put(self._path, self._local)

    def close(self) -> None:
        super().close()
        self._lake.release(self._path, self.length)


class ObjectLake(Lake):
    is_remote = True

    def __init__(self, bucket: Bucket, folder: str, scratch: Callable[[], Path]) -> None:
        self._bucket, self._scratch = bucket, scratch
        self._prefix = f"{folder}/" if folder else ""
        self.url = f"{bucket.url}/{folder}".rstrip("/")
        self._retry = OutageRetry(self.url, self._is_passing)
        self._guard = threading.Lock()
        self._spool: OrderedDict[str, int] = OrderedDict()
        self._kept: OrderedDict[str, bytes] = OrderedDict()
        self._kept_bytes = 0
        self._batch = threading.local()
        self._uploaders = ThreadPoolExecutor(UPLOADS_AT_ONCE, "upload")
        self._ahead = ("", 0, b"")  # the path, offset and bytes of the last ranged read
        with _opening:
            _opened.add(self)

    @property
    def local_url(self) -> str:
        return f"{self.url}{SCRATCH_MARK}{self._scratch()}"

    def _is_passing(self, error: Exception) -> bool:
        return self._bucket.status_of(error) in (408, 429, 500, 502, 503, 504)

    def _ask(self, path: str, action: Callable[[str], T]) -> T:
        try:
            return self._retry.call(lambda: action(self._prefix + path))
        except Exception as error:
            if (status := self._bucket.status_of(error)) is None:
                raise
            kinds = {404: FileNotFoundError, 401: PermissionError, 403: PermissionError}
            cause = str(error).strip().partition("\n")[0][:300]
            kind = kinds.get(status, ConnectionError if self._is_passing(error) else OSError)
            raise kind(f"{self.url}/{path}: {cause}") from error

    def reach(self, path: str = FORMAT_FILE) -> None:
        self._retry.is_first_contact = True
        try:
            self._ask(path, lambda key: self._bucket.keys(key, limit=1))
        except FileNotFoundError as error:
            raise InputError(f"There is no bucket {self._bucket.url}. Make it first.") from error
        except OSError as error:
            kind = CrawlError if isinstance(error, ConnectionError) else InputError
            cause = str(error).removeprefix(f"{self.url}/{path}: ").rstrip(".")
            raise kind(f"{self.url} cannot be opened: {cause}.") from error
        finally:
            self._retry.is_first_contact = False

    def sql_path(self, path: str) -> str:
        return f"{self.url}/{path}"

    def spooled(self, path: str) -> Path:
        return self._scratch() / "spool" / hashlib.sha256(path.encode()).hexdigest()[:32]

    def release(self, path: str, size: int) -> None:
        with self._guard:
            self._spool[path] = size
            while sum(self._spool.values()) > SPOOL_BYTES:
                self.spooled(self._spool.popitem(last=False)[0]).unlink(missing_ok=True)

    def _keep(self, path: str, data: bytes | None) -> None:
        with self._guard:
            self._kept_bytes -= len(self._kept.pop(path, b""))
            if data is not None:
                self._kept[path] = data
                self._kept_bytes += len(data)
            while self._kept_bytes > KEPT_BYTES:
                self._kept_bytes -= len(self._kept.popitem(last=False)[1])

    def head_of_table(self, path: str) -> tuple[bytes, int]:
        """A table's first bytes, which for a small one are all of it, and its size."""
        if (data := self._kept.get(path)) is None:
            data = self._read_stored(path, 0, SMALL_BYTES)
        self._keep(path, data)
        return data, len(data) if len(data) < SMALL_BYTES else self.size(path)

    @contextmanager
    def create(self, path: str) -> Iterator[Path]:
        (scratch := self._scratch()).mkdir(parents=True, exist_ok=True)
        with ExitStack() as draft:
            folder = tempfile.TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True)
            local = Path(draft.enter_context(folder), path.rpartition("/")[2])
            yield local
            is_kept = path.endswith(".parquet") and local.stat().st_size < SMALL_BYTES
            data = local.read_bytes() if is_kept else None
            if is_kept and (uploads := getattr(self._batch, "uploads", None)) is not None:
                uploads.append(self._uploaders.submit(self._upload, path, local, draft.pop_all()))
            else:
                self.put(path, local)
            self._keep(path, data)

    def _upload(self, path: str, source: Path, draft: ExitStack) -> None:
        with draft:
            self._ask(path, lambda key: self._bucket.put(key, source))

    @contextmanager
    def together(self) -> Iterator[None]:
        """Small tables are sent side by side, since each waits far longer than it works."""
        uploads: list[Future[None]] = []
        self._batch.uploads = uploads
        try:
            yield
        finally:
            self._batch.uploads = None
            wait(uploads)
        for upload in uploads:
            upload.result()

    def put(self, path: str, source: Path) -> None:
        self._forget(path)
        self._ask(path, lambda key: self._bucket.put(key, source))

    def _forget(self, path: str) -> None:
        self._keep(path, None)
        self._ahead = ("", 0, b"")

    def appender(self, path: str) -> Appender:
        return _SpooledAppender(self, path)

    def _read_stored(self, path: str, offset: int, length: int | None) -> bytes:
        def get(key: str) -> bytes:
            try:
                return self._bucket.get(key, offset, length)
            except Exception as error:
                if self._bucket.status_of(error) == 416:  # it starts past the end
                    return b""
                raise

        return b"" if length == 0 else self._ask(path, get)

    def read(self, path: str, offset: int = 0, length: int | None = None) -> bytes:
        if length is None:
            return self._read_stored(path, offset, None)
        if path.endswith(".warc.gz"):
            with suppress(FileNotFoundError), self.spooled(path).open("rb") as file:
                return os.pread(file.fileno(), length, offset)
        last, start, data = self._ahead
        if last != path or offset < start or offset + length > start + len(data):
            # An archive is mostly read in order, so a read that follows on fetches the next too.
            follows = last == path and 0 <= offset - start < len(data) + READ_AHEAD_BYTES
            wanted = max(length, READ_AHEAD_BYTES) if follows else length
            start, data = offset, self._read_stored(path, offset, wanted)
            if len(data) <= READ_AHEAD_BYTES:
                self._ahead = (path, start, data)
        return data[offset - start : offset - start + length]

    def size(self, path: str) -> int:
        return self._ask(path, self._bucket.size)

    def delete(self, path: str) -> None:
        self._forget(path)
        with self._guard:
            if self._spool.pop(path, None) is not None:
                self.spooled(path).unlink(missing_ok=True)
        with suppress(FileNotFoundError):
            self._ask(path, self._bucket.delete)

    def walk(self, prefix: str) -> Iterator[str]:
        folder = f"{prefix.rstrip('/')}/" if prefix else ""
        keys = self._ask(folder, self._bucket.keys)
        return (key.removeprefix(self._prefix) for key in keys if not key.endswith("/"))

    def upload_url(self, path: str, seconds: int, size: int | None = None) -> str | None:
        return self._bucket.upload_url(self._prefix + path, seconds, size)
