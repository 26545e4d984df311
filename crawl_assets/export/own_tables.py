"""A database export replaces its file whole, so the file must hold nothing of anybody else's."""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

import duckdb

from crawl_assets.errors import InputError
from crawl_assets.store.context import CrawlContext
from crawl_assets.store.job_versions import load_version
from crawl_assets.store.tables.reference import fixed_tables


def require_own_tables(context: CrawlContext, path: Path, written: Iterable[str]) -> None:
    if not path.is_file():
        return
    others = {name.lower() for name in _tables_in(path, context)} - {n.lower() for n in written}
    if not others:
        return
    ledger = context.home.ledger
    jobs = (load_version(ledger, version) for version in ledger.jobs.versions(context.job.name))
    own = {"query", *fixed_tables(), *(item.lower() for job in jobs for item in job.items)}
    if others := others - own:
        raise InputError(
            f"it holds {min(others)}, which no export of {context.job.name} wrote, and the file "
            "would be replaced whole. Name another file"
        )


def _tables_in(path: Path, context: CrawlContext) -> list[str]:
    with path.open("rb") as file:
        head = file.read(16)
    if head.startswith(b"SQLite format 3"):
        query = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view')"
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as db:
            return [name for (name,) in db.execute(query) if not name.startswith("sqlite_")]
    if head[8:12] != b"DUCK":
        return []
    try:
        return _duckdb_tables(path)
    except (duckdb.IOException, duckdb.ConnectionException):  # a writer holds its lock
        with tempfile.TemporaryDirectory(dir=context.home.liveness.scratch) as folder:
            for file_path in filter(Path.exists, (path, Path(f"{path}.wal"))):
                shutil.copy(file_path, folder)
            return _duckdb_tables(Path(folder, path.name))


def _duckdb_tables(path: Path) -> list[str]:
    query = "SELECT table_name FROM information_schema.tables"
    with duckdb.connect(path, read_only=True) as db:
        return [name for (name,) in db.execute(query).fetchall()]
