"""Connections and transactions: the one place that knows which database holds the ledger."""

import sqlite3
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa

from resources.errors import InputError

BUSY_SECONDS = 60
# Under every database's limit on bound values.
BATCH = 5_000
T = TypeVar("T")


def batches(items: Sequence[T]) -> Iterator[Sequence[T]]:
    return (items[start : start + BATCH] for start in range(0, len(items), BATCH))


@cache
def _upsert(table: sa.Table, names: tuple[str, ...]) -> sa.TextClause:
    """Spelt out, since SQLAlchemy compiles its own anew for each use. PostgreSQL reads it too."""
    columns = ", ".join(f'"{name}"' for name in names)
    keys = ", ".join(f'"{column.name}"' for column in table.primary_key)
    changes = ", ".join(f'"{name}" = excluded."{name}"' for name in names)
    return sa.text(
        f'INSERT INTO "{table.name}" ({columns}) VALUES (:{", :".join(names)}) '
        f"ON CONFLICT ({keys}) DO UPDATE SET {changes}"
    ).bindparams(*(sa.bindparam(name, type_=table.c[name].type) for name in names))


def _prepare_sqlite(connection: sqlite3.Connection, _: object) -> None:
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


class Database:
    def __init__(self, location: str | Path) -> None:
        if isinstance(location, Path):
            url = sa.URL.create("sqlite", database=str(location))
        elif location.startswith("sqlite:///"):
            url = sa.make_url(location)
        else:
            scheme = location.partition(":")[0][:20]
            raise InputError(f"CRAWL_LEDGER_URL: {scheme} is not supported. Use sqlite:///PATH.")
        self.name = str(url.database)
        self._engine = sa.create_engine(
            url, connect_args={"timeout": BUSY_SECONDS}, max_overflow=-1, hide_parameters=True
        )
        sa.event.listen(self._engine, "connect", _prepare_sqlite)
        self._current = threading.local()
        # SQLite waits for its lock by sleeping, so this process's threads queue here instead.
        self._writing = threading.RLock()

    def now(self) -> float:
        """The clock that leases are judged by, in seconds since 1970."""
        return time.time()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sa.Connection]:
        if (outer := getattr(self._current, "connection", None)) is not None:
            yield outer
            return
        with self._engine.connect() as connection:
            connection.exec_driver_sql(begin)
            self._current.connection = connection
            try:
                yield connection
                connection.commit()
            finally:
                self._current.connection = None

    def read(self) -> AbstractContextManager[sa.Connection]:
        """One consistent view of the ledger."""
        return self._transaction("BEGIN")

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """A transaction that excludes other writers, so what it reads stays true until it ends."""
        with self._writing, self._transaction("BEGIN IMMEDIATE") as connection:
            yield connection

    def rows(self, query: sa.Executable) -> Sequence[sa.Row[Any]]:
        with self.read() as connection:
            return connection.execute(query).all()

    def change(self, statement: sa.Executable) -> int:
        """Run a statement, and give the number of rows that it touched."""
        with self.write() as connection:
            return connection.execute(statement).rowcount

    def insert(self, table: sa.Table, rows: Sequence[Mapping[str, Any]]) -> None:
        if rows:
            with self.write() as connection:
                connection.execute(table.insert(), rows)

    def upsert(self, table: sa.Table, rows: Sequence[Mapping[str, Any]]) -> None:
        """Insert rows, or set their columns where the primary key exists."""
        if rows:
            with self.write() as connection:
                connection.execute(_upsert(table, tuple(rows[0])), rows)

    def close(self) -> None:
        self._engine.dispose()


class Store:
    """The queries about one subject."""

    def __init__(self, database: Database) -> None:
        self.db = database


metadata = sa.MetaData()
