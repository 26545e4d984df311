"""Politeness as a site's owner sees it, timed at loopback servers.

    python -m benchmarks.politeness [sharing | slow] [--rounds N]

sharing: two `crawl run` processes on one host.
slow: 19 quick hosts, alone and beside one that takes 3 s for every answer.
"""

import argparse
import os
import signal
import statistics
import sys
import tempfile
from contextlib import ExitStack, closing

from benchmarks.harness import hardware
from tests.support.crawler import Crawler, page, wait_until
from tests.support.fetching import gaps, job_of, while_both_run
from tests.support.server import Reply, Site

QUICK_HOSTS, QUICK_SECONDS, SLOW_SECONDS = 19, 0.02, 3.0
DELAYS = [(0.1, 0.1), (0.2, 0.05), (0.0, 0.0)]
SHAPES = [(0.0, 3, 5), (0.0, 5, 2), (0.1, 3, 3), (0.05, 5, 2)]  # delay, levels, links a page


def tree_site(host: str, levels: int, links: int, seconds: float) -> Site:
    def answer(path: str) -> Reply:
        children = range(links) if path.count("/") < levels else ()
        return Reply(page(*(f"{path}{n}/" for n in children)), delay=seconds)

    return Site({}, host, fallback=lambda hit: answer(hit.path))


def share(delays: tuple[float, float]) -> str:
    site = tree_site("127.0.0.1", 5, 3, QUICK_SECONDS)
    with site, tempfile.TemporaryDirectory() as folder, closing(Crawler(folder)) as crawler:
        jobs = [
            crawler.job_file(site.url(), name=name, fetch={"delay": delay, "user_agent": name})
            for name, delay in zip("ab", delays, strict=True)
        ]
        for process in [crawler.start("run", job) for job in jobs]:
            _, errors = process.communicate()
            if process.returncode:
                sys.exit(errors)
    hits = while_both_run(site.hits)
    first = [job_of(hit) for hit in hits].count("a") / len(hits)
    overlaps = sum(gap < 0 for gap in gaps(site.hits))
    return (
        f"| {delays[0]:g} s and {delays[1]:g} s | {len(hits)} | {overlaps} "
        f"| {min(gaps(hits)):.3f} s | {first:.0%} and {1 - first:.0%} |"
    )


def quick_seconds(delay: float, levels: int, links: int, *, beside_slow: bool) -> float:
    """From the first request to a quick host until the last answer from one."""
    pages = sum(links**level for level in range(levels))
    with ExitStack() as stack:
        quick = [
            stack.enter_context(tree_site(f"127.0.1.{n + 1}", levels, links, QUICK_SECONDS))
            for n in range(QUICK_HOSTS)
        ]
        slow = stack.enter_context(tree_site("127.0.2.1", levels, links, SLOW_SECONDS))
        folder = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        crawler = stack.enter_context(closing(Crawler(folder)))
        seeds = [site.url() for site in ([*quick, slow] if beside_slow else quick)]
        job = crawler.job_file(*seeds, fetch={"delay": delay})
        process = crawler.start("run", job, start_new_session=True)
        # The slow host would take minutes, and no process may take CPU from the next measurement.
        stack.callback(os.killpg, process.pid, signal.SIGKILL)
        wait_until(lambda: all(len(s.hits) > pages and s.hits[-1].finished for s in quick), 600)
    hits = [hit for site in quick for hit in site.hits]
    return max(hit.finished for hit in hits) - min(hit.started for hit in hits)


def compare(shape: tuple[float, int, int], rounds: int) -> str:
    pairs = [
        [quick_seconds(*shape, beside_slow=beside) for beside in (False, True)]
        for _ in range(rounds)
    ]
    alone, beside = map(statistics.median, zip(*pairs, strict=True))
    delay, levels, links = shape
    return (
        f"| {delay:g} s | {levels} | {sum(links**level for level in range(levels))} "
        f"| {alone:.1f} s | {beside:.1f} s | {beside / alone:.2f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=["sharing", "slow"])
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    print(hardware())
    if arguments.part != "slow":
        print("| Delays | Requests while both ran | Overlaps | Shortest gap | Shares |")
        for delays in DELAYS:
            print(share(delays), flush=True)
    if arguments.part != "sharing":
        print("| Delay | Levels | Pages a host | Alone | Beside the slow host | Ratio |")
        for shape in SHAPES:
            print(compare(shape, arguments.rounds), flush=True)


if __name__ == "__main__":
    main()
