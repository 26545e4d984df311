"""JSON from responses and from inside pages, with numbers kept as they were written."""

import json
import re
from typing import Any

from selectolax.lexbor import LexborNode

from crawl_assets.jobs.sources import Embedded

NO_DATA: Any = object()
_MAX_TRIES = 20
_VALUE_START = re.compile(r"""\A\s*(?=[\[{])|[=(]\s*(?=\{\s*"|\[\s*[\[{"\d])|JSON\.parse\((?=")""")


class Number(float):
    """Compares as a float in a path's filter, and remembers its digits for a decimal column."""

    __slots__ = ("text",)
    text: str

    def __new__(cls, text: str) -> "Number":
        number = super().__new__(cls, text)
        number.text = text
        return number


_DECODER = json.JSONDecoder(parse_float=Number, parse_constant=lambda _: None, strict=False)


def parse_json(text: str) -> Any:
    """Raises ValueError, or RecursionError when it nests past Python's stack."""
    # Some APIs put this in front, to stop other sites from running the answer as a script.
    return _DECODER.decode(text.removeprefix(")]}'").removeprefix(","))


def json_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return value.text if isinstance(value, Number) else json.dumps(value, ensure_ascii=False)


def embedded_json(node: LexborNode, embedded: Embedded | None) -> list[Any]:
    """Blocks that hold no JSON are passed over."""
    documents: list[Any] = []
    for holder in node.css(embedded.css if embedded else "script[type*=json i]"):
        text = holder.attributes.get(embedded.attr) if embedded and embedded.attr else holder.text()
        if embedded and embedded.after:
            rest = (text or "").partition(embedded.after)[2]
            documents += _values_in(rest.lstrip("=: \t\r\n"))[:1]
        else:
            documents += _values_in(text or "")
    return documents


def _values_in(script: str) -> list[Any]:
    """JSON by itself, or assigned or passed in a script."""
    values: list[Any] = []
    position = misses = 0
    while misses < _MAX_TRIES and (start := _VALUE_START.search(script, position)):
        try:
            value, position = _DECODER.raw_decode(script, start.end())
            values.append(parse_json(value) if isinstance(value, str) else value)
        except (ValueError, RecursionError):
            position, misses = max(position, start.end() + 1), misses + 1
    return values
