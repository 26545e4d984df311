"""What keeping the journal costs a crawl of tiny levels, and what a month of it costs a query.

python -m benchmarks.journal [--levels 300] [--rounds 2]
"""

import argparse
import json
import re
import tempfile
import time
from pathlib import Path

from benchmarks.harness import hardware
from crawl_assets.engine.lifecycle import gather_seeds, request_crawl, take_crawl
from crawl_assets.engine.loop import run_crawl
from crawl_assets.jobs.model import Job
from crawl_assets.store.home import open_home
from crawl_assets.store.journal.events import Journal
from crawl_assets.store.journal.keeper import open_journal
from crawl_assets.store.tables.journal import MOVE_AT, move_to_lake
from crawl_assets.store.tables.views import open_tables
from tests.support.server import Site

NIGHTS = 30
LINES_A_NIGHT = 5_000


def chain(folder: Path, levels: int, is_kept: bool) -> tuple[float, float, list[dict]]:
    """The wall and CPU seconds of this process, and the journal's lines."""
    with Site({f"/{n}": f"<a href=/{n + 1}>next</a>" for n in range(levels - 1)}) as site:
        keys = {"fetch": {"delay": 0}, "frontier": {"max_depth": levels}}
        job = Job.model_validate({"name": "chain", "start": [site.url("/0")], **keys})
        with open_home(folder) as home:
            name = request_crawl(home, job, gather_seeds(job, print), owned=True).crawl
            bare = Journal("run", "crawl", home.lake.free_bytes, crawl=name)
            journal = open_journal(home, "run", "crawl", name) if is_kept else bare
            lines: list[dict] = []
            journal.sinks.append(lines.append)
            wall, cpu = time.perf_counter(), time.process_time()
            run_crawl(home, take_crawl(home, name), journal)
            return time.perf_counter() - wall, time.process_time() - cpu, lines


def month(folder: Path, sample: list[dict]) -> None:
    """Real lines, repeated under each night's names, stored as the runs would store them."""
    docs = (Path(__file__).parent.parent / "docs" / "operating.md").read_text()
    query = re.findall(r"```sql\n(.*?)```", docs, re.DOTALL)[0]
    with open_home(folder) as home:
        for first in range(0, NIGHTS * LINES_A_NIGHT, MOVE_AT):
            move_to_lake(home)
            names = dict.fromkeys(("run", "crawl"), f"chain.{first // LINES_A_NIGHT}")
            lines = (sample[n % len(sample)] | names for n in range(first, first + MOVE_AT))
            home.ledger.journal.append(list(map(json.dumps, lines)))
        wall, cpu = time.perf_counter(), time.process_time()
        with open_tables(home) as db:
            db.execute(query).fetchall()
        print(
            f"{NIGHTS * LINES_A_NIGHT:,} lines in {len(home.ledger.files.live())} files: "
            f"opening the tables and the first recipe take {time.perf_counter() - wall:.2f} s "
            f"({time.process_time() - cpu:.2f} s of CPU)"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--levels", type=int, default=300)
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    print(hardware())
    with tempfile.TemporaryDirectory() as scratch:
        totals = {False: [0.0, 0.0], True: [0.0, 0.0]}
        for turn in range(options.rounds):
            for is_kept in (turn % 2 == 0, turn % 2 == 1):
                wall, cpu, lines = chain(Path(scratch, f"{turn}{is_kept}"), options.levels, is_kept)
                totals[is_kept] = [totals[is_kept][0] + wall, totals[is_kept][1] + cpu]
                print(f"{'kept' if is_kept else 'not kept':<8} {wall:6.1f} s, {cpu:6.1f} s of CPU")
        wall, cpu = (kept / bare for kept, bare in zip(totals[True], totals[False], strict=True))
        print(f"kept / not kept: {wall:.2f} in time, {cpu:.2f} in CPU")
        month(Path(scratch, "month"), lines)


if __name__ == "__main__":
    main()
