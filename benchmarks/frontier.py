"""Plans levels of a very large crawl, which is generated straight into the lake.

    .venv/bin/python -m benchmarks.frontier --urls 1000000 100000000
    .venv/bin/python -m benchmarks.frontier --urls 10000000 --links 10000000 --levels 1

For N known URLs there are N/100 hosts. The URLs lie in files of halving size, so a merge as large
as any comes within twelve levels. One new process plans level after level, and between two plans
the links of the level's pages are made up. Its first two plans are given apart: one reads the
known URLs, and the other sorts them to be looked up. Nothing is fetched.
"""

import argparse
import json
import resource
import shutil
import statistics
import sys
import tempfile
import time
from dataclasses import asdict, dataclass
from pathlib import Path

from benchmarks.harness import hardware, measure
from crawl_assets.engine.lifecycle import gather_seeds, request_crawl
from crawl_assets.frontier.plan import plan_level
from crawl_assets.jobs.load import load_job
from crawl_assets.jobs.model import Job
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
PAST_LEVELS = 10
LINKS_A_PAGE = 10
SEEDS = 1_000_000


@dataclass(frozen=True)
class Sizes:
    urls: int
    links: int
    unseen: int
    queued: int
    fetched: int
    levels: int


class Generator:
    """A URL is a function of its number. The known ones have the numbers below `urls`."""

    def __init__(self, store: CrawlStore, sizes: Sizes) -> None:
        self.store, self.sizes, self.hosts = store, sizes, sizes.urls // 100

    def host(self, n: str) -> str:
        return f"'www.site-' || (({n}) % {self.hosts}) || '.example'"

    def url(self, n: str) -> str:
        path = f"'/section/' || (({n}) // {self.hosts}) || '/' || hex(hash(({n})::BIGINT))"
        return f"'https://' || {self.host(n)} || {path}"

    def write(self, table: Table, rows: str, level: int, /, **values: object) -> File:
        values = {"crawl": f"'{CRAWL}'", "level": level, "shard": 0, "kind": "'page'"} | values
        columns = ", ".join(f'{values.get(name, "NULL")} AS "{name}"' for name in table.types)
        return self.store.write_query(table, f"SELECT {columns} FROM {rows}", level, any_order=True)

    def pages(self, table: Table, numbers: range, level: int, **values: object) -> File:
        rows = f"(SELECT n, {self.url('n')} AS u FROM range({numbers.start}, {numbers.stop}) t(n))"
        values |= {"key": "u", "url": "u", "host": self.host("n"), "via": self.url("n // 10")}
        values |= {"depth": level, "hops": 0, "seed": False, "charge": "'page'"}
        return self.write(table, rows, level, **values)

    def seen(self, numbers: range, level: int, kept: Path) -> File:
        """These take minutes to make, so a folder may keep them for the next run."""
        lake, source = self.store.home.lake, kept / f"{self.sizes.urls}-{level}.parquet"
        if not source.exists():
            shutil.move(Path(lake.url, self.pages(stored.SEEN, numbers, level).path), source)
        path = self.store.new_path(stored.SEEN.name, "parquet", level)
        with lake.create(path) as local:
            local.symlink_to(source.resolve())
        size, layout = lake.size(path), stored.SEEN.layout
        return File(path, CRAWL, stored.SEEN.name, level, None, len(numbers), size, layout)

    def past(self, kept: Path) -> None:
        ledger, sizes, last = self.store.ledger, self.sizes, PAST_LEVELS - 1
        frontier = {"max_pages": None, "max_depth": 1000}
        job = Job.model_validate({"name": "large", "frontier": frontier})
        ledger.crawls.add(
            Crawl(CRAWL, job.name, record_job(ledger, job), "running", "run", CrawlOptions(), 0)
        )
        edges = [*(sizes.urls - (sizes.urls >> n) for n in range(PAST_LEVELS)), sizes.urls]
        files = [self.seen(range(*edges[n : n + 2]), n, kept) for n in range(PAST_LEVELS)]
        hosts = f"range({self.hosts}) t(n)"
        files.append(self.write(stored.SCOPE, hosts, 0, host=f"({self.host('n')})[5:]"))
        files.append(self.write(stored.SPENT, hosts, last, host=self.host("n"), pages=1))
        planned = range(sizes.urls - sizes.links // LINKS_A_PAGE, sizes.urls)
        files.append(self.pages(stored.PLANNED, planned, last))
        if queued := range(planned.start - sizes.queued, planned.start):
            files.append(self.pages(stored.QUEUE, queued, last, since=last, position="n % 10"))
        if fetched := range(sizes.fetched):
            answer = {"final": True, "outcome": "'fetched'", "status": 200}
            files.append(self.pages(stored.ATTEMPTS, fetched, 0, **answer))
            files.append(self.pages(stored.FINGERPRINTS, fetched, 0, text_hash="u", chars=1000))
        ledger.files.add(files)
        ledger.crawls.add_level(Level(CRAWL, last, len(planned), {"totals": {"pages": self.hosts}}))
        ledger.cells.add([Cell(CRAWL, last, 0, len(planned))])

    def fetch(self, level: int) -> None:
        """Gives some of the level's pages their links, and marks its cells as done."""
        ledger, sizes = self.store.ledger, self.sizes
        new = sizes.urls + level * sizes.links
        rows = f"""(
            SELECT url, place, row_number() OVER () AS k,
                if(hash(k) % 100 < {sizes.unseen}, {new} + k,
                    (hash(k, {level}) % {sizes.urls})::BIGINT) AS m
            FROM (FROM {self.store.source(stored.PLANNED, level)}
                LIMIT {sizes.links // LINKS_A_PAGE}), range({LINKS_A_PAGE}) t(place))"""
        link = {"src": "url", "dst": self.url("m"), "dst_host": self.host("m"), "step": 1}
        link |= {"text": "'page ' || m", "position": "place"}
        ledger.files.add([self.write(stored.LINKS, rows, level, **link)])
        for cell in ledger.cells.of(CRAWL, level):
            ledger.cells.update(cell, state="extracted", fetch_counts={"frontier": {}})


def plan(folder: Path, sizes: Sizes) -> None:
    times: list[tuple[float, float]] = []
    with open_home(folder) as home, home.duckdb() as db:
        crawl, store = home.ledger.crawls.get(CRAWL), CrawlStore(home, CRAWL, db)
        job = load_version(home.ledger, crawl.version)
        for number in range(PAST_LEVELS, PAST_LEVELS + sizes.levels):
            if times:
                Generator(store, sizes).fetch(number - 1)
            wall, cpu = time.perf_counter(), time.process_time()
            level = plan_level(store, crawl, job, number)
            times.append((time.perf_counter() - wall, time.process_time() - cpu))
    counts = f"admitted {level.counts['decided']:,}, planned {level.planned:,}"
    print(f"{sizes.urls:,} known URLs: {counts}, queued {level.counts['queued']:,}")
    figures = dict(zip(("first plan", "second plan"), times, strict=False))
    for name, pick in (("median", statistics.median), ("slowest", max)) if times[2:] else ():
        walls, cpus = zip(*times[2:], strict=True)
        figures[f"{name} of the next {len(walls)}"] = (pick(walls), pick(cpus))
    for name, (wall, cpu) in figures.items():
        print(f"  {name}: {wall:.2f} s, {cpu:.2f} CPU s")
    # Sampling would miss pages that are mapped only for a moment.
    print(f"  peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 976.6:.0f} MB")


def time_levels(sizes: Sizes, kept: Path | None) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name, "home")
        with open_home(folder) as home, home.duckdb() as db:
            generator = Generator(CrawlStore(home, CRAWL, db), sizes)
            generator.past(kept or Path(name))
            generator.fetch(PAST_LEVELS - 1)
        own = ["--plan", str(folder), json.dumps(asdict(sizes))]
        print(measure([sys.executable, "-m", "benchmarks.frontier", *own]).output, flush=True)


