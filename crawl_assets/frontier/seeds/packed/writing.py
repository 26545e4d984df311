"""Making source files. A call gives all of its files or none, and replaces no file."""

import os
import re
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from crawl_assets.errors import InputError
from crawl_assets.frontier.seeds.packed.format import SUFFIX, write_lines
from crawl_assets.frontier.seeds.packed.unique import Entry, FirstJobs, first_jobs

MAX_FILES = 999_999


class Written(NamedTuple):
    files: Sequence[Path]
    jobs: int
    repeats: int


def write_one(entries: Iterable[Entry], output: Path) -> Written:
    _require_folder(output.parent)
    if os.path.lexists(output):
        raise _exists(output)
    with first_jobs(entries, output.parent) as jobs:
        if not jobs.count:
            raise InputError("The input holds no URL, so nothing was written.")
        return _publish(jobs, output.parent, [output], jobs.count)


def write_numbered(entries: Iterable[Entry], prefix: str, jobs_per_file: int) -> Written:
    folder, stem = Path(os.path.dirname(prefix)), os.path.basename(prefix)
    if not stem:
        raise InputError(f"The prefix {prefix!r} names no file. Try {folder / 'part'}.")
    _require_folder(folder)
    # Even a number that this call would not reach, since the two sets would be taken for one.
    numbered = re.compile(rf"{re.escape(stem)}-\d{{6}}{re.escape(SUFFIX)}")
    if taken := min(filter(numbered.fullmatch, os.listdir(folder)), default=None):
        raise _exists(folder / taken)
    with first_jobs(entries, folder) as jobs:
        count = -(-jobs.count // jobs_per_file)
        if count > MAX_FILES:
            raise InputError(f"That would make more than {MAX_FILES:,} files. Put more in each.")
        paths = [folder / f"{stem}-{number:06}{SUFFIX}" for number in range(1, count + 1)]
        return _publish(jobs, folder, paths, jobs_per_file)


def _require_folder(folder: Path) -> None:
    if not folder.is_dir():
        raise InputError(f"The folder {folder} does not exist. Make it first.")
    if not os.access(folder, os.W_OK):
        raise InputError(f"The folder {folder} cannot be written.")


def _exists(path: Path) -> InputError:
    return InputError(f"{path} exists, and a source is never overwritten. Choose another name.")


def _publish(jobs: FirstJobs, folder: Path, paths: Sequence[Path], jobs_per_file: int) -> Written:
    lines = jobs.lines()
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=folder) as drafts, ExitStack() as undo:
        for path in paths:
            with Path(drafts, path.name).open("wb") as draft:
                write_lines(draft, islice(lines, min(jobs_per_file, jobs.count)))
                draft.flush()
                os.fsync(draft.fileno())
        for path in paths:
            try:
                path.touch(exist_ok=False)  # takes the name, or fails if another has since
            except FileExistsError:
                raise _exists(path) from None
            undo.callback(path.unlink)
            Path(drafts, path.name).replace(path)
        undo.pop_all()
    return Written(paths, jobs.count, jobs.repeats)
