"""Markdown within a line: escaping, emphasis, code spans, links and images."""

import re
import string
from collections.abc import Mapping
from dataclasses import dataclass

from crawl_assets.web.urls import join_url

MAX_URL_CHARACTERS = 4096
BREAK = "\x00"  # stands for <br> until a line is finished; the HTML parser lets no NUL through

_SPECIAL = re.compile(r"[\\`*\[\]~]|<(?=\S|$)|&(?=#?\w*(?:;|$))|(?<![^\W_])_|_(?![^\W_])")
_MAYBE_SPECIAL = re.compile(r"[\\`*\[\]~<&_]")  # far quicker to look for
_LINE_START = re.compile(
    r"^(?:[#>=]|[-+](?=[-\s|:]|$)|:(?=-)|\|(?=[\s:]*-))|^(\d{1,9})([.)])(?=\s|$)"
)
_ESCAPED_START = re.compile(r"^(\d*)\\([-+#>=:.)])")
_UNSAFE_IN_URL = re.compile(r"[\x00-\x20()<>\\|`\"]")
_ENTITY = re.compile(r"&(?=#?\w+;)")
_PUNCTUATION = frozenset(string.punctuation + "“”‘’«»–—…。，、：；！？（）")
_STOPS = frozenset(".,:;!?)")
_BREAKS = re.compile(rf"{BREAK}[\s{BREAK}]*")
# Escapes and code are matched too, so that no link is looked for inside them. A pattern that opens
# with one set of characters is tried only at those.
LINK = re.compile(
    r"[\\`!\[](?:(?<=\\).|(?<=`)(?P<ticks>`*+)(?s:.*?)(?<!`)`(?P=ticks)(?!`)|(?:(?<=!)\[|(?<=\[))"
    r"(?P<text>(?:\\.|`[^`\n]*+`|[^\[\]\\])*+)\]\((?:https?|mailto|file):[^\s()]*+\))"
)
_BACKTICKS = re.compile(r"`+")


def escape(text: str) -> str:
    return _SPECIAL.sub(_escape_character, text) if _MAYBE_SPECIAL.search(text) else text


def _escape_character(match: re.Match[str]) -> str:
    # Not every Markdown reader knows a backslash before these, and "<" opens HTML.
    return {"<": "&lt;", "&": "&amp;", "|": "&#124;"}.get(match[0]) or f"\\{match[0]}"


def formula(tex: str) -> str:
    """TeX as it is, but for spaces that keep any other reader from finding HTML or a link."""
    return re.sub(r"<(?=\S)|\](?=[(:])|`(?=`)", r"\g<0> ", tex)


def without_links(markdown: str) -> str:
    """Each link's text and each image's description, without their addresses."""
    for _ in range(2):  # an image may be a link
        if "](" in markdown:
            markdown = LINK.sub(_words_of, markdown)
    return markdown


def _words_of(link: re.Match[str]) -> str:
    if (words := link["text"]) is None:
        return link[0]
    # A picture needs no space beside it, and its description does.
    if words and link[0][0] == "!":
        before, after = (
            link.string[link.start() - 1 : link.start()],
            link.string[link.end() : link.end() + 1],
        )
        return " " * (before.isalnum() or before in _STOPS) + words + " " * after.isalnum()
    return words


def within_line(text: str) -> str:
    """Undo the escape that text needs only at the start of a line."""
    return _ESCAPED_START.sub(r"\1\2", text)


def can_border(inside: str, outside: str) -> bool:
    """Whether an emphasis mark between these characters is read as one (CommonMark 6.2)."""
    if outside in ("*", "~"):
        return False
    return inside.isalnum() or not outside.strip(BREAK).strip() or outside in _PUNCTUATION


def finish_lines(text: str) -> list[str]:
    """Collapse spaces, and escape whatever would open a block at the start of a line."""
    lines = []
    for line in text.split(BREAK):
        line = " ".join(line.split())
        start = _LINE_START.match(line)
        lines.append(_escape_start(start) + line[start.end() :] if start else line)
    return lines


