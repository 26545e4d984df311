"""Which of a page's repeated elements are its records."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from math import log2
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawl_assets.extract.lists.boxes import (
    DATE,
    HEADING,
    HEADINGS,
    IMAGE,
    MAIN,
    PRICE,
    TITLE_LINK,
    Box,
    boxes_of,
)
from crawl_assets.extract.lists.tables import has_header, is_header

MAX_PARTS = 4  # elements that one record may be spread over
MAX_LOOKALIKES = 3
_NEVER_RECORDS = {"td", "th", "br", "hr", "img", "option", "label", "button", "tbody", "ul", "ol"}
_CARD = re.compile(r"^(?:article|li)\.|product|card|item|post|result|teaser|entry|tile|listing")
Parts = list[Box]


class Repeat(NamedTuple):
    parts: list[Parts]  # each record is an element, or a few side by side
    share: float  # of the page's text outside its frame
    is_priced: bool
    is_table: bool
    score: float
    worth: float
    is_enough: bool  # to be the page's list by itself

    @property
    def records(self) -> list[list[LexborNode]]:
        return [[box.node for box in parts] for parts in self.parts]


class Layout(NamedTuple):
    repeat: Repeat | None
    chars: int  # outside the frame
    candidates: Sequence[Repeat] = ()  # in the page's order


def layout_of(tree: LexborHTMLParser, *, is_listing: bool = False) -> Layout:
    """The likeliest list, whatever kind of page this is. A known listing's may be a single card."""
    if tree.body is None:
        return Layout(None, 0)
    boxes = boxes_of(tree.body)
    # Records may be cousins, as in a grid of rows.
    groups: dict[tuple[object, ...], list[Box]] = defaultdict(list)
    for box in boxes[1:]:
        if box.chars and box.tag not in _NEVER_RECORDS and (parent := box.parent):
            if box.tag == "tr":
                groups[box.kind, _table_key(parent)].append(box)
            else:
                is_plain = box.kind.endswith(".") and parent.kind.endswith(".")
                above = parent.parent.kind if is_plain and parent.parent else ""
                groups[box.kind, parent.kind, above].append(box)
    chars = max(boxes[0].chars, 1)
    repeats = list(filter(None, (_judged(own, chars, is_listing) for own in groups.values())))
    enough = (repeat for repeat in repeats if repeat.is_enough)
    return Layout(max(enough, key=lambda repeat: repeat.score, default=None), chars, repeats)


def _table_key(section: Box) -> object:
    """Tables with the same header are one list."""
    first = (section.parent or section).children[0]
    row = first.children[0] if first.children else first
    if not row.children or any(cell.tag != "th" for cell in row.children):
        return id(section)
    return len(row.children), row.chars


def _judged(members: list[Box], page_chars: int, is_listing: bool) -> Repeat | None:
    first = members[0]
    is_table = first.tag == "tr" and has_header(first.node)
    has_siblings = len({id(box.parent) for box in members}) < len(members)
    if is_table:
        members = [row for row in _all_rows(members) if not is_header(row.node)]
    elif has_siblings or (len(members) == 1 and _is_lone_card(first, is_listing)):
        members = _with_lookalikes(members)
    else:
        return None  # they are parts of records, or of nothing
    records = [[box] for box in members] if is_table else _with_tails(members)
    worths = [2.5 + _worth(parts) if is_table else _worth(parts) for parts in records]
    if not any(worths) or (is_table and len(records) < 2 - is_listing):
        return None
    # An advertisement or a heading may wear the records' class.
    usual, likeness = _usual_shape([p for p, worth in zip(records, worths, strict=True) if worth])
    kept = [
        (parts, worth)
        for parts, worth in zip(records, worths, strict=True)
        if worth and (is_table or _likeness(_shape(parts), usual) >= 0.3)
    ]
    if len(kept) < min(2, len(members)) or len(kept) < len(members) / 2:
        return None
    boxes = [box for parts, _ in kept for box in parts]
    share = sum(box.chars for box in boxes) / page_chars
    worth = sum(worth for _, worth in kept) / len(kept)
    is_priced = sum(bool(box.signs & PRICE) for box in boxes) >= 0.6 * len(kept)
    distinct = len({(parts[0].href, parts[0].chars) for parts, _ in kept})
    if not any(box.href for box in boxes):
        distinct = len(kept)
    if is_table:
        is_enough = share > 0.15 or len(kept) >= 8 or is_listing
    else:
        # A few boxes that differ, or have no title that leads away, are the sections of a page.
        is_titled = all(sum(box.titles for box in parts) == 1 for parts, _ in kept)
        is_twin = likeness > 0.85 and (len(kept) > 2 or bool(_CARD.search(first.kind)))
        is_sure = len(kept) > 4 or is_priced or is_titled or is_twin
        is_last_page = is_listing and len(kept) < 4 and worth >= 1.5 and share > 0.02
        is_much = is_last_page or _is_enough(len(kept), worth, share, is_priced)
        is_enough = (is_sure or (is_last_page and len(kept) == 1)) and likeness > 0.5 and is_much
    score = distinct**0.8 * worth**1.5 * likeness * (0.3 + min(share, 1)) * (1 + is_priced)
    return Repeat([p for p, _ in kept], share, is_priced, is_table, score, worth, is_enough)


def _is_enough(count: int, worth: float, share: float, is_priced: bool) -> bool:
    """The fewer and the barer they are, the more of the page they must be."""
    if worth < 1:
        return count >= 5 and share > 0.5
    if is_priced and worth >= (3 if count < 3 else 2.3):
        return share > (0.3 if count == 1 else 0.03 if count > 3 else 0.1)
    return share > (0.5 if count < 3 else 0.3 if count < 8 or worth < 2 else 0.12)


