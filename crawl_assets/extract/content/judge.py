"""From each box's chance of being content to a choice that leaves no holes."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import compress, islice, pairwise

import numpy as np
from numpy.typing import NDArray

from crawl_assets.extract.content.copies import copies_among
from crawl_assets.extract.content.features import Floats, Layout
from crawl_assets.extract.content.hints import (
    BODY,
    CHROME,
    CLUTTER,
    COMMENTS,
    DETAIL,
    HIDDEN,
    INSERT,
    NOTE,
)
from crawl_assets.extract.content.outline import BLOCK_TAGS, HEADINGS, Box

_DOUBT = 1.3  # on sites that it has not seen, the model is too ready to keep
_LIKENESS = 0.75  # how much of a box's chance is that of its template
_LEAST_GRID = 12  # products. Fewer may be those that go with this one
_LONGEST_INTRODUCTION = 1500  # characters
_SUGGESTED = re.compile("related|recommend|similar|upsell", re.I)
_WHOLES = frozenset(["table", "ul", "ol", "dl", "blockquote", "details"])
_AUTHORED = frozenset(["pre", "table", "dl", "blockquote", "details"])


def kept_boxes(layout: Layout, chances: Floats) -> set[Box]:
    """The units that make the document."""
    units = list(layout.units)
    is_thread = "forum" in layout.survey.kinds
    # The labels that the model learnt from often leave out what a page offers for sale.
    if layout.line_priced.any() and "product" not in layout.survey.kinds:
        is_offer = _in_product_grid(layout) | _in_price_list(layout)
        chances = np.where(is_offer, np.sqrt(chances), chances)
    chances = _evened(layout, _as_its_like(layout, chances, is_thread) ** _DOUBT)
    is_kept = chances >= _least_chance(chances, layout.size)
    kept = {box for box, keep in zip(units, is_kept, strict=True) if keep}
    kept -= _signatures(layout) if is_thread else _after_the_article(layout)
    if "product" in layout.survey.kinds:
        kept -= _other_products(layout)
    _fill_gaps(layout, kept)
    _complete_lines(layout, kept)
    for at in range(len(units) - 2, -1, -1):  # a heading goes with its text
        box, after = units[at], units[at + 1]
        is_heading = box.tag in HEADINGS or box.tag in ("dt", "summary")
        if is_heading and after in kept and chances[at] > 0.1 and after.tag != "h1":
            kept.add(box)
    kept -= copies_among(layout, kept)
    for box in reversed([box for box in units if box in kept]):
        if box.tag not in HEADINGS or box.linked or layout.units[box][-1].text.endswith("."):
            break
        kept.remove(box)  # its text has gone
    if layout.title:
        kept.add(layout.title.box)
    return kept


def _complete_lines(layout: Layout, kept: set[Box]) -> None:
    """A line stays whole: without its author or rating, the rest would say something else."""
    lines = {box: _line_around(box) for box in layout.units if box.hint}
    begun = kept | {line for box, line in lines.items() if box in kept}
    kept.update(box for box in layout.units if lines.get(box, box) in begun)


def _line_around(box: Box) -> Box:
    for _ in range(4):
        is_detail_in_cell = box.hint == DETAIL and box.parent and box.parent.tag == "td"
        if box.hint & CLUTTER or (box.tag in BLOCK_TAGS and not is_detail_in_cell):
            break
        box = box.parent or box
    return box


def _in_product_grid(layout: Layout) -> NDArray[np.bool_]:
    """The products that a page lists right under its title."""
    card = layout.cards
    priced = np.setdiff1d(card[layout.unit_of_line[layout.line_priced > 0]], 0)
    counts = np.bincount(layout.rows[priced], minlength=1)
    grid = (layout.rows[card] == counts.argmax()) & (card > 0) & (counts.max() >= _LEAST_GRID)
    start, title = layout.start[layout.at], layout.title.box.start if layout.title else 0
    introduction = layout.size @ ((start > title) & (start < start[grid.argmax()]))
    return grid & (introduction < _LONGEST_INTRODUCTION)


def _in_price_list(layout: Layout) -> NDArray[np.bool_]:
    """A service's plans or rates."""
    lists = (
        box
        for box in layout.boxes
        if "pricing" in box.names.lower() and not box.hint & CLUTTER
        if box.end - box.start < 0.7 * len(layout.line_size)
        if layout.line_priced[box.start : box.end].sum() > 1
    )
    return _inside(layout, lists)


def _inside(layout: Layout, boxes: Iterable[Box]) -> NDArray[np.bool_]:
    """Whether each unit has a line in one of the boxes."""
    is_inside = np.zeros(len(layout.line_size), bool)
    for box in boxes:
        is_inside[box.start : box.end] = True
    return np.bincount(layout.unit_of_line, is_inside) > 0


