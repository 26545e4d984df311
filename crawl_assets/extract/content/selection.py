"""Choose the main content: an article's body, or for other pages all but the site's frame."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, islice
from typing import TYPE_CHECKING

from selectolax.lexbor import LexborNode

from crawl_assets.extract.content.article import find_body, find_title, is_teaser, widen
from crawl_assets.extract.content.hints import BODY, CHROME, CLUTTER, COMMENTS, DETAIL, HIDDEN
from crawl_assets.extract.content.outline import HEADINGS, Box, Line, Outline, read_outline
from crawl_assets.extract.content.prepare import prepared
from crawl_assets.extract.content.survey import Survey, add_lineage, find_more_holders, survey_page
from crawl_assets.extract.content.trim import trim
from crawl_assets.extract.page import Page
from crawl_assets.extract.text import node_text

if TYPE_CHECKING:
    from crawl_assets.extract.content.features import Floats, Layout

_SHORTEST_ARTICLE = 140  # characters of prose
_CERTAIN_ARTICLE = 600
# The model learnt from designed pages. With fewer class attributes, a page is left to the rules.
_STYLES_OF_A_DESIGN = 10
_BARE_LABEL = re.compile(r"\D{1,12}")
# By their words, since job titles, plans and "Sold out" are styled as buttons too.
_ACTION = re.compile(
    r"add to (?:\w+ )?(?:basket|cart|bag|wish ?list|compare)|buy (?:it )?now|write a review"
    r"|quick (?:view|shop|add)|(?:choose|select) options|sort by:?|click to expand\W*"
    r"|in den warenkorb|ajouter au panier|añadir al carrito|aggiungi al carrello",
    re.I,
)
_CONTROLS = "a, label, [role=button], [class*=btn], [class*=button]"


@dataclass
class Selection:
    lines: list[Line] = field(default_factory=list)
    root: LexborNode | None = None
    skipped: set[int] = field(default_factory=set)  # mem_ids of what to leave out of the root
    title: str | None = None
    is_title_inside: bool = False
    core: Box | None = None  # of an article
    muted: dict[int, bool] = field(default_factory=dict)  # whether a box loses its own text

    @cached_property
    def size(self) -> int:
        return sum(line.size - line.linked for line in self.lines)


class Selector:
    def __init__(self, page: Page, drop: Sequence[str] = ()) -> None:
        self.tree = prepared(page, drop)
        self.survey = survey_page(self.tree, page.url)

    @property
    def for_text(self) -> Selection:
        return self._article or self._whole

    def named(self, selector: str) -> Selection | None:
        """All of the elements that the user's selector matches, but for what is hidden."""
        body = self.tree.body
        found = body.css(selector) if body else []
        if body is None or not found:
            return None
        around: set[int] = set()
        for node in found:
            add_lineage(node, around)
        chosen = {node.mem_id for node in found}
        outline = read_outline(body, HIDDEN, around)
        is_inside: dict[Box | None, bool] = {None: False}
        for box in reversed(outline.boxes):
            is_inside[box] = is_inside[box.parent] or box.node.mem_id in chosen
        lines = [line for line in outline.lines if is_inside[line.box]]
        title = find_title(outline, self.survey)
        is_title_inside = bool(title and is_inside[title.box])
        return Selection(
            lines or [Line(text := node_text(found[0]), len(text), 0, outline.boxes[-1], False)],
            body,
            outline.skipped,
            title_text(title, outline),
            is_title_inside,
            muted={body.mem_id: True} | dict.fromkeys(chosen, False),
        )

    @cached_property
    def for_document(self) -> Selection:
        return self._judged() if self.survey.is_manual else _without_controls(self._judged())

    def _judged(self) -> Selection:
        """The model judges a designed page. Of a manual or a plain page, rules take the frame."""
        if not self.survey.is_manual and (layout := self.layout()):
            from crawl_assets.extract.content.model import trained_model

            return select_judged(layout, trained_model().chances(layout))
        article = self._article
        if article is None:
            return self._whole
        if self.survey.is_article and article.size > _CERTAIN_ARTICLE:
            return article
        return article if self._whole.size < article.size * 0.9 else self._whole

    def layout(self) -> "Layout | None":
        body = self.tree.body
        if body is None:
            return None
        outline = read_outline(body, CHROME | HIDDEN, self.survey.holders)
        if sum(line.size for line in outline.lines) < _CERTAIN_ARTICLE:
            if not find_more_holders(self.tree, self.survey):
                return None
            outline = read_outline(body, CHROME | HIDDEN, self.survey.holders)
        is_plain = len({box.names for box in outline.boxes}) < _STYLES_OF_A_DESIGN
        if len(outline.lines) < 2 or (is_plain and "forum" not in self.survey.kinds):
            return None
        from crawl_assets.extract.content.features import Layout

        return Layout(outline, self.survey, find_title(outline, self.survey))

    @cached_property
    def _article(self) -> Selection | None:
        body = self.tree.body
        if body is None or self.survey.is_manual:
            return None
        found = _select_article(body, self.survey)
        if found.size < _CERTAIN_ARTICLE and find_more_holders(self.tree, self.survey):
            found = _select_article(body, self.survey)
        return found if found.size >= _SHORTEST_ARTICLE else None

    @cached_property
    def _whole(self) -> Selection:
        body = self.tree.body
        core = self._article.core if self._article else None
        return _select_whole(body, self.survey, core) if body else Selection()


