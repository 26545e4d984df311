"""Requests for each real page of real web software, with no rules, beside Scrapy and two wgets.

    make setup bench-setup
    .venv/bin/python -m benchmarks.waste SITE_JSON... [--limit 1000]

Each SITE_JSON describes a site that is running on loopback: its `url`, the `pages` that a good
crawl must get, by path, and an `access_log` with a line for each request: time, status, method and
path. Every crawler obeys robots.txt and leaves pictures, styles and scripts alone. One that is
still going at the limit is stopped, and its count has a +.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path
from urllib.parse import unquote, urlsplit

from benchmarks.manual import CRAWL, DIRECT, PEER_PYTHON, ROOT

ASSETS = r"\.(css|js|png|jpe?g|gif|svg|ico|woff2?|ttf)($|\?)"
# Else Scrapy downloads the public suffix list when a site sets a cookie.
OFFLINE = {"TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS": ""}


def commands(url: str, limit: int) -> dict[str, list[str | Path]]:
    whole = ["-r", "-l", "0", "-q", "--no-proxy", "--ignore-tags=img,script"]
    whole += [f"--reject-regex={ASSETS}", url]
    # Debian 12's wget2 leaves the port out of Host, and a site may answer that with a redirect.
    host = f"--header=Host: {urlsplit(url).netloc}"
    return {
        "crawl": [CRAWL, "run", url, "--delay", "0"],
        "Scrapy": [PEER_PYTHON, ROOT / "benchmarks/peers/run_scrapy_site.py", url, str(limit)],
        "wget2": ["wget2", "--max-threads=2", host, *whole],
        "wget": ["wget", *whole],
    }


def requests_of(command: list[str | Path], log: Path, limit: int) -> list[list[str]]:
    start = len(log.read_text().splitlines())

    def logged() -> list[list[str]]:
        return [line.split() for line in log.read_text().splitlines()[start:]]

    with tempfile.TemporaryDirectory() as folder:
        env = os.environ | DIRECT | OFFLINE | {"CRAWL_HOME": f"{folder}/home"}
        with subprocess.Popen(command, cwd=folder, env=env, stdout=subprocess.DEVNULL) as process:
            while process.poll() is None and len(logged()) < limit:
                time.sleep(0.2)
            process.kill()
    time.sleep(1)  # for requests in flight to reach the log
    return logged()[:limit]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sites", nargs="+", type=Path)
    parser.add_argument("--limit", type=int, default=1000)
    parser.add_argument("--only", help="one crawler")
    args = parser.parse_args()
    print("| Site | Crawler | Pages found | Requests | For each page |\n" + "| --- " * 5 + "|")
    for path in args.sites:
        site = json.loads(path.read_text())
        wanted = set(map(unquote, site["pages"]))
        for name, command in commands(site["url"], args.limit).items():
            if args.only not in (None, name):
                continue
            rows = requests_of(command, Path(site["access_log"]), args.limit)
            found = len(wanted & {unquote(row[3]) for row in rows if row[1] == "200"})
            more = "+" if len(rows) == args.limit else ""
            # One that was stopped might have found the other pages with its very next requests.
            each = len(rows) / max(len(wanted) if more else found, 1)
            print(
                f"| {path.parent.name} | {name} | {found} of {len(wanted)} | {len(rows):,}{more} "
                f"| {each:.1f}{more} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
