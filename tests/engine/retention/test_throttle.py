import json
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from crawl_assets.engine.cells import fetch_cell
from crawl_assets.engine.lifecycle import cancel_crawl, gather_seeds, pause_crawl, request_crawl
from crawl_assets.engine.retention import throttle
from crawl_assets.engine.retention.limits import Room, parse_limit
from crawl_assets.engine.scheduled import skip_reason
from crawl_assets.errors import DiskFullError, InputError
from crawl_assets.frontier.plan import plan_level
from crawl_assets.jobs.load import load_job
from crawl_assets.store.context import open_context
from crawl_assets.store.home import open_home
from crawl_assets.store.journal.events import Journal
from tests.support.crawler import page, wait_until
from tests.support.storage import assert_whole, crawls, evicted, fill, heavy, limit, small_disk

pytestmark = pytest.mark.slow

MORE_THAN_ANY_DISK = 10**18


@pytest.fixture
def background(crawler):
    """Runs a function in a thread, and cancels whatever crawl a failing test leaves waiting."""
    with ThreadPoolExecutor(1) as pool:
        yield pool.submit
        with open_home(crawler.home) as home:
            for crawl in home.ledger.crawls.all(states=["running", "paused"]):
                cancel_crawl(home, crawl.crawl)
        limit(crawler, "min_free", None)


def heavy_site(serve, pages, size):
    routes = {f"/{n}": heavy(str(n), size) for n in range(pages)}
    return serve({"/": page(*routes), **routes})


def paused(crawler):
    return wait_until(lambda: next((c for c in crawls(crawler) if c.state == "paused"), None))


def test_a_crawl_pauses_at_the_budget_and_goes_on_when_it_is_raised(crawler, serve, background):
    site = heavy_site(serve, 30, 20_000)
    limit(crawler, "lake_budget", 400_000)
    running = background(crawler.run, site.url())
    crawl = paused(crawler)
    assert (crawl.stopped_by, "budget of 400.0 kB" in crawl.error) == ("lake_budget", True)
    assert 5 < len(site.paths()) < 21
    with open_home(crawler.home) as home:
        assert "still running" in skip_reason(home.ledger, "test", False)
    limit(crawler, "lake_budget", None)
    ended = running.result(120)
    assert (ended.state, ended.stopped_by, ended.error) == ("done", None, None)
    assert sorted(site.paths()) == sorted(site.routes)
    assert_whole(crawler)


def test_old_crawls_are_evicted_before_a_crawl_is_paused(crawler, serve, three_crawls):
    three_crawls()
    limit(crawler, "min_free", None)
    with open_home(crawler.home) as home:
        limit(crawler, "lake_budget", home.ledger.space.used())
    assert crawler.run(heavy_site(serve, 2, 1000).url(), name="other").state == "done"
    assert evicted(crawler)[2:] == [None, None]
    assert_whole(crawler)


def test_an_operators_pause_outlasts_the_shortage(crawler, serve, background):
    site = serve({"/": page()})
    limit(crawler, "min_free", MORE_THAN_ANY_DISK)
    running = background(crawler.run, site.url())
    with open_home(crawler.home) as home:
        pause_crawl(home, paused(crawler).crawl)
        assert running.result(120).stopped_by == "pause"
        limit(crawler, "min_free", None)
        assert throttle.revive_waiting(home) == []
    assert site.hits == []


def test_a_cell_that_a_sensor_launched_waits_too(crawler, serve, background):
    site = serve({"/": page()})
    limit(crawler, "min_free", MORE_THAN_ANY_DISK)

    def fetch_one_cell():
        job = load_job(crawler.job_file(site.url()))
        with open_home(crawler.home) as home:
            crawl = request_crawl(home, job, gather_seeds(job, print), driver="sensors")
            with open_context(
                home, crawl, Journal("test", "cell", home.lake.free_bytes)
            ) as context:
                plan_level(context.store, crawl, job, 0)
                return fetch_cell(context, home.ledger.cells.of(crawl.crawl)[0])

    running = background(fetch_one_cell)
    assert paused(crawler).stopped_by == "disk"
    limit(crawler, "min_free", None)
    assert running.result(120).state == "fetched"
    assert crawls(crawler)[0].state == "running"


def test_a_waiting_crawl_whose_process_died_is_revived_only_once_there_is_room(crawler, serve):
    limit(crawler, "min_free", MORE_THAN_ANY_DISK)
    process = crawler.start("run", crawler.job_file(serve().url()), "--progress", "none")
    name = paused(crawler).crawl
    process.send_signal(signal.SIGKILL)
    process.wait()
    with open_home(crawler.home) as home:
        assert throttle.revive_waiting(home) == []
        limit(crawler, "min_free", None)
        assert throttle.revive_waiting(home) == [name]
    assert crawls(crawler)[0].state == "running"


def test_the_command_waits_before_a_small_disk_fills_and_says_why(crawler, serve):
    site = heavy_site(serve, 80, 200_000)
    with small_disk(crawler.home, "64m"):
        filler = fill(crawler.home, leaving=24 * 2**20)
        crawls(crawler)
        log = crawler.folder / "journal.jsonl"
        job = crawler.job_file(site.url())
        process = crawler.start("run", job, "--progress", "none", "--journal", log)
        assert paused(crawler).stopped_by == "disk"
        assert shutil.disk_usage(crawler.home).free > 2**20
        shown = crawler.cli("status").stdout
        assert all(words in shown for words in ("paused", "must stay free", "growth a day", "warc"))
        filler.unlink()
        assert process.wait(300) == 0, process.stderr.read()
        assert sorted(site.paths()) == sorted(site.routes)
        lines = [json.loads(line) for line in log.read_text().splitlines()]
        assert "disk" in {line.get("stopped_by") for line in lines}


def test_a_disk_too_full_for_a_pause_stops_the_crawl_instead(crawler, serve):
    site = serve({"/": page()})
    with small_disk(crawler.home, "64m"):
        crawls(crawler)
        fill(crawler.home, leaving=1_000_000)
        with pytest.raises(DiskFullError, match="disk is full"):
            crawler.run(site.url())
    assert site.hits == []


@pytest.mark.parametrize(("left", "open_share"), [(2000, 1), (500, 0.5), (10, 0.2)])
def test_the_nearer_the_limit_the_less_of_each_second_admits(monkeypatch, left, open_share):
    clock = SimpleNamespace(now=100.0)
    fake = SimpleNamespace(monotonic=lambda: clock.now, thread_time=lambda: 0)
    monkeypatch.setattr(throttle, "time", fake)
    monkeypatch.setattr(throttle, "measure", lambda *_: [Room("disk", left, 1000, 0, 0)])
    monkeypatch.setattr(throttle, "make_room", lambda _: None)
    context = SimpleNamespace(home=None, journal=SimpleNamespace(warn=lambda *_: None))
    admitted, open_ticks = [], 0
    regulator = throttle.Throttle(context, admitted.append, lambda: 0)
    for tick in range(1000):
        clock.now = 100 + tick / 100
        regulator.regulate(lambda: None)
        open_ticks += admitted[-1] > 0
    assert open_ticks / 1000 == pytest.approx(open_share, abs=0.03)
    assert max(admitted) < left


@pytest.mark.parametrize("text", ["10", "0", "0GB", "-1GB", "lots", ""])
def test_a_budget_that_could_be_misread_is_refused(text):
    with pytest.raises(InputError, match="--budget"):
        parse_limit(text, "--budget")
