"""Dagster's storage in the ledger's PostgreSQL database, under a schema of its own."""

from functools import cache

import sqlalchemy as sa
from dagster_postgres import PostgresEventLogStorage, PostgresRunStorage, PostgresScheduleStorage

from crawl_assets.store.ledger.postgres import connection_settings

SCHEMA = "dagster"
# A process that is frozen inside a transaction must not keep its rows from the others.
_OPTIONS = f"-c search_path={SCHEMA} -c idle_in_transaction_session_timeout=20s"
_LOCK = int.from_bytes(b"dagster")
_MADE = "made by crawl-assets"
Storages = tuple[PostgresRunStorage, PostgresEventLogStorage, PostgresScheduleStorage]


def _url(ledger_url: str) -> str:
    query = {"connect_timeout": "10", "tcp_user_timeout": "25000"} | connection_settings(ledger_url)
    query["options"] = f"{query.get('options', '')} {_OPTIONS}".strip()
    user, password, name = (query.pop(key, None) for key in ("user", "password", "dbname"))
    url = sa.URL.create("postgresql+psycopg2", user or "", password, database=name, query=query)
    return url.render_as_string(hide_password=False)


class _Pooled:
    postgres_url: str

    def optimize_for_webserver(
        self, statement_timeout: int, pool_recycle: int, max_overflow: int
    ) -> None:
        """The stock pool would answer with an error for each connection that a restart had cut."""
        url = sa.make_url(self.postgres_url)
        options = f"{url.query['options']} -c statement_timeout={statement_timeout}"
        self._engine = _pool(url.update_query_dict({"options": options}))


class _Runs(_Pooled, PostgresRunStorage):
    def has_run_stats_index_cols(self) -> bool:
        """The stock method reads the catalogue for every query. These tables were made with it."""
        return True


class _EventLog(_Pooled, PostgresEventLogStorage):
    pass


class _Schedules(_Pooled, PostgresScheduleStorage):
    pass


def _pool(url: str | sa.URL) -> sa.Engine:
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
