from datetime import UTC, datetime

import dagster as dg
import pytest
from dagster._core.test_utils import create_run_for_test

from crawl_assets.defs.crawl_job import crawl_job
from crawl_assets.defs.sensors.schedules import job_schedules_sensor, nightly_schedule
from crawl_assets.engine.scheduled import Skipped, start_applied
from crawl_assets.errors import InputError
from crawl_assets.store.ledger.database import Database
from tests.support.applying import apply_job
from tests.support.ledger import force_crawl

URL = "https://a.example/"


def asked_by(request):
    return request.run_config["ops"]["carry_levels"]["config"]


def start(home, request):
    asked = asked_by(request)
    return start_applied(
        home, asked["applied"], from_targets=asked["from_targets"], once=asked["once"], warn=print
    )


def nightly_tick(instance, day=1):
    context = dg.build_schedule_context(instance, datetime(2030, 1, day, 4, tzinfo=UTC))
    return nightly_schedule(crawl_job).evaluate_tick(context)


@pytest.fixture
def tick_at(instance, monkeypatch):
    sensor, cursor = job_schedules_sensor(crawl_job), None

    def tick_at(moment):
        nonlocal cursor
        now = datetime.fromisoformat(f"2030-{moment}Z").timestamp()
        monkeypatch.setattr(Database, "now", lambda _: now)
        result = sensor.evaluate_tick(dg.build_sensor_context(instance, cursor=cursor))
        cursor = result.cursor
        return result

    return tick_at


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


def test_jobs_schedule_follows_its_zone_and_makes_up_for_downtime_once(crawler, home, tick_at):
    apply_job(crawler, URL, schedule={"cron": "0 4 * * *", "timezone": "Asia/Tokyo"})
    moments = ("01-01T12:00", "01-01T18:59", "01-01T19:00", "01-01T19:01", "01-09T12:00")
    assert [len(tick_at(moment).run_requests) for moment in moments] == [0, 0, 1, 0, 1]
    apply_job(crawler, URL)
    assert tick_at("02-01T00:00").run_requests == []


def test_tick_makes_one_crawl_even_if_its_run_is_killed_or_repeated(
    crawler, home, instance, tick_at
):
    apply_job(crawler, URL, schedule={"cron": "@hourly"})
    tick_at("01-01T00:30")
    (first,) = tick_at("01-01T01:00").run_requests
    killed = {"tags": first.tags, "run_config": first.run_config}
    create_run_for_test(instance, "crawl", status=dg.DagsterRunStatus.FAILURE, **killed)

    (second,) = tick_at("01-01T01:01").run_requests
    crawl = start(home, second)

    assert second.run_key != first.run_key
    assert tick_at("01-01T01:02").run_requests == []
    assert f"{crawl} is still running" in tick_at("01-01T02:00").skip_message
    force_crawl(home.ledger, crawl, state="done")
    with pytest.raises(Skipped, match="already"):
        start(home, first)


def test_scheduled_crawl_that_cannot_start_raises_an_alert(crawler, home):
    apply_job(crawler)
    with pytest.raises(InputError, match="no seeds"):
        start_applied(home, "test", from_targets=False, once="tick", warn=print)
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
