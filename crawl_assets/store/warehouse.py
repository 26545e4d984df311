"""DuckDB connections, and the quoting that keeps text out of SQL."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from crawl_assets.store.lake.objects import remote_lakes

if TYPE_CHECKING:
    import duckdb

Connection: TypeAlias = "duckdb.DuckDBPyConnection"
MEMORY_LIMIT = "1250MB"
# Each thread holds memory that cannot spill, so many cores would use up the limit.
MAX_THREADS = 8
# The oldest DuckDB that opens the files which this program writes.
STORAGE_VERSION = "v1.4.0"


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal_list(texts: Iterable[str]) -> str:
    return "[" + ", ".join(map(literal, texts)) + "]"


@contextmanager
def connect(
    scratch: Path, *, database: str = ":memory:", memory_limit: str = MEMORY_LIMIT
) -> Iterator[Connection]:
    """A private connection that spills under `scratch` and never downloads an extension."""
    import duckdb  # only now, since checking a job and extracting need no more than the quoting

    scratch.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True) as spill:
        config: dict[str, str | bool | int | float | list[str]] = {
            "temp_directory": spill,
            "autoinstall_known_extensions": False,
            # A crawl's connection lives long, and would keep what its largest query once needed.
            "allocator_flush_threshold": "16MB",
            "allocator_bulk_deallocation_flush_threshold": "16MB",
            "python_enable_replacements": False,
            "storage_compatibility_version": STORAGE_VERSION,
            "memory_limit": memory_limit,
        }
        with duckdb.connect(database, config=config) as connection:
            connection.execute("SET GLOBAL TimeZone = 'UTC'; SET enable_progress_bar = false")
            if scalar(connection, "SELECT current_setting('threads')") > MAX_THREADS:
                connection.execute(f"SET threads = {MAX_THREADS}")
            if remote_lakes():
                from crawl_assets.store.lake.sql import serve_remote_lakes

                serve_remote_lakes(connection)
            yield connection


@contextmanager
def sized_for(connection: Connection, *, is_small: bool) -> Iterator[None]:
    """Small work gets one thread: handing it round costs more time, and thrice the memory."""
    threads = scalar(connection, "SELECT current_setting('threads')") if is_small else 1
    if threads == 1:
        yield
        return
    connection.execute("SET threads = 1")
    yield  # after a failure the connection is of no more use
    connection.execute(f"SET threads = {threads}")


def scalar(connection: Connection, query: str) -> int:
    """The one whole number that a query gives, with 0 for null."""
    return int(connection.execute(query).fetchall()[0][0] or 0)


def dict_rows(connection: Connection, query: str, *values: object) -> list[dict[str, Any]]:
    """A small result, each row by its columns' names."""
    result = connection.execute(query, list(values))
    names = [column[0] for column in result.description]
    return [dict(zip(names, row, strict=True)) for row in result.fetchall()]
