"""Fingerprints that differ little when texts do, and the groups that they form."""

import re
from collections.abc import Iterator, Sequence
from hashlib import shake_128
from itertools import combinations
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

MAX_DISTANCE = 4  # the most at which no two pages of the manuals in benchmarks/duplicates.py group

Hashes = NDArray[np.uint64]
Positions = NDArray[np.intp]

# Scripts written without spaces give a word for each character.
_WORD = re.compile(r"[^\W\u0e00-\u0e7f\u3040-\u9fff]+|[\u0e00-\u0e7f\u3040-\u9fff]")
_MULTIPLIERS = np.frombuffer(shake_128(b"simhash").digest(512), "<u8") | np.uint64(1)
_NEIGHBOURS = 16  # buckets up to this size are compared all at once
_BATCH = 1 << 18  # array cells at a time


def simhash(text: str) -> int:
    """A 64-bit similarity hash of a text's pairs of adjacent words.

    Each bit comes from one MinHash (Li and König's b-bit hashing). Distance then grows in line
    with the share of text that changed; with Charikar's votes it grows with the square root, and
    one edited sentence already costs several bits.
    """
    words = _WORD.findall(text.lower())
    if not words:
        return 0
    codes = np.array([0, *map(crc32, map(str.encode, words))], dtype=np.uint64)
    pairs = _mix(codes[:-1] << np.uint64(32) | codes[1:])
    step = _BATCH // 64
    least = np.min(
        [
            (_MULTIPLIERS[:, None] * pairs[at : at + step]).min(axis=1)
            for at in range(0, len(pairs), step)
        ],
        axis=0,
    )
    return int.from_bytes(np.packbits(_mix(least) >> np.uint64(63) > 0).tobytes())


def _mix(values: Hashes) -> Hashes:
    """The finaliser of SplitMix64."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        values = (values ^ values >> np.uint64(shift)) * np.uint64(factor)
    return values


def group_near_duplicates(hashes: Sequence[int], max_distance: int = MAX_DISTANCE) -> list[int]:
    """For each position, the smallest one that a chain of near hashes connects it with."""
    if not 0 <= max_distance <= 16:
        raise ValueError(f"max_distance must be from 0 to 16 bits, not {max_distance}")
    values, first, inverse = np.unique(
        np.array(hashes, dtype=np.uint64), return_index=True, return_inverse=True
    )
    groups = np.arange(len(values))
    for mask in _masks(max_distance):
        _join_buckets(values, groups, mask, max_distance)
    smallest = first.copy()
    np.minimum.at(smallest, groups, first)
    return smallest[groups][inverse].tolist()


def _masks(max_distance: int) -> Iterator[np.uint64]:
    """Cut into distance + 2 bands, two near hashes agree on at least two of them."""
    count = max_distance + 2
    bands = [sum(1 << bit for bit in range(band, 64, count)) for band in range(count)]
    return (np.uint64(one | other) for one, other in combinations(bands, 2))


def _join_buckets(values: Hashes, groups: Positions, mask: np.uint64, max_distance: int) -> None:
    order = np.argsort(values & mask)
    ordered = values[order]
    keys = ordered & mask
    at = np.arange(len(values))
    for gap in range(1, _NEIGHBOURS + 1):
        at = at[at + gap < len(values)]
        at = at[keys[at] == keys[at + gap]]
        near = at[np.bitwise_count(ordered[at] ^ ordered[at + gap]) <= max_distance]
        _merge(groups, order[near], order[near + gap])
    crowded = np.unique(keys[at])
    edges = [
        _join_crowd(ordered[start:end], groups[order[start:end]], max_distance)
        for start, end in zip(
            keys.searchsorted(crowded), keys.searchsorted(crowded, "right"), strict=True
        )
    ]
    if edges:
        _merge(groups, *np.concatenate(edges, axis=1))


def _join_crowd(values: Hashes, groups: Positions, max_distance: int) -> Positions:
    """Pairs of groups to merge. Members of the largest need no comparing with each other."""
    names, member_of, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    merged, largest = np.arange(len(names)), sizes.argmax()
    waiting = np.arange(len(values))
    step = max(1, _BATCH // len(values))
    while len(waiting := waiting[merged[member_of[waiting]] != merged[largest]]):
        batch, waiting = waiting[:step], waiting[step:]
        rows, columns = np.nonzero(np.bitwise_count(values[batch, None] ^ values) <= max_distance)
        _merge(merged, member_of[batch[rows]], member_of[columns])
    return np.stack([names, names[merged]])


def _merge(groups: Positions, left: Positions, right: Positions) -> None:
    """Union-find on whole arrays. Afterwards every entry names its group's root."""
    while True:
        left, right = groups[left], groups[right]
        apart = left != right
        if not apart.any():
            return
        left, right = left[apart], right[apart]
        np.minimum.at(groups, np.maximum(left, right), np.minimum(left, right))
        while not np.array_equal(roots := groups[groups], groups):
            groups[:] = roots
