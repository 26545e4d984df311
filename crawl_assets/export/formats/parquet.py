"""Parquet."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from crawl_assets.export.exporter import Delivery, Exporter
from crawl_assets.jobs.values import Section
from crawl_assets.store.warehouse import identifier, literal, scalar

# The writer holds a group of rows at a time, so groups are short where rows can be long.
_LONG_ROWS = {"markdown", "chunk", "record", "_spec"}


def write_parquet(delivery: Delivery, path: Path, where: str = "true", codec: str = "zstd") -> int:
    # A sum is a HUGEINT, which DuckDB would write as an inexact DOUBLE.
    columns = ", ".join(
        f"{identifier(name)}{'::DECIMAL(38, 0)' * (kind == 'HUGEINT')} AS {identifier(name)}"
        for name, kind in delivery.columns.items()
    )
    group = 2048 if _LONG_ROWS & delivery.columns.keys() else 32768
    delivery.check()
    return scalar(
        delivery.db,
        f"COPY (SELECT {columns} FROM ({delivery.query}) WHERE {where}) TO {literal(str(path))} "
        f"(FORMAT parquet, COMPRESSION {literal(codec)}, ROW_GROUP_SIZE {group})",
    )


class ParquetOptions(Section):
    compression: Literal["zstd", "snappy", "gzip", "uncompressed"] = Field(
        "zstd", description="How its pages are compressed."
    )


class ParquetExporter(Exporter):
    """Columns keep their types."""

    Options = ParquetOptions

    def write(self, delivery: Delivery) -> int:
        return write_parquet(delivery, delivery.path, codec=delivery.options.compression)
