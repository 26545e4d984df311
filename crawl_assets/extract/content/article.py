"""Find the box that holds an article's body."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, islice

from crawl_assets.extract.content.hints import (
    BODY,
    CAPTION,
    CHROME,
    CLUTTER,
    COMMENTS,
    DETAIL,
    HIDDEN,
    INSERT,
)
from crawl_assets.extract.content.outline import HEADINGS, Box, Line, Outline
from crawl_assets.extract.content.survey import Survey

# Parts of running text, as against containers that lay the page out.
FLOW_TAGS = HEADINGS | frozenset(
    ["p", "ul", "ol", "dl", "dd", "dt", "blockquote", "pre", "tbody", "thead", "tr", "table"]
)
_SENTENCE_END = re.compile(r"[.!?:。！？।؟][\"'”’»)\s]|[。！？，、]|, ")
_NOT_BODY = CLUTTER | CAPTION | DETAIL
# Names mislead at times, so each kind around a box only lowers its rank.
_TRUST = {COMMENTS: 0.08, CHROME: 0.25, INSERT: 0.3, HIDDEN: 0.3, DETAIL: 0.4, CAPTION: 0.4}
_LOGO = re.compile(r"logo|(?:site|blog|navbar)[-_]?(?:title|name|brand)|\bbrand(?:ing)?\b", re.I)
_HOME = re.compile(r"(?:(?:https?:)?//[^/]+/?|/|(?:\.\.?/)+)(?:index\.\w+)?")
_WORD = re.compile(r"\w+")


@dataclass
class Span:
    """The lines of `root` from `start` up to `end`."""

    root: Box
    start: int
    end: int


def find_title(outline: Outline, survey: Survey) -> Line | None:
    """The heading that the page's declared titles repeat, else its first <h1>."""
    titles = " ".join(survey.titles)[:2000].lower()
    shortest = min((len(title) for title in survey.titles if title), default=100)
    best, best_rank = None, 0.0
    logo = None
    for line in outline.lines:
        box = line.box
        is_heading = box.tag in HEADINGS
        if line.size > 400 or not (is_heading or "title" in box.names or "headline" in box.names):
            continue
        words = _WORD.findall(line.text.lower())
        shared = sum(len(word) for word in words if word in titles)
        share = shared / (sum(map(len, words)) or 1)
        rank = shared * share**2
        if box.tag == "h1" and best is logo and _is_logo(line, survey):
            best = logo = line
            continue
        if is_heading and best and _names_the_site(best, line, survey):
            logo = best
            best_rank = 0
        if box.tag == "h1":
            rank = rank * 2 + (5 if line.linked else 25)
        elif logo and best is logo and box.tag == "h2" and not line.linked:
            rank = max(rank, 1)
        elif share < 0.9 or shared < min(12 if is_heading else 20, shortest / 2):
            continue
        if rank > best_rank * 1.1:
            best, best_rank = line, rank
    return best


def _is_logo(line: Line, survey: Survey) -> bool:
    box = line.box
    if line.text == survey.site or any(_LOGO.search(b.names) for b in islice(box.lineage(), 2)):
        return True
    link = box.node.css_first("a[href]") or box.node.parent
    return bool(line.linked and link and _HOME.fullmatch(link.attributes.get("href") or "#"))


def _names_the_site(earlier: Line, line: Line, survey: Survey) -> bool:
    """A title of two parts has the page's name and the site's, and the site's is shown first."""
    if earlier.box is line.box or earlier.text in line.text or line.linked:
        return False
    is_in_header = any(box.tag == "header" for box in earlier.box.lineage())
    return any(
        (title.startswith(line.text) and title.endswith(earlier.text))
        or (is_in_header and title.startswith(earlier.text) and title.endswith(line.text))
        for title in survey.titles
        if len(title) > len(line.text) + len(earlier.text)
    )


def _prose_of(line: Line) -> float:
    """How much of a line reads as running text, in characters."""
    size, text = line.size, line.text
    if line.linked > 0.7 * size or line.box.tag in HEADINGS:
        return 0.0
    prose = size - line.linked
    if size < 40:
        return prose * 0.3
    if text.endswith(("...", "…", "…]", "...]")):
        return prose * 0.4
    return prose if text[-1] in '.!?”"' or _SENTENCE_END.search(text) else prose * 0.5


def measure(outline: Outline, title: Line | None) -> list[float]:
    """Fill in each box's totals, and return the running total of prose by line."""
    values = []
    for line in outline.lines:
        box = line.box
        line.prose = prose = _prose_of(line)
        values.append(prose)
        box.size += line.size
        box.linked += line.linked
        box.prose += prose
        box.score += prose
    running = [0.0, *accumulate(values)]
    if title:
        for box in title.box.lineage():  # "layout-sidebar" around the title is no sidebar
            if box.tag != "header" and box.end - box.start > 3:
                box.hint &= BODY
    _clear_repeated_hints(outline, running)
    for box in outline.boxes:
        parent = box.parent
        if parent is None or box.hint & _NOT_BODY:
            continue
        parent.size += box.size
        parent.linked += box.linked
        parent.prose += box.prose
        # Prose counts most for the container right around it, so the tightest one wins.
        count = box.end - box.start
        is_flow = count == 1 or box.tag in FLOW_TAGS or count == parent.end - parent.start
        parent.score += box.score * (1 if is_flow else 0.25 if is_teaser(box, outline) else 0.5)
    return running


