"""A crawl home to test in: quick crawls in this process, and the real command."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from crawl_assets.engine.lifecycle import gather_seeds, request_crawl, take_crawl
from crawl_assets.engine.loop import run_crawl
from crawl_assets.errors import CrawlError
from crawl_assets.jobs.load import load_job
from crawl_assets.store.home import open_home
from crawl_assets.store.journal.events import Journal
from crawl_assets.store.tables.views import open_tables
from crawl_assets.web.urls import target_of
from tests.support import forkserver

CRAWL = str(Path(sys.executable).with_name("crawl"))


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
        """Crawl in this process, with no Dagster run. Gives the crawl's row, even if it failed."""
        job = load_job(self.job_file(*start, **keys))
        with open_home(self.home) as home:
            name = request_crawl(home, job, gather_seeds(job, print), owned=True).crawl
            journal = Journal("test", "crawl", home.lake.free_bytes, crawl=name)
            try:
                return run_crawl(home, take_crawl(home, name), journal)
            except CrawlError:
                crawl = home.ledger.crawls.get(name)
                if crawl.finished_at is None:
                    raise
                return crawl

    def sql(self, query, *values):
        with open_home(self.home) as home, open_tables(home) as db:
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
