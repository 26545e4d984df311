"""Steers crawls of Debian's Python manual towards its chapters, on a fifth of its pages.

    .venv/bin/python -m benchmarks.topics [SUBJECT ...]

Each topic is trained on labels that are proposed from its terms, with no correction, over an
archive of half of the pages. The truth is each page's breadcrumb, which no topic reads.
"""

import argparse
import hashlib
import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from crawl_assets.extract.page import Page
from crawl_assets.extract.topics.labels import Terms, propose
from crawl_assets.extract.topics.model import ON_TOPIC, Model
from crawl_assets.extract.topics.scoring import title_and_text
from crawl_assets.extract.topics.texts import archived_texts
from crawl_assets.extract.topics.train import fit, train_topic
from crawl_assets.extract.topics.words import page_words
from crawl_assets.store.home import open_home
from tests.support.crawler import Crawler
from tests.support.nginx import serve_folder

MANUAL = Path("/usr/share/doc/python3.11/html")
# The C API, and each chapter of the library with ten pages or more but "Superseded Modules".
SUBJECTS = {
    "c-api": "PyObject, reference count, C API",
    "ipc": "asyncio, socket, event loop, coroutine",
    "netdata": "email, MIME, mailbox, base64",
    "internet": "HTTP, URL, FTP, SMTP, server",
    "allos": "operating system, logging, terminal, command line",
    "datatypes": "data type, container, date, enum, heap",
    "python": "runtime, interpreter, traceback, garbage collector",
    "markup": "XML, HTML, DOM, SAX",
    "language": "syntax tree, token, bytecode, compile",
    "filesys": "path, directory, filename",
    "tk": "tkinter, Tk, widget",
    "concurrency": "thread, process, concurrent, queue",
}


class Result(NamedTuple):
    subject: str
    pages: int  # in the chapter
    breadth: int
    random: int
    steered: int
    unseen: int  # of the chapter's pages, those that the training archive lacked
    breadth_unseen: int
    steered_unseen: int
    held_out: tuple[float | None, float]  # precision and recall, against the proposed labels
    true: tuple[float | None, float]  # against the chapter, on the half that was not archived
    corrected: tuple[float | None, float]  # the same, had that half's labels all been right


def chapter(subject: str, html: dict[str, str]) -> set[str]:
    """Its first page, and the pages whose breadcrumb leads through that."""
    first = "c-api/index.html" if subject == "c-api" else f"library/{subject}.html"

    def crumbs(path: str) -> Iterator[str]:
        for href in re.findall(r'nav-item-\d"><a href="([^"]+)"', html[path]):
            yield os.path.normpath(Path(path).parent / href)

    return {first} | {path for path in html if first in crumbs(path)}


def measure(subjects: Sequence[str], folder: Path) -> Iterator[Result]:
    html = {str(p.relative_to(MANUAL)): p.read_text("utf-8") for p in MANUAL.rglob("*.html")}
    archived = {path for path in html if hashlib.sha256(path.encode()).digest()[0] % 2}
    words = {
        path: page_words(*title_and_text(Page(f"http://127.0.0.1/{path}", text.encode())))
        for path, text in sorted(html.items())
    }

    def against(truth: set[str], model: Model) -> tuple[float | None, float]:
        picked = {path for path in html.keys() - archived if model.score(words[path]) >= ON_TOPIC}
        right = len(picked & truth)
        return right / len(picked) if picked else None, right / len(truth - archived)

    with serve_folder(MANUAL) as server, closing(Crawler(folder)) as crawler:
        origin, fetch = f"{server.origins[0]}/", {"per_host": 4, "proxy": "none"}

        def fetched(name: str, **frontier: Any) -> set[str]:
            """By the server's log."""
            before, budget = len(server.requests()), len(html) // 5
            frontier["max_pages"] = budget
            crawler.run(f"{origin}index.html", name=f"to-{name}", fetch=fetch, frontier=frontier)
            paths = [path[1:] for _, _, path in server.requests()[before:] if path != "/robots.txt"]
            assert len(paths) == budget, len(paths)
            return set(paths)

        seeds = (origin + path for path in sorted(archived))
        half = crawler.run(*seeds, name="half", fetch=fetch, frontier={"max_depth": 0})
        with open_home(crawler.home) as home:
            texts = list(archived_texts(home, [half.crawl], len(html)))
        breadth, random = fetched("breadth"), fetched("random", order="random")
        for subject in subjects:
            with open_home(crawler.home) as home:
                propose(home.ledger, subject, Terms([SUBJECTS[subject]]), texts, 300)
                version, _ = train_topic(home.ledger, subject)
                model = Model.from_json(home.ledger.topics.model(subject, version.number) or "")
            steered, truth = fetched(subject, topic=str(version)), chapter(subject, html)
            new, known = truth - archived, sorted(archived)
            yield Result(
                subject,
                *(len(truth & pages) for pages in (truth, breadth, random, steered)),
                *(len(new & pages) for pages in (new, breadth, steered)),
                (version.precision, version.recall),
                against(truth, model),
                against(truth, fit([words[p] for p in known], [p in truth for p in known])),
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("subjects", nargs="*", help=f"default: {' '.join(SUBJECTS)}")
    subjects = parser.parse_args().subjects or list(SUBJECTS)
    if unknown := set(subjects) - SUBJECTS.keys():
        parser.error(f"no subject is named {min(unknown)}")
    print(" | ".join(Result._fields))
    with tempfile.TemporaryDirectory() as folder:
        for *counts, held_out, true, corrected in measure(subjects, Path(folder)):
            shares = (
                " / ".join("-" if x is None else f"{x:.2f}" for x in pair)
                for pair in (held_out, true, corrected)
            )
            print(*counts, *shares, sep=" | ", flush=True)


if __name__ == "__main__":
    main()