def _escape_start(match: re.Match[str]) -> str:
    return f"{match[1]}\\{match[2]}" if match[1] else _escape_character(match)


def fence_for(code: str, shortest: int) -> str:
    if "`" not in code:
        return "`" * shortest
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
    text = _BREAKS.sub(BREAK, text)  # no mark reaches across an empty line
    spaced = text.replace(BREAK, " ")
    inner = spaced.strip()
    if not inner:
        return text
    start = len(spaced) - len(spaced.lstrip())
    end = start + len(inner)
    return f"{text[:start]}{opening}{text[start:end]}{closing}{text[end:]}"


def destination(base_url: str, reference: str | None) -> str | None:
    """An absolute http(s) or mailto URL that is safe between parentheses."""
    reference = (reference or "").strip()
    if not reference:
        return None
    url: str | None = reference
    if not reference.lower().startswith("mailto:"):
        address, mark, fragment = reference.partition("#")
        if (url := join_url(base_url, address or base_url)) and fragment:
            url += mark + fragment
    if not url or len(url) > MAX_URL_CHARACTERS:
        return None
    safe = _UNSAFE_IN_URL.sub(lambda match: f"%{ord(match[0]):02X}", url)
    return _ENTITY.sub("&amp;", safe)


def image(base_url: str, attributes: Mapping[str, str | None]) -> str:
    if attributes.get("width") in ("0", "1") or attributes.get("height") in ("0", "1"):
        return ""  # a tracking pixel
    # Lazy loaders keep a placeholder in src.
    for name in ("data-src", "data-lazy-src", "data-original", "src"):
        if url := destination(base_url, attributes.get(name)):
            return f"![{escape(' '.join((attributes.get('alt') or '').split()))}]({url})"
    return ""


@dataclass(slots=True)
class _Mark:
    opening: str
    closing: str
    start: int  # its first piece in the paragraph


class LineWriter:
    """Gathers one paragraph at a time. A mark left open at its end opens again in the next."""

    def __init__(self) -> None:
        self.code: list[str] = []  # the text of adjacent code spans, which must become one
        self._pieces: list[str] = []
        self._marks: list[_Mark] = []
        self._unmarked: str | None = None  # the last piece, should what follows spoil its mark

    def is_begun(self) -> bool:
        return bool(self._pieces or self.code)

    def add(self, markdown: str) -> None:
        if self.code:
            span = code_span("".join(self.code))
            self.code.clear()
            self.add(span)
        if not markdown:
            return
        if self._unmarked and not can_border(self._unmarked[-1], markdown[0]):
            self._pieces[-1] = self._unmarked
        self._unmarked = None
        self._pieces.append(markdown)

    def open(self, opening: str, closing: str) -> bool:
        if any(mark.opening == opening for mark in self._marks):
            return False
        self.add("")
        self._marks.append(_Mark(opening, closing, len(self._pieces)))
        return True

    def close(self) -> None:
        self._apply(self._marks.pop())

    def finish(self) -> str:
        if self.code:
            self.add("")
        if not self._pieces:
            return ""
        for mark in reversed(self._marks):
            self._apply(mark)
            mark.start = 0
        text = "".join(self._pieces)
        self._pieces.clear()
        self._unmarked = None
        return "\n".join(finish_lines(text))

    def _apply(self, mark: _Mark) -> None:
        self.add("")
        pieces = self._pieces
        text = "".join(pieces[mark.start :])
        if not text:
            return
        del pieces[mark.start :]
        before = pieces[-1][-1] if pieces else ""
        marked = wrap(text, mark.opening, mark.closing)
        self._unmarked = None
        if mark.opening == "[":
            if before == "!":  # or the link would be an image
                pieces[-1] = pieces[-1][:-1] + "\\!"
        elif marked[0] == mark.opening[0] and not can_border(text[0], before):
            marked = text
        elif marked[-1] == mark.closing[0]:
            self._unmarked = text
        pieces.append(marked)
