"""A fleet against one machine, with real PostgreSQL, Redis and an S3 server.

    python -m benchmarks.fleet [tree] [level] [takeover] [scale] [--release PATH]

tree      16 hosts of seven levels, with a gap of 0.25 s: one machine against two workers
level     chains of single pages, on one host and on 16: what one more level costs
takeover  from `kill -9` of a worker until its hosts are asked again
scale     one, two and four workers, each held to 160 connections, where an answer takes 4 s
--release a fleet of that release's `crawl` is killed in mid-crawl, and this version's goes on

All servers and nodes run on this machine, and a worker has one slot.
Times are those of the whole `crawl run`.
"""

import argparse
import os
import signal
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

from benchmarks.harness import hardware
from crawl_assets.store.home import open_home
from tests.support import crawler as crawlers
from tests.support.cluster import Cluster, fleet_env
from tests.support.crawler import Crawler, page
from tests.support.linked import ITEMS, tables_of
from tests.support.nginx import loopback_hosts
from tests.support.server import Hit, Reply, Site
from tests.support.unattended import eventually

OPEN_FILES = 256  # of which five eighths are for connections


@contextmanager
def serving(
    hosts: int, links: Callable[[int], list[int]], delay: float = 0
) -> Iterator[list[Site]]:
    def answer(hit: Hit) -> Reply:
        hrefs = (f"/{number}" for number in links(int(hit.path[1:])))
        return Reply(page(*hrefs, title=hit.headers["host"] + hit.path), delay=delay)

    with ExitStack() as stack:
        sites = (Site({"/robots.txt": None}, h, fallback=answer) for h in loopback_hosts(hosts))
        yield [stack.enter_context(site) for site in sites]


def below(number: int) -> list[int]:
    return [number * 2, number * 2 + 1] if number < 64 else []


class Bench:
    def __init__(self, folder: Path) -> None:
        self.laptop, self.client = Crawler(folder / "laptop"), Crawler(folder / "client")
        self.cluster = Cluster(folder, fleet_env(folder))
        self.client.env |= self.cluster.env
        self._made = 0

    def with_workers(self, count: int, open_files: int | None = None) -> None:
        """New ones, each of which has had a run, and so has imported the code."""
        cluster = self.cluster
        for name in set(cluster.nodes) - {"control"}:
            cluster.nodes.pop(name).close()
        if not cluster.nodes:
            cluster.add_control()
        for _ in range(count):
            self._made += 1
            cluster.add_worker(f"worker{self._made}", 1, open_files=open_files)
        with self.shared() as home:
            cluster.wait_until_ready(home)
        with serving(8, lambda number: [number + 1] * (number < 8), delay=1) as sites:
            self.run(self.client, sites)

    @contextmanager
    def shared(self) -> Iterator[Any]:
        with mock.patch.dict(os.environ, self.cluster.env), open_home(self.client.home) as home:
            yield home

    def job(self, where: Crawler, seeds: list[str], fetch: dict[str, Any]) -> Path:
        frontier = {"max_depth": 1000, "max_pages": None}
        self._made += 1
        return where.job_file(
            *seeds, name=f"job{self._made}", items=ITEMS, frontier=frontier, fetch=fetch
        )

    def run(
        self, where: Crawler, sites: list[Site], seeds: int = 1, **fetch: Any
    ) -> tuple[float, str]:
        """The seconds that it took, and the crawl."""
        urls = [site.url(f"/{n}") for site in sites for n in range(1, seeds + 1)]
        job, began = self.job(where, urls, fetch), time.monotonic()
        out, err = (command := where.start("run", job, "--progress", "none")).communicate()
        assert command.returncode == 0, err
        return time.monotonic() - began, out.split()[0]

    def require_same_tables(self, alone: str, shared: str) -> int:
        expected = tables_of(self.laptop, alone)
        with mock.patch.dict(os.environ, self.cluster.env):
            assert tables_of(self.client, shared) == expected
        return len(expected[0])


