"""Keeping what is stored from the machine's other users: it holds logins and private pages."""

import os
import stat
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path


def make_private(path: Path) -> None:
    """Closes what everybody can read. Access for a group alone, or by setgid, was meant."""
    with suppress(OSError):  # it is absent, somebody else's, or on a read-only disk
        status = path.stat()
        if status.st_mode & stat.S_IRWXO and status.st_uid == os.geteuid():
            is_shared = path.parent.stat().st_mode & stat.S_ISGID or status.st_mode & stat.S_ISGID
            path.chmod(stat.S_IMODE(status.st_mode) & ~(0o007 if is_shared else 0o077))


def private_folder(path: Path, own: Sequence[str] = ("*",)) -> None:
    """Makes or closes a folder. If it also holds what matches no `own` pattern, as a project's
    folder does, it stays as it is and only the matching entries are closed."""
    is_in_shared = path.parent.is_dir() and path.parent.stat().st_mode & stat.S_ISGID
    path.mkdir(0o770 if is_in_shared else 0o700, parents=True, exist_ok=True)
    mode = path.stat().st_mode
    if mode & stat.S_IRWXO:
        entries = list(path.iterdir())
        ours = [entry for entry in entries if any(fnmatchcase(entry.name, one) for one in own)]
        for closed in [path] if ours == entries and not mode & stat.S_ISVTX else ours:
            make_private(closed)
