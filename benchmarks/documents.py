"""Documents on the third of each corpus that was held out, with CPU time, beside peers.

    python -m benchmarks.documents CORPUS_FOLDER [--peer-python PYTHON] [--only PART]

A PART is content, dates, pdfs or scrape.
CORPUS_FOLDER holds content/ (WCXB), metadata/ (trafilatura's evaluation set), pdfs/ (olmOCR-Bench's
sample) and their scorers. PYTHON is an interpreter that has trafilatura.
"""

import argparse
import gc
import gzip
import json
import os
import runpy
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from hashlib import sha256
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import fmean, median
from tempfile import TemporaryDirectory
from threading import Thread
from timeit import repeat
from typing import Any
from urllib.parse import urlsplit

SCRAPES = 5
WARM_UP = b"<title>Warm</title><h1>Up</h1>" + b"".join(
    b"<p class=c%d>On 1 May 2020, this loads what is late. " % number for number in range(200)
)


def site_number(url: str) -> int:
    """A third of the sites, those whose number 3 divides, are held out."""
    return int(sha256((urlsplit(url).hostname or url).encode()).hexdigest(), 16)


def pages_of(corpus: Path, name: str, *, held_out: bool = True) -> dict[str, dict[str, Any]]:
    pages = {}
    for key, page in json.loads((corpus / name / "truth.json").read_bytes()).items():
        if (site_number(page["url"] or key) % 3 == 0) == held_out:
            file = (
                corpus / name / "html" / (f"{key}.gz" if name == "metadata" else f"{key}.html.gz")
            )
            pages[key] = page | {"body": gzip.decompress(file.read_bytes())}
    return pages


def reader(name: str, whole: bool) -> Callable[[str, bytes], dict[str, Any]]:
    """`whole` adds the date and the author; and for us the language, the hash and the chunks."""
    if name == "trafilatura":
        from trafilatura import bare_extraction, extract

        def with_metadata(url: str, body: bytes) -> dict[str, Any]:
            found = bare_extraction(body, url=url, with_metadata=True)
            return found.as_dict() if found else {}

        return with_metadata if whole else lambda url, body: {"text": extract(body)}
    from crawl_assets.extract.content import main_content
    from crawl_assets.extract.documents import read_document
    from crawl_assets.extract.page import Page

    def document(url: str, body: bytes) -> dict[str, Any]:
        row = read_document(Page(url, body)).document or {}
        return row | {"date": row.get("published") and row["published"].isoformat()}

    return document if whole else lambda url, body: {"text": main_content(Page(url, body)).markdown}


def run_pass(corpus: Path, tool: str, name: str, whole: bool) -> dict[str, Any]:
    gc.set_threshold(50_000, 20, 50)  # as in a crawl's workers, and so for the peer too
    read, pages = reader(tool, whole), pages_of(corpus, name)
    read("https://example.com/", WARM_UP)
    fields = ("title", "author", "date") if whole else ("text",)
    started = time.process_time()
    rows = {key: read(page["url"] or "", page["body"]) for key, page in pages.items()}
    cpu_ms = (time.process_time() - started) * 1000 / len(rows)
    return {
        "cpu_ms": cpu_ms,
        "rows": {k: {f: row.get(f) for f in fields} for k, row in rows.items()},
    }


def in_process(python: str, *arguments: object) -> dict[str, Any]:
    command = [python, __file__, str(arguments[0]), "--pass", json.dumps(arguments[1:])]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def score_content(corpus: Path, pythons: dict[str, str]) -> None:
    f1, truth = runpy.run_path(str(corpus / "score_content.py"))["f1"], pages_of(corpus, "content")
    for tool, python in pythons.items():
        done, scores = in_process(python, corpus, tool, "content", False), defaultdict(list)
        for key, page in truth.items():
            for kind in ("all", page["kind"]):
                scores[kind].append(f1(page["text"], done["rows"][key]["text"] or ""))
        kinds = ", ".join(f"{k} {fmean(own):.3f} ({len(own)})" for k, own in sorted(scores.items()))
        print(f"{tool}: F1 {kinds}; {done['cpu_ms']:.1f} CPU ms a page")


