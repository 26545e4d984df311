"""Text that a page holds twice: for another size of screen, in a carousel, or quoted in a reply."""

from itertools import groupby, islice

from crawl_assets.extract.content.features import Layout
from crawl_assets.extract.content.hints import UNFOLDED
from crawl_assets.extract.content.outline import HEADINGS, Box

SHORTEST_COPY = 100  # characters. Less may be a label, or a fact about each of several things
_LONGEST_ATTRIBUTION = 80
_REACH = 12  # boxes around a unit
_LABELS = {tag: int(tag[1]) for tag in HEADINGS} | {"summary": 7, "dt": 8}
_WHOLES = frozenset(["table", "ul", "ol", "dl"])


def copies_among(layout: Layout, kept: set[Box]) -> set[Box]:
    sizes = {box: size for box, size in zip(layout.units, layout.size, strict=True) if box in kept}
    repeated, copied = _repeats(layout, list(sizes))
    if sum(map(sizes.__getitem__, repeated)) < SHORTEST_COPY:
        return set()
    is_thread = "forum" in layout.survey.kinds
    wholes = set(filter(None, map(_whole_of, repeated)))
    if sum(whole.end - whole.start for whole in wholes) > _REACH * len(layout.outline.lines):
        return set()  # nested so deeply that it would take quadratic time
    for whole in sorted(wholes, key=lambda box: -layout.place[box]):
        members = {line.box for line in layout.outline.lines[whole.start : whole.end]} & kept
        new = members - repeated
        if is_thread and _is_quote(whole) and all(box.tag != "p" for box in new):
            # It goes with its attribution, which would else seem to be that of the reply.
            said = sum(map(sizes.__getitem__, members & repeated))
            if said >= SHORTEST_COPY and sum(map(sizes.__getitem__, new)) < _LONGEST_ATTRIBUTION:
                copied |= members
        if not copied >= members:
            copied -= members
    found, before = set(), ""
    for is_copy, group in groupby(sizes, copied.__contains__):
        run = list(group)
        while is_copy and run and run[-1].tag in _LABELS:  # of text that stays
            run.pop()
        if not is_copy:
            before = layout.units[run[-1]][-1].text
        elif sum(map(sizes.__getitem__, run)) >= SHORTEST_COPY and not before.endswith(":"):
            found.update(run)
    return found


def _repeats(layout: Layout, units: list[Box]) -> tuple[set[Box], set[Box]]:
    """The units whose words came before, and those of them that are copies.

    Under another heading or tab, or side by side in one container, the same words are the author's.
    """
    repeated, copied = set(), set()
    texts: set[str] = set()
    first: dict[tuple[object, ...], Box] = {}
    path: tuple[tuple[int, str], ...] = ()
    for box in units:
        own = [line.text for line in layout.units[box]]
        if level := _LABELS.get(box.tag):
            path = (*(above for above in path if above[0] < level), (level, own[0]))
        original = first.setdefault((path, *own), box)
        if texts.issuperset(own):
            repeated.add(box)
            if original.parent is not box.parent and _panel_of(original) is _panel_of(box):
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
