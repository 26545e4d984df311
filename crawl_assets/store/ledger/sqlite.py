"""The ledger in a SQLite file."""

import sqlite3
import time

import sqlalchemy as sa

from crawl_assets.retry import retrying

BUSY_SECONDS = 60


def _is_busy(error: BaseException) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith(("SQLITE_BUSY", "SQLITE_LOCKED"))


# SQLite does not wait for the journal mode's lock when two processes make a ledger at once.
@retrying(_is_busy, seconds=BUSY_SECONDS, first=0.02, longest=0.1)
def _prepare(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = FULL")


class Sqlite:
    is_shared = False

    def __init__(self, url: sa.URL) -> None:
        self.name = str(url.database)
        self.engine = sa.create_engine(
            url, connect_args={"timeout": BUSY_SECONDS}, max_overflow=-1, hide_parameters=True
        )
        sa.event.listen(self.engine, "connect", _prepare)

    def now(self) -> float:
        return time.time()

    def start(self, connection: sa.Connection, writes: bool, is_nested: bool) -> None:
        if not is_nested:
            connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")
