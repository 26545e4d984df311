import os
import signal
from contextlib import ExitStack

import dagster as dg
import pytest
from cryptography.fernet import Fernet
from dagster._core.test_utils import create_run_for_test
from dagster_celery.tags import DAGSTER_CELERY_TASK_ID_TAG

from crawl_assets.app.up import worker
from crawl_assets.app.up.node import Member
from crawl_assets.defs.instance.launcher import Launcher
from crawl_assets.defs.instance.postgres import open_storages
from crawl_assets.defs.sensors import runs
from crawl_assets.engine import names
from crawl_assets.engine.lifecycle import pause_crawl, submit_to_fleet
from crawl_assets.engine.scheduled import start_unattended
from crawl_assets.errors import CrawlError, InputError
from crawl_assets.settings import read_settings
from crawl_assets.store import fleet
from crawl_assets.store.home import open_home
from crawl_assets.store.ledger.due import due_steps
from tests.support import services
from tests.support.applying import apply_job
from tests.support.cluster import fleet_env
from tests.support.unattended import eventually

pytestmark = pytest.mark.slow


@pytest.fixture
def join(crawler, tmp_path, monkeypatch):
    services.use(monkeypatch, fleet_env(tmp_path, tmp_path / "lake"), crawler)
    with ExitStack() as stack:

        def join(name, role="worker", slots=1):
            home = stack.enter_context(open_home(tmp_path / name))
            Member(home, role, slots, name).report(is_ready=True)
            return home

        yield join


def test_half_a_configuration_refuses_to_start(crawler):
    crawler.env["CRAWL_BROKER_URL"] = "redis://127.0.0.1:1/0"
    error = crawler.cli("up", "--role", "worker", exits=2).stderr
    assert all(name in error for name in ("LEDGER_URL", "LAKE_URL", "SECRET_KEY_FILE"))
    assert "--role" in crawler.cli("up", exits=2).stderr
    assert not crawler.home.exists()


@pytest.mark.parametrize("url", ["amqp://host", "redis://", "redis://:hunter2@h:x", "redis://h/db"])
def test_bad_broker_url_is_refused_and_not_shown(monkeypatch, url):
    monkeypatch.setenv("CRAWL_BROKER_URL", url)
    with pytest.raises(InputError, match="cannot be read") as refusal:
        fleet.broker_url(read_settings())
    assert "hunter2" not in str(refusal.value)


@pytest.mark.fleet
def test_node_that_does_not_fit_the_live_ones_cannot_join(join, tmp_path, monkeypatch):
    home = join("first", "control", 0)
    with pytest.raises(InputError, match="control node first is live"):
        join("second", "control")
    (other_key := tmp_path / "other.key").write_bytes(Fernet.generate_key())
    for name, value, cause in (
        ("CRAWL_LAKE_URL", tmp_path / "other", "another lake"),
        ("CRAWL_SECRET_KEY_FILE", other_key, "another key"),
        ("CRAWL_SECRET_KEY_FILE", tmp_path / "none", "cannot be read"),
    ):
        with monkeypatch.context() as patch, pytest.raises(InputError, match=cause):
            patch.setenv(name, str(value))
            join("worker")
    with services.redis().down(), pytest.raises(CrawlError, match=r"broker .* cannot be used"):
        join("worker")
    join("worker", slots=3)
    assert [node.node for node in fleet.live_nodes(home)] == ["first", "worker"]
    assert fleet.ready_slots(home) == 3


@pytest.mark.fleet
def test_nodes_that_start_together_with_two_lakes_cannot_both_join(join, tmp_path, monkeypatch):
    with open_home(tmp_path / "slow") as slow:
        monkeypatch.setenv("CRAWL_LAKE_URL", str(tmp_path / "other"))
        join("quick")
        with pytest.raises(InputError, match="quick is live with another lake"):
            Member(slow, "worker", 1, "slow")


@pytest.mark.fleet
@pytest.mark.parametrize("forgotten", ["CRAWL_LAKE_URL", "CRAWL_LEDGER_URL"])
def test_terminal_with_half_the_settings_starts_no_crawl(join, crawler, serve, forgotten):
    home, site = join("worker"), serve({})
    del crawler.env[forgotten], crawler.env["CRAWL_BROKER_URL"]
    assert f"Set {forgotten}" in crawler.cli("run", site.url(), exits=2).stderr
    assert (home.ledger.crawls.all(), site.hits) == ([], [])
    assert not any(path.startswith("crawl=") for path in home.lake.walk(""))


