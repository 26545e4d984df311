"""Article text: F1 and CPU time a page, beside trafilatura.

    python -m benchmarks.articles CORPUS_FOLDER [--peer-python PYTHON]

CORPUS_FOLDER holds score_articles.py, articles/truth.json and articles/html/ID.html.gz, from
scrapinghub/article-extraction-benchmark. PYTHON is an interpreter that has trafilatura.
"""

import argparse
import gzip
import json
import runpy
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

Extractor = Callable[[str, bytes], str]

WARM_UP = b"<title>Warm</title><article><p>" + b"This loads what is loaded late. " * 20


def load_crawl_assets() -> Extractor:
    from crawl_assets.extract.content import main_content
    from crawl_assets.extract.page import Page

    return lambda url, body: main_content(Page(url, body, "text/html; charset=utf-8")).text


def load_trafilatura() -> Extractor:
    from trafilatura import extract

    return lambda url, body: extract(body.decode(), include_comments=False) or ""


EXTRACTORS = {"crawl-assets": load_crawl_assets, "trafilatura": load_trafilatura}


def run_pass(name: str, articles: Path) -> dict[str, Any]:
    truth = json.loads((articles / "truth.json").read_bytes())
    bodies = {
        key: gzip.decompress((articles / f"html/{key}.html.gz").read_bytes()) for key in truth
    }
    extract = EXTRACTORS[name]()
    extract("https://example.com/", WARM_UP)
    started = time.process_time()
    texts = {key: extract(truth[key]["url"], body) for key, body in bodies.items()}
    return {"texts": texts, "cpu_ms": (time.process_time() - started) * 1000 / len(texts)}


def compare(corpus: Path, pythons: dict[str, str], passes: int) -> None:
    score = runpy.run_path(str(corpus / "score_articles.py"))["score"]
    truth = json.loads((corpus / "articles/truth.json").read_bytes())
    results: dict[str, list[dict[str, Any]]] = {name: [] for name in pythons}
    # A fresh process for each pass, so that no cache has seen the pages; in turns, to share noise.
    for _ in range(passes):
        for name, python in pythons.items():
            command = [python, __file__, str(corpus), "--only", name]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            if done.returncode:
                sys.exit(f"{name} failed under {python} (see --peer-python):\n{done.stderr}")
            results[name].append(json.loads(done.stdout))
    cpu_ms = {name: median(run["cpu_ms"] for run in runs) for name, runs in results.items()}
    print(f"{len(truth)} pages, median of {passes} passes, decoding and parsing included")
    print(f"{'':14}{'precision':>10}{'recall':>8}{'F1':>8}{'CPU ms':>8}{'ratio':>7}")
    for name, runs in results.items():
        precision, recall, f1 = score(truth, runs[0]["texts"])
        ratio = cpu_ms[name] / cpu_ms["trafilatura"]
        print(f"{name:14}{precision:10.3f}{recall:8.3f}{f1:8.3f}{cpu_ms[name]:8.2f}{ratio:7.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--peer-python", default=sys.executable)
    parser.add_argument("--passes", type=int, default=5)
    parser.add_argument("--only", choices=EXTRACTORS, help="run one pass and print it as JSON")
    arguments = parser.parse_args()
    if not (arguments.corpus / "articles/truth.json").is_file():
        parser.error(f"{arguments.corpus} has no articles/truth.json")
    if arguments.only:
        print(json.dumps(run_pass(arguments.only, arguments.corpus / "articles")))
    else:
        pythons = {"crawl-assets": sys.executable, "trafilatura": arguments.peer_python}
        compare(arguments.corpus, pythons, arguments.passes)


if __name__ == "__main__":
    main()