def tree(bench: Bench) -> None:
    with serving(16, below) as sites:
        one, alone = bench.run(bench.laptop, sites, delay=0.25)
        two, shared = bench.run(bench.client, sites, delay=0.25)
    pages = bench.require_same_tables(alone, shared)
    print(
        f"{pages:,} pages: one machine {one:.1f} s, two workers {two:.1f} s, {two / one:.2f}x",
        flush=True,
    )


def level(bench: Bench) -> None:
    for hosts in (1, 16):
        for name, where in (("one machine", bench.laptop), ("two workers", bench.client)):
            with serving(hosts, lambda number: [number + 1] * (number < 50)) as sites:
                bench.run(where, sites)
            # The last twenty, by when all groups have joined.
            slowest = max(site.hits[-1].started - site.hits[-21].started for site in sites)
            print(f"a level of {hosts} host(s) on {name}: {slowest / 20:.2f} s", flush=True)


def takeover(bench: Bench) -> None:
    with serving(16, below, delay=1) as sites, bench.shared() as home:
        job = bench.job(bench.client, [site.url("/1") for site in sites], {})
        command = bench.client.start("run", job, "--progress", "none")
        nodes, living = home.ledger.nodes, home.liveness.living
        busy = eventually(lambda: [node for node in nodes.live(living()) if node.cells][1:])
        began = time.time()
        bench.cluster.nodes.pop(busy[0].node).signal(signal.SIGKILL)
        eventually(lambda: all(site.hits[-1].started > began + 5 for site in sites))
        print(f"every host was being asked again {time.time() - began:.0f} s after kill -9")
        command.send_signal(signal.SIGINT)
        command.communicate()


def scale(bench: Bench) -> None:
    first = None
    for workers in (1, 2, 4):
        bench.with_workers(workers, open_files=OPEN_FILES)
        with serving(32, lambda _: [], delay=4) as sites:
            seconds, _ = bench.run(bench.client, sites, seeds=240, per_host=32)
        starts = sorted(hit.started for site in sites for hit in site.hits)
        quarter = len(starts) // 4
        rates = (32 * 240 / seconds, 2 * quarter / (starts[3 * quarter] - starts[quarter]))
        first = first or rates
        print(
            f"{workers} worker(s): {rates[0]:.1f} pages/s in all ({rates[0] / first[0]:.2f}x), and "
            f"{rates[1]:.1f} over the middle half ({rates[1] / first[1]:.2f}x)",
            flush=True,
        )


def upgrade(bench: Bench, release: Path) -> None:
    with serving(16, lambda number: below(number) if number < 16 else []) as sites:
        job = bench.job(bench.client, [site.url("/1") for site in sites], {"delay": 0.5})
        with mock.patch.object(crawlers, "CRAWL", str(release)):
            bench.cluster.add_control()
            bench.cluster.add_worker("old", 4)
            command = bench.client.start("run", job, "--progress", "none")
        eventually(lambda: sum(len(site.paths()) for site in sites) > 16 * 5)
        command.kill()
        for name in list(bench.cluster.nodes):
            bench.cluster.nodes.pop(name).signal(signal.SIGKILL)
        before = sum(len(site.paths()) for site in sites)
        with bench.shared() as home:
            eventually(lambda: not home.ledger.nodes.live(home.liveness.living()))
            (crawl,) = home.ledger.crawls.all()
            bench.with_workers(2)
            eventually(lambda: home.ledger.crawls.get(crawl.crawl).state == "done")
        asked = sum(len(site.paths()) for site in sites)
        pages = bench.require_same_tables(bench.run(bench.laptop, sites)[1], crawl.crawl)
    print(f"killed at request {before}; {asked} in all gave one machine's {pages} pages")


SHAPES = {shape.__name__: shape for shape in (tree, level, takeover, scale)}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("shapes", nargs="*", default=list(SHAPES))
    parser.add_argument("--release", type=Path, help="the `crawl` command of an earlier release")
    options = parser.parse_args()
    print(hardware())
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder))
        with closing(bench.cluster), closing(bench.client):
            if options.release:
                upgrade(bench, options.release.absolute())
            elif options.shapes != ["scale"]:
                bench.with_workers(2)
            for name in options.shapes:
                SHAPES[name](bench)


if __name__ == "__main__":
    main()
