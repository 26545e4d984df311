"""A small file that is given up on a full disk, so that the ledger can still be written."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from crawl_assets.store.tables.snapshot import SNAPSHOT_FILE

RESERVE_FILE = ".ballast"
RESERVE_BYTES = 2 * 2**20


def is_full(path: Path) -> bool:
    return path.is_dir() and shutil.disk_usage(path).free < RESERVE_BYTES // 2


def keep_reserve(path: Path) -> None:
    file = path / RESERVE_FILE
    with suppress(OSError):
        is_laid = file.exists() and file.stat().st_size == RESERVE_BYTES
        if not is_laid and shutil.disk_usage(path).free > RESERVE_BYTES:
            # Random, since a file system that compresses would store zeros in no space.
            file.write_bytes(os.urandom(RESERVE_BYTES))


@contextmanager
def room_to_work(path: Path) -> Iterator[None]:
    """Enter it before the home is opened."""
    if was_full := is_full(path):
        (path / RESERVE_FILE).unlink(missing_ok=True)
        # Something else took that space. The snapshot is made again by the next command.
        if is_full(path):
            (path / SNAPSHOT_FILE).unlink(missing_ok=True)
    try:
        yield
    finally:
        if was_full:
            keep_reserve(path)
