"""Values as text: the one spelling that printed results and exported files share."""

import base64
import json
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import islice
from typing import Any

Row = Sequence[Any]
_BATCH_ROWS = 256  # few, because a row may hold a whole page

# What a terminal acts on: C0 and C1 controls, line separators, and changes of direction.
_BEYOND_C0 = "\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff"
_CONTROLS = re.compile(f"[\x00-\x1f{_BEYOND_C0}]")
_CONTROLS_BUT_LAYOUT = re.compile(f"[\x00-\x08\x0b-\x1f{_BEYOND_C0}]")
_CONTROLS_LEFT_BY_JSON = re.compile(f"[{_BEYOND_C0}]")
# Spreadsheets skip leading space, and some take the full-width signs too.
_FORMULA = re.compile(r"[\t\r]|[\s\ufeff]*[=+\-@＝＋－＠]")
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')
_quoted = json.encoder.encode_basestring


def visible(text: str, *, keep_layout: bool = False) -> str:
    """With control characters spelt out, such as \\x1b. Tabs and line feeds may be kept."""
    pattern = _CONTROLS_BUT_LAYOUT if keep_layout else _CONTROLS
    return pattern.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def distinct_names(names: Iterable[str]) -> list[str]:
    """A repeated column becomes name_1, since an object would keep only one of the two."""
    given = list(names)
    taken, used, result = {name.lower() for name in given}, set(), []
    for name in given:
        if name.lower() in used:
            numbered = (f"{name}_{number}" for number in range(1, len(given) + 1))
            name = next(other for other in numbered if other.lower() not in taken)
            taken.add(name.lower())
        used.add(name.lower())
        result.append(name)
    return result


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, Decimal):
        digits = format(value, "f")
        return digits.rstrip("0").rstrip(".") if "." in digits else digits
    if isinstance(value, datetime | date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return f"PT{as_text(Decimal(value // timedelta(microseconds=1)).scaleb(-6))}S"
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return as_json(value) if isinstance(value, list | tuple | dict) else str(value)


def as_json(value: Any) -> str:
    """Decimals are exact. NaN and the infinities, which JSON lacks, are null."""
    if isinstance(value, str):
        if value.isprintable():
            return _quoted(value)
        return _CONTROLS_LEFT_BY_JSON.sub(lambda c: f"\\u{ord(c[0]):04x}", _quoted(value))
    if isinstance(value, datetime):  # in every record, so it is spared the tests below
        return f'"{value.isoformat()}"'
    if value is None or (isinstance(value, float | Decimal) and not math.isfinite(value)):
        return "null"
    if isinstance(value, int | float | Decimal):
        return as_text(value)
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(as_json, value))}]"
    if isinstance(value, dict):
        members = (f"{as_json(as_text(name))}: {as_json(entry)}" for name, entry in value.items())
        return f"{{{', '.join(members)}}}"
    return _quoted(as_text(value))


def json_objects(names: Sequence[str], rows: Iterable[Row]) -> Iterator[str]:
    members = (f"{as_json(name).replace('%', '%%')}: %s" for name in distinct_names(names))
    template = f"{{{', '.join(members)}}}"
    left = iter(rows)
    while batch := list(islice(left, _BATCH_ROWS)):
        columns = map(_json_column, zip(*batch, strict=True))
        yield from map(template.__mod__, zip(*columns, strict=True))


def _json_column(values: Row) -> Iterable[str]:
    """Most columns hold only plain text, which is then quoted with no look at each value."""
    with suppress(TypeError):
        if "".join(values).isprintable():
            return map(_quoted, values)
    return map(as_json, values)


def json_lines(names: Sequence[str], rows: Iterable[Row]) -> Iterator[str]:
    return (f"{line}\n" for line in json_objects(names, rows))


def json_array(names: Sequence[str], rows: Iterable[Row]) -> Iterator[str]:
    return as_array(json_objects(names, rows))


def as_array(objects: Iterable[str]) -> Iterator[str]:
    before = "[\n"
    for line in objects:
        yield before + line
        before = ",\n"
    yield "[]\n" if before == "[\n" else "\n]\n"


def _csv_cell(value: Any, guarded: bool) -> str:
    text = as_text(value)
    if guarded and isinstance(value, str) and _FORMULA.match(text):
        text = f"'{text}"
    # Quotes also tell empty text from null.
    if _NEEDS_QUOTES.search(text) or value == "":
        return '"' + text.replace('"', '""') + '"'
    return text


def csv_lines(
    names: Sequence[str],
    rows: Iterable[Row],
    delimiter: str = ",",
    end: str = "\n",
    guarded: bool = True,
) -> Iterator[str]:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    yield delimiter.join(_csv_cell(name, guarded) for name in names) + end
    for row in rows:
        # Readers skip a blank line, which a lone null would be.
        yield (delimiter.join([_csv_cell(value, guarded) for value in row]) or '""') + end


def stream(
    result: Any, check: Callable[[], None] = lambda: None, size: int = _BATCH_ROWS
) -> Iterator[Row]:
    while batch := result.fetchmany(size):
        check()
        yield from batch
