"""A page's elements outside its frame, each with a summary of what it holds."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

from selectolax.lexbor import LexborNode

from crawl_assets.extract.templates.nearby import hints
from crawl_assets.extract.text import UNSEEN

MAX_ELEMENTS = 60_000
IMAGE, HEADING, PRICE, DATE, TITLE_LINK, MAIN = 1, 2, 4, 8, 16, 32
HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})

_SKIPPED = UNSEEN | {"svg", "select", "textarea", "dialog", "-comment"}
_TAG_SIGNS = dict.fromkeys(HEADINGS, HEADING) | {"img": IMAGE, "picture": IMAGE, "time": DATE}
_TAG_SIGNS |= {"h1": HEADING | MAIN, "main": MAIN}
_FRAME_TAGS = {"nav", "aside", "footer", "header"}
_FRAME_ROLES = {
    "navigation", "menu", "menubar", "banner", "contentinfo", "complementary", "dialog", "tablist",
}  # fmt: skip
_FRAME_NAME = re.compile(
    r"(?<![a-z])(?:\w*nav(?:bar|igation)?|(?:mega|sub)?menu|side ?bar|footer|breadcrumbs?|facets?"
    r"|filters?|refinements?|pagination|pager|cookie\w*|consent|onetrust|modal|drawer|dropdown"
    r"|mini ?cart|related|recommend\w*|recently|upsells?|similar|faqs?|accordion|testimonials?"
    r"|comments?|commentlist|newsletter|social|toc|references|navbox|most (?:read|popular)"
    r"|site header)(?![a-z])"
)
_names_frame = lru_cache(4096)(_FRAME_NAME.search)
_PRICE = re.compile(r"[$€£¥₹₩₽₺]|\d ?(?:zł|Kč|kr\b|Ft\b|円|元|원|руб)|\b(?:USD|EUR|GBP|CHF)\b")
_DATE = re.compile(r"\b(?:19|20)\d\d\b|\bago\b|\d[./]\d\d?[./]\d\d")
_STATE = re.compile(
    r"odd|even|first|last|active|selected|current|featured|sticky|alt|(?:is|has)-.*", re.I
)
_DIGITS = re.compile(r"\d+")


@dataclass(slots=True, eq=False)
class Box:
    node: LexborNode
    tag: str
    kind: str  # its tag and its leading class, which the records of one list share
    parent: "Box | None"
    children: list["Box"] = field(default_factory=list)
    chars: int = 0
    link_chars: int = 0
    texts: int = 0  # text nodes
    signs: int = 0
    href: str = ""  # of its first link
    titles: int = 0  # linked headings
    is_frame: bool = False
    place: int = 0  # in the page's order


@lru_cache(maxsize=4096)
def _kind(tag: str, classes: str) -> str:
    name = next((name for name in classes.split() if not _STATE.fullmatch(name)), "")
    return f"{tag}.{_DIGITS.sub('', name.partition('--')[0])}"


def leads_away(href: str | None) -> bool:
    return bool(href) and not str(href).lstrip().startswith(("#", "javascript:", "mailto:", "tel:"))


def boxes_of(body: LexborNode) -> list[Box]:
    """In the page's order, the body first."""
    boxes = [Box(body, "body", "body", None)]
    stack = [(boxes[0], body.iter(include_text=True))]
    while stack and len(boxes) < MAX_ELEMENTS:
        box, children = stack[-1]
        for node in children:
            tag = node.tag or ""
            if tag == "-text":
                if text := (node.text_content or "").strip():
                    box.chars += len(text) if len(text) < 40 else len(" ".join(text.split()))
                    box.texts += 1
                    if len(text) < 80:
                        box.signs |= PRICE * bool(_PRICE.search(text))
                        box.signs |= DATE * bool(_DATE.search(text))
            elif tag not in _SKIPPED:
                inner = _box(node, tag, box)
                inner.place = len(boxes)
                box.children.append(inner)
                boxes.append(inner)
                stack.append((inner, node.iter(include_text=True)))
                break
        else:
            stack.pop()
    for box in reversed(boxes):
        _add_up(box)
    return _outside_frame(boxes)


def _box(node: LexborNode, tag: str, parent: Box) -> Box:
    get = node.attributes.get
    box = Box(node, tag, _kind(tag, (get("class") or "")[:200]), parent)
    box.signs = _TAG_SIGNS.get(tag, 0)
    if tag == "a" and leads_away(href := get("href")):
        box.href = href or ""
    box.is_frame = tag in _FRAME_TAGS or get("role") in _FRAME_ROLES or "hidden" in node.attributes
    return box


def _add_up(box: Box) -> None:
    if box.tag == "a" and box.href:
        box.link_chars = box.chars
    is_title = box.tag in HEADINGS or (box.tag == "a" and box.signs & HEADING)
    if is_title and box.href:
        box.signs, box.titles = box.signs | TITLE_LINK, 1
    if parent := box.parent:
        parent.chars += box.chars
        parent.link_chars += box.link_chars
        parent.texts += box.texts
        parent.titles += box.titles
        parent.signs |= box.signs
        if box.href and parent.tag != "a":
            parent.href = box.href


def _outside_frame(boxes: list[Box]) -> list[Box]:
    """A layout's wrapper is often named after the sidebar beside the content that it holds."""
    body, kept = boxes[0], boxes[:1]
    heading = next((place for place, box in enumerate(boxes) if box.tag == "h1"), 0)
    for place, box in enumerate(boxes[1:], 1):
        assert box.parent
        if box.parent.is_frame:
            box.is_frame = True
            continue
        is_records_own = box.tag in ("header", "footer") and (
            box.titles == 1 or box.parent.titles == 1 or box.parent.tag == "article"
        )
        is_marked = box.is_frame = box.is_frame and not (is_records_own and box.parent is not body)
        # A record's own classes are the site's data: a post may be filed under "social".
        may_be_named = box.children and box.tag != "article" and box.titles != 1
        may_be_named = may_be_named and not is_records_own
        if box.signs & PRICE and box.signs & HEADING and not box.href:
            may_be_named = may_be_named and "menu" not in hints(box.node)  # a restaurant's
        # Bare links above the page's heading are a menu, whatever they are called.
        is_menu = place < heading and not box.signs and box.link_chars > 0.8 * box.chars > 20
        is_marked = is_marked or (is_menu and box.texts > 2)
        if is_marked or (may_be_named and _names_frame(words := hints(box.node))):
            is_most = box.chars > 0.5 * body.chars and box.signs & (PRICE | TITLE_LINK)
            is_most = is_most and not is_marked and not (heading and "side" in words)
            box.is_frame = not box.signs & MAIN and not is_most
        if not box.is_frame:
            kept.append(box)
    # Only now, so that each was judged against the whole page.
    lost: dict[Box, int] = {}
    for box in reversed(kept):
        lost[box] = sum(child.chars if child.is_frame else lost[child] for child in box.children)
        box.chars -= lost[box]
    return kept
