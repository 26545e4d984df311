"""A token-classification model that finds people, organisations and places in text."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from crawl_assets.errors import CrawlError
from crawl_assets.export.entities.labels import Scheme, Word
from crawl_assets.export.entities.names import Span
from crawl_assets.jobs.graph import require_ner

WINDOW_TOKENS, OVERLAP_TOKENS = 256, 32
BATCH_TOKENS = 1024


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
        self._scheme = Scheme([label for _, label in sorted(self._model.config.id2label.items())])
        if not any(self._scheme.kinds):
            raise CrawlError(f"graph.model: {source} has none of the labels PER, ORG and LOC.")
        self._window = min(WINDOW_TOKENS, self._tokenizer.model_max_length)

    def find(
        self, texts: Sequence[str], check: Callable[[], None] = lambda: None
    ) -> list[list[Span]]:
        pairs = zip(texts, self._words(list(texts), check), strict=True)
        return [self._scheme.spans(text, words) for text, words in pairs]

    def _words(self, texts: list[str], check: Callable[[], None]) -> list[list[Word]]:
        """A word takes its first token's chances, from the window that shows most around it."""
        if not texts:
            return []
        encoded = self._tokenizer(
            texts,
            truncation=True,
            max_length=self._window,
            stride=min(OVERLAP_TOKENS, self._window // 4),
            return_overflowing_tokens=True,
        )
        best: list[dict[int, tuple[int, Word]]] = [{} for _ in texts]  # by start
        for batch in _batches(encoded["input_ids"]):
            check()
            labelled = self._label([encoded["input_ids"][at] for at in batch])
            for at, chances in zip(batch, labelled, strict=True):
                text = encoded["overflow_to_sample_mapping"][at]
                window = encoded.encodings[at]
                ids, offsets = window.word_ids, window.offsets
                for token, word in enumerate(ids):
                    if word is not None and (token == 0 or ids[token - 1] != word):
                        start, end = offsets[token][0], window.word_to_chars(word)[1]
                        room = min(token, len(ids) - token)
                        if start not in best[text] or room > best[text][start][0]:
                            best[text][start] = room, Word(start, end, chances[token])
        return [[own[start][1] for start in sorted(own)] for own in best]

    def _label(self, windows: list[list[int]]) -> Any:
        import torch

        padded = self._tokenizer.pad({"input_ids": windows}, return_tensors="pt")
        with torch.inference_mode():
            return self._model(**padded).logits.float().softmax(-1).numpy()


def _batches(windows: list[list[int]]) -> Iterator[list[int]]:
    """Windows of like length go together, so that little of a batch is padding."""
    batch: list[int] = []
    for at in sorted(range(len(windows)), key=lambda at: len(windows[at])):
        if batch and (len(batch) + 1) * len(windows[at]) > BATCH_TOKENS:
            yield batch
            batch = []
        batch.append(at)
    yield batch
