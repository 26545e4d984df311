"""A token-classification model that finds people, organisations and places in text."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from crawl_assets.graph.names import ORGANIZATION, PERSON, PLACE, Span
from crawl_assets.jobs.graph import require_ner
from resources.errors import CrawlError

KINDS = {"PER": PERSON, "PERSON": PERSON, "ORG": ORGANIZATION, "ORGANIZATION": ORGANIZATION}
KINDS |= dict.fromkeys(("LOC", "LOCATION", "GPE"), PLACE)
WINDOW_TOKENS, OVERLAP_TOKENS = 256, 32
BATCH_TOKENS = 1024
_LINE = re.compile(r"[^\n\t]+")
# A word's end, its label, and its distance in tokens from the nearer edge of its window.
Words = dict[int, tuple[int, str, int]]


class Model:
    def __init__(self, source: str) -> None:
        require_ner()
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            self._model = transformers.AutoModelForTokenClassification.from_pretrained(
                source, trust_remote_code=False
            ).eval()
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(
                source, trust_remote_code=False
            )
        except Exception as error:  # the hub, the disk and each format have errors of their own
            cause = str(error).strip().partition("\n")[0]
            raise CrawlError(f"graph.model: {source} does not load: {cause}") from error
        self._labels = self._model.config.id2label
        if not any(_parts(label)[1] for label in self._labels.values()):
            raise CrawlError(f"graph.model: {source} has none of the labels PER, ORG and LOC.")
        self._window = min(WINDOW_TOKENS, self._tokenizer.model_max_length)

    def find(
        self, texts: Sequence[str], check: Callable[[], None] = lambda: None
    ) -> list[list[Span]]:
        """Each paragraph is read alone, and one that repeats is read once."""
        lines = [list(_LINE.finditer(text)) for text in texts]
        distinct = sorted({line[0] for own in lines for line in own})
        found = dict(zip(distinct, map(_spans, self._words(distinct, check)), strict=True))
        return [
            [
                Span(line.start() + start, line.start() + end, kind)
                for line in own
                for start, end, kind in found[line[0]]
            ]
            for own in lines
        ]

    def _words(self, lines: list[str], check: Callable[[], None]) -> list[Words]:
        """A word takes its first token's label, from the window that shows most around it."""
        if not lines:
            return []
        encoded = self._tokenizer(
            lines,
            truncation=True,
            max_length=self._window,
            stride=min(OVERLAP_TOKENS, self._window // 4),
            return_overflowing_tokens=True,
        )
        words: list[Words] = [{} for _ in lines]
        for batch in _batches(encoded["input_ids"]):
            check()
            labelled = self._label([encoded["input_ids"][at] for at in batch])
            for at, labels in zip(batch, labelled, strict=True):
                line = encoded["overflow_to_sample_mapping"][at]
                window = encoded.encodings[at]
                ids, offsets = window.word_ids, window.offsets
                for token, word in enumerate(ids):
                    if word is not None and (token == 0 or ids[token - 1] != word):
                        start, end = offsets[token][0], window.word_to_chars(word)[1]
                        room = min(token, len(ids) - token)
                        if room > words[line].get(start, (0, "", -1))[2]:
                            words[line][start] = end, self._labels[labels[token]], room
        return words

    def _label(self, windows: list[list[int]]) -> Any:
        import torch

        padded = self._tokenizer.pad({"input_ids": windows}, return_tensors="pt")
        with torch.inference_mode():
            return self._model(**padded).logits.argmax(-1).tolist()


def _batches(windows: list[list[int]]) -> Iterator[list[int]]:
    """Windows of like length go together, so that little of a batch is padding."""
    batch: list[int] = []
    for at in sorted(range(len(windows)), key=lambda at: len(windows[at])):
        if batch and (len(batch) + 1) * len(windows[at]) > BATCH_TOKENS:
            yield batch
            batch = []
        batch.append(at)
    yield batch


def _parts(label: str) -> tuple[bool, str | None]:
    """Whether it begins a name, and the kind."""
    place, _, name = label.upper().rpartition("-")
    return place in ("B", "S", "U"), KINDS.get(name)


def _spans(words: Words) -> list[Span]:
    spans: list[Span] = []
    open_kind, reached = None, 0
    for start, (end, label, _) in sorted(words.items()):
        if start < reached:  # the rest of a word, with which a window began
            continue
        begins, kind = _parts(label)
        if kind and kind == open_kind and not begins:
            spans[-1] = spans[-1]._replace(end=end)
        elif kind:
            spans.append(Span(start, end, kind))
        open_kind, reached = kind, end
    return spans
