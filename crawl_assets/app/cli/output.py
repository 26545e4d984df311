"""Results on standard output, as a table for people or in a format for programs."""

import io
import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from decimal import Decimal
from itertools import chain, islice
from typing import Annotated, Any, Literal

import typer

from crawl_assets.app.cli.terminal import printable, say
from crawl_assets.export.values import (
    Row,
    as_json,
    as_text,
    csv_lines,
    json_array,
    json_lines,
    stream,
    visible,
)

# Columns are sized from this many rows, so that a long result starts to print at once.
SIZING_ROWS = 1000
MAX_PADDED_WIDTH = 120
MIN_CUT_WIDTH = 12
GAP = "  "


Format = Literal["table", "json", "jsonl", "csv"]
Shape = Literal["table", "json"]  # for one object with parts, which has no rows


def format_option(*short: str) -> Any:
    return typer.Option("--format", *short, help="How to print the result.", case_sensitive=False)


FormatOption = Annotated[Format, format_option("-f")]
ShapeOption = Annotated[Shape, format_option("-f")]


def moment(seconds: float | None) -> datetime | None:
    """A time from the ledger, as a cell."""
    return None if seconds is None else datetime.fromtimestamp(int(seconds), UTC)


def print_rows(names: Sequence[str], rows: Iterable[Row], format: Format = "table") -> None:
    lines: Iterable[str]
    if format == "table":
        lines = _table(names, rows, shutil.get_terminal_size()[0] if sys.stdout.isatty() else None)
    elif format == "csv":
        lines = (visible(line, keep_layout=True) for line in csv_lines(names, rows))
    else:
        lines = (json_array if format == "json" else json_lines)(names, rows)
    write_lines(lines, None if format == "table" else "utf-8")


def print_query(result: Any, format: Format, if_none: str = "") -> None:
    """What DuckDB has just run. With `if_none`, that is said in place of an empty table."""
    names, rows = [column[0] for column in result.description], stream(result)
    # Most faults show with the first row, and should then come without a header.
    first = list(islice(rows, 1))
    if is_empty := if_none and not first:
        say(if_none)
    if not is_empty or format != "table":
        print_rows(names, chain(first, rows), format)


def print_object(value: dict[str, Any]) -> None:
    write_lines([as_json(value) + "\n"])


def write_lines(lines: Iterable[str], encoding: str | None = "utf-8") -> None:
    """Streams. When the reader goes away, as `head` does, it stops without a word."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    try:
        for line in lines:
            sys.stdout.write(line)
        sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes again as it exits, and would complain then.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _shown(value: Any) -> str:
    return visible(as_text(value))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _cut(text: str, width: int) -> str:
    from rich.cells import set_cell_size

    return text if _width(text) <= width else set_cell_size(text[: 4 * width], width - 1) + "…"


def _fitted(widths: list[int], room: int) -> list[int]:
    """The widest columns give way first."""
    room -= len(GAP) * (len(widths) - 1)
    cap = max(room, MIN_CUT_WIDTH)
    while cap > MIN_CUT_WIDTH and sum(min(width, cap) for width in widths) > room:
        cap -= 1
    return [min(width, cap) for width in widths]


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def _table(names: Sequence[str], rows: Iterable[Row], room: int | None) -> Iterator[str]:
    """Text is cut only to fit a terminal, and a number never is."""
    rest = iter(rows)
    first = list(islice(rest, SIZING_ROWS))
    columns = list(zip(names, *first, strict=True))
    needed = [max(_width(_shown(value)) for value in column) for column in columns]
    widths = _fitted(needed, room) if room else [min(n, MAX_PADDED_WIDTH) for n in needed]
    to_right = [any(map(_is_number, column)) for column in columns]
    for row in chain([names, ["-" * width for width in widths]], first, rest):
        cells = []
        for value, width, need, right in zip(row, widths, needed, to_right, strict=True):
            text = _cut(_shown(value), width) if room and need > width else _shown(value)
            text = _shown(value) if right else text
            padding = " " * (width - _width(text))
            cells.append(padding + text if right else text + padding)
        yield GAP.join(cells).rstrip() + "\n"


def print_lines(title: str, lines: list[tuple[str, str]]) -> None:
    print(printable("\n".join([title, *(f"  {name:<10}{value}" for name, value in lines)])))
