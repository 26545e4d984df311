"""One pass over a page, giving its lines of text and the tree of boxes that hold them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from selectolax.lexbor import LexborNode

from crawl_assets.extract.content import hints
from crawl_assets.extract.content.code import code_of
from crawl_assets.extract.text import BLOCKS, CHIPS, UNSPACED, abuts, element_beside

HEADINGS = frozenset(["h1", "h2", "h3", "h4", "h5", "h6"])
BLOCK_TAGS = BLOCKS - {"br", "dir", "head", "optgroup", "option", "title"}
UNREAD_TAGS = frozenset(
    """-comment applet audio button canvas datalist embed iframe input link map meta noembed
    noframes noscript object rp rt script select source style svg template textarea title
    video annotation annotation-xml""".split()  # noqa: SIM905
)
NOTE_TAGS = frozenset(["div", "aside", "section", "details", "p"])
_UNDIVIDED = HEADINGS | {"p"}  # elsewhere, a <span class="byline"> is a box of its own
_INVISIBLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.I)
_SUBJECTS = frozenset(["cookies", "advertising", "consent", "sharing", "gdpr"])  # of a policy
_LONGEST_SKIP_LINKS = 600
_NOT_LETTERS = re.compile(r"[\W\d_]+")


class Box:
    """A block element. It holds the lines from `start` up to `end`."""

    __slots__ = (
        "children", "end", "has_image", "hint", "ids", "linked", "names", "node", "parent",
        "prose", "score", "size", "start", "tag",
    )  # fmt: skip

    def __init__(
        self, node: LexborNode, tag: str, names: str, hint: int, parent: "Box | None", start: int
    ) -> None:
        self.node = node
        self.tag = tag
        self.names = names
        self.ids = ""  # its other names, which tell what it is and not which template made it
        self.hint = hint
        self.parent = parent
        self.children: list[Box] = []
        self.start = self.end = start
        self.size = self.linked = 0  # of its text and its link text, clutter inside it left out
        self.prose = self.score = 0.0
        self.has_image = False  # outside the boxes in it that have text

    def holds(self, other: "Box") -> bool:
        return self.start <= other.start and other.end <= self.end

    def lineage(self) -> Iterator["Box"]:
        box: Box | None = self
        while box:
            yield box
            box = box.parent


@dataclass(slots=True)
class Line:
    text: str
    size: int  # characters, those of dense scripts counting double
    linked: int  # how much of that size is link text
    box: Box
    after_break: bool  # only a <br> parts it from the line before
    prose: float = 0.0  # how much of its size reads as running text, once it is measured


@dataclass
class Outline:
    lines: list[Line] = field(default_factory=list)
    boxes: list[Box] = field(default_factory=list)  # those with text, children before parents
    skipped: set[int] = field(default_factory=set)  # the mem_id of each element left unread

    def __del__(self) -> None:
        """Or the circle of parents and children keeps the page's tree until a collection."""
        for box in self.boxes:
            box.children.clear()


