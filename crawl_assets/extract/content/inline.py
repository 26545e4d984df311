"""Markdown within a line: escaping, emphasis, code spans, links and images."""

import re
from collections.abc import Mapping

from crawl_assets.web.urls import join_url

BREAK = "\x00"  # stands for <br> until a line is finished; the HTML parser lets no NUL through

_SPECIAL = re.compile(r"[\\`*\[\]<~]|&(?=#?\w*(?:;|$))|(?<![^\W_])_|_(?![^\W_])|!$")
_LINE_START = re.compile(r"^(?:[#>=]|[-+](?=[-\s]|$)|:(?=-))|^(\d{1,9})([.)])(?=\s|$)")
_UNSAFE_IN_URL = re.compile(r"[\x00-\x20()<>\\|`\"]")
_ENTITY = re.compile(r"&(?=#?\w+;)")
_BACKTICKS = re.compile(r"`+")


def escape(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", text)


def finish_lines(text: str) -> list[str]:
    """Collapse spaces, and escape whatever would open a block at the start of a line."""
    lines = (" ".join(line.split()) for line in text.split(BREAK))
    return [_LINE_START.sub(_escape_start, line) for line in lines]


def _escape_start(match: re.Match[str]) -> str:
    return f"{match[1]}\\{match[2]}" if match[1] else f"\\{match[0]}"


def fence_for(code: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in _BACKTICKS.findall(code))])


def code_span(code: str) -> str:
    inner = " ".join(code.split())
    if not inner:
        return code
    fence = fence_for(inner, 1)
    padding = " " if "`" in (inner[0], inner[-1]) else ""
    before, after = (" " if end.isspace() else "" for end in (code[0], code[-1]))
    return f"{before}{fence}{padding}{inner}{padding}{fence}{after}"


def wrap(text: str, opening: str, closing: str) -> str:
    """Put marks around text, but inside its outer spaces, where alone they work."""
    spaced = text.replace(BREAK, " ")
    inner = spaced.strip()
    if not inner:
        return text
    start = len(spaced) - len(spaced.lstrip())
    return f"{text[:start]}{opening}{inner}{closing}{text[start + len(inner) :]}"


def destination(base_url: str, reference: str | None) -> str | None:
    """An absolute http(s) or mailto URL that is safe between parentheses."""
    reference = (reference or "").strip()
    if not reference:
        return None
    url: str | None = reference
    if not reference.lower().startswith("mailto:"):
        address, mark, fragment = reference.partition("#")
        url = join_url(base_url, address or base_url)
        if not url or not url.startswith(("http://", "https://")):
            return None
        url += mark + fragment if fragment else ""
    safe = _UNSAFE_IN_URL.sub(lambda match: f"%{ord(match[0]):02X}", url or "")
    return _ENTITY.sub("&amp;", safe)


def image(base_url: str, attributes: Mapping[str, str | None]) -> str:
    if attributes.get("width") in ("0", "1") or attributes.get("height") in ("0", "1"):
        return ""  # a tracking pixel
    # Lazy loaders keep a placeholder in src.
    for name in ("data-src", "data-lazy-src", "data-original", "src"):
        if url := destination(base_url, attributes.get(name)):
            return f"![{escape(' '.join((attributes.get('alt') or '').split()))}]({url})"
    return ""