def _as_its_like(layout: Layout, chances: Floats, is_thread: bool) -> Floats:
    """Posts or products come from one template, and a short or late one is one of them too."""
    # Replies nest, so their paths differ.
    likes = layout.kinds if is_thread else layout.paths[layout.at]
    weights = np.sqrt(layout.size) + 1
    usual = np.bincount(likes, chances * weights)[likes] / np.bincount(likes, weights)[likes]
    return chances + _LIKENESS * (usual - chances)


def _signatures(layout: Layout) -> set[Box]:
    signatures = (
        box
        for box in layout.boxes
        if box.end - box.start < 30 and "signature" in box.names.lower()
        if not box.node.css_first("code, pre, dt, h1, h2, h3, h4, h5")  # as that of a function has
    )
    return set(compress(layout.units, _inside(layout, signatures)))


def _other_products(layout: Layout) -> set[Box]:
    shelves = (
        box
        for box in layout.boxes
        if box.hint & INSERT and _SUGGESTED.search(f"{box.ids} {box.names}")
        if layout.title and not box.holds(layout.title.box)
    )
    return set(compress(layout.units, _inside(layout, shelves)))


def _after_the_article(layout: Layout) -> set[Box]:
    """Where a page names its article's body, the comments and bare labels after it are not that."""
    named = [box for box in layout.boxes if box.hint & BODY]
    if not named or "product" in layout.survey.kinds:
        return set()
    body = max(named, key=lambda box: box.end - box.start)
    if not all(map(body.holds, named)) or not body.holds(layout.core):
        return set()
    return {
        box
        for box, size in zip(layout.units, layout.size, strict=True)
        if box.start >= body.end
        and (
            (size < 25 and box.tag in ("p", "div"))
            or any(outer.hint & COMMENTS for outer in islice(box.lineage(), 12))
        )
    }


def _least_chance(chances: Floats, sizes: Floats) -> float:
    """The cut with the best expected F1. The less sure the model is of a page, the more stays."""
    order = np.argsort(-chances, kind="stable")
    right = np.cumsum((chances * sizes)[order])
    return chances[order[np.argmax(right / (right[-1] + np.cumsum(sizes[order]) + 1))]]


def _evened(layout: Layout, chances: Floats) -> Floats:
    """A list, a table of data or a quote is kept whole, or not at all."""
    whole: dict[Box | None, Box | None] = {None: None}
    for box in layout.boxes:
        whole[box] = whole[box.parent] or (box if _is_whole(box) else None)
    members = defaultdict(list)
    for at, box in enumerate(layout.units):
        if around := whole[box]:
            members[around].append(at)
    chances = chances.copy()
    for own in members.values():
        weights = layout.size[own] + 1
        chances[own] = chances[own] @ weights / weights.sum()
    return chances


def _is_whole(box: Box) -> bool:
    """As against the same elements when they lay out cards, posts or a page."""
    if box.tag not in _WHOLES and box.hint != NOTE:
        return False
    parts = box.children
    if box.tag == "table":
        parts = [cell for group in parts for row in group.children for cell in row.children]
    return all(part.end - part.start <= 3 or part.tag == box.tag for part in parts)


def _fill_gaps(layout: Layout, kept: set[Box]) -> None:
    """What an author put among kept paragraphs stays, unless it is named as clutter."""
    for parent in layout.boxes:
        if not (children := parent.children):
            continue
        anchors = [
            at
            for at, box in enumerate(children)
            if box.tag == "p" and box in kept and box.size > 80 and box.linked < box.size / 2
        ]
        if not anchors:
            continue
        if parent in layout.units and _lies_between(layout, parent, anchors):
            kept.add(parent)
        for at, child in enumerate(children):
            # A reply may open with what it quotes.
            if (at > anchors[0] or child.tag == "blockquote") and not child.hint & CLUTTER:
                _keep_within(child, layout, kept, is_between=anchors[0] < at < anchors[-1])


def _lies_between(layout: Layout, parent: Box, anchors: list[int]) -> bool:
    """Whether the text that a container holds bare is all among its kept paragraphs."""
    among = parent.children[anchors[0] : anchors[-1] + 1]
    bare = sum(after.start - box.end for box, after in pairwise(among))
    return (
        bare == sum(not line.linked for line in layout.units[parent]) == len(layout.units[parent])
    )


def _keep_within(top: Box, layout: Layout, kept: set[Box], *, is_between: bool) -> None:
    stack = [(top, False)]
    while stack:
        box, is_authored = stack.pop()
        if box.hint & (CHROME | HIDDEN):
            continue
        is_authored = is_authored or box.hint == NOTE or box.tag in _AUTHORED
        is_clutter = box.hint & CLUTTER or box.node.mem_id in layout.furniture
        if is_authored or not is_clutter:
            if box in layout.units and (is_authored or is_between):
                kept.add(box)
            if box.end - box.start < 500:  # or nested gaps would be filled again and again
                stack += ((child, is_authored) for child in box.children)
