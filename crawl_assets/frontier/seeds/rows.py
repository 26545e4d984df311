"""The lines and rows of a seed file, each with its number, in bounded memory."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import IO

from more_itertools import peekable

from crawl_assets.files import file_codec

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
    encoding = file_codec(head)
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
    source = peekable(lines)

    def row_lines(taken: list[Line]) -> Iterator[str]:
        yield taken[0][1] + "\n"
        for following in islice(source, MAX_LINES_IN_A_ROW):
            taken.append(following)
            yield following[1] + "\n"

    for number, line in source:
        cells, taken = line.split(delimiter), [(number, line)]
        if '"' in line:
            reader = csv.reader(
                row_lines(taken), delimiter=delimiter, strict=True, skipinitialspace=True
            )
            try:
                cells = next(reader)
            except csv.Error:
                source.prepend(*taken[1:])
        yield number, cells
