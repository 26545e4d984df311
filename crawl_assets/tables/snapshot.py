"""`crawl.duckdb`: a disposable copy of the views, which any DuckDB client can open."""

import fcntl
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import duckdb

from crawl_assets.tables.views import Catalog, create_views
from resources import warehouse
from resources.home import Home

SNAPSHOT_FILE = "crawl.duckdb"
REFRESH_SECONDS = 3.0
# However large the home, refreshing takes no more than this share of a core.
REFRESH_SHARE = 0.03


def publish_snapshot(home: Home) -> None:
    """Replaced by rename, so a reader that has the old one open is neither blocked nor blocking."""
    draft = home.presence.scratch / SNAPSHOT_FILE
    target = home.path / SNAPSHOT_FILE
    home.presence.scratch.mkdir(exist_ok=True)
    # One publisher at a time, so that an older reading never replaces a newer one.
    with (home.path / ".snapshot.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        draft.unlink(missing_ok=True)
        with warehouse.connect(draft.parent, database=str(draft)) as db:
            create_views(db, Catalog(home).views())
        # A client that wrote to the old file may have left a log that does not fit the new one.
        with suppress(FileNotFoundError):
            target.with_suffix(".duckdb.wal").replace(target.with_suffix(".duckdb.wal.old"))
        draft.replace(target)
    if home.ledger.settings.get("snapshot_lake") != home.lake.url:
        home.ledger.settings.put("snapshot_lake", home.lake.url)


def repair_snapshot(home: Home) -> None:
    """Publish again if the file is missing, or names the paths of a home that has moved."""
    published_for = home.ledger.settings.get("snapshot_lake")
    if published_for and (
        published_for != home.lake.url or not (home.path / SNAPSHOT_FILE).exists()
    ):
        publish_snapshot(home)


@contextmanager
def refreshing_snapshot(home: Home) -> Iterator[None]:
    done = threading.Event()

    def refresh() -> None:
        pause = 0.0
        while not done.wait(pause):
            began = time.thread_time()
            # The work itself meets and reports the same full disk.
            with suppress(OSError, duckdb.IOException, duckdb.TransactionException):
                publish_snapshot(home)
            pause = max(REFRESH_SECONDS, (time.thread_time() - began) / REFRESH_SHARE)

    thread = threading.Thread(target=refresh, name="snapshot", daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
