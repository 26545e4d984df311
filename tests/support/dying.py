"""Runs or resumes a crawl, and sends itself SIGKILL at the Nth durable step of one phase.

    python -m tests.support.dying JOB.yaml PHASE N

A step is the moment before or after a file is synced or renamed, or the ledger commits.
PHASE may also be a method, as `Class.name`.
"""

import os
import signal
import sys
import threading
import traceback
from pathlib import Path

import sqlalchemy

from crawl_assets.engine.lifecycle import gather_seeds, newest_unfinished, request_crawl, take_crawl
from crawl_assets.engine.loop import run_crawl
from crawl_assets.jobs.load import load_job
from crawl_assets.store.home import open_home
from crawl_assets.store.journal.events import Journal


def main(path, phase, steps):
    job, left = load_job(Path(path)), int(steps)

    def step():
        nonlocal left
        callers = (frame.f_code.co_qualname for frame, _ in traceback.walk_stack(sys._getframe()))
        is_there = phase in callers if "." in phase else journal.progress.phase == phase
        if is_there and threading.current_thread().name == "MainThread":
            left -= 1
            if left == 0:
                os.kill(os.getpid(), signal.SIGKILL)

    def between_steps(function):
        def wrapped(*arguments, **options):
            step()
            function(*arguments, **options)
            step()

        return wrapped

    with open_home() as home:
        crawl = newest_unfinished(home) or request_crawl(home, job, gather_seeds(job, print))
        crawl = take_crawl(home, crawl.crawl)
        journal = Journal("dying", "crawl", home.lake.free_bytes, crawl=crawl.crawl)
        os.fsync, os.replace = between_steps(os.fsync), between_steps(os.replace)
        sqlalchemy.Connection.commit = between_steps(sqlalchemy.Connection.commit)
        run_crawl(home, crawl, journal)


if __name__ == "__main__":
    main(*sys.argv[1:])
