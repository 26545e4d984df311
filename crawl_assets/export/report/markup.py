"""Building HTML. Anything that is not `Markup` is text, and is escaped where it is placed."""

import html
import re
from collections.abc import Iterable, Sequence

from crawl_assets.export.values import visible

MAX_TEXT_CHARACTERS = 160
OPEN_ROWS = 10
# A longer address is shown in part, and is no link, which keeps the page small.
MAX_LINK_CHARACTERS = 500
# These would reorder the text around them.
_DIRECTIONS = re.compile("[\u202a-\u202e\u2066-\u2069]")


class Markup(str):
    __slots__ = ()


def join(parts: Iterable[object]) -> Markup:
    return Markup(
        "".join(
            part if isinstance(part, Markup) else html.escape(_shown(str(part)))
            for part in parts
            if part is not None
        )
    )


def _shown(text: str) -> str:
    return _DIRECTIONS.sub("", visible(text, keep_layout=True))


def tag(name: str, *children: object, **attributes: object) -> Markup:
    """`name` may carry classes, as in "td.number"."""
    name, _, classes = name.partition(".")
    attributes = attributes | ({"class": classes.replace(".", " ")} if classes else {})
    written = "".join(
        f' {key.replace("_", "-")}="{html.escape(str(value))}"' for key, value in attributes.items()
    )
    return Markup(f"<{name}{written}>{join(children)}</{name}>")


def clipped(text: str | None, limit: int = MAX_TEXT_CHARACTERS) -> str:
    text = text or ""
    return text if len(text) <= limit else f"{text[:limit]}…"


def link(url: str) -> Markup:
    shown = clipped(url.partition("://")[2] or url)
    if not url.startswith(("http://", "https://")) or len(url) > MAX_LINK_CHARACTERS:
        return tag("span.url", shown)
    return tag("a.url", shown, href=url)


def listing(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> Markup:
    """A table of long texts. Its later rows are folded away, and it stacks on a narrow screen."""
    first, rest = (every := list(rows))[:OPEN_ROWS], every[OPEN_ROWS:]
    more = tag("details", tag("summary", f"{len(rest):,} more"), table(headings, rest))
    return tag("div.listing", table(headings, first), more if rest else None)


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> Markup:
    """A heading that starts with # is of a column of numbers."""
    styles = [".number" if heading.startswith("#") else "" for heading in headings]

    def line(name: str, cells: Iterable[object]) -> Markup:
        return tag("tr", *(tag(name + s, cell) for s, cell in zip(styles, cells, strict=True)))

    head = tag("thead", line("th", (heading.lstrip("#") for heading in headings)))
    return tag("div.scroll", tag("table", head, tag("tbody", *(line("td", row) for row in rows))))


def meter(share: float, tone: str = "plain") -> Markup:
    return tag("span.meter", tag(f"span.{tone}", style=f"width:{100 * share:.1f}%"))


def note(*text: object) -> Markup:
    return tag("p.note", *text)


def percent(share: float) -> str:
    """Only all is 100%, and only none is 0%."""
    if 0 < share < 0.01:
        return "<1%"
    return ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def duration(seconds: float) -> str:
    if seconds < 0.9995:
        return f"{seconds * 1000:.{1 if 0 < seconds < 0.00995 else 0}f} ms"
    for unit, length in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{round(seconds / length, 1):,g} {unit}"
    return f"{round(seconds, 1):g} s"
