"""From a model's chances for each word's label to the spans of names."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from more_itertools import split_when

from crawl_assets.export.entities.names import ORGANIZATION, PERSON, PLACE, Span

KINDS = {"PER": PERSON, "PERSON": PERSON, "ORG": ORGANIZATION, "ORGANIZATION": ORGANIZATION}
KINDS |= dict.fromkeys(("LOC", "LOCATION", "GPE"), PLACE)
MIN_CHANCE = 0.5
_BEGINS = ("B", "S", "U")
_BREAK = re.compile("[\n\t]")


class Word(NamedTuple):
    start: int
    end: int
    chances: Any  # an array, by label


class Scheme:
    """A model's labels, such as O, B-PER and I-PER."""

    def __init__(self, labels: Sequence[str]) -> None:
        parts = [label.upper().rpartition("-") for label in labels]
        self._begins = [place in _BEGINS for place, _, _ in parts]
        self.kinds = [KINDS.get(name) for _, _, name in parts]
        names = np.array([name for _, _, name in parts])
        self._same = names[:, None] == names
        # A label that carries a name on can only follow one of its kind, if that kind has a B.
        carries_on = (self._same & self._begins).any(1) & ~np.array(self._begins)
        self._steps = np.where(carries_on & ~self._same, -np.inf, 0)
        self._first = np.where(carries_on, -np.inf, 0)

    def _likeliest(self, words: list[Word]) -> list[int]:
        """Viterbi. Each word's own best label would often cut one name into several kinds."""
        logs = np.log(np.array([word.chances for word in words]) + 1e-12)
        scores, trail = self._first + logs[0], []
        for own in logs[1:]:
            ways = scores[:, None] + self._steps
            trail.append(ways.argmax(0))
            scores = ways.max(0) + own
        labels = [int(scores.argmax())]
        for before in reversed(trail):
            labels.append(int(before[labels[-1]]))
        return labels[::-1]

    def spans(self, text: str, words: list[Word]) -> list[Span]:
        runs: list[tuple[int, list[Word]]] = []
        for line in _lines(text, words):
            kind = None
            for word, label in zip(line, self._likeliest(line), strict=True):
                if self.kinds[label] and (self._begins[label] or self.kinds[label] != kind):
                    runs.append((label, []))
                if kind := self.kinds[label]:
                    runs[-1][1].append(word)
        return [
            Span(run[0].start, run[-1].end, self.kinds[label] or "")
            for label, run in runs
            if np.mean([word.chances[self._same[label]].sum() for word in run]) > MIN_CHANCE
        ]


def _lines(text: str, words: list[Word]) -> Iterator[list[Word]]:
    """No name runs from one paragraph or table cell into the next."""
    whole: list[Word] = []
    for word in words:
        if not whole or word.start >= whole[-1].end:  # else a window began within a word
            whole.append(word)
    return split_when(whole, lambda one, other: bool(_BREAK.search(text, one.end, other.start)))