@pytest.mark.fleet
def test_a_worker_that_cannot_reach_the_ledger_takes_no_runs(join, monkeypatch):
    said = []
    celery = worker.Worker(join("cut off"), "cut off", 1, said.append)
    try:
        eventually(lambda: celery.poll() or celery.is_ready)
        with monkeypatch.context() as patch:
            patch.setattr(worker, "CUT_OFF_SECONDS", -1)
            eventually(lambda: celery.poll() or said)
            celery._service.due_at = 0
            celery.poll()
            assert celery._service.process is None
        celery.poll()
        assert celery._service.process
    finally:
        celery._service.kill()


@pytest.mark.fleet
def test_scheduled_and_paused_crawls_go_to_the_workers(join, crawler):
    home = join("worker")
    apply_job(crawler, "https://a.example/")
    name = start_unattended(home, "test", from_targets=False, once="tick", warn=print)

    def due():
        return [step.kind for step in due_steps(home.ledger, home.liveness.living())]

    submit_to_fleet(home, name)
    assert due() == ["group"]
    pause_crawl(home, name)
    with pytest.raises(InputError, match="is paused"):
        submit_to_fleet(home, name, may_revive=False)
    submit_to_fleet(home, name)
    assert due() == ["group"]


@pytest.mark.fleet
def test_command_says_what_it_waits_for_and_ctrl_c_pauses_the_crawl(join, crawler):
    home = join("control", "control", 0)
    exports = [{"table": "pages", "format": "csv", "to": "pages.csv"}]
    job = crawler.job_file("https://a.example/", exports=exports)
    command = crawler.start("run", job, "--progress", "text")
    assert "pages.csv will be written on a worker's disk" in command.stderr.readline()
    assert "Waiting for a worker node" in command.stderr.readline()
    command.send_signal(signal.SIGINT)
    assert "crawl resume" in command.communicate(timeout=300)[1]
    (crawl,) = home.ledger.crawls.all()
    assert (command.returncode, crawl.state, crawl.driver) == (130, "paused", "sensors")


@pytest.mark.fleet
def test_dagster_signs_in_with_the_password_file(join, tmp_path, monkeypatch):
    (tmp_path / "password").write_text("p@ss/%41 word\r\n")
    monkeypatch.setenv("CRAWL_LEDGER_PASSWORD_FILE", str(tmp_path / "password"))
    run_storage, _, _ = open_storages(os.environ["CRAWL_LEDGER_URL"])
    assert run_storage.get_runs() == []
    with run_storage.connect() as connection:
        assert connection.connection.dbapi_connection.info.password == "p@ss/%41 word"


@pytest.mark.fleet
def test_the_uis_first_query_after_a_restart_of_postgres_is_answered(join):
    for storage in (storages := open_storages(os.environ["CRAWL_LEDGER_URL"])):
        storage.optimize_for_webserver(statement_timeout=61_000, pool_recycle=3600, max_overflow=1)
    run_storage, events, schedules = storages

    def ask():
        return run_storage.get_runs(), events.all_asset_keys(), schedules.all_instigator_state()

    before = ask()
    services.postgres().stop()
    services.postgres().start()
    assert ask() == before
    with run_storage.connect() as connection:
        assert connection.exec_driver_sql("SHOW statement_timeout").scalar() == "61s"


@pytest.mark.fleet
def test_run_is_ended_if_its_worker_has_gone_or_the_broker_lost_it(join, monkeypatch):
    home, launcher = join("idle"), Launcher(fleet.QUEUE, fleet.broker_url(read_settings()))
    monkeypatch.setattr(runs, "UNCLAIMED_SECONDS", -1)
    with dg.DagsterInstance.ephemeral() as instance:

        def launched(tags):
            status, tags = dg.DagsterRunStatus.STARTING, tags | {names.HOME_TAG: home.id}
            return create_run_for_test(instance, "crawl_cell", tags=tags, status=status)

        def failed():
            runs.end_abandoned_runs(instance, home)
            return [instance.get_run_by_id(run.run_id).is_failure for run in made]

        made = [launched({names.RUNNER_TAG: owner}) for owner in (home.liveness.owner, "dead")]
        for priority in (0, 5):
            task = launcher.celery.send_task("any", priority=priority, ignore_result=True)
            made.append(launched({DAGSTER_CELERY_TASK_ID_TAG: task.id}))
        assert failed() == [False, True, False, False]  # a free slot does not prove them lost
        services.redis().stop()
        services.redis().start()
        assert failed() == [False, True, True, True]
