"""Scores URL parsing, encoding sniffing and robots.txt on public test data, and lists each miss.

Usage: python -m benchmarks.conformance CORPUS_FOLDER

The folder holds urls/urltestdata.json, encodings/*.dat and robots/cases.jsonl (see
docs/performance.md). No URL in them is requested.
"""

import argparse
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

from frostwork.encoding import resolve_label
from protego import Protego

from crawl_assets.web.charset import sniff_encoding
from crawl_assets.web.robots import Robots
from crawl_assets.web.urls import join_url

Case = dict[str, Any]


def report(title: str, cases: list[Case], is_right: Callable[[Case], bool], show: bool) -> None:
    misses = [case for case in cases if not is_right(case)]
    print(f"{title:<48}{len(cases) - len(misses):>4} of {len(cases)}")
    for case in misses if show else ():
        print(f"    miss: {ascii(case)[:400]}")


def stdlib_join(base: str, href: str) -> str | None:
    try:
        return urljoin(base, href)
    except ValueError:
        return None


def score_urls(folder: Path) -> None:
    cases = json.loads((folder / "urltestdata.json").read_bytes())

    def judge(join: Callable[[str, str], str | None]) -> Callable[[Case], bool]:
        return lambda case: join(case["base"] or "about:blank", case["input"]) == case.get("href")

    report("urls: crawl-assets", cases, judge(join_url), show=True)
    report("urls: urllib.parse.urljoin", cases, judge(stdlib_join), show=False)


def encoding_cases(folder: Path) -> Iterator[Case]:
    for path in sorted(folder.glob("*.dat")):
        for body, label in re.findall(rb"(?s)#data\n(.*?)\n#encoding\n(\S+)", path.read_bytes()):
            yield {"encoding": resolve_label(label.decode()), "body": body}


def score_encodings(folder: Path) -> None:
    def is_right(case: Case) -> bool:
        return sniff_encoding(case["body"], "text/html") == case["encoding"]

    report("encodings: crawl-assets", list(encoding_cases(folder)), is_right, show=True)


def score_robots(folder: Path) -> None:
    cases = [json.loads(line) for line in (folder / "cases.jsonl").read_bytes().splitlines()]

    def ours(case: Case) -> bool:
        body = bytes.fromhex(case.get("robots_hex") or "") or case["robots"].encode()
        return Robots(body, case["agent"]).allows(case["url"]) == case["allowed"]

    def protego(case: Case) -> bool:
        verdict = Protego.parse(case["robots"]).can_fetch(case["url"], case["agent"])
        return verdict == case["allowed"]

    for title, is_flagged in (("general", False), ("Google-specific", True)):
        chosen = [case for case in cases if case["google_specific"] == is_flagged]
        report(f"robots, {title}: crawl-assets", chosen, ours, show=True)
        report(f"robots, {title}: protego", chosen, protego, show=False)


def main() -> None:
    parser = argparse.ArgumentParser(description="Score the crawler on public conformance data.")
    parser.add_argument("corpus_folder", type=Path)
    folder = parser.parse_args().corpus_folder
    scorers = {"urls": score_urls, "encodings": score_encodings, "robots": score_robots}
    for name in scorers:
        if not (folder / name).is_dir():
            parser.error(f"{folder} has no {name} folder")
    for name, score in scorers.items():
        score(folder / name)


if __name__ == "__main__":
    main()