def score_dates(corpus: Path, pythons: dict[str, str]) -> None:
    score = runpy.run_path(str(corpus / "score_metadata.py"))["score"]
    for name in ("content", "metadata"):
        for tool, python in pythons.items():
            done, truth = in_process(python, corpus, tool, name, True), pages_of(corpus, name)
            for field in ("title", "author", "date"):
                right, labelled, extra, unlabelled = score(truth, done["rows"], field)
                print(
                    f"{name}, {tool}: {field} {right / labelled:.3f} of {labelled}; "
                    f"given on {extra} of {unlabelled} without a label"
                )
            print(f"{name}, {tool}: {done['cpu_ms']:.1f} CPU ms a page")


def score_pdfs(corpus: Path, pythons: dict[str, str]) -> None:
    import pdf_inspector
    import pypdfium2

    from crawl_assets.extract.documents import read_document
    from crawl_assets.extract.files.ocr import is_installed
    from crawl_assets.extract.page import Page

    def ours(body: bytes) -> str:
        document = read_document(Page("https://example.com/a.pdf", body), "pdf").document
        return document["markdown"] if document else ""

    tools = {
        "crawl-assets" + " with OCR" * is_installed(): ours,
        "pdf-inspector": lambda body: pdf_inspector.process_pdf_bytes(body).markdown or "",
        "pypdfium2": lambda body: "\n".join(
            page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(body)
        ),
    }
    passes = runpy.run_path(str(corpus / "score_pdfs.py"))["passes"]
    truth = json.loads((corpus / "pdfs/truth.json").read_bytes())
    for tool, read in tools.items():
        results = defaultdict(list)
        for name, checks in truth.items():
            text = read((corpus / "pdfs/pdf" / name).read_bytes())
            for part in ("all", "held out") if site_number(name) % 3 == 0 else ("all",):
                results[part] += [passes(text, check) for check in checks]
        print(f"{tool}:", ", ".join(f"{k} {sum(own)}/{len(own)}" for k, own in results.items()))


def time_scrape(corpus: Path, pythons: dict[str, str]) -> None:
    """The whole command, on the median page and the median PDF by size, served on loopback."""
    pages = [page["body"] for page in pages_of(corpus, "content").values()]
    pdfs = [file.read_bytes() for file in (corpus / "pdfs/pdf").glob("*.pdf")]
    with TemporaryDirectory() as folder:
        handler = partial(SimpleHTTPRequestHandler, directory=folder)
        server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
        Thread(target=server.serve_forever, daemon=True).start()
        for name, bodies in (("page.html", pages), ("file.pdf", pdfs)):
            size = Path(folder, name).write_bytes(sorted(bodies, key=len)[len(bodies) // 2])
            url = f"http://127.0.0.1:{server.server_port}/{name}"
            command = [str(Path(sys.executable).with_name("crawl")), "scrape", url]
            run = partial(subprocess.run, command, stdout=subprocess.DEVNULL, check=True)
            before = sum(os.times()[2:4])
            seconds = median(repeat(run, number=1, repeat=SCRAPES))
            cpu = (sum(os.times()[2:4]) - before) / SCRAPES
            print(f"{name}, {size // 1000} kB: {seconds:.2f} s, {cpu:.2f} s of CPU")
        server.shutdown()


def main() -> None:
    parts = {
        "content": score_content, "dates": score_dates, "pdfs": score_pdfs, "scrape": time_scrape,
    }  # fmt: skip
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--peer-python")
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--pass", dest="one_pass", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.one_pass:
        print(json.dumps(run_pass(arguments.corpus, *json.loads(arguments.one_pass))))
        return
    pythons = {"crawl-assets": sys.executable, "trafilatura": arguments.peer_python}
    for name in [arguments.only] if arguments.only else parts:
        parts[name](arguments.corpus, {tool: python for tool, python in pythons.items() if python})


if __name__ == "__main__":
    main()
