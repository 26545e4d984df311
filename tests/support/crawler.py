"""A crawl home to test in: quick crawls in this process, and the real command."""

import json
import os
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import crawl_assets
from crawl_assets.engine import running
from crawl_assets.errors import CrawlError
from crawl_assets.store.home import open_home
from crawl_assets.store.tables.views import open_tables
from crawl_assets.web.urls import target_of
from tests.support import forkserver

CRAWL = str(Path(sys.executable).with_name("crawl"))


class _Run(running.Run):
    """Dagster's record would double the cost of a small crawl. `Crawler.cli` keeps it."""

    def __init__(self, home, pipeline, crawl):
        super().__init__(home, pipeline, crawl)
        if hasattr(_unrecorded, "names"):
            _unrecorded.names.append(crawl)
            self.journal.sinks.remove(self._pass_on)


_unrecorded = threading.local()
running.Run = _Run


@contextmanager
def unrecorded():
    """This thread's work gets no run in Dagster. Gives the names of its crawls."""
    _unrecorded.names = []
    try:
        yield _unrecorded.names
    finally:
        del _unrecorded.names


def page(*hrefs, title="page"):
    links = "".join(f'<a href="{href}">{href}</a> ' for href in hrefs)
    return f"<!doctype html><title>{title}</title><h1>{title}</h1>{links}"


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value


class Crawler:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.home = self.folder / "home"
        self.env = os.environ | {"CRAWL_HOME": str(self.home)}
        self._processes = []

    def job_file(self, *start, **keys):
        """A job with no delay, unless `fetch` gives one. JSON is YAML too."""
        job = {"name": "test", "start": list(start), **keys}
        job["fetch"] = {"delay": 0, **job.get("fetch", {})}
        path = self.folder / f"{job['name']}.yaml"
        path.write_text(json.dumps(job, indent=1))
        return path

    def run(self, *start, **keys):
        """`crawl_assets.run`, less Dagster's record. Gives the crawl's row, even if it failed."""
        with unrecorded() as names:
            try:
                crawl_assets.run(self.job_file(*start, **keys), home=self.home)
            except CrawlError:
                # An error that stopped the work is raised. A pause, or a crawl that ended, is not.
                if not names or ((row := self._row(*names)).error and row.is_unfinished):
                    raise
        return self._row(*names)

    def _row(self, name):
        with open_home(self.home) as home:
            return home.ledger.crawls.get(name)

    def sql(self, query, *values):
        with open_home(self.home) as home, open_tables(home, query=query) as db:
            return db.execute(query, list(values)).fetchall()

    def outcomes(self, crawl=None, whole_urls=False):
        """For the newest crawl, each URL's path to "outcome" or "outcome:reason"."""
        rows = self.sql(
            "SELECT url, concat_ws(':', outcome, reason) FROM urls "
            "WHERE crawl = coalesce($1, (SELECT arg_max(crawl, started_at) FROM crawls))",
            crawl and crawl.crawl,
        )
        found = {url if whole_urls else target_of(url): outcome for url, outcome in rows}
        assert len(found) == len(rows)
        return found

    def start(self, *arguments, popen=subprocess.Popen, **options):
        """The real command, in the background. It is killed when the test ends."""
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        options = {"env": self.env, "cwd": self.folder, "text": True, **pipes, **options}
        process = popen([CRAWL, *map(str, arguments)], **options)
        self._processes.append(process)
        return process

    def cli(self, *arguments, exits=0, input="", **options):
        process = self.start(*arguments, popen=forkserver.popen, stdin=subprocess.PIPE, **options)
        out, err = process.communicate(input, timeout=300)
        assert exits is None or process.returncode == exits, (process.returncode, out, err)
        assert "Traceback" not in err, err
        return subprocess.CompletedProcess(arguments, process.returncode, out, err)

    def close(self):
        for process in self._processes:
            if process.poll() is None:
                process.terminate()
                try:
                    process.wait(20)
                except subprocess.TimeoutExpired:
                    process.kill()
                    process.wait()
