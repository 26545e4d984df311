"""Two workers against one on a crawl that is bound by latency, and the time of a takeover.

python -m benchmarks.fleet [--pages 90] [--latency 0.5] [--slots 2] [--takeover]

There are four hosts for each slot of one worker, each in a shard of its own. All servers and nodes
run on this machine. Times are from the request of the crawl until it is done.
"""

import argparse
import os
import signal
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

from benchmarks.harness import hardware
from crawl_assets.engine.lifecycle import gather_seeds, request_crawl
from crawl_assets.jobs.load import load_job
from crawl_assets.store.home import Home, open_home
from tests.support.cluster import Cluster, fleet_env
from tests.support.crawler import Crawler, page
from tests.support.nginx import loopback_hosts
from tests.support.server import Reply, Site
from tests.support.unattended import eventually


def request(home: Home, sites: list[Site], pages: int) -> str:
    urls = [site.url(f"/{number}") for site in sites for number in range(pages)]
    items = {"page": {"fields": {"title": {"css": "h1"}}}}
    job = load_job(Crawler(home.path.parent).job_file(*urls, items=items))
    return request_crawl(home, job, gather_seeds(job, print)).crawl


def seconds_for(home: Home, sites: list[Site], pages: int) -> float:
    crawls, name = home.ledger.crawls, request(home, sites, pages)
    eventually(lambda: crawls.get(name).state != "running", 7200)
    crawl = crawls.get(name)
    assert crawl.summary and crawl.summary["fetched"] == pages * len(sites), crawl
    assert crawl.finished_at
    return crawl.finished_at - crawl.started_at


def takeover_seconds(home: Home, cluster: Cluster, sites: list[Site]) -> float:
    """From `kill -9` of a worker until the other asks its host."""
    name = request(home, sites[:1], 1000)
    sites[0].hits.clear()
    eventually(sites[0].paths)
    (busy,) = (node for node in home.ledger.nodes.live(home.liveness.living()) if node.cells)
    began = time.time()
    cluster.nodes.pop(busy.node).signal(signal.SIGKILL)
    eventually(lambda: home.ledger.cells.of(name)[0].generation > 1)
    taken = time.time()
    return eventually(lambda: [h for h in sites[0].hits if h.started > taken])[0].started - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=90, help="for each host")
    parser.add_argument("--latency", type=float, default=0.5, help="seconds for each answer")
    parser.add_argument("--slots", type=int, default=2, help="for each worker")
    parser.add_argument("--takeover", action="store_true", help="then kill a worker")
    options = parser.parse_args()
    print(hardware())
    hosts, answer = 4 * options.slots, Reply(page(), delay=options.latency)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        os.environ.update(env := fleet_env(folder) | {"CRAWL_SHARDS": str(hosts)})
        sites = [
            stack.enter_context(Site({"/robots.txt": None}, host, fallback=answer))
            for host in loopback_hosts(hosts)
        ]
        home = stack.enter_context(open_home(folder / "client"))
        cluster = stack.enter_context(closing(Cluster(folder, env)))
        cluster.add_control()
        seconds = []
        for workers in (1, 2):
            cluster.add_worker(f"worker{workers}", options.slots)
            cluster.wait_until_ready(home)
            warm_up = seconds_for(home, sites, 1)  # each slot imports the code in its first run
            seconds.append(seconds_for(home, sites, options.pages))
            print(
                f"{workers} worker(s): {hosts * options.pages:,} pages in {seconds[-1]:.1f} s "
                f"(one page a host, from cold: {warm_up:.1f} s)",
                flush=True,
            )
        print(f"two workers against one: {seconds[0] / seconds[1]:.2f}x")
        if options.takeover:
            print(f"takeover after kill -9: {takeover_seconds(home, cluster, sites):.0f} s")


if __name__ == "__main__":
    main()
