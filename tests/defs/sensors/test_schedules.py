from datetime import UTC, datetime

import dagster as dg
import pytest
from dagster._core.test_utils import create_run_for_test

from crawl_assets import CrawlResource, dagster_definitions
from crawl_assets.cron import next_time
from crawl_assets.defs.crawl_job import crawl_job
from crawl_assets.defs.sensors.launch import MAX_TRIES
from crawl_assets.defs.sensors.schedules import nightly_schedule
from crawl_assets.engine.scheduled import Skipped, start_unattended
from crawl_assets.errors import InputError
from crawl_assets.store.home import open_home
from tests.support.applying import apply_job
from tests.support.ledger import force_crawl

URL = "https://a.example/"


def asked_by(request):
    return request.run_config["ops"]["carry_levels"]["config"]


def start(home, request):
    asked = asked_by(request)
    return start_unattended(
        home, asked["applied"], from_targets=asked["from_targets"], once=asked["once"], warn=print
    )


def nightly_tick(instance, day=1):
    context = dg.build_schedule_context(instance, datetime(2030, 1, day, 4, tzinfo=UTC))
    return nightly_schedule(crawl_job).evaluate_tick(context)


def loaded():
    """As `crawl up` would have them now."""
    return dagster_definitions(jobs_of=CrawlResource()).get_repository_def()


def tick_at(instance, moment):
    repository, time = loaded(), datetime.fromisoformat(f"2030-{moment}Z")
    context = dg.build_schedule_context(instance, time, repository_def=repository)
    return repository.get_schedule_def("crawl_test_schedule").evaluate_tick(context)


def retries(instance, repository=None):
    repository = repository or loaded()
    context = dg.build_sensor_context(instance, repository_def=repository)
    return repository.get_sensor_def("lost_ticks").evaluate_tick(context).run_requests


def launched(instance, request, status=dg.DagsterRunStatus.FAILURE):
    asked = {"tags": request.tags, "run_config": request.run_config}
    return create_run_for_test(instance, "crawl_test", status=status, **asked)


def alerts(home):
    return [alert.facts["event"] for alert in home.ledger.outbox.due()]


def test_nightly_is_at_four_unless_configured(monkeypatch):
    def when():
        schedule = nightly_schedule(crawl_job)
        return schedule.cron_schedule, schedule.execution_timezone

    assert when() == ("0 4 * * *", "UTC")
    monkeypatch.setenv("CRAWL_NIGHTLY_AT", "02:30")
    monkeypatch.setenv("CRAWL_NIGHTLY_TIMEZONE", "Europe/Paris")
    assert when() == ("30 2 * * *", "Europe/Paris")


def test_nightly_starts_one_crawl_a_job_and_skips_those_still_running(crawler, home, instance):
    assert "No target" in nightly_tick(instance).skip_message
    apply_job(crawler, name="shop")
    home.ledger.targets.add("shop", [URL, f"{URL}b"])
    home.ledger.targets.add("targets", [URL])

    shop, built_in = (start(home, request) for request in nightly_tick(instance).run_requests)

    assert home.ledger.crawls.get(shop).options.max_depth == 0
    assert f"{shop} is still running" in nightly_tick(instance, 2).skip_message
    force_crawl(home.ledger, built_in, state="done")
    assert [asked_by(r)["applied"] for r in nightly_tick(instance, 3).run_requests] == ["targets"]


def test_an_applied_job_has_a_schedule_of_its_own_until_it_is_taken_out(crawler, home):
    apply_job(crawler, URL, schedule={"cron": "0 4 * * *", "timezone": "Asia/Tokyo"})
    schedule = loaded().get_schedule_def("crawl_test_schedule")
    assert (schedule.cron_schedule, schedule.execution_timezone) == ("0 4 * * *", "Asia/Tokyo")
    assert (schedule.job_name, schedule.default_status.name) == ("crawl_test", "RUNNING")
    apply_job(crawler, URL)
    assert not loaded().has_schedule_def("crawl_test_schedule")


