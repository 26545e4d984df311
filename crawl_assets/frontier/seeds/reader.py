"""Seed files as people save them: text, CSV, TSV or xlsx, gzipped or not, or a source."""

import re
from collections.abc import Callable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO

from crawl_assets.frontier.seeds.files import head_of, open_seed_file
from crawl_assets.frontier.seeds.layout import (
    Layout,
    clean,
    find_delimiter,
    find_layout,
    has_url,
    is_comment,
)
from crawl_assets.frontier.seeds.packed.format import is_compressed, source_lines
from crawl_assets.frontier.seeds.rows import Report, Row, SeedFileError, split_rows, text_lines
from crawl_assets.jobs.model import Job
from crawl_assets.jobs.text import NOT_UTF8, UNREADABLE, brief
from crawl_assets.web.urls import is_bucket, seed_url

SAMPLE_ROWS = 500
_SPACE = re.compile(r"\s")
# What the URL parser would hand back unchanged. Most seeds are so, and it is the slow part.
_ALREADY_NORMAL = re.compile(
    r"(https?://)?(?:(?!xn--)[a-z0-9-]{1,63}+\.){1,3}+(?!localhost)[a-z]{2,20}+"
    r"((?:/(?!\.|%2[eE])[\w.~%+=&-]*)+(?:\?[\w.~%+=&/-]*)?)?",
    re.ASCII,
)
_SECOND_URL = re.compile(r"[\s,;|]https?://", re.IGNORECASE)
Written = Iterator[tuple[int, str, bool]]  # a line's number, its URL, and whether that fills a cell


def seed_file(job: Job) -> Path | str:
    """Where the `start_file` of a job that has one is."""
    name = job.start_file or ""
    return name if is_bucket(name) else job.path(name)


def read_seeds(path: Path | str, on_bad_line: Callable[[str], None]) -> Iterator[str]:
    """Stream a file's absolute URLs, duplicates included.

    A bad line goes to `on_bad_line` as "file:line: cause", and the rest go on.
    """

    def report(number: int, cause: str) -> None:
        on_bad_line(f"{path}:{number}: {cause}")

    name = str(path).lower()
    with open_seed_file(path) as file:
        head = head_of(file)
        if is_compressed(head) or name.endswith(".zst"):
            seeds: Written = ((n, job.url, True) for n, _, job in source_lines(file, str(path)))
        elif head == b"PK\x03\x04":
            seeds = _workbook_seeds(file, report)
        else:
            is_named_table = name.removesuffix(".gz").endswith((".csv", ".tsv"))
            seeds = _text_seeds(file, is_named_table, report)
        for number, text, is_cell in seeds:
            try:
                yield _seed(text, is_cell)
            except ValueError as error:
                report(number, str(error).replace(repr(text), brief(text)))


def _text_seeds(file: IO[bytes], is_named_table: bool, report: Report) -> Written:
    lines = text_lines(file, report)
    sample = list(islice(lines, SAMPLE_ROWS))
    # Excel's own way to name the separator.
    if sample and (named := re.fullmatch(r'"?sep=([^"])"?', sample[0][1], re.IGNORECASE)):
        del sample[0]
        delimiter: str | None = named[1]
    else:
        delimiter = find_delimiter(sample, is_named_table)
    if delimiter:
        rows = split_rows(chain(sample, lines), delimiter)
    else:
        rows = ((number, [line]) for number, line in chain(sample, lines))
    layout, rows = _with_layout(rows)
    return _seeds(rows, layout or Layout(), delimiter, report)


def _workbook_seeds(file: IO[bytes], report: Report) -> Written:
    from crawl_assets.frontier.seeds.sheets import sheets_of

    sheets = {name: _with_layout(rows) for name, rows in sheets_of(file).items()}
    found = {name: (layout, rows) for name, (layout, rows) in sheets.items() if layout}
    if not found:
        raise SeedFileError("no sheet has a column of URLs; give it the header url")
    if len(found) > 1:
        names = " and ".join(map(brief, found))
        raise SeedFileError(f"sheets {names} each hold URLs; hide or remove all but one")
    ((layout, rows),) = found.values()
    return _seeds(rows, layout, None, report)


def _with_layout(rows: Iterator[Row]) -> tuple[Layout | None, Iterator[Row]]:
    rows = (row for row in rows if "".join(row[1]).strip())
    sample = list(islice(rows, SAMPLE_ROWS))
    return find_layout(sample), chain(sample, rows)


def _seeds(rows: Iterator[Row], layout: Layout, delimiter: str | None, report: Report) -> Written:
    column, width = layout.column, len(layout.header)
    for number, cells in rows:
        if number <= layout.header_line:
            if has_url(cells):
                report(number, f"is above the header on line {layout.header_line}, so is no seed")
            continue
        text = clean(cells[column]) if column < len(cells) else ""
        if "#" in cells[0] and is_comment(cells):
            if column and has_url([text]):
                report(number, "starts with #, so is taken for a comment")
        elif not text:
            report(number, f"has no URL in column {column + 1}")
        elif width and tuple(cells) == layout.header:
            continue
        elif delimiter and len(cells) > width > 0 and "".join(cells[width:]).strip():
            report(number, f"has more cells than the header; quote any that holds {delimiter!r}")
        else:
            yield number, text, len(cells) > 1 or width > 0


def _seed(text: str, is_cell: bool) -> str:
    if normal := _ALREADY_NORMAL.fullmatch(text):
        return f"{'' if normal[1] else 'https://'}{text}{'' if normal[2] else '/'}"
    if UNREADABLE in text:
        raise ValueError(NOT_UTF8)
    if "\0" in text:
        raise ValueError("has a NUL character in its URL")
    if not is_cell and _SPACE.search(text):
        text = re.split(r"\s#", text, maxsplit=1)[0].rstrip()
        # A URL parser would escape the space, and so make one wrong URL of the two things.
        if _SPACE.search(text):
            raise ValueError(f"{brief(text)} is not a URL; write one a line, with %20 for a space")
    if text.count("://") > 1 and "?" not in text and _SECOND_URL.search(text):
        raise ValueError(f"{brief(text)} holds more than one URL; write one a line")
    return seed_url(text)