def _all_rows(members: list[Box]) -> list[Box]:
    """Whatever their classes, and without those that are headings or sums."""
    sections = {id(box.parent): box.parent for box in members if box.parent}
    return [
        row
        for section in sections.values()
        for row in (section.children if section.tag == "tbody" else ())
        if row.chars and len(row.children) > 1 and any(cell.tag == "td" for cell in row.children)
    ]


def _is_lone_card(box: Box, is_listing: bool) -> bool:
    """The last page of a listing may hold one record."""
    is_titled = box.titles == 1 or (is_listing and not box.titles and bool(box.href))
    is_card = is_titled and box.signs & (PRICE | DATE | IMAGE) and box.chars < 1500
    is_like_one = _CARD.search(box.kind) or (is_listing and box.signs & (HEADING | PRICE))
    return bool(is_card and is_like_one and not box.signs & MAIN)


def _with_lookalikes(members: list[Box]) -> list[Box]:
    """A leading or promoted record has a class of its own, and the inside of the others."""
    first = members[0]
    parent = first.parent
    if not parent or any(box.parent is not parent for box in members) or not first.href:
        return members
    others = [box for box in parent.children if box.tag == first.tag and box.kind != first.kind]
    if not 0 < len(others) <= MAX_LOOKALIKES or len(usual := _shape([first])) < 5:
        return members
    alike = {
        box
        for box in others
        if box.href and not box.is_frame and len(usual ^ _shape([box])) <= len(usual) / 3
    }
    alike.update(members)
    return [box for box in parent.children if box in alike]


def _with_tails(members: list[Box]) -> list[Parts]:
    """A record may go on in the next elements, as a term does in its definition."""
    alone = [[box] for box in members]
    parent = members[0].parent
    if len(members) < 3 or parent is None or parent is not members[-1].parent:
        return alone
    siblings = parent.children
    place_of = {id(box): place for place, box in enumerate(siblings)}
    places = [place_of[id(box)] for box in members if id(box) in place_of]
    steps = Counter(after - before for before, after in pairwise(places))
    if len(places) < len(members):
        return alone
    step, times = steps.most_common(1)[0]
    if not 1 < step <= MAX_PARTS or times < 0.7 * (len(places) - 1):
        return alone
    start = places[0]
    last = siblings[start + step - 1]
    if start and last.chars and siblings[start - 1].kind == last.kind:
        return alone  # these are the tails
    ends = [*places[1:], len(siblings)]
    spans = (siblings[at : min(at + step, end)] for at, end in zip(places, ends, strict=True))
    return [[box for box in span if not box.is_frame] for span in spans]


def _worth(parts: Parts) -> float:
    """How much it looks like a record. 0: not at all."""
    signs = chars = texts = link_chars = titles = 0
    for box in parts:
        signs |= box.signs
        chars, texts = chars + box.chars, texts + box.texts
        link_chars, titles = link_chars + box.link_chars, titles + box.titles
    head = parts[0]
    has_link = any(box.href for box in parts)
    if titles > 2 or chars < 3 or (head.tag == "p" and _is_prose(head)):
        return 0
    if len(parts) > 1 and head.tag in HEADINGS and not head.href and not signs & (PRICE | DATE):
        return 0  # a section of prose
    is_structured = sum(bool(box.children) for box in parts) and texts > 1
    if not has_link and not (is_structured and (signs & (PRICE | HEADING) or texts > 2)):
        return 0.5 if signs & IMAGE else 0
    if texts == 1 and not signs & (IMAGE | HEADING):
        return 0.2 if chars < 25 else 0.5
    worth = min(log2(1 + chars / 20), 2.5) * 0.5 + 0.25 * min(texts - 1, 4)
    for sign, value in ((IMAGE, 0.7), (HEADING, 0.4), (TITLE_LINK, 0.8), (PRICE, 0.8), (DATE, 0.4)):
        worth += value * bool(signs & sign)
    is_section = chars > 2500 or texts > 80 or titles == 2
    is_bare = not signs & (PRICE | IMAGE) and not (len(parts) > 1 and signs & DATE)
    if texts > 8 and link_chars > 0.6 * chars and is_bare:
        return 0.2  # a group of links
    return worth * (1 if has_link else 0.6) * (0.5 if is_section else 1)


def _is_prose(box: Box) -> bool:
    first = box.node.child
    leads_with_link = first is not None and first.tag != "-text"
    return box.link_chars < 0.3 * box.chars and box.chars > (150 if leads_with_link else 60)


def _shape(parts: Parts) -> set[str]:
    shape: set[str] = set()
    level = parts
    for _ in range(5):
        level = [child for box in level for child in box.children][:40]
        shape.update(box.tag for box in level)
        shape.update(box.kind for box in level)
    return shape


def _likeness(one: set[str], other: set[str]) -> float:
    return len(one & other) / min(len(one), len(other)) if one and other else float(one == other)


def _usual_shape(records: list[Parts]) -> tuple[set[str], float]:
    """What most of them hold, and how closely they keep to it."""
    shapes = [_shape(parts) for parts in records[:: max(1, len(records) // 20)]]
    counts = Counter(name for shape in shapes for name in shape)
    usual = {name for name, count in counts.items() if count > len(shapes) / 2}
    alike = [len(s & usual) / len(s | usual) if s or usual else 1 for s in shapes]
    return usual, sum(alike) / len(alike)
