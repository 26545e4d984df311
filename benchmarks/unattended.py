"""How soon an idle `crawl up` answers a request with work, and what idling costs.

python -m benchmarks.unattended [--rounds 3]

The peer is `crawl run` for the same page, in the same run: it has no daemon to wait for.
"""

import argparse
import tempfile
import time
from contextlib import closing
from statistics import median

import psutil

from benchmarks.harness import hardware
from tests.support.applying import apply_job
from tests.support.crawler import Crawler
from tests.support.server import Site
from tests.support.unattended import Up, eventually

IDLE_SECONDS = 15


def idle_share(up: Up) -> float:
    """Of one core."""
    time.sleep(IDLE_SECONDS)  # the last run's processes are still ending
    processes = [psutil.Process(up.process.pid), *up.family()]

    def used() -> float:
        return sum(sum(process.cpu_times()[:2]) for process in processes)

    before = used()
    time.sleep(IDLE_SECONDS)
    return (used() - before) / IDLE_SECONDS


def one_round(up: Up, site: Site) -> dict[str, float]:
    def first_request(began: float) -> float:
        return eventually(lambda: [h for h in site.hits if h.started > began])[0].started - began

    began = time.time()
    up.crawler.start("run", up.crawler.job_file(site.url())).communicate()
    seconds = {"crawl run, to its first request": first_request(began)}

    began = time.time()
    crawl = up.post("", job="test")["crawl"]
    seconds["a requested crawl, to its first request"] = first_request(began)
    up.settled_runs("crawl", crawl)

    began = time.time()
    crawl = up.post("", job="test", driver="caller", seeds=[site.url()])["crawl"]
    up.reaching(f"/{crawl}/levels/0", "done")
    seconds["a caller's level of one page, to its report"] = time.time() - began
    up.post(f"/{crawl}/cancel", 200)
    up.settled_runs("crawl", crawl)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    count = parser.parse_args().rounds
    print(hardware())
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Crawler(folder)) as crawler,
        Site({"/": "<h1>page</h1>"}) as site,
    ):
        apply_job(crawler, site.url())
        up = Up(crawler).start()
        rounds = [one_round(up, site) for _ in range(count)]
        peer = median(next(iter(seconds.values())) for seconds in rounds)
        for name in rounds[0]:
            times = [seconds[name] for seconds in rounds]
            middle = median(times)
            print(f"{name}: median {middle:.1f} s, most {max(times):.1f} s, {middle / peer:.1f}x")
        print(f"idle: {idle_share(up):.0%} of a core")


if __name__ == "__main__":
    main()
