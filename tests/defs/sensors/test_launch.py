import dagster as dg
import pytest
from dagster._core.test_utils import create_run_for_test

from crawl_assets.defs.sensors import groups, launch, runs, tries
from crawl_assets.engine import names
from crawl_assets.engine.groups import seats
from crawl_assets.engine.lifecycle import gather_seeds, request_crawl
from crawl_assets.jobs.load import load_job
from crawl_assets.store.home import open_home
from crawl_assets.store.ledger.crawl_options import CrawlOptions
from crawl_assets.store.ledger.due import due_rebuilds, due_steps
from crawl_assets.store.ledger.files import File
from crawl_assets.store.ledger.nodes import Node
from tests.support.crawler import page
from tests.support.ledger import force_crawl

Status = dg.DagsterRunStatus


@pytest.fixture
def request_one(crawler, home):
    def request_one(by=home, **options):
        job = load_job(crawler.job_file("https://a.example/"))
        return request_crawl(by, job, gather_seeds(job, print), **options).crawl

    return request_one


@pytest.fixture
def tick(home, instance):
    def tick(find=due_steps):
        return launch.run_requests(
            instance, home, lambda: list(find(home.ledger, home.liveness.living()))
        )

    return tick


def launched(instance, request, status):
    return create_run_for_test(instance, request.job_name, tags=request.tags, status=status)


def test_crawl_is_taken_over_only_when_its_owner_has_gone(home, request_one, tick):
    with open_home(home.path) as owner:
        crawl = request_one(owner, owned=True)
        assert tick() == []
    (request,) = tick()
    assert (request.job_name, request.tags["crawl"]) == ("crawl", crawl)
    force_crawl(home.ledger, crawl, state="paused", stopped_by="interrupt")
    assert tick() == []


@pytest.mark.parametrize(("driver", "job"), [("sensors", "crawl_group"), ("run", "crawl")])
def test_step_keeps_its_run_key_until_a_run_for_it_has_ended(
    instance, request_one, tick, driver, job
):
    request_one(driver=driver)
    (request,) = tick()
    launched(instance, request, Status.NOT_STARTED)
    assert [again.run_key for again in tick()] == [request.run_key]
    run = launched(instance, request, Status.STARTED)
    assert tick() == []
    instance.report_run_failed(run)
    (retry,) = tick()
    assert (retry.job_name, retry.partition_key) == (job, request.partition_key)
    assert retry.run_key != request.run_key


@pytest.mark.parametrize("driver", ["run", "sensors"])
def test_crawl_that_keeps_crashing_fails_until_resumed(
    home, instance, request_one, tick, monkeypatch, driver
):
    monkeypatch.setattr(tries, "FIRST_WAIT_SECONDS", 0)
    crawl = request_one(driver=driver)
    for _ in range(tries.MAX_TRIES):
        (request,) = tick()
        instance.report_run_failed(launched(instance, request, Status.STARTED))

    assert tick() == []
    assert home.ledger.crawls.get(crawl).state == "failed"
    assert "5 runs in a row" in home.ledger.crawls.get(crawl).error
    home.ledger.crawls.resume(crawl)
    assert len(tick()) == 1


@pytest.fixture
def workers(monkeypatch):
    """Each name that is added is a ready worker with that many slots."""
    slots = {}

    def live(home):
        return [Node(n, n, "worker", {}, None, count, 0, 0, n, 1, 0) for n, count in slots.items()]

    for module in (groups, seats):
        monkeypatch.setattr(module, "live_nodes", live)
    return slots


def make_busy(home, crawl, shards):
    with home.lake.create(path := f"crawl={crawl}/planned/p.parquet") as local:
        local.write_bytes(b"p")
    planned = File(path, crawl, "planned", 0, None, 1, 1, shards=frozenset(range(shards)))
    home.ledger.files.add([planned])


def places(requests):
    return sorted((r.tags["crawl"], r.tags[names.QUEUE_TAG].partition("-")[2]) for r in requests)


def test_crawls_share_the_slots_and_get_no_more_groups_than_busy_shards(
    home, instance, request_one, tick, workers
):
    workers.update(a=2, b=2)
    make_busy(home, broad := request_one(driver="sensors"), 8)
    assert places(tick()) == [(broad, "a"), (broad, "a"), (broad, "b"), (broad, "b")]
    make_busy(home, narrow := request_one(driver="sensors"), 1)
    assert [crawl for crawl, _ in places(tick())] == [broad] * 3 + [narrow]
    assert seats.seats(home)[broad].allowed == 3
    later = [request_one(driver="sensors") for _ in range(3)]
    assert [crawl for crawl, _ in places(tick())] == [broad, narrow, *later[:2]]


