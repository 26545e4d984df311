"""Fits the model that tells content from the rest, and writes it into the package.

    python -m benchmarks.train_content CORPUS_FOLDER

It needs lightgbm and scikit-learn. It reads only the part of CORPUS_FOLDER/content (WCXB) that
`benchmarks.documents` does not hold out.
"""

import argparse
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import lightgbm
import numpy as np
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import Ridge

from benchmarks.documents import pages_of, site_number
from crawl_assets.extract.content.features import NAME_DECAY, Floats, Layout, names_in, words_in
from crawl_assets.extract.content.model import DEPTH, MODEL_FILE, VOCABULARIES
from crawl_assets.extract.content.selection import Selector
from crawl_assets.extract.page import Page

FOLDS = 4
LEAST_SITES = 12  # that a word must occur on, so that the model knows no site
MOST_UNITS = 150  # of a page, chosen by weight
TREES = 160
BOOSTING = {
    "objective": "cross_entropy", "max_depth": DEPTH, "num_leaves": 24, "learning_rate": 0.1,
    "min_data_in_leaf": 250, "feature_fraction": 0.7, "lambda_l2": 100, "max_bin": 63,
    "extra_trees": True,  # splits at random limits carry over better to other sites
    "num_threads": 1, "deterministic": True, "use_missing": False, "verbose": -1,
}  # fmt: skip


@dataclass
class Example:
    site: int
    layout: Layout
    labels: Floats
    weights: Floats
    features: list[Floats]


def words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\w+", text.lower()))


def label(layout: Layout, truth: str) -> tuple[Floats, Floats]:
    """How much of each unit the labelled text has, and how much the page's F1 hangs on it.

    Each labelled word goes to one unit, and first to those whose runs of words are in the text.
    """
    wanted = words(truth)
    runs = {wanted[at : at + n] for n in (1, 2, 3) for at in range(len(wanted) - n + 1)}
    lines = set(map(words, truth.split("\n")))
    units = [words(" ".join(line.text for line in own)) for own in layout.units.values()]
    is_long = np.array([len(unit) > 3 for unit in units])
    shares = is_long * [
        fmean(unit[n : n + 3] in runs for n in range(max(len(unit) - 2, 1))) for unit in units
    ]
    near = np.convolve(shares, np.ones(9))[4:-4] / (np.convolve(is_long, np.ones(9))[4:-4] + 0.01)
    # A few words may be in the text by chance.
    is_found = [u in lines or (u in runs and n > 0.3) for u, n in zip(units, near, strict=True)]
    step = near.round(1)
    claims = np.select(
        [is_long, np.array(is_found)], [shares + 0.2 * step, 0.5 + 0.4 * step], 0.3 * near
    )
    left, labels = Counter(wanted), near.copy()
    for at in np.argsort(-claims, kind="stable"):
        if unit := units[at]:
            taken = Counter(unit) & left
            left.subtract(taken)
            labels[at] = taken.total() / len(unit)
    sizes = np.array([len(unit) + 0.5 for unit in units])
    return labels, np.minimum(sizes / (len(wanted) + 100), 0.15)


def read_examples(corpus: Path) -> list[Example]:
    examples = []
    for page in pages_of(corpus, "content", held_out=False).values():
        saved = Page(page["url"], page["body"], "text/html; charset=utf-8")
        if layout := Selector(saved).layout():
            labels, weights = label(layout, page["text"])
            if labels @ weights > 0.3:  # or the labelled text is not in the saved page
                site = site_number(page["url"])
                examples.append(Example(site, layout, labels, weights, layout.features()))
    return examples


def bags(layout: Layout) -> list[dict[tuple[int, str], float]]:
    """Each unit's words in the three vocabularies, weighed as `word_features` weighs them."""
    found = []
    for box, text, heading in zip(layout.units, layout.texts, layout.headings, strict=True):
        bag: dict[tuple[int, str], float] = defaultdict(float)
        for steps, outer in zip(range(14), box.lineage(), strict=False):
            for name in names_in(f"{outer.ids} {outer.names}"):
                bag[0, name] += NAME_DECAY**steps
        for number, source in ((1, text), (2, heading)):
            for word in words_in(source):
                bag[number, word] += 1
        found.append(bag)
    return found


