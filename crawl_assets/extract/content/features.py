"""What the model is told about each box that has text of its own."""

import re
from collections import Counter
from collections.abc import Callable
from functools import cached_property
from string import digits

import numpy as np
from numpy.typing import NDArray

from crawl_assets.extract.content.article import find_body, widen
from crawl_assets.extract.content.hints import COMMENTS, PRICE
from crawl_assets.extract.content.outline import HEADINGS, Box, Line, Outline
from crawl_assets.extract.content.survey import KINDS, Survey
from crawl_assets.extract.content.trim import trim

Floats = NDArray[np.float64]
Weigh = Callable[[str], float]

ANCESTORS = 4
_LEAST_CARDS = 3
NAME_DECAY = 0.8  # how much of a box's names is still said of those inside it
_AROUND_TAGS = ("article", "li", "table", "form", "header", "aside", "blockquote")
_AROUND = {tag: 256 << bit for bit, tag in enumerate(_AROUND_TAGS)}
_TAGS = {"h1": 1, "h2": 2, "h3": 3, "h4": 4, "h5": 4, "h6": 4, "p": 5, "pre": 6, "li": 7, "dd": 8,
         "dt": 8, "td": 9, "th": 9, "div": 10}  # fmt: skip
_PATHS = [
    re.compile(kind)
    for kind in (
        "product|/p/|item|/dp/",
        "collection|categor|/c/|shop",
        r"blog|news|article|20\d\d",
    )
]
_WORD = re.compile(r"[^\W\d_]{2,}")
_NAME = re.compile(r"[A-Z]?[a-z]{2,}")


def words_in(text: str) -> list[str]:
    return _WORD.findall(text[:60].lower())[:6]


def names_in(names: str) -> set[str]:
    return set(map(str.lower, _NAME.findall(names, 0, 160)))


