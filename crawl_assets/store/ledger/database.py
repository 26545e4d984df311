"""Connections and transactions: the same promises, whichever database holds the ledger."""

import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from crawl_assets.errors import InputError, require_extra
from crawl_assets.store.ledger.sqlite import Sqlite

if TYPE_CHECKING:
    from crawl_assets.store.ledger.postgres import Postgres

# Under every database's limit on bound values.
BATCH = 5_000


def _among(statement: Any, column: sa.Column[Any], values: Collection[Any]) -> Iterator[Any]:
    listed = list(values)
    for start in range(0, len(listed), BATCH):
        yield statement.where(column.in_(listed[start : start + BATCH]))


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


# Building a statement costs more than running it, so the commonest kinds are built once.
@cache
def _select(table: sa.Table, names: tuple[str, ...]) -> sa.Executable:
    equal = (table.c[name] == sa.bindparam(name) for name in names)
    return table.select().where(*equal).order_by(*table.primary_key)


@cache
def _update(table: sa.Table, names: tuple[str, ...]) -> sa.Executable:
    return table.update().where(*(table.c[name] == sa.bindparam(f"is_{name}") for name in names))


def _backend(location: str | Path) -> "Sqlite | Postgres":
    if isinstance(location, Path):
        return Sqlite(sa.URL.create("sqlite", database=str(location)))
    if location.startswith("sqlite:///"):
        return Sqlite(sa.make_url(location))
    scheme = location.partition(":")[0][:20]
    if scheme.partition("+")[0] not in ("postgresql", "postgres"):
        raise InputError(
            f"CRAWL_LEDGER_URL: {scheme} is not supported. Use postgresql://… or sqlite:///PATH."
        )
    for module in ("psycopg2", "dagster_postgres"):
        require_extra(module, "postgres", "A ledger in PostgreSQL")
    from crawl_assets.store.ledger.postgres import Postgres

    return Postgres(location)


class Database:
    def __init__(self, location: str | Path) -> None:
        self._backend = _backend(location)
        self._engine = self._backend.engine
        # The name holds no password. A shared ledger may be used by other machines too.
        self.name, self.is_shared = self._backend.name, self._backend.is_shared
        self.refusal: Exception | None = None  # of every write, in a home that is only read
        self._current = threading.local()
        # SQLite waits for its lock by sleeping, so this process's threads queue here instead.
        self._writing = threading.RLock()

    def now(self) -> float:
        """The clock that leases are judged by, in seconds since 1970: the database's own."""
        return self._backend.now()

    @contextmanager
    def _transaction(self, *, writes: bool) -> Iterator[sa.Connection]:
        if (outer := getattr(self._current, "connection", None)) is not None:
            self._backend.start(outer, writes, True)
            yield outer
            return
        with self._engine.connect() as connection:
            self._backend.start(connection, writes, False)
            self._current.connection = connection
            try:
                yield connection
                connection.commit()
            finally:
                self._current.connection = None

    def read(self) -> AbstractContextManager[sa.Connection]:
        """One consistent view of the ledger."""
        return self._transaction(writes=False)

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """A transaction that excludes other writers, so what it reads stays true until it ends."""
        if self.refusal:
            raise self.refusal
        with self._writing, self._transaction(writes=True) as connection:
            yield connection

    def rows(self, query: sa.Executable, /, **values: Any) -> Sequence[sa.Row[Any]]:
        # One statement is consistent by itself, and a transaction would cost two more trips.
        outer = getattr(self._current, "connection", None)
        with nullcontext(outer) if outer else self._engine.connect() as connection:
            return connection.execute(query, values).all()

    def select(self, table: sa.Table, /, **equal: Any) -> Sequence[sa.Row[Any]]:
        """The rows with these values, in the order of the primary key."""
        return self.rows(_select(table, tuple(equal)), **equal)

    def update(self, table: sa.Table, equal: Mapping[str, Any], /, **values: Any) -> int:
        """Set values in the rows that have those of `equal`, and give the number of them."""
        values |= {f"is_{name}": value for name, value in equal.items()}
        with self.write() as connection:
            return connection.execute(_update(table, tuple(equal)), values).rowcount

    def change(self, statement: sa.Executable) -> int:
        """Run a statement, and give the number of rows that it touched."""
        with self.write() as connection:
            return connection.execute(statement).rowcount

    def delete(self, table: sa.Table, /, **equal: Any) -> bool:
        """Gives whether any row had these values."""
        return self.change(table.delete().filter_by(**equal)) > 0

    def rows_in(self, query: Any, column: sa.Column[Any], values: Collection[Any]) -> list[Any]:
        """The rows whose column has one of the values, however many those are."""
        return [row for part in _among(query, column, values) for row in self.rows(part)]

    def change_in(self, statement: Any, column: sa.Column[Any], values: Collection[Any]) -> int:
        return sum(map(self.change, _among(statement, column, values)))

    def insert(self, table: sa.Table, rows: Sequence[Mapping[str, Any]]) -> None:
        if rows:
            with self.write() as connection:
                # Inline, since a number that came back would differ if the insert were repeated.
                connection.execute(table.insert().inline(), rows)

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
