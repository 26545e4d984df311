"""Passwords that are kept in a file, so that no URL need hold them."""

import os
from pathlib import Path

from crawl_assets.errors import InputError


def password_in(variable: str) -> str | None:
    """The text of the file that the variable names. None when it is not set."""
    if not (named := os.environ.get(variable)):
        return None
    try:
        return Path(named).expanduser().read_text("utf-8-sig").strip("\r\n")
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", "it is not UTF-8 text")
        raise InputError(f"{variable} {named}: {cause}.") from error
