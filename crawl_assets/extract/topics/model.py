"""A trained topic: logistic regression over TF-IDF, kept as JSON and applied in plain Python."""

import json
import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from crawl_assets.extract.topics.words import url_words, words_in

ON_TOPIC = 0.5
# What a link's promise is made of. The page's share lets a crawl follow "next" within a subject.
ANCHOR_SHARE, URL_SHARE, PAGE_SHARE = 0.4, 0.3, 0.3


@dataclass(frozen=True)
class Model:
    bias: float
    words: dict[str, tuple[float, float]]  # each one's rarity (IDF) and weight

    @classmethod
    def from_json(cls, text: str) -> Self:
        return cls(**json.loads(text))

    def to_json(self) -> str:
        return json.dumps(vars(self), sort_keys=True, separators=(",", ":"))

    def score(self, counts: Mapping[str, int]) -> float:
        """From 0 to 1. Text without a known word is off the topic."""
        total = length = 0.0
        for word, count in counts.items():
            if known := self.words.get(word):
                value = (1 + math.log(count)) * known[0]
                total += value * known[1]
                length += value * value
        if not length:
            return 0.0
        return (1 + math.tanh((self.bias + total / math.sqrt(length)) / 2)) / 2

    def score_text(self, text: str) -> float:
        return self.score(Counter(words_in(text)))

    def promise(self, anchor: str, url: str) -> float:
        """How likely a link is to lead to the topic, without its page's share."""
        by_url = self.score(Counter(url_words(url)))
        return ANCHOR_SHARE * self.score_text(anchor) + URL_SHARE * by_url
