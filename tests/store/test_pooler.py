"""The ledger and Dagster's storage behind a real PgBouncer."""

from contextlib import ExitStack, closing

import pytest

from crawl_assets.app.cli import doctor_checks
from crawl_assets.defs.history import own_instance
from crawl_assets.errors import InputError
from crawl_assets.store.ledger import Ledger
from tests.support import services
from tests.support.crawler import page

pytestmark = pytest.mark.services


@pytest.fixture
def pooler(crawler, monkeypatch):
    def start(*settings):
        env = stack.enter_context(closing(services.PgBouncer(*settings))).start().fresh()
        services.use(monkeypatch, env, crawler)
        return env["CRAWL_LEDGER_URL"]

    with ExitStack() as stack:
        yield start


def faults():
    return {found.check: found.fix for found in doctor_checks.examine() if found.status == "failed"}


def test_a_crawl_and_its_run_are_recorded_in_session_mode(crawler, serve, pooler):
    pooler("pool_mode = session")
    crawler.cli("run", crawler.job_file(serve({"/": page()}).url()))
    with own_instance(crawler.home) as instance:
        instance.optimize_for_webserver(1234, 60, 1)
        assert [run.status.value for run in instance.get_runs()] == ["SUCCESS"]
        with instance.run_storage.connect() as connection:
            settings = "SELECT current_schema(), current_setting('statement_timeout')"
            assert connection.exec_driver_sql(settings).one() == ("dagster", "1234ms")
    assert faults() == {}


def test_doctor_names_a_pooler_in_transaction_mode(pooler):
    pooler("pool_mode = transaction")
    assert "pool_mode to session" in faults()["ledger"]


def test_the_password_itself_does_not_go_to_a_server_that_was_not_verified(pooler):
    url = pooler("auth_type = plain")
    with pytest.raises(InputError, match="sslmode=verify-full"):
        Ledger(url)
    assert "backup" not in faults()["ledger"]
    Ledger(f"{url}?require_auth=password").close()
