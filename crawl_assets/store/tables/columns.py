"""How a table is declared: once, for its Parquet files, its view and its documentation."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from crawl_assets.store.warehouse import identifier

if TYPE_CHECKING:
    import pyarrow as pa

TEXT, INT, BIGINT, BOOL = "VARCHAR", "INTEGER", "BIGINT", "BOOLEAN"
TIME, DOUBLE = "TIMESTAMPTZ", "DOUBLE"


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    description: str = ""  # a column without one is the program's own, and stays out of views


def as_text(column: Column) -> str:
    """SQL that spells a value so that it compares equal even when its field has been retyped."""
    name = identifier(column.name)
    if column.type.startswith("STRUCT") or column.type.endswith("]"):
        return f"to_json({name})::VARCHAR"
    if column.type.startswith("DECIMAL"):
        return f"rtrim(rtrim({name}::VARCHAR, '0'), '.')"
    if column.type == TIME:
        return f"replace({name}::TIMESTAMP::VARCHAR, ' ', 'T') || '+00:00'"
    return f"{name}::VARCHAR"


@dataclass(frozen=True)
class Table:
    name: str
    description: str
    columns: tuple[Column, ...]

    @cached_property
    def types(self) -> dict[str, str]:
        return {column.name: column.type for column in self.columns}

    @cached_property
    def public(self) -> tuple[Column, ...]:
        return tuple(column for column in self.columns if column.description)

    @cached_property
    def layout(self) -> str:
        """Recorded with each file, so that files of different layouts are read apart."""
        return hashlib.sha256(repr(self.types).encode()).hexdigest()[:8]

    @cached_property
    def arrow(self) -> "pa.Schema":
        import pyarrow as pa

        types = {
            TEXT: pa.string(),
            INT: pa.int32(),
            BIGINT: pa.int64(),
            BOOL: pa.bool_(),
            TIME: pa.timestamp("us", "UTC"),
            DOUBLE: pa.float64(),
            "DATE": pa.date32(),
            "UBIGINT": pa.uint64(),
            "VARCHAR[]": pa.list_(pa.string()),
        }
        return pa.schema([(name, types[kind]) for name, kind in self.types.items()])
