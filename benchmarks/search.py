"""Ranking, judged by the PostgreSQL manual's own index: its entries are queries, its links answers.

    python -m benchmarks.search [--manual FOLDER] [--home FOLDER]

The manual is crawled from a local server, without the index page. Weights are chosen on one half
of the queries, and the figures that count are those of the other half.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from zlib import crc32

import numpy as np
from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawl_assets.export.search.clauses import clauses_of
from crawl_assets.export.search.index import Index
from crawl_assets.export.search.place import open_index
from crawl_assets.export.search.query import LINK_WEIGHT, best_matches, search

INDEX_PAGE = "bookindex.html"
WEIGHTS = sorted({0, 0.5, 2, 4, LINK_WEIGHT})
Judged = dict[str, set[str]]


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


def crawl(manual: Path, home: Path) -> None:
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=manual)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        home.mkdir(exist_ok=True)
        (job := home / "manual.yaml").write_text(
            f"name: manual\nstart: [http://127.0.0.1:{server.server_port}/index.html]\n"
            f"scope: {{exclude: [/{INDEX_PAGE}]}}\nfetch: {{delay: 0, per_host: 4}}\nsearch: true\n"
        )
        command = [Path(sys.executable).with_name("crawl"), "run", job, "--progress", "none"]
        subprocess.run(command, env=os.environ | {"CRAWL_HOME": str(home)}, check=True)
        server.shutdown()


def heading(entry: LexborNode) -> str:
    """An entry's words, after those of the entry that it stands under."""
    own = (entry.first_child.text() if entry.first_child else "").strip().rstrip(",")
    holder = entry.parent.parent if entry.parent else None
    above = holder.prev if holder and holder.tag == "dd" else None
    return f"{heading(above)} {own}" if above else own


def judged_queries(manual: Path) -> Judged:
    judged: Judged = defaultdict(set)
    for link in LexborHTMLParser((manual / INDEX_PAGE).read_bytes()).css("dt > a.indexterm"):
        assert link.parent
        judged[heading(link.parent)].add((link.attributes["href"] or "").partition("#")[0])
    return judged


def reciprocal_ranks(index: Index, judged: Judged, weight: float) -> np.ndarray:
    """For each query, 1 over the place of its first right answer in the top ten, or else 0."""
    ranks, pages = [], {}
    for query, answers in judged.items():
        entries = [m.entry for _, m in best_matches(index, clauses_of(query), None, 10, weight)]
        if unknown := [entry for entry in entries if entry not in pages]:
            pages |= {e: page["url"].rpartition("/")[2] for e, page in index.shown(unknown).items()}
        places = (place for place, entry in enumerate(entries, 1) if pages[entry] in answers)
        ranks.append(1 / next(places, np.inf))
    return np.array(ranks)


def report(index: Index, name: str, judged: Judged) -> None:
    print(f"\n{name}: {len(judged):,} queries")
    print("link weight  MRR@10   first  in top 10  MRR gain (95% interval)  better  worse")
    plain = reciprocal_ranks(index, judged, 0)
    for weight in WEIGHTS:
        ranks = reciprocal_ranks(index, judged, weight) if weight else plain
        gain = ranks - plain
        margin = 1.96 * gain.std(ddof=1) / len(gain) ** 0.5
        print(
            f"{weight:10}{'*' if weight == LINK_WEIGHT else ' '}{ranks.mean():8.3f}"
            f"{(ranks == 1).mean():8.1%}{(ranks > 0).mean():11.1%}"
            f"{gain.mean():+16.4f} ± {margin:.4f}{(gain > 0).sum():8}{(gain < 0).sum():7}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--manual", type=Path, default="/usr/share/doc/postgresql-doc-15/html")
    parser.add_argument("--home", type=Path, help="keep the crawl here, and use it again")
    options = parser.parse_args()
    judged = judged_queries(options.manual)
    with tempfile.TemporaryDirectory() as folder:
        home = options.home or Path(folder)
        if not (home / "manual.yaml").exists():
            crawl(options.manual, home)
        with open_index(home) as index:
            for half, name in enumerate(("Tuning half", "Held-out half")):
                own = {q: pages for q, pages in judged.items() if crc32(q.encode()) % 2 == half}
                report(index, name, own)
        sample, began = list(judged)[::20], time.process_time()
        for query in sample:
            with open_index(home) as index:
                search(index, query)
        spent = (time.process_time() - began) / len(sample)
        print(f"\n* the default. A query with its ten snippets: {spent * 1000:.0f} ms of CPU.")


if __name__ == "__main__":
    main()
