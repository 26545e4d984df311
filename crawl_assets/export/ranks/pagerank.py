"""PageRank by power iteration, over links that take eight bytes each."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import starmap

import numpy as np
from numpy.typing import NDArray

DAMPING = 0.85
# The change in a round, summed over all nodes. The summed error is then below 6e-8.
TOLERANCE = 1e-8
# Links are worked through in blocks, so that no temporary array is as long as they are.
BLOCK = 1 << 20
MAX_THREADS = 8

# A link is its destination's number in the high half, and its source's in the low half.
Links = NDArray[np.int64]
Numbers = NDArray[np.integer]
_LOW_HALF = (1 << 32) - 1


def pack(sources: Numbers, destinations: Numbers) -> Links:
    """Without self-links."""
    return (destinations.astype(np.int64) << 32 | sources)[sources != destinations]


def unpack(links: Links) -> tuple[Links, Links]:
    return links & _LOW_HALF, links >> 32


def blocks(links: Links) -> Iterator[Links]:
    return (links[start : start + BLOCK] for start in range(0, len(links), BLOCK))


def distinct(links: Links) -> Links:
    """Sorts the array, and gives the start of it to which each link has been moved once."""
    links.sort()
    kept, previous = 0, -1
    for block in blocks(links):
        firsts = block[np.diff(block, prepend=previous) != 0]
        previous = int(block[-1])
        links[kept : kept + len(firsts)] = firsts
        kept += len(firsts)
    return links[:kept]


def gathered(
    pairs: Iterable[tuple[Numbers, Numbers]], into: Links, check: Callable[[], None]
) -> Links:
    """The distinct links among blocks of sources and destinations. It overwrites `into`."""
    count = 0
    for packed in starmap(pack, pairs):
        check()
        into[count : count + len(packed)] = packed
        count += len(packed)
    return distinct(into[:count])


def pagerank(
    nodes: int, links: Links, check: Callable[[], None] = lambda: None
) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """Each node's rank and count of inlinks. `links` are as `distinct` gives them.

    A node with no links shares its rank among all nodes. `check` is called once a round.
    """
    outlinks, inlinks = np.zeros(nodes, np.int64), np.zeros(nodes, np.int64)
    runs = []  # for each block: its sources, where each destination's links start, and those
    for block in blocks(links):
        sources, destinations = unpack(block)
        starts = np.flatnonzero(np.diff(destinations, prepend=-1))
        np.add.at(outlinks, sources, 1)
        inlinks[destinations[starts]] += np.diff(starts, append=len(block))
        runs.append((sources.astype(np.int32), starts, destinations[starts]))
    ranks = np.full(nodes, 1 / max(nodes, 1))
    passed_on = DAMPING / np.maximum(outlinks, 1)
    shares = np.empty(nodes)

    def received(run: tuple[Numbers, Numbers, Numbers]) -> NDArray[np.float64]:
        return np.add.reduceat(shares.take(run[0]), run[1])

    with ThreadPoolExecutor(min(os.cpu_count() or 1, MAX_THREADS)) as pool:
        while nodes:
            check()
            np.multiply(ranks, passed_on, out=shares)
            following = np.zeros(nodes)
            for run, sums in zip(runs, pool.map(received, runs), strict=True):
                following[run[2]] += sums
            following += (1 - following.sum()) / nodes
            ranks, before = following, ranks
            if np.abs(ranks - before).sum() < TOLERANCE:
                break
    return ranks, inlinks
