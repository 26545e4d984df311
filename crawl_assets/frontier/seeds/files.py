"""Opening a list of URLs, on this machine or in a bucket."""

import gzip
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, cast
from zipfile import BadZipFile

from crawl_assets.errors import CrawlError, InputError
from crawl_assets.frontier.seeds.rows import SeedFileError
from crawl_assets.store.lake import open_object
from crawl_assets.web.urls import is_bucket


def head_of(file: IO[bytes]) -> bytes:
    head = file.read(4)
    file.seek(0)
    return head


@contextmanager
def open_seed_file(name: Path | str, what: str = "seed file") -> Iterator[IO[bytes]]:
    """It can seek, and gzip is undone. A fault while it is read becomes an InputError."""
    try:
        with ExitStack() as stack:
            file = _seekable(name, stack)
            if head_of(file).startswith(b"\x1f\x8b"):
                file = cast(IO[bytes], stack.enter_context(gzip.GzipFile(fileobj=file, mode="rb")))
            yield file
    except SeedFileError as error:
        raise InputError(f"{name}: {error}") from None
    except (OSError, EOFError, UnicodeError, zlib.error, BadZipFile) as error:
        cause = str(getattr(error, "strerror", None) or error).removeprefix(f"{name}: ")
        kind = CrawlError if isinstance(error, ConnectionError) else InputError
        raise kind(f"{name}: cannot read the {what}: {cause}") from None


def _seekable(name: Path | str, stack: ExitStack) -> IO[bytes]:
    """An object or a pipe is copied to a temporary file."""
    if isinstance(name, str) and is_bucket(name):
        lake, path = open_object(name)
        chunks = lake.chunks(path)
    else:
        path_or_stdin = sys.stdin.fileno() if name == "-" else name
        file = stack.enter_context(open(path_or_stdin, "rb"))  # noqa: SIM115
        if file.seekable() and not file.tell():
            return file
        chunks = iter(partial(file.read, 2**20), b"")
    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    copy.writelines(chunks)
    copy.seek(0)
    return copy
