"""Errors whose message is meant for the user, each with the exit status that it gives."""

import errno
import importlib.util
import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager


class CrawlError(Exception):
    """The work failed. The message names the cause and what to do next."""

    exit_code = 1


class InputError(CrawlError):
    """A job, URL, query or option is wrong, and nothing was changed."""

    exit_code = 2


class StaleWriterError(CrawlError):
    """Another process took this work over, so the ledger refused the write."""


class ReplanError(StaleWriterError):
    """The job, or what is left of a budget, changed under a plan, which is then made again."""


class DiskFullError(CrawlError):
    """Nothing more can be written. What was committed is whole."""


class DamageError(CrawlError):
    """A file that the ledger names cannot be read."""


@contextmanager
def refusing(before: str = "", after: str = "") -> Iterator[None]:
    """A check's ValueError becomes bad input, with these words around its own."""
    try:
        yield
    except ValueError as error:
        raise InputError(f"{before}{error}{after}") from None


# How DuckDB tells of a file that is absent, cut or overwritten.
_LAKE_FILE = re.compile(
    r"(?:No files found|No magic bytes|Footer length|(?=File .* too small))"
    r".*?(?P<path>[^\s'\"]*/crawl=[^\s'\"]+)"
)
_FULL_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def _is_full(error: BaseException, text: str) -> bool:
    """By the error's code. Its words may be a server's, a page's or a plugin's."""
    code = getattr(error, "sqlite_errorname", None) or getattr(error, "pgcode", None) or ""
    if code.startswith(("SQLITE_FULL", "SQLITE_IOERR", "53100")):
        return True
    # DuckDB gives only the system's words for the code, and libraries in Rust add its number.
    is_duckdbs = type(error).__name__ in ("IOException", "TransactionException", "FatalException")
    return any(
        getattr(error, "errno", None) == number
        or f"(os error {number})" in text
        or f"Os {{ code: {number}," in text
        or (is_duckdbs and os.strerror(number) in text)
        for number in _FULL_ERRNOS
    )


def for_user(error: BaseException) -> CrawlError:
    """The one place where a library's error becomes a plain message."""
    if isinstance(error, CrawlError):
        return error
    cause = getattr(error, "orig", None) or error
    text = str(cause).strip().partition("\n")[0]
    if _is_full(cause, text):
        return DiskFullError(f"The disk is full, or cannot be written: {text}. Free some space.")
    if damaged := _LAKE_FILE.search(text):
        return DamageError(
            f"{damaged['path']} is damaged or missing. Put it back from a checkpoint or another "
            "backup, or delete it and run `crawl verify` to go on without it."
        )
    if getattr(cause, "errno", None) == errno.EMFILE or "Too many open files" in text:
        return CrawlError("Too many files are open. Raise the limit, as with `ulimit -n 1024`.")
    if isinstance(cause, OSError):
        return CrawlError(text)
    return CrawlError(f"{type(cause).__name__}: {text} (CRAWL_DEBUG=1 shows where)")


def require_extra(module: str, extra: str, purpose: str) -> None:
    """Refuses `purpose` when the package that an extra installs is missing."""
    try:
        is_installed = importlib.util.find_spec(module) is not None
    except ModuleNotFoundError:  # its parent package
        is_installed = False
    if not is_installed:
        raise InputError(f"{purpose} needs the `{extra}` extra. Run: {_install_command(extra)}")


def _install_command(extra: str) -> str:
    """It names the extra's packages: the wheel may have gone, and no index has this project."""
    from importlib.metadata import requires

    needs = (line.partition(";") for line in requires("crawl-assets") or ())
    packages = [need for need, _, marker in needs if shlex.split(marker) == ["extra", "==", extra]]
    if importlib.util.find_spec("pip") is None and shutil.which("uv"):
        return shlex.join(["uv", "pip", "install", "--python", sys.executable, *packages])
    return shlex.join([sys.executable, "-m", "pip", "install", *packages])
