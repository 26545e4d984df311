"""The ledger in a SQLite file."""

import sqlite3
import time

import sqlalchemy as sa

BUSY_SECONDS = 60


def _prepare(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:
            # SQLite does not wait for this lock when two processes make a ledger at once.
            if "locked" not in str(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.02)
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
