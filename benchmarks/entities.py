"""Span F1 and speed of a NER model, and the speed of matching known names in the same texts.

    python -m benchmarks.entities wikigold.jsonl [--model dslim/bert-base-NER] [--limit N]

Each line is {text, entities: [{start, end, label}]}. A span must match in ends and kind.
"""

import argparse
import json
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from crawl_assets.export.entities.gazetteer import Gazetteer
from crawl_assets.export.entities.labels import KINDS
from crawl_assets.export.entities.names import Span, name_of
from crawl_assets.export.entities.ner import Model


def gold_spans(marks: list[dict[str, Any]]) -> set[Span]:
    return {Span(m["start"], m["end"], KINDS[m["label"]]) for m in marks if m["label"] in KINDS}


def timed(label: str, pages: int, run: Callable[[], Any]) -> Any:
    wall, cpu = time.perf_counter(), time.process_time()
    result = run()
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(f"{label}: {pages / wall:,.2f} pages a second, {pages / cpu:,.2f} a CPU second")
    return result


def print_scores(gold: list[set[Span]], found: list[list[Span]]) -> None:
    right, guessed, wanted = Counter[str](), Counter[str](), Counter[str]()
    for truth, spans in zip(gold, found, strict=True):
        for counter, own in ((right, truth & set(spans)), (guessed, spans), (wanted, truth)):
            counter.update(kind for span in own for kind in (span.kind, "all"))
    for kind in sorted(wanted):
        precision, recall = right[kind] / (guessed[kind] or 1), right[kind] / wanted[kind]
        f1 = 2 * right[kind] / (guessed[kind] + wanted[kind])
        print(f"{kind:13} {wanted[kind]:5} spans  {precision=:.3f}  {recall=:.3f}  {f1=:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--model", default="dslim/bert-base-NER", help="empty: known names only")
    parser.add_argument("--limit", type=int, help="only the first N documents")
    options = parser.parse_args()
    documents = list(map(json.loads, options.corpus.read_text("utf-8").splitlines()))
    documents = documents[: options.limit]
    texts = [document["text"] for document in documents]
    gold = [gold_spans(document["entities"]) for document in documents]
    words = sum(len(text.split()) for text in texts)
    print(f"{len(texts)} pages, of {words // len(texts)} words on average")
    if options.model:
        model = Model(options.model)
        found = timed(options.model, len(texts), lambda: model.find(texts))
        print_scores(gold, found)
        print("Every second page, from the second: those on which no choice of method was made")
        print_scores(gold[1::2], found[1::2])
    pairs = zip(texts, gold, strict=True)
    names = (name_of(kind, text[start:end]) for text, own in pairs for start, end, kind in own)
    known = Gazetteer(filter(None, names))
    timed("known names", len(texts), lambda: [known.find(text) for text in texts])


if __name__ == "__main__":
    main()
