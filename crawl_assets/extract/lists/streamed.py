"""The data that Next.js streams into a page: React's rows, cut anywhere and spread over scripts."""

import re
from contextlib import suppress
from typing import Any

from selectolax.lexbor import LexborHTMLParser

from crawl_assets.extract.items.json_data import parse_json

_PIECE = re.compile(r'self\.__next_f\.push\(\[1, ?(".*")\]\)', re.S)
# A row of text states its length in bytes. Any other ends with its line.
_ROW = re.compile(rb"([0-9a-f]*):(?:T([0-9a-f]{1,8}),|([^\n]*)\n?)")


def streamed_json(tree: LexborHTMLParser) -> list[Any]:
    pieces = []
    for script in tree.tags("script"):
        if found := _PIECE.match(script.text().strip()):
            with suppress(ValueError):
                pieces.append(parse_json(found[1]))
    rows = _rows("".join(pieces).encode(errors="replace"))
    documents = []
    for name in list(rows)[::-1]:  # a row comes after those that it refers to
        if name in rows:
            with suppress(RecursionError):
                documents.append(_plain(rows.pop(name), rows))
    return documents


def _rows(stream: bytes) -> dict[str, Any]:
    rows: dict[str, Any] = {}
    at = 0
    while row := _ROW.match(stream, at):
        name, at = row[1].decode(), row.end()
        if row[2]:
            at += int(row[2], 16)
            rows[name] = stream[row.end() : at].decode(errors="replace")
        elif row[3].startswith((b"[", b"{")):
            with suppress(ValueError, RecursionError):
                rows[name] = parse_json(row[3].decode(errors="replace"))
    return rows


def _plain(value: Any, rows: dict[str, Any]) -> Any:
    """An element becomes its properties. A row is put in one place only, so nothing multiplies."""
    if isinstance(value, dict):
        return {name: _plain(inner, rows) for name, inner in value.items()}
    if isinstance(value, list):
        if len(value) >= 4 and value[0] == "$":
            return _plain(value[3], rows)
        return [_plain(inner, rows) for inner in value]
    if not isinstance(value, str) or not value.startswith("$"):
        return value
    if value.startswith("$$"):
        return value[1:]
    if value.startswith(("$D", "$n")):  # a date, a long integer
        return value[2:]
    row = rows.pop(value[1:], None)
    return row if isinstance(row, str) else _plain(row, rows)
