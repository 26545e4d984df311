"""The one shape that every syntax is read into."""

import html
import re
from typing import Any, NamedTuple

MAX_DEPTH = 64

# "@type" is a list of bare names and "@source" the syntax. Every other key is a property: text, a
# Thing, or a list of those. A reference stays {"@id": …}, so a Thing never contains itself.
Thing = dict[str, Any]

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_ENTITY = re.compile(r"&(?:#\d{1,7}|#[xX][\da-fA-F]{1,6}|[A-Za-z]\w{1,30});")


class Shown(str):
    """Text that a visitor sees, so that its numbers are written in the page's locale."""


class Found(NamedTuple):
    value: Any
    source: str  # json-ld, microdata, rdfa, opengraph, meta or structure
    raw: str

    @property
    def machine(self) -> bool:
        """Whether the text was written for programs: see `Locale.machine`."""
        return self.source != "structure" and not isinstance(self.raw, Shown)


def short_name(name: str) -> str:
    """`Product` for `https://schema.org/Product` and `schema:Product`."""
    return name.rstrip("/").rpartition("/")[2].rpartition("#")[2].rpartition(":")[2]


def as_list(value: Any) -> list[Any]:
    if isinstance(value, list):
        return value
    return [] if value is None else [value]


def add_property(thing: Thing, name: str, value: Any) -> None:
    if name not in thing:
        thing[name] = value
    elif isinstance(thing[name], list):
        thing[name].append(value)
    else:
        thing[name] = [thing[name], value]


def clean(text: str) -> str:
    """Single-spaced text with its entities undone: sites escape JSON and attributes once too often.

    Only entities with their semicolon count, or `?a=1&copy=2` would be spoilt.
    """
    for _ in range(2):
        if "&" in text:
            text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    return _UNSTORABLE.sub("\ufffd", " ".join(text.split()))
