"""Checking a lake against its ledger."""

import gzip
import zlib
from pathlib import Path
from typing import NamedTuple

from crawl_assets.engine.checkpoint.repository import digest_of, in_parallel, temporary
from crawl_assets.store.home import Home
from crawl_assets.store.ledger.files import File
from crawl_assets.store.ledger.transfer import committed_files


class Finding(NamedTuple):
    path: str
    problem: str  # missing, size, unreadable, or stray, which alone does no harm
    detail: str


def _content_problem(local: Path, file: File) -> str | None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        if file.path.endswith(".gz"):
            with gzip.open(local) as archive:  # each record has a checksum
                while archive.read(2**20):
                    pass
        elif file.path.endswith(".parquet"):
            with pq.ParquetFile(local) as table:
                rows = sum(batch.num_rows for batch in table.iter_batches(2048))
            if rows != file.rows:
                return f"it has {rows:,} rows, and the ledger says {file.rows:,}"
    except (OSError, EOFError, ValueError, zlib.error, pa.ArrowException) as error:
        return str(error).strip().partition("\n")[0]
    return None


def _check(home: Home, path: str, file: File | None, deep: bool) -> Finding | None:
    try:
        size = home.lake.size(path)
        if file is None:
            return None
        # An archive that is still being written may have an unsealed tail.
        if size < file.bytes or (size > file.bytes and not file.writer):
            return Finding(path, "size", f"{size:,} bytes, and the ledger says {file.bytes:,}")
        if deep:
            with temporary(home.liveness.scratch) as local:
                digest_of(home.lake.chunks(path, file.bytes), local)
                if cause := _content_problem(local, file):
                    return Finding(path, "unreadable", cause)
    except FileNotFoundError:
        return Finding(path, "missing", "the ledger names it, and the lake does not have it")
    return None


def verify_lake(home: Home, *, deep: bool = False) -> tuple[int, list[Finding]]:
    """How many files were checked, and what is wrong. Crawls may go on meanwhile."""
    ledger = home.ledger
    # Listed first, as for a sweep: the writer of a file seen here is known when it is judged.
    listed = [path for path in home.lake.walk("") if path.startswith("crawl=")]
    with ledger.read():
        paths, living = committed_files(ledger, damaged_too=True), home.liveness.living()
        files = {file.path: file for file in ledger.files.live()}
        known = files.keys() | {file.path for file in ledger.files.retired_before(float("inf"))}
    found = in_parallel(lambda path: _check(home, path, files.get(path), deep), paths)
    still = committed_files(ledger, damaged_too=True)
    findings = [finding for finding in found if finding and finding.path in still]
    findings += (
        Finding(path, "stray", "the ledger does not name it, so nothing reads it")
        for path in sorted(listed)
        if path not in known and path.rpartition("-")[2].partition(".")[0] not in living
    )
    return len(paths), findings