def fit_words(examples: list[Example], folds: Any, chosen: Any, arrays: dict[str, Any]) -> Floats:
    """Returns each unit's word features, from weights that never saw its site."""
    by_page = [bags(example.layout) for example in examples]
    sites = defaultdict(set)
    for example, page in zip(examples, by_page, strict=True):
        for key in set().union(*page):
            sites[key].add(example.site)
    names = {key: f"{key[0]}{key[1]}" for key, on in sites.items() if len(on) >= LEAST_SITES}
    vectorizer = DictVectorizer()
    matrix = vectorizer.fit_transform(
        {names[key]: n for key, n in bag.items() if key in names}
        for page in by_page
        for bag in page
    )
    part = np.array([int(name[0]) for name in vectorizer.feature_names_])
    labels, weights = np.concatenate([example.labels for example in examples]), chosen

    def fit(rows: Any) -> Floats:
        rows = rows & (weights > 0)
        return Ridge(alpha=400).fit(matrix[rows], labels[rows], weights[rows]).coef_

    scores = np.zeros((3, len(labels)))
    for fold in range(FOLDS):
        learnt = fit(folds != fold)
        for number in range(3):
            scores[number, folds == fold] = matrix[folds == fold] @ (learnt * (part == number))
    learnt = fit(folds >= 0)
    for number, name in enumerate(VOCABULARIES):
        arrays[name] = np.array([word[1:] for word in vectorizer.feature_names_])[part == number]
        arrays[f"{name}_weights"] = learnt[part == number].astype(np.float32)
    return scores


def as_heaps(booster: Any) -> dict[str, Any]:
    trees = booster.dump_model()["tree_info"]
    shape = (len(trees), 2**DEPTH)
    asked, limits, leaves = np.zeros(shape, np.uint8), *np.zeros((2, *shape), np.float32)
    for number, tree in enumerate(trees):
        stack = [(tree["tree_structure"], 1)]
        while stack:
            node, at = stack.pop()
            if at >= 2**DEPTH:
                leaves[number, at - 2**DEPTH] = node["leaf_value"]
                continue
            asked[number, at] = node.get("split_feature", 0)
            limits[number, at] = node.get("threshold", 0)
            stack += [(node.get("left_child", node), 2 * at)]
            stack += [(node.get("right_child", node), 2 * at + 1)]
    return {"asked": asked, "limits": limits, "leaves": leaves}


def sampled_weights(example: Example, chance: np.random.Generator) -> Floats:
    """Zero for the units that are left out, and so much more for the others."""
    odds = np.minimum(example.weights / example.weights.sum() * MOST_UNITS, 1)
    odds = odds if len(odds) > MOST_UNITS else np.ones(len(odds))
    return 100 * example.weights / odds * (chance.random(len(odds)) < odds)


def train(examples: list[Example]) -> dict[str, Any]:
    chance = np.random.default_rng(0)
    counts = [len(example.labels) for example in examples]
    folds = np.repeat([example.site // 3 % FOLDS for example in examples], counts)
    labels = np.concatenate([example.labels for example in examples])
    weights = np.concatenate([sampled_weights(example, chance) for example in examples])
    arrays: dict[str, Any] = {}
    by_page = np.split(fit_words(examples, folds, weights, arrays), np.cumsum(counts)[:-1], axis=1)
    table = np.hstack(
        [e.features + e.layout.context(*own) for e, own in zip(examples, by_page, strict=True)],
        dtype=np.float32,
    ).T
    rows = weights > 0
    data = lightgbm.Dataset(table[rows], labels[rows], weight=weights[rows])
    return arrays | as_heaps(lightgbm.train(BOOSTING, data, TREES))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    examples = read_examples(parser.parse_args().corpus)
    np.savez_compressed(MODEL_FILE, **train(examples))
    print(f"Wrote {MODEL_FILE} from {len(examples)} pages.")


if __name__ == "__main__":
    main()
