"""Finding next pages: F1 on autopager's labelled pages.

    python -m benchmarks.pagination CORPUS_FOLDER [--part made-on|set-aside] [--misses]

CORPUS_FOLDER holds score_pagination.py, and pagination/ with truth.json and html/. A third of the
pages, chosen by hash, is set aside: the rules were made on the others.
"""

import argparse
import gzip
import hashlib
import json
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

from crawl_assets.extract.links.pagination import is_called_previous, next_link
from crawl_assets.extract.page import Page


def part_of(key: str) -> str:
    return "made-on" if int(hashlib.sha256(key.encode()).hexdigest(), 16) % 3 else "set-aside"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--part", choices=["made-on", "set-aside"], default="set-aside")
    parser.add_argument("--misses", action="store_true", help="list the pages that are wrong")
    args = parser.parse_args()
    folder, scorer = args.corpus / "pagination", args.corpus / "score_pagination.py"
    labels = json.loads((folder / "truth.json").read_bytes())
    truth = {key: label for key, label in labels.items() if part_of(key) == args.part}
    place = runpy.run_path(str(scorer))["place"]
    found = {}
    for key, label in truth.items():
        body = gzip.decompress((folder / "html" / f"{key}.html.gz").read_bytes())
        link = next_link(Page(label["url"], body, f"text/html; charset={label['encoding']}"))
        url = link.url if link and not is_called_previous(link) else None  # as `links.role` has it
        found[key] = [url] if url else []
        is_right = place(url) in map(place, label["next"]) if url else not label["next"]
        if args.misses and not is_right:
            print(key, label["url"], "wanted", label["next"], "found", url)
    with tempfile.TemporaryDirectory() as scratch:
        paths = [Path(scratch, name) for name in ("truth.json", "found.json")]
        for path, data in zip(paths, (truth, found), strict=True):
            path.write_text(json.dumps(data))
        subprocess.run([sys.executable, scorer, *paths], check=True)


if __name__ == "__main__":
    main()
