"""Refetches a crawl, or extracts it under a job, and sends itself SIGKILL after its Nth commit.

python -m tests.support.dying_backfill N CRAWL [JOB.yaml]
"""

import os
import signal
import sys
import threading
from pathlib import Path

import sqlalchemy

from crawl_assets.engine.backfill import choose_cells, choose_crawl, run_backfill
from crawl_assets.jobs.load import load_job
from crawl_assets.store.home import open_home
from crawl_assets.store.journal.events import Journal


def main(steps, crawl, job=None):
    left, commit = int(steps), sqlalchemy.Connection.commit

    def counted(connection):
        nonlocal left
        is_writing = home.ledger._writing._is_owned()
        commit(connection)
        if is_writing and threading.current_thread() is threading.main_thread():
            left -= 1
            if left == 0:
                os.kill(os.getpid(), signal.SIGKILL)

    with open_home() as home:
        chosen = (
            choose_crawl(home, load_job(Path(job)), crawl)
            if job
            else choose_cells(home, crawl, (), (), "all")
        )
        sqlalchemy.Connection.commit = counted
        run_backfill(home, chosen, Journal("dying", "backfill", home.lake.free_bytes))


if __name__ == "__main__":
    main(*sys.argv[1:])