def plan_seeds(folder: Path) -> None:
    job = load_job(folder / "job.yaml")
    with open_home(folder) as home, home.duckdb() as db:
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
    parser.add_argument("--urls", type=int, nargs="+", default=[1_000_000, 100_000_000])
    parser.add_argument("--links", type=int, default=100_000, help="of each level")
    parser.add_argument("--unseen", type=int, default=50, help="percent of those links")
    parser.add_argument("--queued", type=int, default=0, help="known URLs that wait in the queue")
    parser.add_argument("--fetched", type=int, default=0, help="known URLs that have an answer")
    parser.add_argument("--levels", type=int, default=12, help="how many to plan")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the known URLs")
    parser.add_argument("--seeds", action="store_true", help="plan a million seeds instead")
    parser.add_argument("--plan", nargs=2, help=argparse.SUPPRESS)
    parser.add_argument("--plan-seeds", type=Path, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.plan_seeds:
        plan_seeds(given.plan_seeds)
    elif given.plan:
        plan(Path(given.plan[0]), Sizes(**json.loads(given.plan[1])))
    elif given.seeds:
        time_seeds()
    else:
        print(f"{given.links:,} links a level, {given.unseen}% to unseen URLs; {hardware()}")
        if given.keep:
            given.keep.mkdir(parents=True, exist_ok=True)
        for urls in given.urls:
            sizes = Sizes(
                urls, given.links, given.unseen, given.queued, given.fetched, given.levels
            )
            time_levels(sizes, given.keep)


if __name__ == "__main__":
    main()
