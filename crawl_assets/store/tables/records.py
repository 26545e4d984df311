"""An item's table, whose columns the job decides."""

import json
from dataclasses import dataclass
from functools import cached_property

from crawl_assets.store.ledger.files import File
from crawl_assets.store.tables.columns import Column, Table
from crawl_assets.store.tables.stored import (
    RECORD_HEAD,
    RECORD_TAIL,
    RECORDS_PREFIX,
    STAGED_PREFIX,
    STORED,
)


@dataclass(frozen=True)
class RecordTable(Table):
    @cached_property
    def layout(self) -> str:
        """The fields themselves, so that a file can be read without the job that wrote it."""
        fields = self.columns[len(RECORD_HEAD) : -len(RECORD_TAIL)]
        return json.dumps({column.name: column.type for column in fields})


def record_table(item: str, fields: dict[str, str]) -> Table:
    columns = (Column(name, kind, f"The job's field {name}.") for name, kind in fields.items())
    return RecordTable(
        RECORDS_PREFIX + item, f"A record of item {item}.", (*RECORD_HEAD, *columns, *RECORD_TAIL)
    )


def table_of(file: File) -> Table:
    if file.kind.startswith((RECORDS_PREFIX, STAGED_PREFIX)):
        return record_table(file.kind.partition(".")[2], json.loads(file.columns or ""))
    return STORED[file.kind]
