"""What `crawl source pack` and `merge` read."""

import re
from collections.abc import Iterator, Sequence
from typing import NoReturn

from crawl_assets.errors import InputError
from crawl_assets.frontier.seeds.files import head_of, open_seed_file
from crawl_assets.frontier.seeds.packed import format
from crawl_assets.frontier.seeds.packed.unique import Entry
from crawl_assets.frontier.seeds.rows import text_lines
from crawl_assets.jobs.text import NOT_UTF8, UNREADABLE, brief

_URL = re.compile(r"https?://[^\s\x00-\x1f/?#][^\s\x00-\x1f]*", re.IGNORECASE)


def listed_jobs(name: str, type: str) -> Iterator[Entry]:
    """From text with a URL or a JSON object on each line. `type` is for those that name none."""

    def refuse(number: int, cause: str) -> NoReturn:
        raise InputError(f"{name}:{number}: {cause}. Nothing was written.") from None

    with open_seed_file(name) as file:
        if format.is_compressed(head_of(file)):
            raise InputError(f"{name} is compressed already. `crawl source merge` takes sources.")
        for number, text in text_lines(file, refuse):
            if (text := text.strip()) and not text.startswith("#"):
                try:
                    job = _listed_job(text, type)
                    line = job.line()
                except ValueError as error:
                    refuse(number, str(error))
                yield name, number, line, job


def _listed_job(text: str, type: str) -> format.SourceJob:
    if UNREADABLE in text:
        raise ValueError(NOT_UTF8)
    if text.startswith("{"):
        return format.job_from({"type": type, **format.decode(text)})
    if not _URL.fullmatch(text):
        raise ValueError(
            f"{brief(text)} is not one http or https URL; write one a line, with %20 for a space"
        )
    return format.job_from({"url": text, "type": type})


def packed_jobs(names: Sequence[str]) -> Iterator[Entry]:
    for name in names:
        with open_seed_file(name) as file:
            for number, line, job in format.source_lines(file, name):
                # Copied where it can be, which keeps each number in `attr` as it was spelt.
                is_complete = line.startswith(b'{"id":"%b","url":' % job.id.encode())
                try:
                    yield name, number, line + b"\n" if is_complete else job.line(), job
                except ValueError as error:
                    raise InputError(f"{name}:{number}: {error}") from None
