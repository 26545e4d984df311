"""Crawls Debian's PostgreSQL manual on loopback hosts, beside Scrapy, Crawlee and wget2.

    make setup bench-setup
    .venv/bin/python -m benchmarks.manual --hosts 8

No delay, four requests to a host at once, robots.txt obeyed, and two fields from each page.
wget2 only downloads, so it is a floor. The server's log must show the same pages for all.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks.harness import CommandError, Measurement, hardware, measure
from tests.support.nginx import serve_folder

ROOT = Path(__file__).resolve().parent.parent
MANUAL = Path("/usr/share/doc/postgresql-doc-15/html")
CRAWL = Path(sys.executable).with_name("crawl")
PEER_PYTHON = ROOT / ".venv-bench/bin/python"
PER_HOST = 4
DIRECT = {"no_proxy": "*", "NO_PROXY": "*"}
JOB = """\
name: manual
start: {seeds}
frontier: {{max_pages: 10000000, max_depth: 1000}}
fetch: {fetch}
items:
  page:
    fields:
      title: {{css: title}}
      next: {{css: "link[rel=next]", attr: href}}
exports:
  - {{item: page, format: jsonl, to: records.jsonl}}
"""
COUNTS = """
select (select count(*) from pages where status = 200) as pages, count(title) as records
from manual.page
"""

# The figures, and the number of pages that the crawler has to show for them.
Result = tuple[Measurement, int]


def run_crawl(seeds: list[str], folder: Path, **fetch: object) -> Result:
    settings = json.dumps({"delay": 0, "per_host": PER_HOST, **fetch})
    (folder / "job.yaml").write_text(JOB.format(seeds=json.dumps(seeds), fetch=settings))
    env = {"CRAWL_HOME": str(folder / "home"), **DIRECT}
    figures = measure([CRAWL, "run", "job.yaml"], cwd=folder, env=env)
    answer = subprocess.run(
        [CRAWL, "sql", COUNTS, "--format", "json"], env=env, stdout=subprocess.PIPE, check=True
    )
    (counts,) = json.loads(answer.stdout)
    counts["exported"] = titled_records(folder / "records.jsonl")
    if len(set(counts.values())) != 1:
        raise CommandError(f"the crawl's own counts differ: {counts}")
    return figures, counts["records"]


def python_peer(script: str) -> Callable[..., Result]:
    def run(seeds: list[str], folder: Path, delay: float = 0, per_host: int = PER_HOST) -> Result:
        command = [PEER_PYTHON, ROOT / "benchmarks/peers" / script, "records.jsonl", str(per_host)]
        figures = measure(
            [*command, *seeds], cwd=folder, env=DIRECT | {"DELAY_SECONDS": str(delay)}
        )
        return figures, titled_records(folder / "records.jsonl")

    return run


def run_wget2(seeds: list[str], folder: Path) -> Result:
    threads = min(100, PER_HOST * len(seeds))
    options = ["-r", "-l", "0", "-q", "--no-proxy", f"--max-threads={threads}"]
    # Status 8 is for a broken link, and the manual has one.
    figures = measure(["wget2", *options, *seeds], cwd=folder, good_exits=(0, 8))
    return figures, sum(1 for _ in folder.rglob("*.html"))


def titled_records(path: Path) -> int:
    with path.open() as lines:
        return sum(bool(json.loads(line)["title"]) for line in lines)


CRAWLERS: dict[str, Callable[..., Result]] = {
    "crawl": run_crawl,
    "scrapy": python_peer("run_scrapy.py"),
    "crawlee": python_peer("run_crawlee.py"),
    "wget2": run_wget2,
}


def compare(names: list[str], hosts: int) -> None:
    print(f"PostgreSQL manual, hosts: {hosts}; {hardware()}")
    print(f"{'':8} {'pages':>7} {'wall s':>8} {'CPU s':>8} {'peak MB':>8} {'pages/s':>8}")
    results: dict[str, Measurement] = {}
    served: dict[str, set[tuple[str, str]]] = {}
    for name in names:
        with serve_folder(MANUAL, hosts) as server, tempfile.TemporaryDirectory() as folder:
            seeds = [f"{origin}/index.html" for origin in server.origins]
            figures, pages = CRAWLERS[name](seeds, Path(folder))
            served[name] = {
                (host, target)
                for host, status, target in server.requests()
                if status == 200 and target.endswith(".html")
            }
        print(
            f"{name:8} {pages:7} {figures.wall_seconds:8.2f} {figures.cpu_seconds:8.2f} "
            f"{figures.peak_bytes / 1e6:8.0f} {pages / figures.wall_seconds:8.0f}",
            flush=True,
        )
        if not pages or pages != len(served[name]):
            raise CommandError(f"{name} kept {pages} of the {len(served[name])} pages it was sent")
        if odd := served[name] ^ served[names[0]]:
            raise CommandError(f"{name} and {names[0]} differ on {len(odd)} pages, as {min(odd)}")
        results[name] = figures
    if ours := results.pop("crawl", None):
        for name, peer in results.items():
            print(
                f"against {name}: {peer.wall_seconds / ours.wall_seconds:.2f}x the speed, "
                f"{peer.cpu_seconds / ours.cpu_seconds:.2f}x less CPU, "
                f"{ours.peak_bytes / max(peer.peak_bytes, 1):.2f}x the memory"
            )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--hosts", type=int, default=8)
    parser.add_argument("--peers", default="scrapy,crawlee,wget2", help="'' for none")
    parser.add_argument("--only-peers", action="store_true", help="leave out crawl run")
    options = parser.parse_args()
    names = ["crawl"] * (not options.only_peers) + list(filter(None, options.peers.split(",")))
    if unknown := set(names) - set(CRAWLERS):
        parser.error(f"no peer is named {min(unknown)}; choose from scrapy, crawlee, wget2")
    if options.hosts < 1:
        parser.error("--hosts must be at least 1")
    if not MANUAL.is_dir():
        parser.error("the manual is missing; install Debian's postgresql-doc-15")
    if {"scrapy", "crawlee"} & set(names) and not PEER_PYTHON.exists():
        parser.error("the peers are missing; run make bench-setup")
    try:
        compare(names, options.hosts)
    except (CommandError, FileNotFoundError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
