"""What only a ledger on a server can meet."""

import threading
import time
from contextlib import closing

import pytest
import sqlalchemy as sa

from crawl_assets import retry
from crawl_assets.errors import CrawlError, InputError
from crawl_assets.store.ledger import Ledger, postgres, replay
from tests.support import services

pytestmark = pytest.mark.slow


@pytest.fixture
def url():
    return services.postgres().database()


@pytest.fixture
def ledger(url):
    with closing(Ledger(url)) as opened:
        yield opened


def cut_connections():
    services.postgres().execute(
        "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity "
        "WHERE application_name = 'crawl-assets'"
    )


@pytest.mark.services
def test_leases_go_by_the_servers_clock(ledger, monkeypatch):
    true = time.time()
    monkeypatch.setattr(time, "time", lambda: true + 86_400)
    ledger.owners.beat("me", "machine", 1)
    assert ledger.owners.beating_since(true - 600)
    assert not ledger.owners.beating_since(true + 3_600)


@pytest.mark.services
def test_a_transaction_outlasts_a_restart(ledger):
    server = services.postgres()
    with ledger.write():
        ledger.journal.append(["before"])
        assert ledger.journal.length() == 1
        server.stop()
        starting = threading.Timer(0.5, server.start)
        starting.start()
        ledger.journal.append(["after"])
    starting.join()
    assert list(ledger.journal.lines().values()) == ["before", "after"]


@pytest.mark.services
@pytest.mark.parametrize("has_arrived", [False, True])
def test_a_commit_that_is_never_answered_takes_effect_once(ledger, monkeypatch, has_arrived):
    ask = replay._ask

    def losing(connection, statement, rows):
        if statement.endswith("COMMIT"):
            monkeypatch.setattr(replay, "_ask", ask)
            if has_arrived:
                ask(connection, statement, rows)
            cut_connections()
        return ask(connection, statement, rows)

    monkeypatch.setattr(replay, "_ask", losing)
    ledger.change(sa.text("INSERT INTO journal_lines (line) VALUES ('once')"))
    assert replay._ask is ask
    assert list(ledger.journal.lines().values()) == ["once"]


@pytest.mark.services
def test_a_frozen_writer_is_cut_off_and_cannot_act_on_what_it_read(ledger, url, monkeypatch):
    monkeypatch.setattr(postgres, "IDLE_WRITER_SECONDS", 1)
    with closing(Ledger(url)) as other:
        with pytest.raises(sa.exc.OperationalError, match="changed it meanwhile"), ledger.write():
            assert ledger.settings.get("holder") is None
            other.settings.put("holder", "other")  # waits until the server ends the first
            ledger.settings.put("holder", "frozen")
        assert ledger.settings.get("holder") == "other"


@pytest.mark.services
def test_a_slow_writer_that_is_cut_off_goes_on_if_nothing_changed(ledger, url, monkeypatch):
    monkeypatch.setattr(postgres, "IDLE_WRITER_SECONDS", 0.1)
    with closing(Ledger(url)) as other, ledger.write():
        ledger.settings.put("holder", "slow")
        other.settings.put("word", "other")  # waits until the server ends the first
    assert ledger.settings.get("holder") == "slow"


@pytest.mark.services
def test_a_long_outage_is_an_error_and_leaves_the_ledger_usable(ledger, url, monkeypatch):
    monkeypatch.setattr(retry, "OUTAGE_SECONDS", 0.2)
    monkeypatch.setattr(retry, "FIRST_SECONDS", 0.2)
    with services.postgres().down():
        with pytest.raises(sa.exc.OperationalError):
            ledger.settings.put("word", "lost")
        with pytest.raises(CrawlError, match="cannot be opened: Connection refused"):
            Ledger(url)
    assert ledger.settings.get("word") is None


def test_waiting_ends_even_while_other_calls_get_through(monkeypatch):
    monkeypatch.setattr(retry, "OUTAGE_SECONDS", 0.2)
    waiting = retry.OutageRetry("a server", lambda error: True)

    def refused():
        waiting.call(lambda: "another's answer")
        raise ConnectionError

    with pytest.raises(ConnectionError):
        waiting.call(refused)


@pytest.mark.services
def test_a_password_may_come_from_a_file_and_is_never_shown(url, tmp_path, monkeypatch):
    server, name = services.postgres(), url.rpartition("/")[2]
    server.execute(f"CREATE USER {name} PASSWORD 'p@ss w/rd'")
    server.execute(f"ALTER DATABASE {name} OWNER TO {name}")
    server.ask_password_of(name)
    with pytest.raises(InputError, match="password authentication failed") as refusal:
        Ledger(url.replace("postgres@", f"{name}:Wr0ng@"))
    assert "Wr0ng" not in str(refusal.value)
    (tmp_path / "password").write_bytes(b"\xef\xbb\xbfp@ss w/rd\r\n")
    monkeypatch.setenv("CRAWL_LEDGER_PASSWORD_FILE", str(tmp_path / "password"))
    with closing(Ledger(url.replace("postgres@", f"{name}@"))) as ledger:
        assert ledger.rows(sa.text("SELECT current_user")) == [(name,)]


@pytest.mark.services
def test_a_wrong_address_is_named(url):
    with pytest.raises(InputError, match='database "absent" does not exist'):
        Ledger(services.postgres().url("absent"))
    with pytest.raises(InputError, match="cannot be read"):
        Ledger(f"{url}?nonsense=1")
    with pytest.raises(InputError, match="mysql is not supported"):
        Ledger("mysql://127.0.0.1/crawl")
