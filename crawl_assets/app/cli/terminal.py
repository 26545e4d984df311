"""Talking to a person. What pages and files say can never steer the terminal."""

import re
import sys
from contextlib import suppress

from crawl_assets.errors import InputError

# Exit statuses. CrawlError gives 1, and InputError 2.
CHECK_FAILED = 3
INTERRUPTED = 130
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    return _CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", text)


def say(text: str) -> None:
    with suppress(OSError):  # a terminal that has gone, or a full disk, must not end the work
        print(printable(text), file=sys.stderr, flush=True)


def warn(text: str) -> None:
    say(f"Warning: {text}")


def confirm(question: str, undone: str) -> None:
    """For a command that takes --yes. `undone` ends the words "nothing was"."""
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.buffer.readline(100).strip().lower() not in (b"y", b"yes"):
        raise InputError(f"Not confirmed, so nothing was {undone}. Answer y, or pass --yes.")
