"""Running SQL that a user wrote: its rows as a stream, and its faults in plain words."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import duckdb

from crawl_assets.errors import CrawlError, DamageError, DiskFullError, InputError, for_user
from crawl_assets.export.values import visible

MAX_MESSAGE_LENGTH = 600


@contextmanager
def interruptible(stop: Callable[[], None]) -> Iterator[None]:
    """Ctrl-C calls `stop`. Left to itself, DuckDB would raise and let its query run on."""
    pressed = []

    def on_press(*_: object) -> None:
        pressed.append(True)
        stop()
        raise KeyboardInterrupt

    before = signal.signal(signal.SIGINT, on_press)
    try:
        yield
    except Exception:
        if pressed:
            raise KeyboardInterrupt from None
        raise
    finally:
        signal.signal(signal.SIGINT, before)


def plain_message(error: Exception) -> str:
    """DuckDB's cause and hints on one line, without its excerpt of the query."""
    text = str(error).partition("\nLINE ")[0].split("pending query result\nError: ")[-1]
    return visible(" ".join(text.split()))[:MAX_MESSAGE_LENGTH]


@contextmanager
def blaming_query(prefix: str = "") -> Iterator[None]:
    try:
        yield
    except duckdb.InterruptException:
        raise
    except duckdb.Error as error:
        if isinstance(failure := for_user(error), DiskFullError | DamageError):
            raise failure from error
        kind = CrawlError if isinstance(error, duckdb.OutOfMemoryException) else InputError
        raise kind(prefix + plain_message(error)) from error