class Layout:
    """A page's boxes as arrays. A unit is a box with lines of its own, in reading order."""

    def __init__(self, outline: Outline, survey: Survey, title: Line | None) -> None:
        self.outline, self.survey, self.title = outline, survey, title
        self.core = find_body(outline, title, survey.description)
        self.span = widen(self.core, outline)
        self.body, self.furniture = trim(self.span, outline, title)
        self.boxes = boxes = outline.boxes[::-1]  # parents first
        self.place = place = {box: at for at, box in enumerate(boxes)}
        self.units: dict[Box, list[Line]] = {}
        for line in outline.lines:
            self.units.setdefault(line.box, []).append(line)
        self.texts = [lines[0].text for lines in self.units.values()]
        self.at = np.array([place[box] for box in self.units])
        numbers = {box: at for at, box in enumerate(self.units)}
        self.unit_of_line = np.array([numbers[line.box] for line in outline.lines])
        self.parents = [place[box.parent] if box.parent else 0 for box in boxes]
        self.start = np.array([box.start for box in boxes])
        self.end = np.array([box.end for box in boxes])
        self.line_size = np.array([line.size for line in outline.lines], float)
        self.size = self._of_units(self.line_size)

    def _of_units(self, by_line: Floats) -> Floats:
        return np.bincount(self.unit_of_line, by_line).astype(float)

    def _of_boxes(self, by_line: Floats) -> Floats:
        running = np.concatenate([[0], np.cumsum(by_line)])
        return running[self.end] - running[self.start]

    @cached_property
    def ancestors(self) -> list[NDArray[np.intp]]:
        """Of each unit, nearest first, passing over mere wrappers."""
        wider, lengths = [0] * len(self.boxes), (self.end - self.start).tolist()
        for at, parent in enumerate(self.parents):
            wider[at] = wider[parent] if lengths[parent] == lengths[at] else parent
        up, found = np.array(wider), [self.at]
        for _ in range(ANCESTORS):
            found.append(up[found[-1]])
        return found[1:]

    @cached_property
    def kinds(self) -> NDArray[np.intp]:
        """The same number for units that one template made."""
        known: dict[tuple[str, str, str], int] = {}
        keys = ((b.tag, b.names, b.parent.names if b.parent else "") for b in self.units)
        return np.array([known.setdefault(key, len(known)) for key in keys])

    @cached_property
    def paths(self) -> NDArray[np.intp]:
        """The same number for boxes that the same tags and first names lead to from the body."""
        known: dict[tuple[int, str, str], int] = {}
        paths = [-1] * len(self.boxes)
        for at, (box, parent) in enumerate(zip(self.boxes, self.parents, strict=True)):
            key = (paths[parent], box.tag, box.names.partition(" ")[0].rstrip(digits))
            paths[at] = known.setdefault(key, len(known))
        return np.array(paths)

    @cached_property
    def line_priced(self) -> Floats:
        lines = self.outline.lines
        return np.array([line.size < 80 and bool(PRICE.search(line.text)) for line in lines], float)

    @cached_property
    def rows(self) -> NDArray[np.intp]:
        """The same number for like boxes that stand side by side, such as products or posts."""
        keys = np.array(self.parents) * len(self.parents) + self.paths
        return np.unique(keys, return_inverse=True)[1]

    @cached_property
    def row_lengths(self) -> Floats:
        """For each box that has several lines, how many such are in its row, if they make one."""
        is_card = self.end - self.start > 1
        counts = np.bincount(self.rows, is_card)[self.rows] * is_card
        return counts * (counts >= _LEAST_CARDS)

    @cached_property
    def cards(self) -> NDArray[np.intp]:
        """Of each unit, the box around it that is in the longest row, or 0."""
        cards, alike = [0] * len(self.parents), self.row_lengths.tolist()
        for at, parent in enumerate(self.parents):
            cards[at] = at if alike[at] >= (alike[cards[parent]] or 1) else cards[parent]
        return np.array(cards)[self.at]

    @cached_property
    def headings(self) -> list[str]:
        """The heading above each unit."""
        above, found = "", []
        for box, text in zip(self.units, self.texts, strict=True):
            above = text if box.tag in HEADINGS else above
            found.append(above)
        return found

    def word_features(self, name: Weigh, word: Weigh, heading: Weigh) -> list[Floats]:
        """What the names of its boxes, its first words and its heading say of each unit."""
        said = [0.0] * len(self.boxes)
        for at, (box, parent) in enumerate(zip(self.boxes, self.parents, strict=True)):
            own = name(f"{box.ids} {box.names}" if box.ids else box.names)
            said[at] = own + said[parent] * NAME_DECAY
        return [
            np.array(said)[self.at],
            np.array([word(text[:60]) for text in self.texts]),
            np.array([heading(text[:60]) for text in self.headings]),
        ]

    def features(self) -> list[Floats]:
        lines, size, texts = self.outline.lines, self.size, self.texts
        line_linked = np.array([line.linked for line in lines], float)
        line_prose = np.array([line.prose for line in lines])
        line_priced = self.line_priced
        linked, prose, priced = map(self._of_units, (line_linked, line_prose, line_priced))
        sizes, links, proses, prices = map(
            self._of_boxes, (self.line_size, line_linked, line_prose, line_priced)
        )
        sizes, all_prose = sizes + 1, proses[0] + 1
        copies = Counter(texts)
        first = {text: at for at, text in reversed(list(enumerate(texts)))}
        own = [
            (_TAGS.get(box.tag, 11), text[-1] in '.!?"”。', copies[text], first[text] != at)
            for at, (box, text) in enumerate(zip(self.units, texts, strict=True))
        ]
        found = [size, linked / (size + 1), prose, priced, *np.array(own).T]
        children = np.array([len(box.children) for box in self.boxes])
        for up in self.ancestors:
            found += [sizes[up], links[up] / sizes[up], proses[up] / sizes[up]]
            found += [proses[up] / all_prose, children[up]]
        found += [prices[self.ancestors[1]], prices[self.ancestors[3]]]
        alike, kind_size = np.bincount(self.kinds), np.bincount(self.kinds, size)
        of_kind = (alike, kind_size / alike, kind_size / sizes[0])
        found += [values[self.kinds] for values in of_kind]
        order, nth = np.argsort(self.kinds, kind="stable"), np.empty(len(size))
        nth[order] = np.arange(len(size)) - np.repeat(np.cumsum(alike) - alike, alike)
        found += [nth, np.roll(size, 1), np.roll(size, -1), _nearby(prose, 4)]
        found.append(_nearby(linked, 4) / (_nearby(size, 4) + 1))
        found += self._declared_features() + self._card_features(linked, priced, sizes)
        found += (places := self._place_features(line_prose, sizes))
        core, survey = self.place[self.core], self.survey
        is_comment = places[COMMENTS.bit_length() - 1]
        page = (
            *(kind in survey.kinds for kind in KINDS), survey.is_article, survey.depth,
            all_prose, all_prose / sizes[0], proses[core] / all_prose, proses[core], prices[0],
            survey.landmark is None, prose @ (1 - is_comment), len(size), survey.path.count("-"),
            *(bool(kind.search(survey.path)) for kind in _PATHS),
        )  # fmt: skip
        return [*found, *np.outer(np.array(page), np.ones(len(size)))]

    def _declared_features(self) -> list[Floats]:
        """Whether a unit, or what is around it, is quoted by the page's own descriptions."""
        declared = f"{self.survey.description[:2000]} {self.survey.summaries}"
        is_quoted = np.array([len(t) > 30 and t[:30] in declared for t in self.texts], float)
        quoted = self._of_boxes(is_quoted[self.unit_of_line])
        return [is_quoted, quoted[self.ancestors[0]], quoted[self.ancestors[2]]]

    def _card_features(self, linked: Floats, priced: Floats, sizes: Floats) -> list[Floats]:
        """Of the longest row of like boxes around a unit."""
        size, lengths, parents = self.size, self.end - self.start, np.array(self.parents)
        card = self.cards
        row, count, is_in = self.rows[card], self.row_lengths[card], card > 0
        row_size, total = _sums(row, size * is_in), size.sum()
        before = np.concatenate([[0], np.cumsum(self.line_size)])
        title = self.title.box.start if self.title else 0
        own = (
            sizes[card], lengths[card], self.start[self.at] - self.start[card],
            _sums(row, linked) / (row_size + 1), _sums(row, priced) / (count + 1),
            before[self.start[parents[card]]] - before[title],
        )  # fmt: skip
        page = (row_size.max() / total, count.max(), size @ is_in / total)
        path, section = self.paths[self.at], np.cumsum([b.tag in HEADINGS for b in self.units])
        on_path, path_size, section_size = (
            np.bincount(path)[path], _sums(path, size), _sums(section, size),
        )  # fmt: skip
        return [
            count, row_size, row_size / total, row_size / (row_size.max() + 1),
            *(values * is_in for values in own), *np.outer(np.array(page), np.ones(len(size))),
            on_path, path_size / total, path_size / on_path, _sums(path, linked) / (path_size + 1),
            section_size, _sums(section, linked) / (section_size + 1),
        ]  # fmt: skip

    def _place_features(self, line_prose: Floats, sizes: Floats) -> list[Floats]:
        """What lies around a unit, and where it is from the title and the article's body."""
        around = [0] * len(self.boxes)
        landmark = self.boxes[0]
        for at, (box, parent) in enumerate(zip(self.boxes, self.parents, strict=True)):
            if at:
                around[at] = around[parent] | box.hint | _AROUND.get(box.tag, 0)
            if box.node.mem_id == self.survey.landmark:
                landmark = box
        bits = np.array(around)[self.at]
        found = [bits >> bit & 1 for bit in range(8 + len(_AROUND))]
        start = self.start[self.at]
        before = np.concatenate([[0], np.cumsum(line_prose)])
        title = self.title.box if self.title else self.core
        is_body = {line.box for line in self.body}
        found += [
            np.array([box in is_body for box in self.units]),
            (start >= landmark.start) & (start < landmark.end),
            (start >= self.span.start) & (start < self.span.end),
            start - title.start,
            start - self.span.end,
            before[start] - before[title.start],
            before[start] / (before[-1] + 1),
            start / len(line_prose),
        ]
        for box in (title, self.core):
            outer = np.array([self.place[b] for b in box.lineage()][:60][::-1])
            is_inside = (start >= self.start[outer, None]) & (start < self.end[outer, None])
            shared = is_inside.sum(axis=0)
            found += [np.append(1, sizes[outer] / sizes[0])[shared], len(outer) - shared]
        return found

    def context(self, names: Floats, words: Floats, headings: Floats) -> list[Floats]:
        """The word features, and what they say of each unit's surroundings."""
        together, places = names + words + headings, np.arange(len(names))
        around_words, around_all = (
            self._of_boxes(values[self.unit_of_line]) / (self.end - self.start)
            for values in (words, together)
        )
        after_title = self.start[self.at] > (self.title.box.start if self.title else 0)
        # Of each section: where it starts, its level, and the worst heading that it lies under.
        sections, open_ones = [(0, 0, 0.0)], [(0, 0, np.inf)]
        for at, box in enumerate(self.units):
            if box.tag in HEADINGS:
                level = int(box.tag[1])
                while open_ones[-1][1] >= level:
                    open_ones.pop()
                open_ones.append((at, level, min(open_ones[-1][2], headings[at])))
                sections.append(open_ones[-1])
        table = np.array(sections)
        starts, levels, worst = table[np.searchsorted(table[:, 0], places, "right") - 1].T
        return [
            names, words, headings, together, together - np.median(together),
            worst, levels, places - starts,
            *(np.minimum.accumulate(values * after_title) for values in (headings, names)),
            around_words[self.ancestors[0]], around_words[self.ancestors[2]],
            around_all[self.ancestors[1]], _nearby(words, 3),
            (np.bincount(self.kinds, words) / np.bincount(self.kinds))[self.kinds],
        ]  # fmt: skip


def _sums(groups: NDArray[np.intp], values: Floats) -> Floats:
    """For each unit, the sum over its group."""
    return np.bincount(groups, values)[groups].astype(float)


def _nearby(values: Floats, reach: int) -> Floats:
    return np.convolve(values, np.ones(2 * reach + 1))[reach:-reach]
