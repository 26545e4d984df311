"""A one-crawl query in a home that holds a year of nightly crawls.

    python -m benchmarks.year [--days 365] [--pages 300] [--folder DIR]

Each job is really crawled twice. The second crawl's files are then copied under each day's name.
"""

import argparse
import statistics
import sys
import tempfile
import time
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.harness import hardware, measure
from benchmarks.steady import ITEMS, changing_site
from crawl_assets.store.home import Home, open_home
from crawl_assets.store.ledger.crawls import Crawl
from crawl_assets.store.tables.snapshot import SNAPSHOT_FILE, publish_snapshot
from crawl_assets.store.tables.sweep import delete_retired
from tests.support.crawler import CRAWL, Crawler

JOBS = ("news", "shop")
DAY = 86_400
STOCK_CLIENT = (
    "import duckdb, sys; "
    "print(duckdb.connect(sys.argv[1], read_only=True).sql(sys.argv[2]).fetchall()[0][0])"
)


def clone(home: Home, crawl: Crawl, days: int) -> None:
    """Add a copy of a finished crawl for each of that many days before it."""
    ledger = home.ledger
    files = ledger.files.live(crawl.crawl)
    cells, levels = ledger.cells.of(crawl.crawl), ledger.crawls.levels(crawl.crawl)
    root = Path(home.lake.url)
    tables = {f.path: pq.read_table(root / f.path) for f in files if f.path.endswith(".parquet")}
    for day in range(1, days + 1):
        began = crawl.started_at - day * DAY
        name = f"{crawl.job}.{datetime.fromtimestamp(began, UTC):%Y%m%dT%H%M%SZ}"
        copies = [replace(f, crawl=name, path=f.path.replace(crawl.crawl, name)) for f in files]
        for file, copy in zip(files, copies, strict=True):
            (root / copy.path).parent.mkdir(parents=True, exist_ok=True)
            if (rows := tables.get(file.path)) is None:
                (root / copy.path).hardlink_to(root / file.path)
                continue
            if "crawl" in rows.column_names:
                place = rows.column_names.index("crawl")
                rows = rows.set_column(place, "crawl", pa.repeat(name, len(rows)))
            pq.write_table(rows, root / copy.path, compression="zstd", store_schema=False)
        with ledger.write():
            ledger.crawls.add(replace(crawl, crawl=name, started_at=began, finished_at=began + 60))
            ledger.files.add(replace(copy, bytes=home.lake.size(copy.path)) for copy in copies)
            ledger.cells.add(replace(cell, crawl=name) for cell in cells)
            for level in levels:
                ledger.crawls.add_level(replace(level, crawl=name))


def build(crawler: Crawler, days: int, pages: int) -> None:
    for job in JOBS:
        with changing_site(pages, page_bytes=1000) as site:
            for _ in range(2):
                crawl = crawler.run(site.url(), name=job, items=ITEMS, documents=True)
        with open_home(crawler.home) as home:
            delete_retired(home, older_than=0)
            clone(home, crawl, days - 2)


def time_command(label: str, command: list[str], home: Path, expected: int, repeats: int) -> None:
    runs = [measure(command, env={"CRAWL_HOME": str(home)}) for _ in range(repeats)]
    if any(run.output.split()[-1] != str(expected) for run in runs):
        raise SystemExit(f"{label} did not answer {expected}:\n{runs[0].output}")
    wall = statistics.median(run.wall_seconds for run in runs)
    cpu = statistics.median(run.cpu_seconds for run in runs)
    print(f"{label:<34}{wall:>8.2f}{cpu:>8.2f}", flush=True)


def report(crawler: Crawler, pages: int, repeats: int) -> None:
    with open_home(crawler.home) as home:
        crawls = home.ledger.crawls.all(job=JOBS[0])
        name = crawls[len(crawls) // 2].crawl
        print(f"{len(home.ledger.crawls.all())} crawls, {len(home.ledger.files.live()):,} files")
        publish_snapshot(home)
        (crawler.home / SNAPSHOT_FILE).unlink()
        for label in ("publishing the snapshot", "the same, with nothing changed"):
            began = time.process_time()
            publish_snapshot(home)
            print(f"{label}: {time.process_time() - began:.2f} s of CPU")
    print(f"{f'median of {repeats}':<34}{'wall s':>8}{'CPU s':>8}")
    for table in ("pages", f"{JOBS[0]}.page"):
        query = f"SELECT count(DISTINCT url) FROM {table} WHERE crawl = '{name}'"
        stock = [sys.executable, "-c", STOCK_CLIENT, str(crawler.home / SNAPSHOT_FILE), query]
        for client, command in (("crawl sql", [CRAWL, "sql", query]), ("stock DuckDB", stock)):
            time_command(f"{client}: {table}", command, crawler.home, pages + 1, repeats)
    small = crawler.folder / "empty"
    with open_home(small):
        command = [CRAWL, "sql", "SELECT count(*) FROM pages"]
        time_command("crawl sql: an empty home", command, small, 0, repeats)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=365)
    parser.add_argument("--pages", type=int, default=300)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--folder", type=Path, help="Keep the home here, and use it again.")
    options = parser.parse_args()
    print(hardware())
    with tempfile.TemporaryDirectory() as scratch:
        crawler = Crawler(options.folder or scratch)
        if not crawler.home.exists():
            build(crawler, options.days, options.pages)
        report(crawler, options.pages, options.repeats)


if __name__ == "__main__":
    main()
