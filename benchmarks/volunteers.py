"""Whole crawls through one `crawl worker`, beside the same crawls made locally.

    python -m benchmarks.volunteers [--hosts 1 64] [--pages 200]

The sites are on loopback and answer at once, and the job has no delay. A rate runs from the first
request to the last, so it shows what the way through a worker adds.
"""

import argparse
import json
import multiprocessing
import socket
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

from benchmarks.claims import BODY, serve
from benchmarks.harness import hardware, measure
from crawl_assets.store.home import open_home
from tests.support.crawler import CRAWL
from tests.support.server import Site


def pages_a_second(folder: Path, hosts: int, pages: int, via: str) -> float:
    with ExitStack() as stack:
        routes = {"/": "".join(f"<a href=/{n}>{n}</a>" for n in range(1, pages)), "/robots.txt": ""}
        sites = [
            stack.enter_context(Site(routes, f"127.0.1.{n + 1}", fallback=BODY))
            for n in range(hosts)
        ]
        job = {"name": via, "start": [site.url() for site in sites]}
        rest = {"fetch": {"delay": 0, "via": via}, "frontier": {"max_pages": None}}
        (folder / "job.yaml").write_text(json.dumps(job | rest))
        measure([CRAWL, "run", folder / "job.yaml"], env={"CRAWL_HOME": str(folder)})
    assert sum(len(site.paths()) for site in sites) >= hosts * pages
    moments = [hit.started for site in sites for hit in site.hits]
    return hosts * pages / (max(moments) - min(moments))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--hosts", type=int, nargs="+", default=[1, 64])
    parser.add_argument("--pages", type=int, default=200, help="for each host")
    asked = parser.parse_args()
    print(hardware())
    spawn = multiprocessing.get_context("spawn")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        (token := folder / "token").touch(0o600)
        with open_home(folder) as home:
            token.write_text(home.ledger.tokens.create("bench", role="worker"))
        done = spawn.Event()
        server = spawn.Process(target=serve, args=(folder, listener, done), daemon=True)
        server.start()
        stack.callback(server.join)
        stack.callback(done.set)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        where = ["--server", url, "--token-file", token, "--allow-address", "127.0.1.0/24"]
        command = [CRAWL, "worker", *where]
        quiet = {"stdin": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        stack.callback(stack.enter_context(subprocess.Popen(command, **quiet)).terminate)
        print("| Hosts | Pages a second, local | Through a worker |\n| --- | --- | --- |")
        for hosts in asked.hosts:
            rates = [pages_a_second(folder, hosts, asked.pages, v) for v in ("local", "workers")]
            print(f"| {hosts} | {rates[0]:,.0f} | {rates[1]:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
