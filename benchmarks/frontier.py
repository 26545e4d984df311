"""Plans one level of a very large crawl, which is generated straight into the lake.

    .venv/bin/python -m benchmarks.frontier --urls 1000000 10000000

For N known URLs there are N/100 hosts and ten levels of N links each. The last level's links are
the new ones. Planning runs as a process of its own, start-up included. So does reading a file of a
million seeds and planning its first level. Nothing is fetched.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import hardware, measure
from crawl_assets.engine.lifecycle import gather_seeds, request_crawl
from crawl_assets.frontier.plan import plan_level
from crawl_assets.jobs.load import load_job
from crawl_assets.jobs.model import Job
from crawl_assets.store import warehouse
from crawl_assets.store.home import open_home
from crawl_assets.store.job_versions import load_version, record_job
from crawl_assets.store.ledger.cells import Cell
from crawl_assets.store.ledger.crawl_options import CrawlOptions
from crawl_assets.store.ledger.crawls import Crawl, Level
from crawl_assets.store.ledger.files import File
from crawl_assets.store.tables import stored
from crawl_assets.store.tables.columns import Table
from crawl_assets.store.tables.store import CrawlStore

CRAWL = "large.20260101T000000Z"
LEVELS = 10
SEEDS = 1_000_000


def generate(folder: Path, urls: int, unseen_percent: int, link_levels: int) -> None:
    hosts, a_level = urls // 100, urls // LEVELS
    job = Job.model_validate({"name": "large", "frontier": {"max_pages": None, "max_depth": 20}})

    def host(n: str) -> str:
        return f"'www.site-' || (({n}) % {hosts}) || '.example'"

    def url(n: str) -> str:
        slug = f"substr(md5(({n})::VARCHAR), 1, 16)"
        return f"'https://' || {host(n)} || '/section/' || (({n}) // {hosts}) || '/' || {slug}"

    with open_home(folder) as home, warehouse.connect(home.liveness.scratch) as db:
        store, ledger = CrawlStore(home, CRAWL, db), home.ledger

        def write(table: Table, rows: str, level: int, /, **values: object) -> File:
            columns = ", ".join(f'{values.get(name, "NULL")} AS "{name}"' for name in table.types)
            return store.write_query(table, f"SELECT {columns} FROM {rows}", level)

        ledger.crawls.add(
            Crawl(CRAWL, job.name, record_job(ledger, job), "running", "run", CrawlOptions(), 0)
        )
        bare_host = f"({host('n')})[5:]"
        files = [write(stored.SCOPE, f"range({hosts}) t(n)", 0, host=bare_host)]
        for level in range(LEVELS):
            first = level * a_level
            pages = f"(SELECT n, {url('n')} AS u FROM range({first}, {first + a_level}) t(n))"
            cell = {"crawl": f"'{CRAWL}'", "level": level, "shard": 0, "kind": "'page'"}
            target = cell | {"key": "u", "url": "u", "host": host("n"), "depth": level}
            target |= {"via": url("n // 10"), "hops": 0, "seed": False, "charge": "'page'"}
            files.append(write(stored.SEEN, pages, level, **target))
            if level == LEVELS - 1:
                files.append(write(stored.PLANNED, pages, level, **target))
            if level >= LEVELS - link_levels:
                is_unseen = f"{level == LEVELS - 1} AND hash(k) % 100 < {unseen_percent}"
                to = f"if({is_unseen}, {urls} + k, (hash(k, {level}) % {urls})::BIGINT)"
                links = f"(SELECT {first} + k // 10 AS n, k, {to} AS m FROM range({urls}) t(k))"
                link = cell | {"src": url("n"), "dst": url("m"), "text": "'page ' || m", "step": 1}
                link |= {"dst_host": host("m"), "position": "k % 10"}
                files.append(write(stored.LINKS, links, level, **link))
        ledger.files.add(files)
        ledger.crawls.add_level(Level(CRAWL, LEVELS - 1, a_level, {"totals": {"pages": urls}}))
        done = Cell(CRAWL, LEVELS - 1, 0, a_level, "extracted", fetch_counts={"frontier": {}})
        ledger.cells.add([done])


def plan(folder: Path) -> None:
    with open_home(folder) as home, warehouse.connect(home.liveness.scratch) as db:
        crawl = home.ledger.crawls.get(CRAWL)
        job = load_version(home.ledger, crawl.version)
        level = plan_level(CrawlStore(home, CRAWL, db), crawl, job, LEVELS)
    print(level.counts["decided"], level.planned, level.counts["queued"])


def plan_seeds(folder: Path) -> None:
    job = load_job(folder / "job.yaml")
    with open_home(folder) as home, warehouse.connect(home.liveness.scratch) as db:
        crawl = request_crawl(home, job, gather_seeds(job, print), owned=True)
        level = plan_level(CrawlStore(home, crawl.crawl, db), crawl, job, 0)
    print(level.counts["decided"])


def time_seeds() -> None:
    with tempfile.TemporaryDirectory() as folder:
        urls = (f"https://www.site-{n % 10_000}.example/page/{n}\n" for n in range(SEEDS))
        Path(folder, "seeds.txt").write_text("".join(urls))
        Path(folder, "job.yaml").write_text("name: large\nstart_file: seeds.txt\n")
        figures = measure([sys.executable, "-m", "benchmarks.frontier", "--plan-seeds", folder])
    print(f"{int(figures.output):,} seeds read and planned: {figures}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--urls", type=int, nargs="+", default=[1_000_000, 10_000_000])
    parser.add_argument("--unseen", type=int, default=50, help="percent of new links")
    parser.add_argument("--link-levels", type=int, default=LEVELS, help="fewer is quicker to make")
    parser.add_argument("--plan", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--plan-seeds", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.plan_seeds:
        plan_seeds(options.plan_seeds)
        return
    if options.plan:
        plan(options.plan)
        return
    print(f"{options.unseen}% of the new links lead to unseen URLs; {hardware()}")
    time_seeds()
    for urls in options.urls:
        with tempfile.TemporaryDirectory() as folder:
            generate(Path(folder), urls, options.unseen, options.link_levels)
            figures = measure([sys.executable, "-m", "benchmarks.frontier", "--plan", folder])
        admitted, planned, queued = map(int, figures.output.split())
        print(
            f"{urls:,} known URLs: admitted {admitted:,}, planned {planned:,}, queued {queued:,}; "
            f"{figures}, {figures.wall_seconds / urls * 1e6:.2f} µs a link",
            flush=True,
        )


if __name__ == "__main__":
    main()
