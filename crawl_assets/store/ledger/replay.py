"""A PostgreSQL connection whose transactions outlive it.

It keeps each statement of the open transaction with its answer. When the connection is lost it
connects again and repeats them. If every answer is the same, the caller cannot tell this from a
transaction that began later, and goes on. Otherwise the transaction fails, with nothing written.

Reconnecting between transactions would not do. A busy crawl has one open a quarter of the time, and
a writer that waits for the lake is cut off after 10 s, as a frozen one is. With plain retries, a
crawl that met a restart asked for pages a second time.
"""

import secrets
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple, Protocol, TypeVar

import psycopg2

from crawl_assets.retry import OutageRetry

# Tells whether a COMMIT that was never answered took effect. One row for each connection.
RECEIPTS = "commit_receipts"
_STATEMENTS_A_TRIP = 500
_OVERTAKEN = "the connection to the ledger was lost, and another process changed it meanwhile"
T = TypeVar("T")


class Server(Protocol):
    retry: OutageRetry

    def connect(self) -> Any: ...

    def begin(self, connection: Any, writes: bool) -> None: ...


class Answer(NamedTuple):
    description: Any
    rowcount: int
    rows: list[tuple[Any, ...]]

    def is_like(self, other: "Answer") -> bool:
        same_rows = Counter(map(repr, self.rows)) == Counter(map(repr, other.rows))
        return same_rows and self.rowcount == other.rowcount


class LostConnection(psycopg2.OperationalError):
    """Worth another try."""


def _storable(values: Any) -> Any:
    """PostgreSQL's text cannot hold NUL, which an error that quotes a page may."""
    if not isinstance(values, Mapping):
        return values or None
    return {
        name: value.replace("\0", "\ufffd") if isinstance(value, str) else value
        for name, value in values.items()
    }


def _ask(connection: Any, statement: str, rows: Sequence[Any]) -> Answer:
    with connection.cursor() as cursor:
        if len(rows) == 1:
            cursor.execute(statement, rows[0])
            found = cursor.fetchall() if cursor.description else []
            return Answer(cursor.description, cursor.rowcount, found)
        for start in range(0, len(rows), _STATEMENTS_A_TRIP):
            trip = rows[start : start + _STATEMENTS_A_TRIP]
            cursor.execute(b";".join(cursor.mogrify(statement, row) for row in trip))
        return Answer(None, -1, [])


class Connection:
    """As much of Python's database interface as SQLAlchemy uses."""

    notices: Sequence[str] = ()
    closed = False

    def __init__(self, server: Server) -> None:
        self._server = server
        self._real: Any = None
        self._session = secrets.token_hex(8)
        self._commits = 0
        self._writes: bool | None = None  # None between transactions
        self._said: list[tuple[str, Sequence[Any], Answer]] = []
        self._is_begun = False  # on the present connection

    def _connected(self, action: Callable[[], T]) -> T:
        def attempt() -> T:
            if self._real is None or self._real.closed:
                self._is_begun = False
                self._real = self._server.connect()
            try:
                return action()
            except psycopg2.Error as error:
                if self._real is not None and self._real.closed:
                    raise LostConnection(str(error)) from error
                raise

        return self._server.retry.call(attempt)

    def _catch_up(self) -> None:
        if self._is_begun or self._writes is None:
            return
        self._server.begin(self._real, self._writes)
        for statement, rows, answer in self._said:
            if not _ask(self._real, statement, rows).is_like(answer):
                self._real.close()
                self._real = None
                raise psycopg2.OperationalError(_OVERTAKEN)
        self._is_begun = True

    def begin(self, writes: bool) -> None:
        self._writes, self._said, self._is_begun = writes, [], False
        self._connected(self._catch_up)

    def ask(self, statement: str, rows: Sequence[Any]) -> Answer:
        rows = [_storable(row) for row in rows]

        def ask() -> Answer:
            self._catch_up()
            return _ask(self._real, statement, rows)

        answer = self._connected(ask)
        if self._writes is not None:
            self._said.append((statement, rows, answer))
        return answer

    def start_writing(self, lock: str) -> None:
        """For a transaction that began by reading."""
        if not self._writes:
            self.ask(lock, [None])
            self._writes = True

    def commit(self) -> None:
        if not self._writes:
            self.rollback()
            return
        self._commits += 1
        receipt = {"session": self._session, "number": self._commits}

        def commit() -> None:
            if not self._is_begun:
                # The lock that this waits for is held until the old transaction's fate is settled.
                self._server.begin(self._real, True)
                query = (
                    f"SELECT FROM {RECEIPTS} WHERE (session, number) = (%(session)s, %(number)s)"
                )
                has_committed = _ask(self._real, query, [receipt]).rowcount
                _ask(self._real, "ROLLBACK", [None])
                if has_committed:
                    return
                self._catch_up()
            statement = (
                f"INSERT INTO {RECEIPTS} VALUES (%(session)s, %(number)s, now()) ON CONFLICT "
                "(session) DO UPDATE SET number = excluded.number, at = excluded.at; COMMIT"
            )
            _ask(self._real, statement, [receipt])

        self._connected(commit)
        self._writes, self._said = None, []

    def rollback(self) -> None:
        if self._writes is not None and self._real is not None:
            with suppress(psycopg2.Error):  # a lost connection has rolled back by itself
                _ask(self._real, "ROLLBACK", [None])
        self._writes, self._said = None, []

    def cursor(self) -> "Cursor":
        return Cursor(self)

    def close(self) -> None:
        if self._real is not None:
            self._real.close()


class Cursor:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.description, self.rowcount = None, -1

    def execute(self, statement: str, values: Any = None) -> None:
        self.executemany(statement, [values])

    def executemany(self, statement: str, rows: Sequence[Any]) -> None:
        self.description, self.rowcount, found = self.connection.ask(statement, rows)
        self._rows = iter(found)

    def fetchone(self) -> tuple[Any, ...] | None:
        return next(self._rows, None)

    def fetchmany(self, size: int = 1) -> list[tuple[Any, ...]]:
        return list(islice(self._rows, size))

    def fetchall(self) -> list[tuple[Any, ...]]:
        return list(self._rows)

    def close(self) -> None:
        """It holds nothing of the server's."""
