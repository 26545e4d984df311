"""Renders a client-side app on loopback hosts, beside Crawlee's PlaywrightCrawler.

    make setup bench-setup
    .venv/bin/python -m benchmarks.browser --pages 500

Both use the same Chromium, one page at a time for each host, no delay, and wait for the heading
that the page's script fetches. Only `crawl run` also archives. Memory is the proportional set size
of all processes, since Chromium's share most of their pages.
"""

import argparse
import json
import shutil
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from benchmarks.harness import CommandError, hardware, measure
from benchmarks.manual import CRAWL, DIRECT, PEER_PYTHON, ROOT, titled_records
from tests.support.server import Reply, Site

LINKS_A_PAGE = 8
SHELL = (
    "<!doctype html><link rel=stylesheet href=/app.css><main></main><script src=/app.js></script>"
)
APP = """fetch('/api' + location.pathname).then(answer => answer.json()).then(page => {
    document.querySelector('main').innerHTML = `<h1>${page.title}</h1>`
        + page.links.map(link => `<a href="${link}">${link}</a>`).join(' ')
        + '<p>Some words of a paragraph, drawn by the script.</p>'.repeat(50)
})"""


def routes(pages: int) -> dict[str, object]:
    def file(body: str, media_type: str) -> Reply:
        return Reply(body, headers={"Content-Type": media_type, "Cache-Control": "max-age=3600"})

    found: dict[str, object] = {
        "/app.js": file(APP, "text/javascript"),
        "/app.css": file("p {color: #333}", "text/css"),
    }
    for n in range(pages):
        children = range(n * LINKS_A_PAGE + 1, min((n + 1) * LINKS_A_PAGE + 1, pages))
        data = {"title": f"Page {n}", "links": [f"/{child}" for child in children]}
        found |= {f"/{n}": SHELL, f"/api/{n}": file(json.dumps(data), "application/json")}
    return found


def crawl_command(seeds: list[str], chromium: str, folder: Path) -> list[str | Path]:
    job = {
        "name": "app",
        "start": seeds,
        "frontier": {"max_pages": None},
        "browser": {"executable": chromium, "count": len(seeds)},
        "fetch": {"delay": 0, "render": "always", "capture": {"wait_for": "h1", "quiet": 0}},
        "items": {"page": {"fields": {"title": "h1"}}},
        "exports": [{"item": "page", "format": "jsonl", "to": "records.jsonl"}],
    }
    (folder / "job.yaml").write_text(json.dumps(job))
    return [CRAWL, "run", "job.yaml"]


def crawlee_command(seeds: list[str], chromium: str, folder: Path) -> list[str | Path]:
    script = ROOT / "benchmarks/peers/run_crawlee_browser.py"
    return [PEER_PYTHON, script, "records.jsonl", chromium, *seeds]


@contextmanager
def memory_by_quarter(progress: Callable[[], float]) -> Iterator[list[int]]:
    """The peak of this process's descendants in each quarter of the pages."""
    peaks, done = [0] * 4, threading.Event()

    def sample() -> None:
        while not done.wait(1):
            total, quarter = 0, min(int(progress() * 4), 3)
            for process in psutil.Process().children(recursive=True):
                with suppress(psutil.Error):
                    total += process.memory_full_info().pss
            peaks[quarter] = max(peaks[quarter], total)

    sampler = threading.Thread(target=sample, daemon=True)
    sampler.start()
    try:
        yield peaks
    finally:
        done.set()
        sampler.join()


def run(name: str, hosts: int, each: int, chromium: str) -> float:
    """Prints its row, and gives its wall time."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        sites = [stack.enter_context(Site(routes(each), f"127.0.0.{n + 1}")) for n in range(hosts)]
        command = COMMANDS[name]([site.url("/0") for site in sites], chromium, folder)

        def progress() -> float:
            asked = sum(hit.path.startswith("/api/") for site in sites for hit in site.hits)
            return asked / (hosts * each)

        with memory_by_quarter(progress) as peaks:
            figures = measure(
                command, cwd=folder, env={"CRAWL_HOME": str(folder / "home"), **DIRECT}
            )
        pages = titled_records(folder / "records.jsonl")
    if pages != hosts * each:
        raise CommandError(f"{name} kept {pages} of {hosts * each} pages")
    print(
        f"{name:8} {pages:6} {figures.wall_seconds:7.1f} {figures.cpu_seconds:7.1f} "
        f"{pages / figures.wall_seconds:8.2f}  {' '.join(f'{peak / 1e6:5.0f}' for peak in peaks)}",
        flush=True,
    )
    return figures.wall_seconds


COMMANDS = {"crawl": crawl_command, "crawlee": crawlee_command}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--pages", type=int, default=500, help="in all")
    parser.add_argument("--hosts", type=int, default=2, help="and pages at once")
    parser.add_argument("--only", choices=list(COMMANDS))
    options = parser.parse_args()
    if not 1 <= options.hosts <= min(options.pages, 64):
        parser.error("--hosts must be from 1 to 64, and at most --pages")
    if not (chromium := shutil.which("chromium")):
        parser.error("chromium is not on PATH")
    if options.only != "crawl" and not PEER_PYTHON.exists():
        parser.error("the peers are missing; run make bench-setup")
    print(f"A client-rendered app, hosts: {options.hosts}; {hardware()}")
    print(f"{'':8} {'pages':>6} {'wall s':>7} {'CPU s':>7} {'pages/s':>8}  peak MB by quarter")
    try:
        seconds = [
            run(name, options.hosts, options.pages // options.hosts, chromium)
            for name in ([options.only] if options.only else COMMANDS)
        ]
    except CommandError as error:
        sys.exit(str(error))
    if not options.only:
        print(f"against crawlee: {seconds[1] / seconds[0]:.2f}x the speed")


if __name__ == "__main__":
    main()
