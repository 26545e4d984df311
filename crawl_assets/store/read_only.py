"""Reading a home that cannot be written: its ledger and its locks are borrowed from a copy."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from crawl_assets.errors import CrawlError, DiskFullError, InputError

# SQLite needs this much beside a ledger just to read it.
_LEAST_FREE_BYTES = 64 * 2**10


def why_read_only(path: Path) -> CrawlError | None:
    if not os.access(path, os.W_OK):
        return InputError(f"The home {path} is read-only, so nothing in it can be changed.")
    if shutil.disk_usage(path).free < _LEAST_FREE_BYTES:
        return DiskFullError(f"The disk is full at {path}. Free some space, or run `crawl evict`.")
    return None


def copy_ledger(ledger: Path, folder: Path) -> Path:
    for suffix in ("", "-wal"):
        with suppress(FileNotFoundError):
            shutil.copyfile(f"{ledger}{suffix}", folder / f"{ledger.name}{suffix}")
    return folder / ledger.name
