"""Owners on different machines: homes that share a ledger and a lake, and no lock file."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from crawl_assets.errors import StaleWriterError
from crawl_assets.fetch.politeness import leases
from crawl_assets.store import liveness
from crawl_assets.store.home import open_home
from crawl_assets.store.ledger.cells import Cell
from crawl_assets.store.ledger.files import File
from crawl_assets.store.ledger.owners import owners
from crawl_assets.store.ledger.postgres import Postgres
from crawl_assets.store.tables.sweep import sweep_crawl
from tests.support import services
from tests.support.crawler import page, wait_until

pytestmark = pytest.mark.services


@pytest.fixture
def machines(crawler, tmp_path, monkeypatch):
    env = services.postgres().fresh() | {"CRAWL_LAKE_URL": str(tmp_path / "lake")}
    services.use(monkeypatch, env, crawler)
    with ExitStack() as stack:
        yield [stack.enter_context(open_home(tmp_path / name)) for name in ("here", "there")]


@pytest.fixture
def no_heartbeats(monkeypatch):
    monkeypatch.setattr(liveness, "HEARTBEAT_SECONDS", 3600)


def end_leases(home):
    home.ledger.change(owners.update().values(heartbeat_at=0))


def written(home):
    path = f"crawl=c/links/a-{home.liveness.owner}.parquet"
    with home.lake.create(path) as local:
        local.write_text("rows")
    return File(path, "c", "links", 0, 0, rows=1, bytes=4)


def test_machine_with_the_same_name_and_paths_is_not_taken_for_dead(machines):
    here, there = machines
    there.liveness._machine = here.liveness._machine
    assert there.liveness.owner in here.liveness.living()


def test_lapsed_lease_is_renewed_if_nobody_touched_its_work(no_heartbeats, machines):
    here, there = machines
    with here.liveness.working():
        file = written(here)
        end_leases(there)
        sweep_crawl(there, "another")
        here.liveness.renew()
        here.ledger.files.add([file])
    assert here.liveness.owner in there.liveness.living()


@pytest.mark.parametrize("act", ["sweep", "take"])
def test_late_commit_is_refused_once_its_work_was_touched(no_heartbeats, machines, act):
    here, there = machines
    here.ledger.cells.add([cell := Cell("c", 0, 0, 1)])
    with here.liveness.working():
        here.ledger.cells.take(cell, here.liveness.owner, ())
        file = written(here)
        end_leases(there)
        if act == "sweep":
            sweep_crawl(there, "c")
        else:
            there.ledger.cells.take(cell, there.liveness.owner, there.liveness.living())
        with pytest.raises(StaleWriterError):
            here.liveness.renew()
        with pytest.raises(StaleWriterError):
            here.ledger.files.add([file])
    assert there.ledger.files.live() == []
    here.liveness.renew()  # for new work


def test_fetching_stops_when_the_lease_cannot_be_renewed(
    no_heartbeats, machines, crawler, serve, monkeypatch
):
    answer = threading.Event()
    site = serve({"/": lambda _: answer.wait(600) and page("/next")})
    with ThreadPoolExecutor() as pool:
        running = pool.submit(crawler.run, site.url(), fetch={"timeout": "10m"})
        try:
            wait_until(site.paths)
            monkeypatch.setattr(leases, "ABANDON_SECONDS", 0)
            with pytest.raises(StaleWriterError, match="could not renew"):
                running.result(300)
        finally:
            answer.set()
    assert site.paths() == ["/"]


def test_hosts_times_are_kept_by_the_ledgers_clock(machines, crawler, serve, monkeypatch):
    site, now = serve({"/": page()}), Postgres.now
    monkeypatch.setattr(Postgres, "now", lambda self: now(self) + 3600)
    crawler.run(site.url())
    (times,) = machines[0].ledger.hosts.claim("next", {site.host: 0}, ())
    assert times.ended_at >= site.hits[-1].finished + 3599
    machines[0].ledger.hosts.note("next", [times], release=True)
    # Read by this machine's clock, that time would keep the next crawl waiting for an hour.
    assert crawler.run(site.url()).state == "done"
