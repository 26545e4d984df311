"""Text as people save and type it: its quotes and its near misses."""

import difflib
from collections.abc import Iterable

UNREADABLE = "\ufffd"
NOT_UTF8 = "has characters that are not UTF-8; save the file as UTF-8"
CURLY_QUOTES = "“”„‘’‚«»"


def brief(text: str) -> str:
    """Quoted, and short enough for a message."""
    return repr(text if len(text) <= 80 else text[:77] + "...")


def nearest(word: str, choices: Iterable[str]) -> str | None:
    spellings = {choice.lower(): choice for choice in choices}
    matches = difflib.get_close_matches(word[:80].lower(), spellings, n=1)
    return spellings[matches[0]] if matches else None


def suggest(word: str, choices: Iterable[str]) -> str:
    """The end of a message about a wrong word: the nearest right one, or else all of them."""
    choices = list(choices)
    if match := nearest(word, choices):
        return f"did you mean {match!r}?"
    return f"choose from {', '.join(choices[:40])}" if choices else "there are none"


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    return f"no {kind} is named {brief(name)}; {suggest(name, known)}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def readable(size: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if abs(size) < 1000:
            return f"{size:.{0 if unit == 'B' else 1}f} {unit}"
        size /= 1000
    return f"{size:,.1f} TB"
