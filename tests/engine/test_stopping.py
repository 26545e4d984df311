"""A pause from another process reaches the work."""

import threading

from crawl_assets.engine import lifecycle
from crawl_assets.engine.lifecycle import gather_seeds, request_crawl, take_crawl, watching_state
from crawl_assets.jobs.load import load_job
from crawl_assets.store.home import open_home
from crawl_assets.store.journal.events import Journal
from tests.support.ledger import force_crawl


def test_a_pause_interrupts_the_work_only_once(crawler, serve, monkeypatch):
    monkeypatch.setattr(lifecycle, "WATCH_SECONDS", 0.01)
    job = load_job(crawler.job_file(serve({}).url("/")))
    with open_home(crawler.home) as home:
        request_crawl(home, job, gather_seeds(job, print), owned=True)
        crawl = take_crawl(home, home.ledger.crawls.all()[0].crawl)
        journal = Journal("test", "crawl", home.lake.free_bytes, crawl=crawl.crawl)
        interrupts = threading.Semaphore(0)
        with (
            journal.progress.interrupting(interrupts.release),
            watching_state(home, crawl, journal),
        ):
            with home.ledger.write():
                force_crawl(home.ledger, crawl.crawl, state="paused", stopped_by="interrupt")
            assert interrupts.acquire(timeout=30)
            assert not interrupts.acquire(timeout=0.3)
