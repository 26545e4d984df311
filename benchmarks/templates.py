"""The article and product templates: accuracy and CPU time, beside trafilatura and extruct.

    python -m benchmarks.templates CORPUS_FOLDER [--peer-python PYTHON]

CORPUS_FOLDER holds score_metadata.py and score_products.py, and metadata/, products/ and
articles/, each with truth.json and html/. PYTHON is an interpreter that has trafilatura, extruct
and price-parser. A page that a template takes for another kind counts as a miss.
"""

import argparse
import gzip
import json
import runpy
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

Record = dict[str, Any] | None
Reader = Callable[[str, bytes, str], Record]

# The metadata pages are saved as they were sent. The others were all saved as UTF-8.
CONTENT_TYPES = {"metadata": "text/html"}
UTF_8 = "text/html; charset=utf-8"


def load_template(name: str) -> Reader:
    from crawl_assets.extract.page import Page
    from crawl_assets.extract.templates.article import read_article
    from crawl_assets.extract.templates.product import read_product

    template = read_article if name == "article" else read_product

    def read(url: str, body: bytes, content_type: str) -> Record:
        record = template(Page(url, body, content_type))
        if record is None:
            return None
        values = {field: found.value for field, found in record.items() if field != "text"}
        return values | {"date": values.get("published_on")}

    return read


def load_parser() -> Reader:
    from crawl_assets.extract.page import Page

    return lambda url, body, content_type: {"parsed": bool(Page(url, body, content_type).tree)}


def load_trafilatura() -> Reader:
    from trafilatura import extract_metadata

    def read(url: str, body: bytes, content_type: str) -> Record:
        document = extract_metadata(body, default_url=url)
        return {field: getattr(document, field, None) for field in ("title", "author", "date")}

    return read


def load_extruct() -> Reader:
    import extruct
    from price_parser import Price

    def first(value: Any) -> Any:
        return next(iter(value), None) if isinstance(value, list) else value

    def read(url: str, body: bytes, content_type: str) -> Record:
        syntaxes = ["json-ld", "microdata"]
        found = extruct.extract(
            body.decode(), url, syntaxes=syntaxes, uniform=True, errors="ignore"
        )
        for top in (item for syntax in syntaxes for item in found.get(syntax, [])):
            for item in top.get("@graph", [top]):
                if "Product" not in str(item.get("@type")):
                    continue
                offer = first(item.get("offers"))
                offer = offer if isinstance(offer, dict) else {}
                price = first(offer.get("price") or offer.get("lowPrice"))
                return {
                    "price": Price.fromstring(str(price or "")).amount,
                    "sku": first(item.get("sku") or offer.get("sku") or item.get("productID")),
                    "availability": str(offer.get("availability", "")).rpartition("/")[2] or None,
                }
        return None

    return read


READERS: dict[str, Callable[[], Reader]] = {
    "article": lambda: load_template("article"),
    "product": lambda: load_template("product"),
    "parse": load_parser,
    "trafilatura": load_trafilatura,
    "extruct": load_extruct,
}


def pages_of(folder: Path) -> Iterator[tuple[str, str, bytes]]:
    for key, label in json.loads((folder / "truth.json").read_bytes()).items():
        name = f"{key}.gz" if folder.name == "metadata" else f"{key}.html.gz"
        yield key, label["url"], gzip.decompress((folder / "html" / name).read_bytes())


def run_here(reader: str, folder: Path) -> dict[str, Any]:
    """One timed pass, after ten pages that load what is loaded late."""
    read, pages = READERS[reader](), list(pages_of(folder))
    content_type = CONTENT_TYPES.get(folder.name, UTF_8)
    for _, url, body in pages[:10]:
        read(url, body, content_type)
    started = time.process_time()
    records = {key: read(url, body, content_type) for key, url, body in pages}
    return {"records": records, "ms": (time.process_time() - started) * 1000 / len(pages)}


def run(python: str, reader: str, folder: Path) -> dict[str, Any]:
    command = [python, "-W", "ignore", __file__, str(folder), "--reader", reader]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2]
        sys.exit(f"{reader} failed under {python}: {cause}\nPeers need --peer-python.")
    return json.loads(done.stdout)


def report(corpus: Path, peer_python: str) -> None:
    for name, template, peer, rows in (
        ("metadata", "article", "trafilatura", ("title", "author", "date")),
        ("products", "product", "extruct", ("price", "sku", "availability", "OutOfStock")),
    ):
        score = runpy.run_path(str(corpus / f"score_{name}.py"))["score"]
        truth = json.loads((corpus / name / "truth.json").read_bytes())
        print(f"{name}: {len(truth)} pages, {'accuracy' if name == 'metadata' else 'F1'}")
        for python, reader in ((sys.executable, template), (peer_python, peer)):
            result = run(python, reader, corpus / name)
            tallies = [score(truth, result["records"], row) for row in rows]
            figures = [t.correct / t.labelled if name == "metadata" else t[2] for t in tallies]
            cells = "  ".join(f"{row} {x:.3f}" for row, x in zip(rows, figures, strict=True))
            print(f"  {reader:<12} {cells}  {result['ms']:.1f} CPU ms a page")
        print(f"  parsing alone: {run(sys.executable, 'parse', corpus / name)['ms']:.1f} ms")
    print("pages that give a record")
    for name in ("metadata", "articles", "products"):
        for template in ("article", "product"):
            records = run(sys.executable, template, corpus / name)["records"].values()
            print(f"  {name:<9} as {template}: {sum(map(bool, records))} of {len(records)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--peer-python", default=sys.executable)
    parser.add_argument("--reader", choices=READERS, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.reader:
        print(json.dumps(run_here(args.reader, args.corpus), default=str))
    else:
        report(args.corpus, args.peer_python)


if __name__ == "__main__":
    main()
