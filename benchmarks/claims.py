"""How many jobs a second the claim API hands out and takes back, over HTTP.

    python -m benchmarks.claims [--jobs 100000] [--batch 64] [--workers 4]

One process is the server, with the gate and the ledger that `crawl up` has. This one runs the
workers, each with the SDK and a token of its own. The offers are in the ledger before timing
starts, and no site is asked.

claim + complete: the receipts are signed here with the server's key, in place of an upload.
with uploads: each batch also asks for a URL, sends its WARC file and has it checked.
"""

import argparse
import asyncio
import hashlib
import json
import multiprocessing
import random
import socket
import statistics
import tempfile
import time
from multiprocessing.synchronize import Event
from pathlib import Path

import psutil
import uvloop

from crawl_assets.app.api.app import create_app, serving
from crawl_assets.app.api.workers.signing import Signer
from crawl_assets.fetch.settings import ACCEPT
from crawl_assets.sdk import Claim, Result, Server, response_of, write_record
from crawl_assets.store.home import Home, open_home
from crawl_assets.store.ledger.claims import Offer

HEADERS = [("User-Agent", "crawl-assets/0.1"), ("Accept", ACCEPT), ("Accept-Encoding", "gzip, br")]
BODY = random.Random(0).randbytes(2048).hex().encode()  # 4 KiB that compress to half


def serve(path: Path, listener: socket.socket, done: Event) -> None:
    with open_home(path) as home, serving(create_app(home, print, lambda: True), listener):
        done.wait()


def fill(home: Home, jobs: int) -> int:
    claims = home.ledger.claims
    generation, first = claims.begin(home.liveness.owner), claims.reserve(jobs)
    told = {"job": "bench", "method": "GET", "headers": HEADERS, "body": ""}
    told |= {"timeout": 30, "max_body": 2**24}
    for start in range(0, jobs, 5000):
        hosts = {n: f"host{n}.example" for n in range(start, min(start + 5000, jobs))}
        urls = {n: json.dumps(told | {"url": f"https://{h}/page/{n}"}) for n, h in hosts.items()}
        claims.offer([Offer(first + n, 1, generation, hosts[n], n % 8, 1, urls[n]) for n in hosts])
    return generation


async def work(server: Server, name: str, batch: int, signer: Signer | None) -> None:
    digest = hashlib.sha256(BODY).hexdigest()

    def result(claim: Claim) -> Result:
        response = response_of(200, [("Content-Type", "text/html")], BODY, "192.0.2.1")
        return Result(claim, write_record(claim.url, response))

    async with server:
        while claims := await server.claim(batch):
            if signer:
                records = [(*claim.key, 2500 * n, 2500, digest) for n, claim in enumerate(claims)]
                receipt = signer.sign("receipt", name, ("uploads/none.warc.gz", records, []))
                verdict = await server.complete(receipt)
            else:
                verdict = await server.deliver([result(claim) for claim in claims])
            assert verdict.accepted == len(claims), verdict


def measure(
    home: Home, url: str, pid: int, tokens: dict[str, str], jobs: int, batch: int, uploads: bool
) -> tuple[float, float, float]:
    """Jobs a second, and the server's and the workers' microseconds of CPU a job."""
    generation, process = fill(home, jobs), psutil.Process(pid)
    signer = None if uploads else Signer(home.ledger)

    async def all_workers() -> None:
        await asyncio.gather(*(work(Server(url, t), n, batch, signer) for n, t in tokens.items()))

    def clocks() -> list[float]:
        return [time.perf_counter(), sum(process.cpu_times()[:2]), time.process_time()]

    before = clocks()
    uvloop.run(all_workers())
    wall, server, workers = (now - then for now, then in zip(clocks(), before, strict=True))
    answers = home.ledger.claims.collect(generation)
    assert len(answers) == len({answer.id for answer in answers}) == jobs
    for path in list(home.lake.walk("uploads")):
        home.lake.delete(path)
    return jobs / wall, server / jobs * 1e6, workers / jobs * 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    for name, default in (("jobs", 100_000), ("batch", 64), ("workers", 4), ("rounds", 3)):
        parser.add_argument(f"--{name}", type=int, default=default)
    asked = parser.parse_args()
    spawn = multiprocessing.get_context("spawn")
    with (
        tempfile.TemporaryDirectory() as folder,
        open_home(Path(folder)) as home,
        socket.create_server(("127.0.0.1", 0)) as listener,
    ):
        names = [f"bench-{home.liveness.owner}-{n}" for n in range(asked.workers)]
        tokens = {name: home.ledger.tokens.create(name, role="worker") for name in names}
        done = spawn.Event()
        server = spawn.Process(target=serve, args=(home.path, listener, done), daemon=True)
        server.start()
        assert server.pid
        fixed = (home, f"http://127.0.0.1:{listener.getsockname()[1]}", server.pid, tokens)
        try:
            measure(*fixed, asked.batch * asked.workers, asked.batch, True)  # warms both up
            print("| Path | Jobs a second | Server CPU a job | Workers' CPU a job |")
            print("| --- | --- | --- | --- |")
            for title, uploads in (("claim + complete", False), ("with uploads", True)):
                rounds = [
                    measure(*fixed, asked.jobs, asked.batch, uploads) for _ in range(asked.rounds)
                ]
                rate, own, theirs = map(statistics.median, zip(*rounds, strict=True))
                print(f"| {title} | {rate:,.0f} | {own:.0f} µs | {theirs:.0f} µs |", flush=True)
        finally:
            done.set()
            server.join()


if __name__ == "__main__":
    main()
