"""Text that a page holds twice: for another size of screen, in a carousel, or quoted in a reply."""

import re
from collections import Counter, defaultdict
from itertools import accumulate, groupby, islice

from crawl_assets.extract.content.features import Layout
from crawl_assets.extract.content.hints import UNFOLDED
from crawl_assets.extract.content.outline import HEADINGS, Box

SHORTEST_COPY = 100  # characters. Less may be a label, or a fact about each of several things
_LONGEST_ATTRIBUTION = 80
_ATTRIBUTION = re.compile(r"^[^:]{0,60}\b(?:wrote|said|schrieb|a écrit ?|escribió):")
_QUOTE_REACH = 50_000  # characters above a quote
_REACH = 12  # boxes around a unit
_LABELS = {tag: int(tag[1]) for tag in HEADINGS} | {"summary": 7, "dt": 8}
_WHOLES = frozenset(["table", "ul", "ol", "dl"])


def copies_among(layout: Layout, kept: set[Box]) -> set[Box]:
    sizes = {box: size for box, size in zip(layout.units, layout.size, strict=True) if box in kept}
    repeated, copied = _repeats(layout, list(sizes))
    quoted = _quoted_posts(layout, list(sizes)) if "forum" in layout.survey.kinds else set()
    if sum(map(sizes.__getitem__, repeated)) < SHORTEST_COPY:
        return quoted
    wholes = set(filter(None, map(_whole_of, repeated)))
    if sum(whole.end - whole.start for whole in wholes) > _REACH * len(layout.outline.lines):
        return quoted  # nested so deeply that it would take quadratic time
    for whole in sorted(wholes, key=lambda box: -layout.place[box]):
        members = {line.box for line in layout.outline.lines[whole.start : whole.end]} & kept
        if not copied >= members:
            copied -= members
    found, before = quoted, ""
    for is_copy, group in groupby(sizes, copied.__contains__):
        run = list(group)
        while is_copy and run and run[-1].tag in _LABELS:  # of text that stays
            run.pop()
        if not is_copy:
            before = layout.units[run[-1]][-1].text
        elif sum(map(sizes.__getitem__, run)) >= SHORTEST_COPY and not before.endswith(":"):
            found.update(run)
    return found


def _quoted_posts(layout: Layout, units: list[Box]) -> set[Box]:
    """Quotes of what a thread has said above, in whole or in part.

    Each goes with its attribution, which would else seem to be that of the reply.
    """
    quotes = defaultdict(list)
    for box in units:
        if (whole := _whole_of(box)) and _is_quote(whole):
            quotes[whole].append(box)
    texts = [line.text for line in layout.outline.lines]
    thread, starts = " ".join(texts), [0, *accumulate(len(text) + 1 for text in texts)]
    found = set()
    for quote, members in quotes.items():
        end, said, new = starts[quote.start], 0, 0
        for line in (line for box in members for line in layout.units[box]):
            words = _ATTRIBUTION.sub("", line.text).strip(".… ")
            if thread.find(words, max(end - _QUOTE_REACH, 0), end) >= 0:
                said += len(words)
            else:
                new += _LONGEST_ATTRIBUTION if line.box.tag == "p" else line.size
        if said >= SHORTEST_COPY and new < _LONGEST_ATTRIBUTION:
            found.update(members)
    return found


def _repeats(layout: Layout, units: list[Box]) -> tuple[set[Box], set[Box]]:
    """The units whose words came before, and those of them that are copies.

    Under another heading or tab, or side by side in one container, the same words are the author's.
    A heading that itself comes twice does not tell apart the sections below it.
    """
    labels = {box: layout.units[box][0].text.casefold() for box in units if box.tag in _LABELS}
    counts = Counter(labels.values())
    repeated, copied = set(), set()
    texts: set[str] = set()
    first: dict[tuple[object, ...], Box] = {}
    path: list[tuple[int, str]] = []
    place: tuple[str, ...] = ()
    for box in units:
        own = [line.text for line in layout.units[box]]
        if level := _LABELS.get(box.tag):
            own[0] = labels[box]
            path = [above for above in path if above[0] < level]
            place = (*(label for _, label in path if counts[label] == 1), own[0])
            path.append((level, own[0]))
        original = first.setdefault((place, *own), box)
        if texts.issuperset(own):
            repeated.add(box)
            if original.parent is not box.parent and _panel_of(original) in (None, _panel_of(box)):
                copied.add(box)
        texts.update(own)
    return repeated, copied


def _panel_of(box: Box) -> Box | None:
    return next((b for b in islice(box.lineage(), _REACH) if UNFOLDED in b.node.attrs), None)


def _is_quote(box: Box) -> bool:
    return box.tag == "blockquote" or "quote" in box.names


def _whole_of(box: Box) -> Box | None:
    """The outermost quote, else the nearest list or table: all of it goes, or none."""
    around = list(islice(box.lineage(), _REACH))
    lists = (outer for outer in around[:4] if outer.tag in _WHOLES)
    return next(filter(_is_quote, around[::-1]), None) or next(lists, None)
