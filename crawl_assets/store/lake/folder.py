"""A lake in a folder."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from crawl_assets.store.lake.interface import Appender, Lake
from crawl_assets.store.privacy import private_folder


def sync_path(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class FolderLake(Lake):
    def __init__(self, root: Path) -> None:
        self.root = root
        self.url = str(root)
        self._is_among_others = False

    def keep_private(self, own: Sequence[str]) -> None:
        private_folder(self.root, own)
        self._is_among_others = bool(self.root.stat().st_mode & 0o007)

    def sql_path(self, path: str) -> str:
        # DuckDB reads every path as a glob.
        return re.sub(r"[*?\[]", r"[\g<0>]", f"{self.url}/{path}")

    def _prepare(self, path: str) -> Path:
        local = self.root / path
        if not local.parent.is_dir():
            if self._is_among_others and "/" in path:
                private_folder(self.root / path.partition("/")[0])
            local.parent.mkdir(parents=True, exist_ok=True)
            for folder in Path(path).parent.parents:
                sync_path(self.root / folder)
        return local

    @contextmanager
    def create(self, path: str) -> Iterator[Path]:
        local = self._prepare(path)
        try:
            yield local
            sync_path(local)
            sync_path(local.parent)
        except BaseException:
            local.unlink(missing_ok=True)
            raise

    def put(self, path: str, source: Path) -> None:
        with self.create(f"{path}.part") as draft:
            shutil.copyfile(source, draft)
        draft.replace(self.root / path)
        sync_path(draft.parent)

    def appender(self, path: str) -> Appender:
        appender = Appender(local := self._prepare(path))
        sync_path(local.parent)
        return appender

    def read(self, path: str, offset: int = 0, length: int | None = None) -> bytes:
        if length is None:
            return (self.root / path).read_bytes()[offset:]
        descriptor = os.open(f"{self.url}/{path}", os.O_RDONLY)  # a file object doubles the cost
        try:
            return os.pread(descriptor, length, offset)
        finally:
            os.close(descriptor)

    def size(self, path: str) -> int:
        return os.path.getsize(f"{self.url}/{path}")

    def cut(self, path: str, length: int) -> None:
        if self.size(path) > length:
            os.truncate(self.root / path, length)

    def delete(self, path: str) -> None:
        (self.root / path).unlink(missing_ok=True)

    def walk(self, prefix: str) -> Iterator[str]:
        for folder, _, names in os.walk(self.root / prefix):
            relative = Path(folder).relative_to(self.root)
            yield from ((relative / name).as_posix() for name in names)

    def prune(self, prefix: str) -> None:
        for folder, _, _ in os.walk(self.root / prefix, topdown=False):
            with suppress(OSError):
                os.rmdir(folder)

    def free_bytes(self) -> int | None:
        return shutil.disk_usage(self.root).free
