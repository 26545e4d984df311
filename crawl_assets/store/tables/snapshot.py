"""`crawl.duckdb`: a disposable copy of the views, which any DuckDB client can open."""

import fcntl
import hashlib
import shutil
import time
from collections import deque
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import duckdb
from sqlalchemy.exc import SQLAlchemyError

from crawl_assets.store import warehouse
from crawl_assets.store.home import Home
from crawl_assets.store.privacy import make_private
from crawl_assets.store.tables.views import Catalog, View, create_views
from crawl_assets.store.warehouse import STORAGE_VERSION, identifier, literal
from crawl_assets.threads import repeating

SNAPSHOT_FILE = "crawl.duckdb"
REFRESH_SECONDS = 3.0
# However large the home, refreshing takes no more than this share of a core.
REFRESH_SHARE = 0.03


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _stamp(target: Path, content: str) -> str:
    """Differs too once a client has written to the file, or it has gone."""
    with suppress(FileNotFoundError):
        status = target.stat()
        has_log = target.with_suffix(".duckdb.wal").exists()
        return _digest(content, status.st_size, status.st_mtime_ns, has_log)
    return "missing"


def _macro(view: View) -> str:
    return f"{identifier(view.schema)}.{identifier(f'_query_of_{view.table.name}')}()"


def _only_at(target: Path, home: Home, view: View) -> View:
    """A copy of a home would read the original's lake. DuckDB 1 cannot tell it from a link."""
    if not Path(home.lake.url).is_relative_to(home.path):
        return view
    cause = f"This file reads the home {home.path}. In a copy or after a move, run crawl status."
    is_there = f"EXISTS (FROM duckdb_databases() WHERE path = {literal(str(target.resolve()))})"
    guard = f"SELECT if({is_there} OR version() < 'v2', true, error({literal(cause)}))"
    return replace(view, query=f"FROM ({view.query}) WHERE ({guard})")


def _define_rows(db: warehouse.Connection, views: list[View]) -> None:
    """As text, which is not bound here, and which each version of DuckDB parses in its own way."""
    macros = (f"CREATE OR REPLACE MACRO {_macro(view)} AS {literal(view.query)}" for view in views)
    db.execute(";\n".join(["BEGIN", *macros, "COMMIT"]))


def _shape_file(views: list[View]) -> str:
    columns = [(view.name, view.table, view.layouts) for view in views]
    return f"{_digest(duckdb.__version__, STORAGE_VERSION, columns)}.duckdb"


def _write(draft: Path, views: list[View], shapes: Path) -> None:
    """Describing columns costs more than all the rest, and replacing a view loses that.

    So each view reads a macro. A file of the described views is kept until their shape changes,
    and only the macros are replaced in a copy of it.
    """
    described = shapes / _shape_file(views)
    if described.exists():
        shutil.copyfile(described, draft)
        with (
            suppress(duckdb.Error),  # damaged by a power cut, so it is made again
            warehouse.connect(draft.parent, database=str(draft)) as db,
        ):
            _define_rows(db, views)
            db.execute("CHECKPOINT")
            return
        _discard(draft)
    with warehouse.connect(draft.parent, database=str(draft)) as db:
        for schema in {view.schema for view in views}:
            db.execute(f"CREATE SCHEMA IF NOT EXISTS {identifier(schema)}")
        _define_rows(db, views)
        create_views(db, [replace(view, query=f"FROM query({_macro(view)})") for view in views])
        # Closing would do this too, but would not tell of a full disk.
        db.execute("CHECKPOINT")
    shutil.rmtree(shapes, ignore_errors=True)
    with suppress(OSError):
        shapes.mkdir()
        shutil.copyfile(draft, shapes / "new")
        (shapes / "new").replace(described)


def _discard(draft: Path) -> None:
    draft.unlink(missing_ok=True)
    draft.with_suffix(".duckdb.wal").unlink(missing_ok=True)


def publish_snapshot(home: Home) -> None:
    """Replaced by rename, so a reader that has the old one open is neither blocked nor blocking."""
    draft = home.liveness.scratch / SNAPSHOT_FILE
    target = home.path / SNAPSHOT_FILE
    home.liveness.scratch.mkdir(exist_ok=True)
    # One publisher at a time, so that an older reading never replaces a newer one.
    with (home.path / ".snapshot.lock").open("a+") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        views = [_only_at(target, home, view) for view in Catalog(home).views()]
        content = _digest(STORAGE_VERSION, views)
        lock.seek(0)
        if lock.read() != _stamp(target, content):
            lock.truncate(0)
            try:
                _write(draft, views, draft.parent.parent / "shape")
                # A client that wrote to the old file may have left a log that does not fit.
                with suppress(FileNotFoundError):
                    target.with_suffix(".duckdb.wal").replace(target.with_suffix(".duckdb.wal.old"))
                if home.path.stat().st_mode & 0o007:  # the folder is not ours alone
                    make_private(draft)
                draft.replace(target)
            finally:
                _discard(draft)
            lock.write(_stamp(target, content))
    if home.ledger.settings.get("snapshot_lake") != _made_for(home):
        home.ledger.settings.put("snapshot_lake", _made_for(home))


def _made_for(home: Home) -> str:
    return f"{STORAGE_VERSION} {home.lake.url}"


def repair_snapshot(home: Home) -> None:
    """Publish again if the file is missing, of another format, or of a home that has moved."""
    published_for = home.ledger.settings.get("snapshot_lake")
    if (
        published_for
        and not home.is_read_only
        and (published_for != _made_for(home) or not (home.path / SNAPSHOT_FILE).exists())
    ):
        _publish_if_possible(home)


def _publish_if_possible(home: Home) -> None:
    # Work that needs the disk itself meets and reports the same fault.
    faults = (duckdb.OperationalError, duckdb.FatalException, duckdb.InvalidInputException)
    with suppress(OSError, SQLAlchemyError, *faults):
        publish_snapshot(home)


def refreshing_snapshot(home: Home) -> AbstractContextManager[None]:
    took = deque([0.0], maxlen=2)  # one slow turn may only mean that the machine was busy

    def refresh() -> float:
        began = time.monotonic()  # DuckDB works in threads of its own
        _publish_if_possible(home)
        took.append(time.monotonic() - began)
        return max(REFRESH_SECONDS, min(took) / REFRESH_SHARE)

    # A short crawl then writes it once, at its end.
    return repeating(refresh, REFRESH_SECONDS, "snapshot")


@contextmanager
def showing_in_snapshot(home: Home, *, is_command: bool = False) -> Iterator[None]:
    """`crawl.duckdb` has a run's journal while it works, and also when it has failed."""
    if home.settings.has_workers and not is_command:  # nobody reads a worker's own
        yield
        return
    try:
        with refreshing_snapshot(home):
            yield
    except BaseException:
        with suppress(Exception):  # the first fault is the one to report
            publish_snapshot(home)
        raise
    publish_snapshot(home)
