"""Packs a list of URLs and merges the result, each as the real command.

    .venv/bin/python -m benchmarks.sources --lines 10000000

One line in ten repeats a URL from half as far into the list. The merge reads the packed file and
a second source of a tenth of the lines, all of them repeats, so it too reads N lines.
"""

import argparse
import sys
import tempfile
from collections.abc import Iterable, Iterator
from itertools import islice, zip_longest
from pathlib import Path

from benchmarks.harness import hardware, measure
from crawl_assets.frontier.seeds.packed.format import job_from, source_lines, write_lines

CRAWL = Path(sys.executable).with_name("crawl")
OPTIONS = {
    "pack": "--input jobs.txt --output packed",
    "merge": "--input packed again --output-prefix part --jobs-per-file 1000000",
}
STEPS = ["make", *OPTIONS, "check"]


def urls(numbers: Iterable[int]) -> Iterator[str]:
    return (f"https://www.site-{n % 9973}.example/articles/{n}/a-title?page=2" for n in numbers)


def distinct(lines: int) -> Iterator[int]:
    return (n for n in range(lines) if n % 10 != 9)


def merged_urls(folder: Path) -> Iterator[str]:
    for path in sorted(folder.glob("part-*")):
        with path.open("rb") as file:
            yield from (job.url for *_, job in source_lines(file, path.name))


def make(folder: Path, lines: int) -> None:
    with (folder / "jobs.txt").open("w") as file:
        numbers = (n // 20 * 10 if n % 10 == 9 else n for n in range(lines))
        file.writelines(f"{url}\n" for url in urls(numbers))
    with (folder / "again").open("wb") as again:
        repeats = urls(islice(distinct(lines), lines // 10))
        write_lines(again, (job_from({"url": url}).line() for url in repeats))


def run(step: str, folder: Path, lines: int) -> None:
    if step == "make":
        make(folder, lines)
    elif step == "check":
        if any(a != b for a, b in zip_longest(merged_urls(folder), urls(distinct(lines)))):
            sys.exit("The merged files are not the first of each URL, in order.")
    else:
        took = measure([CRAWL, "source", step, *OPTIONS[step].split()], cwd=folder)
        print(
            f"{step:5} {lines:>11,} lines  {took.wall_seconds:6.1f} s wall  "
            f"{took.cpu_seconds:6.1f} s CPU  {took.peak_bytes / 2**20:4.0f} MiB",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, default=1_000_000)
    parser.add_argument("--steps", nargs="+", choices=STEPS, default=STEPS)
    parser.add_argument("--folder", type=Path, help="keeps the files, for later steps")
    asked = parser.parse_args()
    print(hardware())
    with tempfile.TemporaryDirectory() as folder:
        for step in asked.steps:
            run(step, asked.folder or Path(folder), asked.lines)


if __name__ == "__main__":
    main()
