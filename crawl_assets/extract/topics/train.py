"""Training a topic's next version from its labels."""

import json
import math
import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np

from crawl_assets.errors import InputError
from crawl_assets.extract.topics.model import ON_TOPIC, Model
from crawl_assets.store.ledger import Ledger
from crawl_assets.store.ledger.topics import Label, Version

FOLDS = 5
MIN_LABELS = 3  # of each answer
MAX_WORDS = 20_000
PENALTY = 1e-3
STEPS = 300
Counts = Mapping[str, int]


def fit(pages: Sequence[Counts], answers: Sequence[bool]) -> Model:
    """Both answers weigh the same in all, however few the pages on the topic."""
    spread = Counter(word for page in pages for word in page)
    common = sorted((word for word in spread if spread[word] > 1), key=lambda w: (-spread[w], w))
    index = {word: at for at, word in enumerate(common[:MAX_WORDS])}
    rarity = np.array([math.log((1 + len(pages)) / spread[word]) for word in index])
    cells = (
        (row, index[word], count)
        for row, page in enumerate(pages)
        for word, count in page.items()
        if word in index
    )
    rows, columns, counts = (
        np.fromiter(chain.from_iterable(cells), np.int64).reshape(-1, 3).T.copy()
    )
    values = (1 + np.log(counts)) * rarity[columns]
    values /= np.sqrt(np.bincount(rows, values**2, len(pages)))[rows]
    wanted = np.array(answers, float)
    share = np.where(answers, 0.5 / wanted.sum(), 0.5 / (len(pages) - wanted.sum()))

    # Nesterov's descent. Rows and shares have unit size, which bounds the curvature by a half.
    point = ahead = np.zeros(len(index) + 1)  # the weights, then the bias
    for step in range(STEPS):
        logits = np.bincount(rows, values * ahead[columns], len(pages)) + ahead[-1]
        errors = ((1 + np.tanh(logits / 2)) / 2 - wanted) * share
        slope = np.bincount(columns, values * errors[rows], len(index)) + PENALTY * ahead[:-1]
        last, point = point, ahead - np.append(slope, errors.sum()) / (0.5 + PENALTY)
        ahead = point + (point - last) * step / (step + 3)
    pairs = zip(rarity.round(4).tolist(), point[:-1].round(4).tolist(), strict=True)
    return Model(round(float(point[-1]), 4), dict(zip(index, pairs, strict=True)))


def held_out_scores(pages: Sequence[Counts], answers: Sequence[bool]) -> list[float]:
    """Each page's score by a model that has seen neither it nor a copy of it."""
    dealt: Counter[bool] = Counter()
    fold_of: dict[int, int] = {}
    folds = []
    for page, answer in zip(pages, answers, strict=True):
        if (text := hash(frozenset(page.items()))) not in fold_of:
            fold_of[text] = dealt[answer] % FOLDS
            dealt[answer] += 1
        folds.append(fold_of[text])
    if min(dealt[True], dealt[False]) < MIN_LABELS:
        raise InputError(
            f"Training needs {MIN_LABELS} different pages labelled yes and {MIN_LABELS} labelled "
            f"no, and has {dealt[True]} and {dealt[False]}. Add some with `crawl topic label`."
        )
    scores = [0.0] * len(pages)
    for fold in set(folds):
        rest = [at for at, own in enumerate(folds) if own != fold]
        model = fit([pages[at] for at in rest], [answers[at] for at in rest])
        for at in (at for at, own in enumerate(folds) if own == fold):
            scores[at] = model.score(pages[at])
    return scores


def train_topic(ledger: Ledger, topic: str) -> tuple[Version, list[tuple[Label, float]]]:
    """Gives the new version, and the labels that held-out scores contradict, the worst first."""
    labels = [label for label in ledger.topics.labels(topic) if label.label != "skip"]
    labels.sort(key=lambda label: zlib.crc32(label.words.encode()))  # mixed, and always the same
    pages = [json.loads(label.words) for label in labels]
    answers = [label.label == "yes" for label in labels]
    scores = held_out_scores(pages, answers)
    model = fit(pages, answers).to_json()
    picked = [answer for answer, score in zip(answers, scores, strict=True) if score >= ON_TOPIC]
    with ledger.write():
        version = Version(
            topic,
            number=len(ledger.topics.versions(topic)) + 1,
            trained_at=ledger.now(),
            yes=sum(answers),
            no=len(answers) - sum(answers),
            by_person=sum(label.source == "person" for label in labels),
            precision=sum(picked) / len(picked) if picked else None,
            recall=sum(picked) / sum(answers),
        )
        ledger.topics.add_version(version, model)
    doubts = [
        (label, score)
        for label, score, answer in zip(labels, scores, answers, strict=True)
        if (score >= ON_TOPIC) != answer
    ]
    return version, sorted(doubts, key=lambda doubt: -abs(doubt[1] - ON_TOPIC))
