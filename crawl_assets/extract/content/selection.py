"""Choose the main content: an article's body, or for other pages all but the site's frame."""

from dataclasses import dataclass, field

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawl_assets.extract.content.article import find_body, find_title, measure, widen
from crawl_assets.extract.content.hints import CHROME, CLUTTER, COMMENTS, HIDDEN
from crawl_assets.extract.content.outline import Box, Line, Outline, read_outline
from crawl_assets.extract.content.survey import Survey, survey_page
from crawl_assets.extract.content.trim import trim

_SHORTEST_ARTICLE = 140  # characters of prose


@dataclass
class Selection:
    lines: list[Line] = field(default_factory=list)
    roots: list[LexborNode] = field(default_factory=list)
    skipped: set[int] = field(default_factory=set)  # mem_ids of what to leave out of the roots
    title: str | None = None
    is_title_inside: bool = False
    is_article: bool = False


class Selector:
    def __init__(self, tree: LexborHTMLParser) -> None:
        self.body = tree.body
        self.survey = survey_page(tree)
        self.article = None if self.survey.is_manual else self._find_article()
        self._whole: Selection | None = None

    def for_text(self) -> Selection:
        return self.article or self.whole()

    def for_document(self) -> Selection:
        """A document would rather hold a stray line than lose a section."""
        article = self.article
        if article is None:
            return self.whole()
        if self.survey.is_article:
            return article
        whole = self.whole()
        kept, available = (sum(line.size for line in each.lines) for each in (article, whole))
        if available < kept:
            return article
        return (
            whole
            if self.survey.landmark or kept < available / 2 or kept > available * 0.9
            else article
        )

    def _find_article(self) -> Selection | None:
        if self.body is None:
            return None
        outline = read_outline(self.body, CLUTTER, self.survey.holders)
        title = find_title(outline, self.survey)
        core = find_body(outline, self.survey, title)
        parts = widen(core, outline)
        lines, dropped = trim(parts, outline, title)
        if sum(line.size - line.linked for line in lines) < _SHORTEST_ARTICLE:
            return None
        return Selection(
            lines,
            [part.node for part in parts],
            outline.skipped | dropped,
            title.text if title else None,
            bool(title and any(part.holds(title.box) for part in parts)),
            is_article=True,
        )

    def whole(self) -> Selection:
        if self._whole is None:
            self._whole = _select_whole(self.body, self.survey) if self.body else Selection()
        return self._whole


def _select_whole(body: LexborNode, survey: Survey) -> Selection:
    outline = read_outline(
        body, CHROME | COMMENTS | HIDDEN, survey.frame, trust_ids=not survey.is_manual
    )
    if not outline.lines:  # all of it is named like navigation: an index page, then
        outline = read_outline(body, HIDDEN, survey.frame)
    title = find_title(outline, survey)
    measure(outline, title)
    root = next(
        (box for box in outline.boxes if box.node.mem_id == survey.landmark), outline.boxes[-1]
    )
    lines, skipped, at = [], outline.skipped, root.start
    for box in _frame_boxes(root, outline, title):
        lines += outline.lines[at : box.start]
        at = box.end
        skipped.add(box.node.mem_id)
    lines += outline.lines[at : root.end]
    is_inside = bool(title and root.holds(title.box))
    return Selection(lines, [root.node], skipped, title.text if title else None, is_inside)


def _frame_boxes(root: Box, outline: Outline, title: Line | None) -> list[Box]:
    """The page's own header and side columns, as against those of a section in it."""
    found = []
    stack = root.children[::-1] if root.tag == "body" else []
    while stack:
        box = stack.pop()
        is_frame = box.tag in ("header", "aside") or (
            title and box.end <= title.box.start and box.linked > 0.6 * box.size
        )
        if is_frame and not (title and box.holds(title.box)):
            found.append(box)
        elif box.tag not in ("article", "section"):
            stack += box.children[::-1]
    return found
