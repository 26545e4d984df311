"""The lines and rows of a seed file, each with its number, in bounded memory."""

import csv
import io
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any

from crawl_assets.jobs.text import sniff_encoding

MAX_LINE_CHARACTERS = 100_000
MAX_LINES_IN_A_ROW = 200
_CONTROL = re.compile(r"[\x00-\x08]")

Line = tuple[int, str]
Row = tuple[int, list[str]]
Report = Callable[[int, str], None]


class SeedFileError(Exception):
    """The file as a whole is unreadable or ambiguous."""


def text_lines(file: IO[bytes], report: Report) -> Iterator[Line]:
    """The lines that are not blank. Undecodable bytes matter only if they are in a URL."""
    head = file.read(512)
    file.seek(0)
    encoding = sniff_encoding(head)
    if head.startswith(b"%PDF") or len(_CONTROL.findall(head.decode(encoding, "replace"))) > 4:
        raise SeedFileError("is not text, CSV, TSV or xlsx; save it as one of those")
    with io.TextIOWrapper(file, encoding, "replace") as text:
        number = 0
        while line := text.readline(MAX_LINE_CHARACTERS + 1):
            number += 1
            if len(line) > MAX_LINE_CHARACTERS and line[-1] != "\n":
                while line and line[-1] != "\n":
                    line = text.readline(MAX_LINE_CHARACTERS)
                report(number, f"is longer than {MAX_LINE_CHARACTERS:,} characters")
            # Files joined end to end have marks in the middle, and DOS ends one with Ctrl-Z.
            elif line := line.strip("\n\ufeff\x1a "):
                yield number, line


def split_rows(lines: Iterable[Line], delimiter: str) -> Iterator[Row]:
    """CSV rows, where a quote that is never closed spoils one row and not all that follow."""
    source = iter(lines)
    read_line = _line_reader(delimiter)
    ahead: deque[Line] = deque()
    while first := (ahead.popleft() if ahead else next(source, None)):
        number, line = first
        cells = read_line(line) if '"' in line else line.split(delimiter)
        if cells is None and line.count('"') % 2:
            for index in range(MAX_LINES_IN_A_ROW):
                if index == len(ahead):
                    if not (following := next(source, None)):
                        break
                    ahead.append(following)
                if ahead[index][1].count('"') % 2:
                    cells = _cells([line, *(ahead[n][1] for n in range(index + 1))], delimiter)
                    if cells is not None:
                        for _ in range(index + 1):
                            ahead.popleft()
                        break
                    if _cells([line, '"'], delimiter) is None or ahead[index][1].count('"') == 1:
                        break
        yield number, line.split(delimiter) if cells is None else cells


def _line_reader(delimiter: str) -> Callable[[str], list[str] | None]:
    """One reader for all lines, since making one costs more than reading a line."""
    slot: list[str] = []
    reader: Any = None

    def read(line: str) -> list[str] | None:
        nonlocal reader
        reader = reader or _reader(iter(slot.pop, None), delimiter)
        slot.append(line)
        try:
            return next(reader)
        except (csv.Error, IndexError):  # IndexError: an open quote asked for another line
            reader = None
            return None

    return read


def _reader(lines: Iterable[str], delimiter: str) -> Any:
    return csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=True)


def _cells(lines: list[str], delimiter: str) -> list[str] | None:
    reader = _reader((line + "\n" for line in lines), delimiter)
    try:
        cells = next(reader)
    except csv.Error:
        return None
    return cells if reader.line_num == len(lines) else None