def _without_controls(chosen: Selection) -> Selection:
    """A <button> is never read, but links and labels stand in for buttons too."""
    controls = {
        line.box
        for line in chosen.lines
        if line.size < 30 and _ACTION.fullmatch(line.text) and line.box.end - line.box.start == 1
        if line.box.tag not in ("td", "th", "li")  # or the columns and steps after it would move
        if line.linked or line.box.node.css_matches(_CONTROLS)
    }
    if not controls:
        return chosen
    lines = [line for line in chosen.lines if line.box not in controls]
    return replace(chosen, lines=lines, skipped=chosen.skipped | {b.node.mem_id for b in controls})


def select_judged(layout: "Layout", chances: "Floats") -> Selection:
    from crawl_assets.extract.content.judge import kept_boxes

    outline, title = layout.outline, layout.title
    kept = kept_boxes(layout, chances)
    lines = [line for line in outline.lines if line.box in kept]
    sizes = [0, *accumulate(line.size for line in outline.lines)]
    kept_sizes = [0, *accumulate(line.size * (line.box in kept) for line in outline.lines)]
    skipped, muted = set(outline.skipped), {}
    for box in outline.boxes:
        size = kept_sizes[box.end] - kept_sizes[box.start]
        if not size:
            skipped.add(box.node.mem_id)
        elif box in layout.units:
            muted[box.node.mem_id] = box not in kept
        else:  # its pictures follow most of its text
            muted[box.node.mem_id] = size < 0.6 * (sizes[box.end] - sizes[box.start])
    root = outline.boxes[-1].node
    return Selection(lines, root, skipped, title_text(title, outline), bool(title), muted=muted)


def _select_article(body: LexborNode, survey: Survey) -> Selection:
    outline = read_outline(body, CLUTTER, survey.holders)
    title = find_title(outline, survey)
    core = find_body(outline, title, survey.description)
    if _is_in_listing(core, outline, title):
        return Selection()
    span = widen(core, outline)
    lines, dropped = trim(span, outline, title)
    is_inside = bool(title and span.start <= title.box.start < span.end)
    if title and is_inside:
        dropped -= {box.node.mem_id for box in title.box.lineage()}
    text = title_text(title, outline)
    return Selection(lines, span.root.node, outline.skipped | dropped, text, is_inside, core)