def _clear_repeated_hints(outline: Outline, running: list[float]) -> None:
    """Like boxes that hold most of the prose are the text, though named slides or hidden."""
    groups = defaultdict(list)
    for box in outline.boxes:
        if box.hint & BODY and box.tag != "aside":
            box.hint &= ~(INSERT | DETAIL)
        if box.hint & (INSERT | HIDDEN | CAPTION) and not box.hint & (CHROME | COMMENTS):
            groups[box.tag, box.names.partition(" ")[0]].append(box)
    for group in groups.values():
        outermost: list[Box] = []
        for box in reversed(group):
            if not outermost or box.end <= outermost[-1].start:
                outermost.append(box)
        prose = sum(running[box.end] - running[box.start] for box in outermost)
        if len(outermost) > 2 and prose > running[-1] * 0.6:
            for box in group:
                if not _starts_with_headline(box, outline):
                    box.hint &= BODY


def is_teaser(box: Box, outline: Outline) -> bool:
    """A linked headline with a few lines about the page that it leads to."""
    if not 2 <= box.end - box.start <= 8 or box.size > 700 or not box.linked:
        return False
    return _starts_with_headline(box, outline)


def _starts_with_headline(box: Box, outline: Outline) -> bool:
    return any(
        line.linked > 0.9 * line.size and (line.box.tag in HEADINGS or line.size > 25)
        for line in outline.lines[box.start : min(box.start + 3, box.end)]
    )


def find_body(outline: Outline, title: Line | None, description: str) -> Box:
    running = measure(outline, title)
    title_at = title.box.start if title else None
    story = (
        next((box for box in title.box.lineage() if box.tag == "article"), None) if title else None
    )
    described = _find_described(outline, description)
    best, best_rank = outline.boxes[-1], 0.0
    around: dict[Box | None, int] = {None: 0}
    for box in reversed(outline.boxes):
        around[box] = hint = around[box.parent] | box.hint
        if box.tag in FLOW_TAGS or not box.score:
            continue
        rank = box.score * _trust(hint) * (1 - box.linked / (box.size or 1)) ** 0.5
        if box.hint & BODY:
            rank *= 1.5
        if box is described:
            rank *= 1.4
        if story and not story.holds(box):
            rank *= 0.6
        if title_at is not None:
            if box.end <= title_at:
                rank *= 0.3
            elif box.start > title_at:
                rank /= 1 + max(0, running[box.start] - running[title_at] - 400) / 1500
        if rank >= best_rank and rank:
            best, best_rank = box, rank
    return best


def _find_described(outline: Outline, description: str) -> Box | None:
    """The container of the paragraph that the page's description quotes."""
    opening = description[:60]
    if len(opening) < 60:
        return None
    for line in reversed(outline.lines):  # an earlier copy is a standfirst
        if opening in line.text and line.linked < line.size / 2:
            return next((box for box in line.box.lineage() if box.tag not in FLOW_TAGS), None)
    return None


@cache
def _trust(hint: int) -> float:
    factor = 1.0
    for kind, trust in _TRUST.items():
        if hint & kind:
            factor *= trust
    return min(1.0, factor * 2) if hint & BODY and not hint & COMMENTS else factor


def widen(core: Box, outline: Outline) -> Span:
    """Reach from the core to the boxes that continue its text beyond adverts and pictures."""
    span = Span(core, core.start, core.end)
    path: list[Box] = []
    inner, steps = core, 0
    while (outer := inner.parent) and steps < 3 and len(path) < 10:
        if inner.tag in ("article", "main"):
            break
        path.insert(0, inner)
        steps += outer.end - outer.start > inner.end - inner.start
        for sibling in outer.children:
            if sibling is inner or sibling.hint & _NOT_BODY or not sibling.prose:
                continue
            found = _twins(sibling, path, outline)
            if not found and steps == 1 and _continues(sibling, core, outline):
                found = [sibling]
            if found:
                span = Span(outer, min(span.start, found[0].start), max(span.end, found[-1].end))
        inner = outer
    for box in path:
        if box is not span.root and span.root.holds(box):
            box.hint &= BODY
    return span


def _twins(sibling: Box, path: list[Box], outline: Outline) -> list[Box]:
    """Boxes that the same template made as made the core."""
    core = path[-1]
    if not (core.names or core.tag == "section" or (len(path) > 1 and path[-2].names)):
        return []
    found = [sibling] if sibling.tag == path[0].tag else []
    for step in path[1:]:
        found = [child for box in found for child in box.children if _is_like(child, step)]
    return [
        box
        for box in found
        if box.names == core.names and box.prose > 0.4 * box.size and not is_teaser(box, outline)
    ]


def _is_like(box: Box, other: Box) -> bool:
    return box.tag == other.tag and box.names.partition(" ")[0] == other.names.partition(" ")[0]


def _continues(sibling: Box, core: Box, outline: Outline) -> bool:
    if sibling.prose < 0.7 * sibling.size or is_teaser(sibling, outline):
        return False
    if core.hint & BODY and not sibling.hint & BODY:
        return False
    return sibling.score > 0.25 * core.score or (sibling.tag == "p" and sibling.prose > 80)
