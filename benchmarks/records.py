"""Lists and products on pages of the content corpus that the rules were not made from.

    python -m benchmarks.records CORPUS_FOLDER

CORPUS_FOLDER holds score_products.py and content/, with truth.json and html/. The labels are in
records_labels.json, and cover the pages whose id has a SHA-256 that divides by 3.
"""

import argparse
import gzip
import json
import runpy
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from crawl_assets.extract.page import Page
from crawl_assets.extract.reader import PageReader
from crawl_assets.jobs.model import Job

LABELS = Path(__file__).with_name("records_labels.json")
# The labels know two states: whether it can be ordered.
GONE = ("OutOfStock", "Discontinued")
Rows = list[dict[str, Any]]


def reader_of(corpus: Path, **item: Any) -> Callable[[str], Rows]:
    truth = json.loads((corpus / "content/truth.json").read_bytes())
    reader = PageReader(Job.model_validate({"name": "score", "items": {"it": item}}))

    def read(key: str) -> Rows:
        body = gzip.decompress((corpus / f"content/html/{key}.html.gz").read_bytes())
        page = Page(truth[key]["url"], body, "text/html; charset=utf-8")
        return [row for _, row in reader.read(page).records]

    return read


def score_lists(corpus: Path, labels: dict[str, list[int]]) -> None:
    read, verdicts = reader_of(corpus, each="auto"), Counter[str]()
    started = time.process_time()
    for key, (least, most) in labels.items():
        count = len(read(key))
        if not least:
            verdicts["no list, " + ("rightly" if count <= most else "but one was given")] += 1
        elif least <= count <= most:
            verdicts["the right count"] += 1
        elif 0.9 * least <= count <= 1.1 * most:
            verdicts["within a tenth"] += 1
        else:
            verdicts["another count" if count else "missed"] += 1
    spent = (time.process_time() - started) * 1000 / len(labels)
    print(f"lists: {len(labels)} pages, {spent:.0f} CPU ms a page")
    for verdict, pages in sorted(verdicts.items()):
        print(f"  {pages:>3}  {verdict}")


def score_products(corpus: Path, labels: dict[str, dict[str, list[str]]]) -> None:
    read = reader_of(corpus, template="product")
    score = runpy.run_path(str(corpus / "score_products.py"))["score"]
    found = {key: next(iter(read(key)), {}) for key in labels}
    for row in found.values():
        if state := row.get("availability"):
            row["availability"] = "OutOfStock" if state in GONE else "InStock"
    always = {key: {"availability": "InStock"} for key in labels}
    print(f"products: {len(labels)} pages")
    for name, field, answers in (
        *((field, field, found) for field in ("price", "sku", "availability")),
        ("always InStock", "availability", always),
    ):
        known = {key: label for key, label in labels.items() if field in label}
        precision, recall, f1, count = score(known, answers, field)
        print(f"  {name:<15} {count} labelled, P {precision:.3f}, R {recall:.3f}, F1 {f1:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    corpus, labels = parser.parse_args().corpus, json.loads(LABELS.read_bytes())
    score_products(corpus, labels["products"])
    score_lists(corpus, labels["lists"])


if __name__ == "__main__":
    main()
