"""The other lists of a page that hold records like those of its main one, as on a front page."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from crawl_assets.extract.lists.boxes import HEADING, IMAGE, PRICE, Box
from crawl_assets.extract.lists.repeats import Repeat

MAX_LISTS = 50  # that are compared with the main one
_ORIGIN = re.compile(r"^(?:https?:)?//[^/]*")


def sections_of(main: Repeat, candidates: Sequence[Repeat]) -> list[Repeat]:
    """In the page's order. A record is like another when it says as much and leads to its like."""
    if main.is_priced and main.share > 0.6:  # beside a shop's grid, shelves are advertisements
        return [main]
    forms = Counter(_form(parts) for parts in main.parts)
    usual = {form for form, count in forms.items() if form and count >= len(main.parts) / 4}
    taken: set[Box] = set()
    around: set[Box] = set()
    links: set[str] = set()
    chosen: dict[int, Repeat] = {}
    likeliest = sorted(candidates, key=lambda one: (one is not main, -one.score))
    for repeat in likeliest[:MAX_LISTS]:
        own = repeat.parts
        if repeat is not main:
            is_like = repeat.parts[0][0].tag != "tr" and repeat.is_priced == main.is_priced
            is_like = is_like and bool(_signs(repeat) & _signs(main))
            if not is_like or repeat.worth < max(0.6 * main.worth, 1.5):
                continue
            own = [
                parts
                for parts in own
                if around.isdisjoint(parts)
                and taken.isdisjoint(_lineage(parts[0]))
                and _link(parts) not in links
            ]
            if len(own) < 2 or sum(_form(parts) in usual for parts in own) < 0.75 * len(own):
                continue
        for parts in own:
            taken.update(parts)
            around.update(parts, _lineage(parts[0]))
            links.add(_link(parts))
        chosen[own[0][0].place] = repeat._replace(parts=own)
    lead = lead_of(main)
    if lead and _form([lead]) in usual and _link([lead]) not in links:
        chosen[lead.place] = main._replace(parts=[[lead]])
    return [chosen[place] for place in sorted(chosen)]


def lead_of(main: Repeat) -> Box | None:
    """The one record that is featured above the list: no shorter, and made of the same parts."""
    if main.is_priced or main.is_table:
        return None
    usual = {box.kind for one in main.parts[len(main.parts) // 2] for box in _inside(one)}
    shortest = min(sum(box.chars for box in parts) for parts in main.parts)
    for box in _lineage(main.parts[0][0]):
        above = [one for one in box.parent.children if one.place < box.place] if box.parent else []
        if lead := next((one for one in reversed(above) if one.titles), None):
            classed = {one.kind for one in _inside(lead) if not one.kind.endswith(".")}
            is_like = len(classed & usual) >= max(2, len(classed) / 2)
            return lead if lead.titles == 1 and is_like and lead.chars >= shortest else None
    return None


def _inside(box: Box) -> Iterator[Box]:
    left = list(box.children)
    while left:
        yield (inner := left.pop())
        left += inner.children


def _signs(repeat: Repeat) -> set[int]:
    middle = repeat.parts[len(repeat.parts) // 2]
    return {sign for sign in (HEADING, IMAGE, PRICE) for box in middle if box.signs & sign}


def _lineage(box: Box | None) -> Iterator[Box]:
    while box:
        yield box
        box = box.parent


def _link(parts: list[Box]) -> str:
    """That of its title, since a label above it may lead to a category."""
    box = next((box for box in parts if box.titles), None)
    while box and (inner := next((child for child in box.children if child.titles), None)):
        box = inner
    return box.href if box else next((box.href for box in parts if box.href), "")


def _form(parts: list[Box]) -> tuple[str, int] | None:
    """The first step of a link's path, unless that is the last too, and the number of steps."""
    if not (link := _link(parts)):
        return None
    steps = re.split("[?#]", _ORIGIN.sub("", link))[0].strip("/").split("/")
    return re.sub(r"\d+", "0", steps[0]) if steps[1:] else "", len(steps)
