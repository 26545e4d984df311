"""Boosted trees for each box's chance of being content. `benchmarks.train_content` fits them."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache, lru_cache
from itertools import repeat
from math import fsum
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crawl_assets.extract.content.features import Floats, Layout, Weigh, names_in, words_in

MODEL_FILE = Path(__file__).with_name("model.npz")
DEPTH = 5
VOCABULARIES = {"names": names_in, "words": words_in, "headings": words_in}
_BATCH_UNITS = 1024


class Model:
    def __init__(self, arrays: Mapping[str, Any]) -> None:
        # Many nodes ask the same question: is this feature over that limit?
        nodes = np.stack([arrays["asked"].T.ravel(), arrays["limits"].T.ravel()])
        (asked, limits), questions = np.unique(nodes, axis=1, return_inverse=True)
        self._asked, self._limits = asked.astype(np.intp), limits[:, None]
        self._questions, self._leaves = questions.reshape(2**DEPTH, -1), arrays["leaves"]
        self._weighs = [
            _weigher(
                dict(zip(arrays[name].tolist(), arrays[f"{name}_weights"].tolist(), strict=True)),
                split,
            )
            for name, split in VOCABULARIES.items()
        ]

    def chances(self, layout: Layout) -> Floats:
        features = layout.features() + layout.context(*layout.word_features(*self._weighs))
        table = np.array(features, np.float32)
        starts = range(0, table.shape[1], _BATCH_UNITS)
        sums = [self._sum_of_leaves(table[:, start : start + _BATCH_UNITS]) for start in starts]
        return 1 / (1 + np.exp(-np.concatenate(sums)))

    def _sum_of_leaves(self, batch: NDArray[np.float32]) -> Floats:
        """Every tree is complete, and stored as a heap, so all are climbed at once.

        Asking every question is quicker than following each unit down to its own.
        """
        answers = (batch[self._asked] > self._limits).view(np.uint8)[self._questions]
        leaf = answers[2 ** (DEPTH - 1) :]  # by node, tree and unit: which of the leaves below
        for height in range(1, DEPTH):
            left, right = leaf[::2], leaf[1::2] + np.uint8(2**height)
            leaf = left + answers[len(left) : 2 * len(left)] * (right - left)
        roots = np.arange(len(self._leaves))[:, None] * 2**DEPTH
        return self._leaves.take(roots + leaf[0]).sum(axis=0, dtype=float)


def _weigher(weights: dict[str, float], split: Callable[[str], Iterable[str]]) -> Weigh:
    return lru_cache(8192)(lambda text: fsum(map(weights.get, split(text), repeat(0.0))))


@cache
def trained_model() -> Model:
    with np.load(MODEL_FILE) as arrays:
        return Model(arrays)
