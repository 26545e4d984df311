"""SQLite and DuckDB files, with a table for each export that names the file."""

import sqlite3
from contextlib import closing
from decimal import Decimal
from typing import Any

from crawl_assets.export.exporter import Delivery, Exporter
from crawl_assets.export.values import as_text
from crawl_assets.store.warehouse import identifier, literal, scalar

_SQLITE_TYPES = {"BOOLEAN": "BOOLEAN", "FLOAT": "REAL", "DOUBLE": "REAL", "BLOB": "BLOB"}
_SQLITE_TYPES |= dict.fromkeys(("TINYINT", "SMALLINT", "INTEGER", "BIGINT"), "INTEGER")
_SQLITE_TYPES |= dict.fromkeys(("UTINYINT", "USMALLINT", "UINTEGER"), "INTEGER")
# A column with a numeric type would round the values that are kept as text to stay exact.
_SQLITE_TYPES |= dict.fromkeys(("DECIMAL", "UBIGINT", "HUGEINT", "UHUGEINT"), "")


def _sqlite_type(kind: str) -> str:
    return "TEXT" if kind.endswith("]") else _SQLITE_TYPES.get(kind.partition("(")[0], "TEXT")


def _sqlite_value(value: Any) -> Any:
    if value is None or isinstance(value, str | float | bytes):
        return value
    if isinstance(value, int | Decimal) and value == int(value) and -(2**63) <= value < 2**63:
        return int(value)
    if isinstance(value, Decimal) and Decimal(repr(float(value))) == value:
        return float(value)
    return as_text(value)


class SqliteExporter(Exporter):
    """Exports that name one `.sqlite`, `.sqlite3` or `.db` file become its tables.

    The file is replaced whole, so one that holds a table of your own is refused.
    """

    holds_many_tables = True
    logs = ("-wal", "-journal")

    def write(self, delivery: Delivery) -> int:
        table, columns = identifier(delivery.name), delivery.columns
        declared = (f"{identifier(name)} {_sqlite_type(kind)}" for name, kind in columns.items())
        with closing(sqlite3.connect(delivery.path)) as db:
            # A draft needs no journal: it is synced whole before it is published.
            db.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
            db.execute(f"CREATE TABLE {table} ({', '.join(declared)})")
            db.executemany(
                f"INSERT INTO {table} VALUES ({', '.join('?' * len(columns))})",
                ([_sqlite_value(value) for value in row] for row in delivery.rows()),
            )
            db.commit()
        return delivery.rows_read


class DuckdbExporter(Exporter):
    """As for SQLite, with types as stored. It needs no lake, and opens in DuckDB 1.4 and later."""

    holds_many_tables = True
    logs = (".wal",)

    def write(self, delivery: Delivery) -> int:
        # No job can have this name, so no schema clashes with it.
        db, target = delivery.db, '"export draft"'
        delivery.check()
        # Short groups of rows bound the writer's memory.
        db.execute(f"ATTACH {literal(str(delivery.path))} AS {target} (ROW_GROUP_SIZE 4096)")
        try:
            table = f"{target}.main.{identifier(delivery.name)}"
            rows = scalar(db, f"CREATE TABLE {table} AS {delivery.query}")
            db.execute(f"CHECKPOINT {target}")
        finally:
            db.execute(f"DETACH {target}")
        return rows
