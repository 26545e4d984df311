"""Dagster's SQLite storage, kept in the crawl home and made fast enough for a crawl's events."""

import fcntl
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import sqlalchemy as sa
from dagster import Field, StringSource
from dagster._core.storage.event_log import ConsolidatedSqliteEventLogStorage
from dagster._core.storage.event_log.polling_event_watcher import SqlPollingEventWatcher
from dagster._core.storage.legacy_storage import CompositeStorage
from dagster._core.storage.runs import SqliteRunStorage
from dagster._core.storage.schedules import SqliteScheduleStorage
from dagster._core.storage.sqlite import create_db_conn_string
from dagster._serdes import ConfigurableClassData

from crawl_assets.settings import read_settings
from crawl_assets.store.home import DAGSTER_FOLDER, home_path


class _KeptEngine:
    """The stock classes make a new engine, and sync the disk, for each statement.

    A power cut may lose the last events here. The ledger is the record of what is committed.
    """

    _conn_string: str

    @cached_property
    def _engine(self) -> sa.Engine:
        engine = sa.create_engine(self._conn_string, connect_args={"timeout": 60}, max_overflow=-1)
        sa.event.listen(engine, "connect", lambda db, _: db.execute("PRAGMA synchronous = NORMAL"))
        return engine

    @contextmanager
    def _connect(self) -> Iterator[sa.Connection]:
        with self._engine.begin() as connection:
            yield connection


class _Runs(_KeptEngine, SqliteRunStorage):
    connect = _KeptEngine._connect

    def dispose(self) -> None:
        self._engine.dispose()


class _EventLog(_KeptEngine, ConsolidatedSqliteEventLogStorage):
    def has_table(self, table_name: str) -> bool:
        with self._connect() as connection:
            return self._engine.dialect.has_table(connection, table_name)

    # The stock watcher waits for the main file to change, which open connections put off.
    @cached_property
    def _watcher(self) -> SqlPollingEventWatcher:
        return SqlPollingEventWatcher(self)

    def watch(self, run_id: str, cursor: str | None, callback: Any) -> None:
        self._watcher.watch_run(run_id, cursor, callback)

    def end_watch(self, run_id: str, handler: Any) -> None:
        self._watcher.unwatch_run(run_id, handler)

    def dispose(self) -> None:
        self._watcher.close()
        self._engine.dispose()


def _create(folder: Path) -> None:
    """Built aside and renamed, so that neither a kill nor a second process finds it half made."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    draft = folder.with_suffix(".new")
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            shutil.rmtree(draft, ignore_errors=True)
            for make in (_Runs.from_local, _EventLog, SqliteScheduleStorage.from_local):
                make(str(draft)).dispose()
            draft.rename(folder)


class HomeStorage(CompositeStorage):
    @classmethod
    def config_type(cls) -> dict[str, Any]:
        return {"home": Field(StringSource, is_required=False, description="Else CRAWL_HOME.")}

    @classmethod
    def from_config_value(
        cls, inst_data: ConfigurableClassData | None, config_value: Mapping[str, Any]
    ) -> Self:
        if (settings := read_settings()).has_postgres:
            from crawl_assets.defs.instance.postgres import open_storages

            return cls(*open_storages(settings.ledger_url), inst_data=inst_data)
        folder = Path(config_value.get("home") or home_path()) / DAGSTER_FOLDER / "history"
        if not folder.exists():
            _create(folder)
        # Opened directly: `from_local` would read all of Dagster's migrations, each time.
        runs = _Runs(create_db_conn_string(str(folder), "runs"))
        schedules = SqliteScheduleStorage(create_db_conn_string(str(folder), "schedules"))
        events = _EventLog(str(folder))
        return cls(runs, events, schedules, inst_data=inst_data)