def read_outline(
    body: LexborNode, skip: int, spared: set[int], *, trust_ids: bool = True
) -> Outline:
    """Leave unread the elements with a hint in `skip`, unless their mem_id is in `spared`."""
    outline = Outline()
    lines, boxes, skipped = outline.lines, outline.boxes, outline.skipped
    hint_of_names, tag_hints = hints.hint_of_names, hints.TAG_HINTS
    box = Box(body, "body", "", 0, None, 0)
    parts: list[str] = []
    link_parts: list[str] = []
    after_break = in_link = False

    def end_line() -> None:
        text = " ".join("".join(parts).split())
        size = len(text)
        linked = 0
        if link_parts:
            linked = min(size, len(" ".join("".join(link_parts).split())))
            link_parts.clear()
        if not text.isascii() and UNSPACED.search(text, 0, 20):
            size, linked = size * 2, linked * 2
        lines.append(Line(text, size, linked, box, after_break))
        parts.clear()

    # The walk keeps its own stack, since pages nest deeper than Python recurses.
    stack: list[tuple[LexborNode, bool, bool]] = []
    node = body.first_child
    while True:
        if node is None:
            if not stack:
                break
            node, is_box, in_link = stack.pop()
            if is_box:
                if parts:
                    end_line()
                after_break = False
                parent = box.parent
                assert parent
                box.end = len(lines)
                if box.end > box.start:
                    boxes.append(box)
                    parent.children.append(box)
                elif box.has_image:
                    parent.has_image = True
                box = parent
            elif parts and box.tag in HEADINGS and node.tag == "div":
                parts.append(" ")
            node = node.next
            continue
        tag = node.tag
        if tag == "-text":
            text = node.text_content
            if text and (parts or not text.isspace()):
                parts.append(text)
                if in_link:
                    link_parts.append(text)
        elif tag == "img":
            box.has_image = True
        elif tag == "br":
            has_text = bool(parts)
            if has_text:
                end_line()
            after_break = has_text
        elif tag and tag not in UNREAD_TAGS and (child := node.first_child) is not None:
            attributes = node.attributes
            hint = tag_hints.get(tag, 0)
            names = ""
            if attributes:
                if names := (attributes.get("class") or "")[: hints.LONGEST_NAMES]:
                    hint |= hint_of_names(names)
                if len(attributes) > 1 or not names:
                    hint |= _hint_of_attributes(node, tag, attributes, trust_ids)
                    if hints.UNFOLDED in attributes:
                        hint &= ~(hints.HIDDEN | hints.INSERT)
                        if attributes[hints.UNFOLDED] == hints.AS_PLAIN:
                            hint, names = 0, ""
                if hint & hints.PANEL:
                    hint &= ~(hints.PANEL | hints.HIDDEN)
                if hint & hints.NOTE:
                    hint &= ~(hints.INSERT | hints.DETAIL) if tag in NOTE_TAGS else ~hints.NOTE
                elif tag == "aside" and "footnote" in names:
                    hint = 0
            is_box = tag in BLOCK_TAGS
            if tag == "div" and box.tag in HEADINGS:  # its words are the heading's
                is_box = False
                if parts:
                    parts.append(" ")
            if hint and not is_box and parts and not hint & hints.HIDDEN:
                hint = 0  # words in mid-sentence belong to it
            if hint & skip and node.mem_id not in spared:
                skipped.add(node.mem_id)
                if is_box and parts:
                    end_line()
            else:
                is_box = is_box or (hint > hints.BODY and box.tag not in _UNDIVIDED and not parts)
                stack.append((node, is_box, in_link))
                if is_box:
                    if parts:
                        end_line()
                    after_break = False
                    box = Box(node, tag, names, hint, box, len(lines))
                    if len(attributes) > bool(names) and tag not in HEADINGS:
                        box.ids = attributes.get("id") or attributes.get("data-testid") or ""
                    if tag == "pre":
                        if (code := code_of(node)).strip():
                            lines.append(Line(code, len(code), 0, box, False))
                        child = None
                elif parts and tag in CHIPS and not parts[-1][-1].isspace() and abuts(node):
                    parts.append(" ")
                if tag == "a" and "href" in attributes:
                    in_link = True
                node = child
                continue
        elif parts and tag in BLOCK_TAGS:
            end_line()
        node = node.next
    if parts:
        end_line()
    box.end = len(lines)
    boxes.append(box)
    return outline


def _hint_of_attributes(
    node: LexborNode, tag: str, attributes: dict[str, str | None], trust_ids: bool
) -> int:
    hint = 0
    # A heading's id, and in a manual any id, is made from the author's words.
    if trust_ids and (value := attributes.get("id")) and tag not in HEADINGS:
        hint = hints.hint_of_names(value[: hints.LONGEST_NAMES])
        hint &= ~hints.NOTE
        if value.startswith("skip") and tag != "a" and len(node.text()) > _LONGEST_SKIP_LINKS:
            hint = 0  # where such a link leads
        if hint and ((tag == "section" and value in _SUBJECTS) or _is_section(node)):
            hint = 0
    if value := attributes.get("role"):
        hint |= hints.ROLE_HINTS.get(value, 0)
    if value := attributes.get("itemprop"):
        hint |= hints.PROPERTY_HINTS.get(value, 0)
    if "hidden" in attributes or ((value := attributes.get("style")) and _INVISIBLE.search(value)):
        hint |= hints.HIDDEN
    return hint


def _is_section(node: LexborNode) -> bool:
    """One of several whose ids are made from their own headings, and so say nothing else."""
    if not _is_named_by_heading(node):
        return False
    before, after = element_beside(node, "prev"), element_beside(node)
    return any(n and n.tag == node.tag and _is_named_by_heading(n) for n in (before, after))


def _is_named_by_heading(node: LexborNode) -> bool:
    heading = next((child for child in islice(node.iter(), 3) if child.tag in HEADINGS), None)
    name = _NOT_LETTERS.sub("", (node.id or "").lower())
    return bool(name and heading and name == _NOT_LETTERS.sub("", heading.text().lower()))
