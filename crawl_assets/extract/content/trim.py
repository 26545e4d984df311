"""Drop what sits inside an article's container without being part of its text."""

import re

from crawl_assets.extract.content.article import is_teaser
from crawl_assets.extract.content.hints import CAPTION, CLUTTER, DETAIL
from crawl_assets.extract.content.outline import HEADINGS, Box, Line, Outline

_POINTER = re.compile(
    r"\W*(read (more|also|next|on)|also (read|see|watch)|see (also|more)|related\b|more\s*:"
    r"|more (from|on|stories)|recommended|don.t miss|must.read|you (may|might) (also )?like"
    r"|watch\s*:|read\s*:|up next|next\s*:|previous\s*:|trending|lesen sie|mehr zum thema"
    r"|auch interessant|[àa] lire|lire aussi|leia (também|mais)|veja também|le[ea] también"
    r"|leggi anche|baca juga|читайте)",
    re.I,
)
_LABEL = re.compile(
    r"\W*(advertisements?|advertising|ads?|sponsored( content| links)?|anzeige|werbung|publicidade?"
    r"|publicité|реклама|(story|article|content) continues.{0,30}|continue reading.{0,30}"
    r"|scroll (down )?(to|for) .{0,30}|share( (this|on|it)\b.{0,20})?|tweet|like this|loading"
    r"|(\d+ )?comments?|leave a (comment|reply)|print|e-?mail|facebook|twitter|pin it)\W*",
    re.I,
)
_APPEAL = re.compile(
    r"\W*(sign up (for|to|here|now)|subscribe (to|now|for|here|today)|follow (us|@|\w+( \w+)? on "
    r"(twitter|facebook|instagram))|like us on|click here to (get|subscribe|sign|follow|join)"
    r"|(tags?|tagged|filed under|posted in|categor(y|ies)|topics)\s*:|share this\b)",
    re.I,
)
_CREDIT = re.compile(r"\W*(photo|image|picture|foto|bild)s?( credits?| source| by)?\s*[:©]", re.I)


def trim(parts: list[Box], outline: Outline, title: Line | None) -> tuple[list[Line], set[int]]:
    """The lines of the body, and the mem_ids of the boxes that a document leaves out too."""
    total = sum(part.prose for part in parts)
    dropped: set[int] = set()
    lines: list[Line] = []
    for part in parts:
        at = part.start
        for box in _left_out(part, outline, total, dropped):
            lines += outline.lines[at : box.start]
            at = box.end
        lines += outline.lines[at : part.end]
    kept = []
    for line in lines:
        if _is_furniture(line):
            if line.box.end - line.box.start == 1:
                dropped.add(line.box.node.mem_id)
        elif not (title and line.text == title.text) and not _CREDIT.match(line.text):
            kept.append(line)
    while kept and _is_loose_end(kept[-1]):
        kept.pop()
    return kept, dropped


def _left_out(part: Box, outline: Outline, total: float, dropped: set[int]) -> list[Box]:
    found = []
    stack = part.children[::-1]
    while stack:
        box = stack.pop()
        if box.prose > total * 0.8 and box.end - box.start > 2:
            stack += box.children[::-1]
        elif box.hint & CLUTTER or _is_link_box(box, outline):
            found.append(box)
            if box.hint & CLUTTER or box.tag not in ("ul", "ol"):
                dropped.add(box.node.mem_id)
        elif box.hint & (CAPTION | DETAIL) or _is_picture(box):
            found.append(box)
        elif box.tag not in ("table", "blockquote", "ul", "ol") or box.size > total / 2:
            stack += box.children[::-1]
    return found


def _is_link_box(box: Box, outline: Outline) -> bool:
    if box.tag in ("p", "table", "blockquote", "li", "td", "tr", "tbody") or box.tag in HEADINGS:
        return False
    if box.tag in ("ul", "ol"):
        return box.linked > 0.8 * box.size
    return box.linked > 0.6 * box.size or is_teaser(box, outline)


def _is_picture(box: Box) -> bool:
    return box.tag == "figure" and not any(
        child.tag in ("table", "blockquote", "pre", "ul", "ol")
        or any(inner.tag in ("table", "blockquote", "pre") for inner in child.children)
        for child in box.children
    )


def _is_furniture(line: Line) -> bool:
    text = line.text
    if line.size > 250 or line.box.tag in ("pre", "td", "th"):
        return False
    if line.size < 60 and line.box.tag != "li" and _LABEL.fullmatch(text):
        return True
    if (line.linked > 0.4 * line.size or line.size < 25) and _POINTER.match(text):
        return True
    return bool(_APPEAL.match(text))


def _is_loose_end(line: Line) -> bool:
    return line.box.tag in HEADINGS and line.size < 80
