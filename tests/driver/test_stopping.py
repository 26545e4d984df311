"""A pause from another process reaches the work, under either driver."""

import threading

import pytest

from crawl_assets.driver import one_run
from crawl_assets.driver.lifecycle import gather_seeds, request_crawl, take_crawl
from crawl_assets.instance import runs
from crawl_assets.jobs.load import load_job
from crawl_assets.journal.events import Journal
from resources.home import open_home


@pytest.mark.parametrize("watching", [one_run.watching_state, runs._stopping_with_crawl])
def test_a_pause_interrupts_the_work_only_once(crawler, serve, monkeypatch, watching):
    for module in (one_run, runs):
        monkeypatch.setattr(module, "WATCH_SECONDS", 0.01)
    job = load_job(crawler.job_file(serve({}).url("/")))
    with open_home(crawler.home) as home:
        request_crawl(home, job, gather_seeds(job, print), owned=True)
        crawl = take_crawl(home, home.ledger.crawls.all()[0].crawl)
        journal = Journal("test", "crawl", home.lake.free_bytes, crawl=crawl.crawl)
        interrupts = threading.Semaphore(0)
        with journal.progress.interrupting(interrupts.release), watching(home, crawl, journal):
            with home.ledger.write():
                home.ledger.crawls.update(crawl.crawl, state="paused", stopped_by="interrupt")
            assert interrupts.acquire(timeout=30)
            assert not interrupts.acquire(timeout=0.3)
