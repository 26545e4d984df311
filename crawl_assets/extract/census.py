"""Which tags a page's markup can hold, from one look at the two bytes after each `<`.

Looking for a tag in the tree walks all of it, and most of those that are looked for are absent.
"""

from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

# The parser makes none of these unasked, as it does <tbody>.
OFTEN_ABSENT = (
    *("area", "article", "aside", "base", "footer", "frame", "h1", "iframe", "main", "nav"),
    *("noscript", "script", "style", "svg"),
)


def _bits_by_opening() -> np.ndarray:
    bits = np.zeros((256, 256), np.uint16)  # by the second byte, then the first
    for bit, name in enumerate(OFTEN_ABSENT):
        for first, second in product(*((letter, letter.upper()) for letter in name[:2])):
            bits[ord(second), ord(first)] |= 1 << bit
    return bits.ravel()


_BITS = _bits_by_opening()


class Census(NamedTuple):
    brackets: int  # each `<` that can begin a tag
    absent: frozenset[str]  # for certain


def take_census(markup: bytes) -> Census:
    count = len(markup) - 2  # a tag needs two more bytes
    if count <= 0:
        return Census(0, _absent(0))
    brackets = (np.frombuffer(markup, np.uint8, count) == ord("<")).nonzero()[0]
    bits = _BITS.take(np.ndarray(count, "<u2", markup, 1, (1,))[brackets])
    return Census(len(brackets), _absent(int(np.bitwise_or.reduce(bits))))


@lru_cache(maxsize=1024)
def _absent(bits: int) -> frozenset[str]:
    return frozenset(name for bit, name in enumerate(OFTEN_ABSENT) if not bits >> bit & 1)
