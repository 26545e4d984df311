"""In an instance that others use too, only what this home made is ever deleted or failed."""

from datetime import UTC, datetime, timedelta

import dagster as dg
import pytest
from dagster._core.remote_origin import (
    RegisteredCodeLocationOrigin,
    RemoteJobOrigin,
    RemoteRepositoryOrigin,
)

import crawl_assets
from crawl_assets.defs import retention
from crawl_assets.defs.ownership import is_ours, run_tags
from crawl_assets.defs.sensors import runs, work
from crawl_assets.engine import names
from crawl_assets.engine.retention.reset import reset
from crawl_assets.jobs.model import Job
from crawl_assets.store.home import open_home
from crawl_assets.store.job_versions import record_job
from crawl_assets.store.ledger.crawl_options import CrawlOptions
from crawl_assets.store.ledger.crawls import Crawl

Status = dg.DagsterRunStatus


@pytest.fixture(autouse=True)
def no_patience(monkeypatch):
    monkeypatch.setattr(runs, "SILENT_SECONDS", -60)
    monkeypatch.setattr(runs, "STARTING_SECONDS", -60)
    monkeypatch.setattr(work, "WAIT_SECONDS", 0)
    monkeypatch.setattr(retention, "OWN_RUNS_KEPT", timedelta(0))


def run_everything(instance, home_path):
    """A tick of each sensor and schedule, and the runs that they ask for."""
    own = dg.Definitions(resources={"crawler": crawl_assets.CrawlResource(home=str(home_path))})
    defs = dg.Definitions.merge(crawl_assets.dagster_definitions(), own)
    repository = defs.get_repository_def()
    for sensor in repository.sensor_defs:
        sensor.evaluate_tick(dg.build_sensor_context(instance, repository_def=repository))
    for schedule in repository.schedule_defs:
        context = dg.build_schedule_context(instance, datetime.now(UTC), repository_def=repository)
        for request in schedule.evaluate_tick(context).run_requests or ():
            job = defs.resolve_job_def(schedule.job_name)
            assert job.execute_in_process(request.run_config, instance=instance).success


def add_run(instance, job, tags=(), status=Status.STARTED, assets=()):
    chosen = set(map(dg.AssetKey, assets)) or None
    run = dg.DagsterRun(job, asset_selection=chosen, status=status, tags=dict(tags))
    return instance.add_run(run).run_id


def add_crawl(instance, home, name, tags=None):
    """A finished crawl with its keys, a run that ended and one whose process has gone."""
    now = home.ledger.now()
    job = name.partition(".")[0]
    crawl = Crawl(
        name, job, record_job(home.ledger, Job(name=job)), "done", "run", CrawlOptions(), now, now
    )
    home.ledger.crawls.add(crawl)
    instance.add_dynamic_partitions("crawl", [name])
    instance.add_dynamic_partitions("level", [f"{name}.L000"])
    tags = (tags or run_tags(home, crawl)) | {names.OWNER_TAG: "gone"}
    return [add_run(instance, "crawl", tags, status) for status in (Status.SUCCESS, Status.STARTED)]


def statuses(instance, ids):
    return [(run := instance.get_run_by_id(one)) and run.status.value for one in ids]


def keys(instance):
    return [instance.get_dynamic_partitions(name) for name in ("crawl", "level")]


def test_a_project_with_names_like_ours_is_untouched(home, instance):
    ours = add_crawl(instance, home, "shop.1")
    instance.add_dynamic_partitions("crawl", ["weekly", "shop.20200101T000000Z"])
    instance.add_dynamic_partitions("level", ["gold", "weekly.L001"])
    theirs = [
        add_run(instance, "report", {"crawl": "weekly"}, Status.SUCCESS),
        add_run(instance, "report", {"crawl": "shop.1"}, Status.SUCCESS),
        add_run(instance, "evict", status=Status.SUCCESS),
        *(add_run(instance, job) for job in ("crawl", "evict", "crawl_cell", "finish_crawl")),
        add_run(instance, "crawl", {"crawl": "weekly", names.OWNER_TAG: "data team"}),
        add_run(instance, "__ASSET_JOB", assets=["exports"]),
        # The first release tagged a run that held an asset of ours and one of theirs.
        add_run(
            instance,
            "__ASSET_JOB",
            {"crawl": "shop.1", names.OWNER_TAG: "gone"},
            assets=["exports", "site_health"],
        ),
    ]
    before = statuses(instance, theirs)
    reset(home)

    run_everything(instance, home.path)

    assert statuses(instance, theirs) == before
    assert keys(instance) == [["weekly", "shop.20200101T000000Z"], ["gold", "weekly.L001"]]
    assert statuses(instance, ours) == [None, None]


def test_two_homes_share_an_instance_and_a_wrong_home_erases_nothing(home, instance, tmp_path):
    with open_home(tmp_path / "other") as other:
        first = add_crawl(instance, home, "shop.1") + add_crawl(instance, home, "same.1")
        second = add_crawl(instance, other, "news.1") + add_crawl(instance, other, "same.1")
    before = keys(instance)

    run_everything(instance, tmp_path / "mistyped")
    assert statuses(instance, first + second) == ["SUCCESS", "STARTED"] * 4
    assert keys(instance) == before

    reset(home)
    run_everything(instance, home.path)
    assert statuses(instance, first + second) == [None] * 4 + ["SUCCESS", "STARTED"] * 2
    assert keys(instance) == [["same.1", "news.1"], ["same.1.L000", "news.1.L000"]]


def test_a_run_with_no_tag_is_ours_only_in_our_code_location(home):
    def launched(job, location):
        place = RemoteRepositoryOrigin(RegisteredCodeLocationOrigin(location), "__repository__")
        return dg.DagsterRun(job, remote_job_origin=RemoteJobOrigin(place, job))

    found = [launched("crawl", "ours"), launched("crawl", "theirs"), launched("report", "ours")]
    assert [is_ours(run, home, "ours") for run in found] == [True, False, False]


def test_the_first_releases_runs_are_known_by_the_ledger(home, instance, tmp_path):
    released = add_crawl(instance, home, "shop.1", {"crawl": "shop.1"})
    run_everything(instance, tmp_path / "mistyped")
    assert statuses(instance, released) == ["SUCCESS", "STARTED"]
    run_everything(instance, home.path)
    assert statuses(instance, released) == ["SUCCESS", "FAILURE"]
    reset(home)
    run_everything(instance, home.path)
    assert (statuses(instance, released), keys(instance)) == ([None, None], [[], []])


def test_a_re_executed_run_is_not_failed_for_its_parents_dead_owner(home, instance, monkeypatch):
    monkeypatch.setattr(runs, "STARTING_SECONDS", 3600)
    parent, killed = add_crawl(instance, home, "shop.1")
    tags = instance.get_run_by_id(parent).tags
    lineage = {"parent_run_id": parent, "root_run_id": parent}
    child = instance.add_run(dg.DagsterRun("crawl", status=Status.STARTING, tags=tags, **lineage))
    runs.end_abandoned_runs(instance, home)
    assert statuses(instance, [killed, child.run_id]) == ["FAILURE", "STARTING"]