def test_a_worker_whose_runs_fail_is_set_aside_and_does_not_fail_the_crawl(
    home, instance, request_one, tick, workers, monkeypatch
):
    monkeypatch.setattr(tries, "FIRST_WAIT_SECONDS", 0)
    workers.update(x=1, y=1, z=1, good=1)
    crawl, tried = request_one(driver="sensors"), []
    while (place := places(requests := tick())[0][1]) != "good":
        instance.report_run_failed(launched(instance, requests[0], Status.STARTED))
        tried.append(place)
    assert tried == ["x", "y", "z"]
    assert home.ledger.crawls.get(crawl).state == "running"

    instance.delete_run(instance.get_runs()[-1].run_id)
    assert tick()[0].run_key.endswith("run 4")
    while requests := tick():
        instance.report_run_failed(launched(instance, requests[0], Status.STARTED))
    assert home.ledger.crawls.get(crawl).state == "failed"
    assert len(instance.get_runs()) == tries.MAX_TRIES


def test_a_crawl_tries_its_worker_again_when_the_others_are_full(
    instance, request_one, tick, workers
):
    workers.update(a=1, b=1)
    first, _ = request_one(driver="sensors"), request_one(driver="sensors")
    failing, _ = (launched(instance, request, Status.STARTED) for request in tick())
    instance.report_run_failed(failing)
    assert places(tick()) == [(first, "a")]


def test_run_is_ended_only_when_its_owner_is_dead_and_it_is_silent(home, instance, monkeypatch):
    def started(tags):
        tags = tags | {names.HOME_TAG: home.id}
        return create_run_for_test(instance, "crawl_cell", tags=tags, status=Status.STARTED)

    made = [started({names.OWNER_TAG: owner}) for owner in (home.liveness.owner, "dead")]
    made.append(started({}))

    def failed():
        runs.end_abandoned_runs(instance, home)
        return [instance.get_run_by_id(run.run_id).is_failure for run in made]

    monkeypatch.setattr(runs, "SILENT_SECONDS", 3600)
    assert failed() == [False, False, False]
    monkeypatch.setattr(runs, "SILENT_SECONDS", -1)
    assert failed() == [False, True, False]
    home.ledger.settings.put(names.LAUNCHER_STARTED, str(home.ledger.now() + 1))
    assert failed() == [False, True, True]


def test_rebuild_is_due_from_a_cells_change_until_the_exports_are_out(crawler, home, serve, tick):
    crawl, ledger = crawler.run(serve({"/": page()}).url()).crawl, home.ledger
    (cell,) = ledger.cells.of(crawl)

    def due():
        return [request.job_name for request in tick(due_rebuilds)]

    assert due() == []
    force_crawl(ledger, crawl, options=CrawlOptions(rebuilding=True))
    assert due() == ["finish_crawl"]
    force_crawl(ledger, crawl, options=CrawlOptions())
    ledger.files.retire(ledger.files.live(crawl, ["urls"]))
    ledger.cells.update(cell, state="fetched", owner=home.liveness.owner)
    assert due() == []
    ledger.cells.update(cell, owner="dead")
    assert due() == ["crawl_cell"]
    ledger.cells.update(cell, state="extracted")
    assert due() == ["finish_crawl"]


@pytest.mark.filterwarnings("ignore::dagster.PreviewWarning")
def test_rebuilding_an_old_crawl_keeps_a_newer_crawls_export(crawler, serve, instance):
    from crawl_assets.defs.assets.export import exports

    site = serve({"/": page(title="older")})
    keys = {
        "items": {"page": {"fields": {"title": {"css": "h1"}}}},
        "exports": [{"item": "page", "format": "csv", "to": "titles.csv", "rows": "crawl"}],
    }
    old = crawler.run(site.url(), **keys).crawl
    site.routes["/"] = page(title="newer")
    crawler.run(site.url(), **keys)
    instance.add_dynamic_partitions("crawl", [old])

    assert dg.materialize([exports], instance=instance, partition_key=old).success

    assert "newer" in (crawler.folder / "titles.csv").read_text()
