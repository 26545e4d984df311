"""A job's dataset as it is stored: what the site holds now, as best known.

Its files are filed under `JOB.current`, apart from every crawl, so no eviction reaches them. Those
that the last publication displaced stay until the next, so that it can be made again.
"""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from crawl_assets.errors import StaleWriterError
from crawl_assets.store.lake.interface import Lake
from crawl_assets.store.ledger import Ledger
from crawl_assets.store.ledger.files import File
from crawl_assets.store.tables.columns import BIGINT, TEXT, Column, Table, as_text
from crawl_assets.store.tables.records import RecordTable, table_of
from crawl_assets.store.tables.sources import no_rows, source
from crawl_assets.store.tables.stored import (
    CURRENT_PREFIX,
    DATASET_SUFFIX,
    PRIOR_PREFIX,
    RECORDS_PREFIX,
)
from crawl_assets.store.warehouse import identifier


def filed_under(job: str) -> str:
    return job + DATASET_SUFFIX


def as_type(column: Column, kind: str) -> str:
    """Null where a retyped field's old value does not fit. A bare cast would round a fraction."""
    name = identifier(column.name)
    if column.type == kind:
        return name
    if kind == TEXT:
        return as_text(column)
    if kind.endswith("]") and not column.type.endswith("]"):
        return f"if({name} IS NULL, NULL, [{as_type(column, kind[:-2])}])"
    if column.type.endswith("]") and not kind.endswith("]"):
        name += "[1]"
    value = f"TRY_CAST({name} AS {kind})"
    if kind == BIGINT:
        return f"if({value} = TRY_CAST({name} AS DECIMAL(30,10)), {value}, NULL)"
    return value


def by_layout(files: Iterable[File]) -> list[list[File]]:
    groups: dict[str | None, list[File]] = {}
    for file in files:
        groups.setdefault(file.columns, []).append(file)
    return list(groups.values())


@dataclass(frozen=True)
class Dataset:
    """One state of a job's dataset. Each file's kind is the name of the table that it holds."""

    lake: Lake
    files: tuple[File, ...] = ()

    def of(self, kind: str) -> list[File]:
        return [file for file in self.files if file.kind == kind]

    def count(self, kind: str) -> int:
        return sum(file.rows for file in self.of(kind))

    @property
    def items(self) -> set[str]:
        kinds = (file.kind for file in self.files if file.kind.startswith(RECORDS_PREFIX))
        return {kind.removeprefix(RECORDS_PREFIX) for kind in kinds}

    def rows(self, table: Table) -> str:
        """SQL for a table. Records take the columns and types that it gives."""
        files = self.of(table.name)
        if not isinstance(table, RecordTable):
            return source(self.lake, table, files)
        parts = []
        for alike in by_layout(files):
            written = table_of(alike[0])
            had = {column.name.lower(): column for column in written.columns}
            columns = []
            for name, kind in table.types.items():
                was = had.get(name.lower())
                value = as_type(was, kind) if was else "NULL"
                columns.append(f"{value}::{kind} {identifier(name)}")
            parts.append(f"SELECT {', '.join(columns)} FROM {source(self.lake, written, alike)}")
        return f"({' UNION ALL '.join(parts)})" if parts else no_rows(table)

    def only(self, table: Table) -> "Dataset":
        """The files that were written in just this table's layout."""
        own = (file for file in self.of(table.name) if file.columns == table.layout)
        return replace(self, files=tuple(own))


def _as_tables(files: Iterable[File]) -> tuple[File, ...]:
    return tuple(replace(file, kind=file.kind.partition(".")[2]) for file in files)


def dataset_in(lake: Lake, files: Iterable[File]) -> Dataset:
    """Of a job's files, as the ledger names them."""
    return Dataset(lake, _as_tables(f for f in files if f.kind.startswith(CURRENT_PREFIX)))


def current_dataset(ledger: Ledger, lake: Lake, job: str) -> Dataset:
    return dataset_in(lake, ledger.files.live(filed_under(job)))


class Publication:
    """One reading of a job's dataset, and the one transaction that replaces it."""

    def __init__(self, ledger: Ledger, lake: Lake, job: str) -> None:
        self._ledger, self._lake, self._job = ledger, lake, job
        with ledger.read():
            self._files = ledger.files.live(filed_under(job))
            self._last: Mapping[str, str | list[str]] = json.loads(
                ledger.settings.get(f"dataset {job}") or "{}"
            )
        self.current = dataset_in(lake, self._files)

    @property
    def last_crawl(self) -> str:
        return str(self._last.get("crawl", ""))

    def is_by(self, crawl: str) -> bool:
        """Whether that crawl published last, and what it displaced is whole."""
        kinds = (CURRENT_PREFIX, PRIOR_PREFIX)
        whole = {file.path for file in self._files if file.kind.startswith(kinds)}
        return self._last.get("crawl") == crawl and whole.issuperset(self._last["before"])

    def before(self, crawl: str) -> Dataset:
        """What a crawl is compared with, also when it is finished a second time."""
        if not self.is_by(crawl):
            return self.current
        paths = set(self._last["before"])
        return Dataset(self._lake, _as_tables(f for f in self._files if f.path in paths))

    def amend(self, after: Dataset) -> None:
        """Commit other files for the same publication."""
        self.commit(self.last_crawl, self.before(self.last_crawl), after)

    def commit(self, crawl: str, before: Dataset, after: Dataset) -> None:
        ledger = self._ledger
        wanted = {file.path: replace(file, kind=PRIOR_PREFIX + file.kind) for file in before.files}
        wanted |= {f.path: replace(f, kind=CURRENT_PREFIX + f.kind) for f in after.files}
        with ledger.write():
            if set(ledger.files.live(filed_under(self._job))) != set(self._files):
                raise DatasetChangedError(f"Another crawl has published {self._job} meanwhile.")
            ledger.files.retire([file for file in self._files if file.path not in wanted])
            named = set(self._files)
            ledger.files.add(file for file in wanted.values() if file not in named)
            last = {"crawl": crawl, "before": [file.path for file in before.files]}
            ledger.settings.put(f"dataset {self._job}", json.dumps(last))


class DatasetChangedError(StaleWriterError):
    """The work is good, and can be published on top of what is there now."""
