"""The blocks that a page is made of. Each page is a function that yields them."""

import inspect
import re
from collections.abc import Iterable, Sequence


def one_line(text: str | None) -> str:
    return " ".join((text or "").split())


def prose(text: str | None) -> str:
    """A docstring or a description, in which `<`, `*` and `_` outside code are not markup."""
    parts = re.split(r"(`[^`]*`)", inspect.cleandoc(text or ""))
    parts[::2] = (re.sub(r"[*]|\b_", r"\\\g<0>", one).replace("<", "&lt;") for one in parts[::2])
    return "".join(parts)


def code(value: object) -> str:
    return f"`{value}`"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Nothing, if there are no rows."""
    body = [[one_line(cell).replace("|", "\\|") for cell in row] for row in rows]
    lines = [header, ["---"] * len(header), *body] if body else []
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def fenced(language: str, *lines: str) -> str:
    return "\n".join([f"```{language}", *lines, "```"])


def link(heading: str) -> str:
    anchor = re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
    return f"[{heading}](#{anchor})"