def _is_in_listing(core: Box, outline: Outline, title: Line | None) -> bool:
    """Whether the best prose is only one teaser of several, or the site's frame on a short page."""
    for box in islice(core.lineage(), 6):
        if box.hint & (CHROME | COMMENTS) and core.size < _CERTAIN_ARTICLE and not box.hint & BODY:
            return True
        if box.parent and is_teaser(box, outline) and not (title and box.holds(title.box)):
            return sum(is_teaser(other, outline) for other in box.parent.children) > 1
    return False


def _select_whole(body: LexborNode, survey: Survey, core: Box | None) -> Selection:
    around_core = {box.node.mem_id for box in core.lineage()} if core else set()
    spared = survey.frame | around_core
    # If nothing else has text, the comments are the page (a forum), or the menus (an index).
    for skip in (CHROME | COMMENTS | HIDDEN, CHROME | HIDDEN, HIDDEN):
        outline = read_outline(body, skip, spared, trust_ids=not survey.is_manual)
        if any(line.box.tag not in HEADINGS for line in outline.lines):
            break
        if outline.lines and not skip & COMMENTS:
            break
    title = find_title(outline, survey)
    root = _find_root(outline, survey, around_core, title)
    lines, skipped, at = [], outline.skipped, root.start
    details = [] if survey.is_manual else _details_after_body(root, outline)
    for box in sorted(_frame_boxes(root, outline, title) + details, key=lambda box: box.start):
        lines += outline.lines[at : box.start]
        at = max(at, box.end)
        skipped.add(box.node.mem_id)
    lines += outline.lines[at : root.end]
    if not lines:
        return Selection(outline.lines, body)
    is_inside = bool(title and root.holds(title.box))
    return Selection(lines, root.node, skipped, title_text(title, outline), is_inside)


def title_text(title: Line | None, outline: Outline) -> str | None:
    if title and title.box.tag in HEADINGS and title.box.end - title.box.start <= 3:
        return " ".join(line.text for line in outline.lines[title.box.start : title.box.end])
    return title.text if title else None


def _find_root(outline: Outline, survey: Survey, around_core: set[int], title: Line | None) -> Box:
    """The smallest box with the title and most of the page's own words, else <main>."""
    running = [0, *accumulate(line.size - line.linked for line in outline.lines)]
    for box in outline.boxes:
        key = box.node.mem_id
        if key == survey.landmark:
            return box
        if key in around_core and title and box.holds(title.box):
            share = (running[box.end] - running[box.start]) / (running[-1] or 1)
            if share > (0.5 if box.tag == "article" else 0.7) and box.tag != "section":
                return box
    return outline.boxes[-1]


def _details_after_body(root: Box, outline: Outline) -> list[Box]:
    """After a body that is named as one: its date, author and tags, and the labels among them."""
    bodies = [box for box in outline.boxes if box.hint & BODY and root.holds(box)]
    found = []
    for inner in bodies[0].lineage() if len(bodies) == 1 else ():
        if inner.parent is None or inner.holds(root):
            break
        for box in inner.parent.children:
            lines = outline.lines[box.start : box.end] if box.start >= inner.end else []
            labels = [
                line.text
                for line in lines
                if line.size > 100
                or not any(b.hint & DETAIL for b in islice(line.box.lineage(), 2))
            ]
            if len(labels) < len(lines) and all(map(_BARE_LABEL.fullmatch, labels)):
                found.append(box)
    return found


def _frame_boxes(root: Box, outline: Outline, title: Line | None) -> list[Box]:
    """The page's own header and side columns, as against those of a section in it."""
    # Above the title, a box that is more link than text is a menu.
    linked = [0, *accumulate(2 * line.linked - line.size for line in outline.lines)]
    found = []
    stack = root.children[::-1] if root.tag == "body" else []
    while stack:
        box = stack.pop()
        is_menu = title and box.end <= title.box.start and linked[box.end] - linked[box.start] > 0
        is_frame = box.tag in ("header", "aside") or is_menu
        if is_frame and not (title and box.holds(title.box)):
            found.append(box)
        elif box.tag not in ("article", "section"):
            stack += box.children[::-1]
    return found
