"""Fingerprints that differ little when texts do, and the groups that they form."""

import re
from collections.abc import Sequence
from itertools import combinations
from zlib import crc32

MAX_DISTANCE = 3

_WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]|[^\W\u0e00-\u0e7f\u3040-\u9fff]+")


def simhash(text: str) -> int:
    """Charikar's 64-bit fingerprint of the distinct pairs of adjacent words in a text."""
    import numpy as np

    words = _WORD.findall(text.lower())
    if not words:
        return 0
    codes = np.array([0, *(crc32(word.encode()) for word in words)], dtype=np.uint64)
    features = np.unique(codes[:-1] << np.uint64(32) | codes[1:])
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        features = (features ^ features >> np.uint64(shift)) * np.uint64(factor)  # SplitMix64
    votes = np.unpackbits(features.astype(">u8").view(np.uint8)).reshape(-1, 64).sum(axis=0)
    return int.from_bytes(np.packbits(votes * 2 > len(features)).tobytes())


def group_near_duplicates(hashes: Sequence[int], max_distance: int = MAX_DISTANCE) -> list[int]:
    """For each position, the smallest one that a chain of near hashes connects it with."""
    import numpy as np

    values, first, inverse = np.unique(
        np.array(hashes, dtype=np.uint64), return_index=True, return_inverse=True
    )
    parent = list(range(len(hashes)))

    def find(at: int) -> int:
        while parent[at] != at:
            parent[at] = at = parent[parent[at]]
        return at

    bands = max_distance + 2
    masks = [sum(1 << bit for bit in range(band, 64, bands)) for band in range(bands)]
    for chosen in combinations(masks, 2):
        keys = values & np.uint64(sum(chosen))
        order = np.argsort(keys)
        keys, ordered, at, gap = keys[order], values[order], np.arange(len(values) - 1), 1
        while len(at := at[keys[at] == keys[at + gap]]):
            near = at[np.bitwise_count(ordered[at] ^ ordered[at + gap]) <= max_distance]
            for a, b in zip(
                first[order[near]].tolist(), first[order[near + gap]].tolist(), strict=True
            ):
                a, b = sorted((find(a), find(b)))
                parent[b] = a
            gap += 1
            at = at[at + gap < len(values)]
    return [find(at) for at in first[inverse].tolist()]
