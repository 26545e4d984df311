"""Find the box that holds an article's body."""

import re
from itertools import accumulate

from crawl_assets.extract.content.hints import BODY, CAPTION, CLUTTER, COMMENTS, DETAIL
from crawl_assets.extract.content.outline import HEADINGS, Box, Line, Outline
from crawl_assets.extract.content.survey import Survey

# Parts of running text, as against containers that lay the page out.
FLOW_TAGS = HEADINGS | frozenset(
    ["p", "ul", "ol", "dl", "dd", "dt", "blockquote", "pre", "tbody", "thead", "tr", "table"]
)
_SENTENCE_END = re.compile(r"[.!?:。！？।؟][\"'”’»)\s]|[。！？，、]|, ")
_NOT_BODY = CLUTTER | CAPTION | DETAIL


def find_title(outline: Outline, survey: Survey) -> Line | None:
    """The heading that the page's declared titles repeat, else its first <h1>."""
    titles = _letters(" ".join(survey.titles)[:2000])
    best, best_rank = None, 0.0
    for line in outline.lines:
        box = line.box
        is_heading = box.tag in HEADINGS
        if line.size > 400 or not (is_heading or "title" in box.names or "headline" in box.names):
            continue
        letters = _letters(line.text)
        rank = len(letters) if letters in titles and (is_heading or line.size > 20) else 0.0
        if box.tag == "h1":
            rank = rank * 2 + (5 if line.linked else 25)
        elif rank < 12 and rank < len(titles) / 2:
            continue
        if rank > best_rank:
            best, best_rank = line, rank
    return best


def _letters(text: str) -> str:
    return re.sub(r"\W+", "", text).lower()


def prose_of(line: Line) -> float:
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
        box, prose = line.box, prose_of(line)
        values.append(prose)
        box.size += line.size
        box.linked += line.linked
        box.prose += prose
        box.score += prose
    if title:
        for box in title.box.lineage():  # "layout-sidebar" around the title is no sidebar
            if box.tag != "header" and box.end - box.start > 3:
                box.hint &= BODY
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
    return [0.0, *accumulate(values)]


def is_teaser(box: Box, outline: Outline) -> bool:
    """A linked headline with a few lines about the page that it leads to."""
    if not 2 <= box.end - box.start <= 8 or box.size > 700 or not box.linked:
        return False
    return any(
        line.linked > 0.9 * line.size and (line.box.tag in HEADINGS or line.size > 25)
        for line in outline.lines[box.start : min(box.start + 3, box.end)]
    )


def find_body(outline: Outline, survey: Survey, title: Line | None) -> Box:
    running = measure(outline, title)
    title_at = title.box.start if title else None
    best, best_rank = outline.boxes[-1], 0.0
    trust = {id(None): 1.0}
    for box in reversed(outline.boxes):
        factor = trust[id(box.parent)]
        if box.hint & COMMENTS:
            factor = min(factor, 0.08)
        elif box.hint & _NOT_BODY:
            factor = min(factor, 0.6 if box.hint & BODY else 0.25)
        trust[id(box)] = factor
        if box.score * factor * 1.5 < best_rank or box.tag in FLOW_TAGS:
            continue
        rank = box.score * factor * (1 - box.linked / (box.size or 1)) ** 0.5
        if box.hint & BODY:
            rank *= 1.5
        if title_at is not None:
            if box.end <= title_at:
                rank *= 0.3
            elif box.start > title_at:
                rank /= 1 + max(0, running[box.start] - running[title_at] - 400) / 1500
        if rank >= best_rank and rank:
            best, best_rank = box, rank
    return best


def widen(core: Box, outline: Outline) -> list[Box]:
    """The core, and the boxes near it that continue its text across adverts and pictures."""
    parts = [core]
    path: list[tuple[str, str]] = []
    inner = core
    steps = 0
    for outer in core.lineage():
        if outer is core:
            continue
        path.insert(0, _signature(inner))
        if outer.end - outer.start > inner.end - inner.start:
            steps += 1
            for sibling in outer.children:
                if sibling is inner or sibling.hint & _NOT_BODY or not sibling.prose:
                    continue
                if twins := _twins(sibling, path, outline):
                    parts += twins
                elif steps == 1 and _continues(sibling, core, outline):
                    parts.append(sibling)
        if steps == 3 or len(path) == 8 or outer.tag in ("article", "main"):
            break
        inner = outer
    return [core] if core.tag == "article" else sorted(parts, key=lambda box: box.start)


def _signature(box: Box) -> tuple[str, str]:
    return box.tag, box.names


def _twins(sibling: Box, path: list[tuple[str, str]], outline: Outline) -> list[Box]:
    """Boxes that the same template made as made the core."""
    if not (path[-1][1] or path[-1][0] == "section") or sibling.tag != path[0][0]:
        return []
    found = [sibling] if len(path) > 1 or _signature(sibling) == path[0] else []
    for step in path[1:]:
        found = [child for box in found for child in box.children if _signature(child) == step]
    return [box for box in found if box.prose > 0.4 * box.size and not is_teaser(box, outline)]


def _continues(sibling: Box, core: Box, outline: Outline) -> bool:
    if sibling.prose < 0.7 * sibling.size or is_teaser(sibling, outline):
        return False
    if core.hint & BODY and not sibling.hint & BODY:
        return False
    return sibling.score > 0.25 * core.score or (sibling.tag == "p" and sibling.prose > 80)
