"""Dagster's storage in the ledger's PostgreSQL database, under a schema of its own."""

from functools import cache
from typing import Any

import sqlalchemy as sa
from dagster_postgres import PostgresEventLogStorage, PostgresRunStorage, PostgresScheduleStorage
from sqlalchemy.dialects import registry
from sqlalchemy.dialects.postgresql.psycopg2 import PGDialect_psycopg2

from crawl_assets.store.ledger.postgres import connection_settings

SCHEMA = "dagster"
# A process that is frozen inside a transaction must not keep its rows from the others.
_SESSION = f"SET search_path = {SCHEMA}; SET idle_in_transaction_session_timeout = '20s'"
_LOCK = int.from_bytes(b"dagster")
_MADE = "made by crawl-assets"
Storages = tuple[PostgresRunStorage, PostgresEventLogStorage, PostgresScheduleStorage]


def _run(connection: Any, statement: str) -> None:
    with connection.cursor() as cursor:
        cursor.execute(statement)
    connection.commit()


class Dialect(PGDialect_psycopg2):
    """The stock classes take only a URL, and a pooler refuses settings among its `options`."""

    supports_statement_cache = True

    def connect(self, *arguments: Any, **keywords: Any) -> Any:
        connection = super().connect(*arguments, **keywords)
        _run(connection, _SESSION)
        return connection


registry.register("postgresql.crawl_history", __name__, "Dialect")


def _url(ledger_url: str) -> str:
    query = {"connect_timeout": "10", "tcp_user_timeout": "25000"} | connection_settings(ledger_url)
    user, password, name = (query.pop(key, None) for key in ("user", "password", "dbname"))
    url = sa.URL.create(
        "postgresql+crawl_history", user or "", password, database=name, query=query
    )
    return url.render_as_string(hide_password=False)


class _Pooled:
    postgres_url: str

    def optimize_for_webserver(
        self, statement_timeout: int, pool_recycle: int, max_overflow: int
    ) -> None:
        """The stock pool would answer with an error for each connection that a restart had cut."""
        self._engine = _pool(self.postgres_url)
        limit = f"SET statement_timeout = {int(statement_timeout)}"
        sa.event.listen(self._engine, "connect", lambda connection, _: _run(connection, limit))


class _Runs(_Pooled, PostgresRunStorage):
    def has_run_stats_index_cols(self) -> bool:
        """The stock method reads the catalogue for every query. These tables were made with it."""
        return True


class _EventLog(_Pooled, PostgresEventLogStorage):
    pass


class _Schedules(_Pooled, PostgresScheduleStorage):
    pass


def _pool(url: str) -> sa.Engine:
    return sa.create_engine(
        url, isolation_level="AUTOCOMMIT", pool_size=2, max_overflow=-1, pool_pre_ping=True
    )


def _open(url: str, *, create: bool) -> Storages:
    return _Runs(url, create), _EventLog(url, create), _Schedules(url, create)


def _create(engine: sa.Engine, url: str) -> None:
    """One node at a time. The schema gets its comment once all of its tables are there."""
    mark = f"SELECT obj_description(to_regnamespace('{SCHEMA}'), 'pg_namespace')"
    with engine.connect() as connection:
        run = connection.exec_driver_sql
        if run(mark).scalar():
            return
        run(f"SELECT pg_advisory_lock({_LOCK})")
        try:
            if not run(mark).scalar():
                run(f"CREATE SCHEMA IF NOT EXISTS {SCHEMA}")
                _open(url, create=True)
                run(f"COMMENT ON SCHEMA {SCHEMA} IS '{_MADE}'")
        finally:
            run(f"SELECT pg_advisory_unlock({_LOCK})")


@cache
def _engine(url: str) -> sa.Engine:
    """One for the process. The stock classes connect anew for each statement."""
    engine = _pool(url)
    _create(engine, url)
    return engine


def open_storages(ledger_url: str) -> Storages:
    url = _url(ledger_url)
    storages = _open(url, create=False)
    for storage in storages:
        storage._engine = _engine(url)
    return storages