@pytest.mark.parametrize(
    ("cron", "day"), [("0 4 * * 5L", 25), ("0 4 LW * *", 31), ("0 4 */10 * 1", 21)]
)
def test_days_that_dagster_does_not_read_are_kept_for_a_job_and_refused_for_nightly(
    crawler, instance, monkeypatch, cron, day
):
    apply_job(crawler, URL, schedule={"cron": cron})
    ticks = [tick_at(instance, f"01-{n}T04:00") for n in (day - 7, day)]
    assert [len(tick.run_requests) for tick in ticks] == [0, 1]
    monkeypatch.setenv("CRAWL_NIGHTLY_AT", cron)
    with pytest.raises(InputError, match="CRAWL_NIGHTLY_AT"):
        nightly_schedule(crawl_job)


def test_the_next_time_is_ahead_in_the_hour_that_autumn_repeats():
    second_0210 = datetime(2030, 10, 27, 1, 10, tzinfo=UTC).timestamp()
    next_night = datetime(2030, 10, 28, 1, 30, tzinfo=UTC).timestamp()
    assert next_time("30 2 * * *", "Europe/Paris", second_0210) == next_night


def test_a_tick_makes_one_crawl_and_waits_for_a_live_one_but_not_for_a_dead_one(
    crawler, home, stored_instance
):
    instance = stored_instance
    apply_job(crawler, URL, schedule={"cron": "@hourly"})
    (first,) = tick_at(instance, "01-01T01:00").run_requests
    queued = launched(instance, first, dg.DagsterRunStatus.STARTING)
    assert "still waiting" in tick_at(instance, "01-01T02:00").skip_message
    instance.report_run_failed(queued)

    def begin(by, once):
        return start_unattended(by, "test", from_targets=False, once=once, warn=print)

    with open_home(home.path) as owner:
        crawl = begin(owner, first.tags["crawl/tick"])
        assert retries(instance) == []
        assert f"{crawl} is still running" in tick_at(instance, "01-01T03:00").skip_message
    (later,) = tick_at(instance, "01-01T04:00").run_requests
    assert begin(home, later.tags["crawl/tick"]) == crawl
    force_crawl(home.ledger, crawl, state="done")
    with pytest.raises(Skipped, match="already"):
        begin(home, first.tags["crawl/tick"])


def test_only_the_newest_lost_tick_is_tried_again_and_giving_up_is_an_alert(
    crawler, home, instance
):
    apply_job(crawler, URL, schedule={"cron": "@hourly"})
    for hour in ("01", "02", "03"):
        (request,) = tick_at(instance, f"01-01T{hour}:00").run_requests
        launched(instance, request)
    repository, keys = loaded(), set()
    for _ in range(MAX_TRIES - 1):
        (again,) = retries(instance, repository)
        assert (again.job_name, again.run_config) == ("crawl_test", request.run_config)
        keys.add(again.run_key)
        launched(instance, again)
    assert (len(keys), alerts(home)) == (MAX_TRIES - 1, [])
    assert (retries(instance, repository), alerts(home)) == ([], ["schedule.failed"])

    (request,) = tick_at(instance, "01-01T04:00").run_requests
    launched(instance, request)
    apply_job(crawler, URL)
    assert (retries(instance), alerts(home)) == ([], ["schedule.failed"] * 2)


def test_a_project_that_does_not_load_an_applied_schedule_is_told(crawler, home, instance):
    apply_job(crawler, URL, schedule={"cron": "@hourly"})
    retries(instance, dagster_definitions().get_repository_def())
    assert "jobs_of" in home.ledger.outbox.due()[0].facts["text"]


def test_scheduled_crawl_that_cannot_start_raises_an_alert(crawler, home):
    apply_job(crawler)
    with pytest.raises(InputError, match="no seeds"):
        start_unattended(home, "test", from_targets=False, once="tick", warn=print)
    assert [alert.facts["event"] for alert in home.ledger.outbox.due()] == ["schedule.failed"]


@pytest.mark.parametrize(
    ("schedule", "cause"),
    [
        ({"cron": "4am"}, "schedule.cron: .*five fields"),
        ({"cron": "0 25 * * *"}, "schedule.cron: .*hour"),
        ({"cron": "0 0 30 2 *"}, "schedule.cron"),
        ({"cron": "0 4 * * *", "timezone": "Paris"}, "schedule.timezone"),
    ],
)
def test_bad_schedule_is_refused_with_its_key(crawler, schedule, cause):
    with pytest.raises(InputError, match=cause):
        apply_job(crawler, URL, schedule=schedule)
