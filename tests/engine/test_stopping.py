"""A pause from another process reaches the work, under either driver."""

import threading

import pytest

from crawl_assets.defs import stage_runs
from crawl_assets.engine import loop
from crawl_assets.engine.lifecycle import gather_seeds, request_crawl, take_crawl
from crawl_assets.jobs.load import load_job
from crawl_assets.store.home import open_home
from crawl_assets.store.journal.events import Journal
from tests.support.ledger import force_crawl


@pytest.mark.parametrize("watching", [loop.watching_state, stage_runs._stopping_with_crawl])
def test_a_pause_interrupts_the_work_only_once(crawler, serve, monkeypatch, watching):
    for module in (loop, stage_runs):
        monkeypatch.setattr(module, "WATCH_SECONDS", 0.01)
    job = load_job(crawler.job_file(serve({}).url("/")))
    with open_home(crawler.home) as home:
        request_crawl(home, job, gather_seeds(job, print), owned=True)
        crawl = take_crawl(home, home.ledger.crawls.all()[0].crawl)
        journal = Journal("test", "crawl", home.lake.free_bytes, crawl=crawl.crawl)
        interrupts = threading.Semaphore(0)
        with journal.progress.interrupting(interrupts.release), watching(home, crawl, journal):
            with home.ledger.write():
                force_crawl(home.ledger, crawl.crawl, state="paused", stopped_by="interrupt")
            assert interrupts.acquire(timeout=30)
            assert not interrupts.acquire(timeout=0.3)
