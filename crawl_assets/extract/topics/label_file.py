"""A file of labels as people save it: CSV, TSV or xlsx, with the columns `url` and `label`."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO

from crawl_assets.errors import InputError
from crawl_assets.extract.topics.labels import MAX_LABELS
from crawl_assets.frontier.seeds.files import head_of, open_seed_file
from crawl_assets.frontier.seeds.rows import Row, SeedFileError, split_rows, text_lines
from crawl_assets.jobs.text import NOT_UTF8, UNREADABLE, brief
from crawl_assets.web.urls import seed_url

MAX_FILE_BYTES = 64 * 2**20
HEADER_WITHIN = 20  # rows, since people write notes above it
PROBLEMS_SHOWN = 20
ANSWERS = {
    **dict.fromkeys(("yes", "y", "true", "1", "1.0"), "yes"),
    **dict.fromkeys(("no", "n", "false", "0", "0.0"), "no"),
    **dict.fromkeys(("skip", "?"), "skip"),
}


def answer_of(text: str) -> str:
    if (answer := ANSWERS.get(_trimmed(text).lower())) is None:
        raise ValueError(f"{brief(text)} is not a label; write yes, no or skip")
    return answer


def page_url(text: str) -> str:
    return seed_url(text).partition("#")[0]


def _trimmed(cell: str) -> str:
    return cell.strip().strip("\ufeff\u200b'\"“”‘’").strip()


def _names(cells: list[str]) -> list[str]:
    return [_trimmed(cell).lower() for cell in cells]


def _from_header(rows: Iterator[Row]) -> Iterator[Row] | None:
    for row in islice(rows, HEADER_WITHIN):
        if {"url", "label"} <= set(_names(row[1])):
            return chain([row], rows)
    return None


def _text_rows(file: IO[bytes]) -> Iterator[Row] | None:
    def refuse(number: int, cause: str) -> None:
        raise SeedFileError(f"line {number} {cause}")

    lines = text_lines(file, refuse)
    head = list(islice(lines, HEADER_WITHIN))
    for delimiter in ",;\t|":
        if _from_header(split_rows(head, delimiter)):
            return _from_header(split_rows(chain(head, lines), delimiter))
    return None


def _sheet_rows(file: IO[bytes]) -> Iterator[Row] | None:
    from crawl_assets.frontier.seeds.sheets import sheets_of

    found = {name: own for name, rows in sheets_of(file).items() if (own := _from_header(rows))}
    if len(found) > 1:
        names = " and ".join(map(brief, found))
        raise SeedFileError(f"sheets {names} each hold labels; hide or remove all but one")
    return next(iter(found.values()), None)


def _answers(path: Path, rows: Iterator[Row]) -> dict[str, str]:
    header = _names(next(rows)[1])
    if twice := [name for name in ("url", "label") if header.count(name) > 1]:
        raise SeedFileError(f"has two columns named {twice[0]}; rename one")
    found: dict[str, tuple[str, int]] = {}
    problems: list[str] = []
    for number, cells in rows:
        row = dict(zip(header, cells, strict=False))
        text, word = row.get("url", "").strip(), _trimmed(row.get("label", ""))
        is_comment = bool(cells) and re.match(r"\s*#", cells[0])
        if is_comment or not (text or word) or _names(cells) == header:
            continue
        try:
            if UNREADABLE in text:
                raise ValueError(NOT_UTF8)
            if "".join(cells[len(header) :]).strip():
                raise ValueError("has more cells than the header; quote any that holds a separator")
            if not text:
                raise ValueError("has a label and no URL")
            url, answer = page_url(text), answer_of(word or "skip")
            if (first := found.setdefault(url, (answer, number)))[0] != answer:
                raise ValueError(
                    f"says {answer} of a URL for which line {first[1]} says {first[0]}"
                )
        except ValueError as error:
            problems.append(f"{path}:{number}: {error}")
        if len(found) > MAX_LABELS:
            raise SeedFileError(f"has more than {MAX_LABELS:,} labels, which is a topic's limit")
        if len(problems) == PROBLEMS_SHOWN:
            break
    if problems:
        raise InputError("\n".join([*problems, "No label was changed."]))
    if not found:
        raise SeedFileError("has no label below its header")
    return {url: answer for url, (answer, _) in found.items()}


def read_labels(path: Path) -> dict[str, str]:
    """Each URL's yes, no or skip. An empty label is skip, and one bad row refuses the file."""
    with open_seed_file(path, "labels") as file:
        is_workbook = head_of(file) == b"PK\x03\x04"
        file.seek(MAX_FILE_BYTES)
        if file.read(1):
            raise SeedFileError(f"a file of labels is at most {MAX_FILE_BYTES >> 20} MiB")
        file.seek(0)
        if (rows := _sheet_rows(file) if is_workbook else _text_rows(file)) is None:
            raise SeedFileError("needs a header row with the columns url and label")
        return _answers(path, rows)
