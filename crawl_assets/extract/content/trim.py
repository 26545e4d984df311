"""Drop what sits inside an article's container without being part of its text."""

import re

from crawl_assets.extract.content.article import Span, is_teaser
from crawl_assets.extract.content.hints import CAPTION, CLUTTER, COMMENTS, DETAIL, NOTE
from crawl_assets.extract.content.outline import HEADINGS, Box, Line, Outline

_TEXT_TAGS = HEADINGS | {"ul", "ol", "table", "blockquote", "pre"}
_POINTER = re.compile(
    r"\W*(read (more|also|next|on)|also (read|see|watch)|see (also|more)|related\b|more\s*:"
    r"|more (from|on|stories)|recommended|don.t miss|must.read|you (may|might) (also )?like"
    r"|watch\s*:|read\s*:|up next|next\s*:|previous\s*:|trending|lesen sie|mehr zum thema"
    r"|auch interessant|[àa] lire|lire aussi|leia (também|mais)|veja também|le[ea] también"
    r"|leggi anche|baca juga|читайте)",
    re.I,
)
_LABEL = re.compile(
    r"\W*(advert(isements?)?|advertising|ads?|sponsored( content| links)?|anzeige|werbung"
    r"|publicidade?|publicité|реклама|(story|article|content) continues.{0,30}"
    r"|continue reading.{0,30}|scroll (down )?(to|for) .{0,30}|share( (this|on|it)\b.{0,20})?|tweet"
    r"|like this|loading|(\d+ )?comments?|leave a (comment|reply)|print|e-?mail"
    r"|facebook|twitter|pin it)\W*",
    re.I,
)
_APPEAL = re.compile(
    r"\W*(sign up (for|to|here|now)|subscribe (to|now|for|here|today)|follow (us|@|\w+( \w+)? on "
    r"(twitter|facebook|instagram))|like us on|click here to (get|subscribe|sign|follow|join)"
    r"|(tags?|tagged|filed under|posted in|categor(y|ies)|topics)\s*:|share this\b)",
    re.I,
)
# Only after the last paragraph do these words show a line to be about the publisher.
_SIGN_OFF = re.compile(
    r"\b(newsletters?|your inbox|subscribe|sign up|(can|may) be reached at|(write to|contact|email"
    r"|reach) .{0,40}@|follow .{0,60}(twitter|facebook|instagram|@\w)|in the comments"
    r"|comments? below|download (our|the) .{0,20}app)",
    re.I,
)
_ADDRESS = re.compile(r"https?://|www\.|pic\.twitter|\w@\w")
_CREDIT = re.compile(r"\W*(photo|image|picture|foto|bild)s?( credits?| source| by)?\s*[:©]", re.I)


def trim(span: Span, outline: Outline, title: Line | None) -> tuple[list[Line], set[int]]:
    """The lines of the body, and the mem_ids of the boxes that a document leaves out too."""
    dropped: set[int] = set()
    is_kept = [span.start <= at < span.end for at in range(len(outline.lines))]
    for box in _left_out(span, outline, dropped):
        is_kept[box.start : box.end] = [False] * (box.end - box.start)
    if title and span.start <= title.box.start < span.end:
        before = outline.lines[span.start : title.box.start]
        if all(line.size < 100 for line in before):
            is_kept[: title.box.end] = [False] * title.box.end
    for at in range(span.start, span.end):
        line = outline.lines[at]
        if is_kept[at] and _is_furniture(line):
            is_kept[at] = False
            if line.box.end - line.box.start == 1:
                dropped.add(line.box.node.mem_id)
        elif _is_bare_link(line) or _CREDIT.match(line.text) or line is title:
            is_kept[at] = False
    kept = [line for line, keep in zip(outline.lines, is_kept, strict=True) if keep]
    for _ in range(min(6, len(kept) - 2)):
        if not _is_loose_end(kept[-1]):
            break
        kept.pop()
    return kept, dropped


def _left_out(span: Span, outline: Outline, dropped: set[int]) -> list[Box]:
    lines = outline.lines[span.start : span.end]
    total = sum(line.size for line in lines)
    # Where paragraphs are marked up as such, a scrap in any other box is not one of them.
    uses_paragraphs = sum(line.size for line in lines if line.box.tag == "p") > 0.7 * total
    found = []
    stack = list(span.root.children)
    while stack:
        box = stack.pop()
        if box.end <= span.start or box.start >= span.end:
            dropped.add(box.node.mem_id)
        elif box.start < span.start or box.end > span.end or _is_most(box, total):
            stack += box.children
        elif _is_quoted_post(box) or box.hint == NOTE:
            continue
        elif box.hint & CLUTTER or _is_link_box(box, outline):
            found.append(box)
            if box.hint & CLUTTER or box.tag not in ("ul", "ol"):
                dropped.add(box.node.mem_id)
        elif box.hint & (CAPTION | DETAIL) or _is_picture(box):
            is_subheading = box.tag in HEADINGS and box.start > span.start + 2
            if not is_subheading:
                found.append(box)
        elif uses_paragraphs and _is_scrap(box):
            found.append(box)
        elif box.tag not in ("table", "blockquote", "ul", "ol"):
            stack += box.children
    return found


def _is_most(box: Box, total: int) -> bool:
    return box.prose > total * 0.5 and not box.hint & COMMENTS and box.end - box.start > 1


def _is_quoted_post(box: Box) -> bool:
    for _ in range(5):
        if len(box.children) != 1 or box.tag == "blockquote":
            break
        box = box.children[0]
    return box.tag == "blockquote" and "twitter-" in box.names


def _is_scrap(box: Box) -> bool:
    if box.tag not in ("div", "center", "section") or box.end - box.start > 2:
        return False
    if any(child.tag in _TEXT_TAGS for child in box.children):
        return False
    if box.has_image:
        return box.size < 300
    return not box.children and box.size < 30


def _is_bare_link(line: Line) -> bool:
    """A headline that leads elsewhere, set between paragraphs."""
    if line.linked < 0.85 * line.size or line.size < 25 or _ADDRESS.search(line.text):
        return False
    parent = line.box.parent
    return line.box.tag in ("p", "div") and not (parent and parent.tag == "blockquote")


def _is_link_box(box: Box, outline: Outline) -> bool:
    if (
        box.tag in ("p", "table", "blockquote", "li", "td", "tr", "tbody", "pre")
        or box.tag in HEADINGS
    ):
        return False
    if box.tag in ("ul", "ol"):
        return box.linked > 0.7 * box.size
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
    if line.box.tag in HEADINGS or "head" in line.box.names:
        return line.size < 80
    if line.box.tag not in ("p", "div") or line.size > 300 or line.text[0] in '"“':
        return False
    return bool(_SIGN_OFF.search(line.text) or (line.size < 60 and _POINTER.match(line.text)))
