"""Boosted trees for each box's chance of being content. `benchmarks.train_content` fits them."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache, lru_cache
from itertools import repeat
from math import fsum
from pathlib import Path
from typing import Any

import numpy as np

from crawl_assets.extract.content.features import Floats, Layout, Weigh, names_in, words_in

MODEL_FILE = Path(__file__).with_name("model.npz")
DEPTH = 5
VOCABULARIES = {"names": names_in, "words": words_in, "headings": words_in}
_BATCH_UNITS = 2048


class Model:
    def __init__(self, arrays: Mapping[str, Any]) -> None:
        self._trees = [arrays[name] for name in ("asked", "limits", "leaves")]
        self._weighs = [
            _weigher(
                dict(zip(arrays[name].tolist(), arrays[f"{name}_weights"].tolist(), strict=True)),
                split,
            )
            for name, split in VOCABULARIES.items()
        ]

    def chances(self, layout: Layout) -> Floats:
        """Every tree is complete, and stored as a heap, so all take each step at once."""
        features = layout.features() + layout.context(*layout.word_features(*self._weighs))
        asked, limits, leaves = self._trees
        table = np.array(features, np.float32)
        roots = np.arange(len(leaves))[:, None] * 2**DEPTH
        sums = []
        for start in range(0, table.shape[1], _BATCH_UNITS):
            batch = np.ascontiguousarray(table[:, start : start + _BATCH_UNITS])
            units = np.arange(batch.shape[1])
            offsets = asked.astype(np.intp) * len(units)
            node = 2 + (batch[asked[:, 1]] > limits[:, 1:2])
            for _ in range(DEPTH - 1):
                at = roots + node
                node = 2 * node + (batch.take(offsets.take(at) + units) > limits.take(at))
            sums.append(leaves.take(roots + node - 2**DEPTH).sum(axis=0, dtype=float))
        return 1 / (1 + np.exp(-np.concatenate(sums)))


def _weigher(weights: dict[str, float], split: Callable[[str], Iterable[str]]) -> Weigh:
    return lru_cache(8192)(lambda text: fsum(map(weights.get, split(text), repeat(0.0))))


@cache
def trained_model() -> Model:
    with np.load(MODEL_FILE) as arrays:
        return Model(arrays)
