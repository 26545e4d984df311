"""SQL that reads a list of committed files as one table."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from crawl_assets.tables.columns import Table
from resources.lake import Lake
from resources.ledger.cells import Cell
from resources.ledger.files import File
from resources.warehouse import identifier, literal, literal_list


def no_rows(table: Table) -> str:
    nulls = ", ".join(f"NULL::{kind} AS {identifier(name)}" for name, kind in table.types.items())
    return f"(SELECT {nulls} WHERE false)"


def source(lake: Lake, table: Table, files: Iterable[File], redone: Sequence[Cell] = ()) -> str:
    """A parenthesised query. Compacted rows of the `redone` cells give way to their own files.

    Each layout is read apart, since `union_by_name` would open every file. Where layouts differ
    in a column's type, DuckDB widens it to one that holds them all.
    """
    stale: dict[str, list[str]] = defaultdict(list)
    for cell in redone:
        stale[cell.crawl].append(literal(f"{cell.level}/{cell.shard}"))
    groups: dict[tuple[str | None, str], list[str]] = defaultdict(list)
    for file in files:
        condition = ""
        if file.level is None and file.crawl in stale:
            condition = f" WHERE level || '/' || shard NOT IN ({', '.join(stale[file.crawl])})"
        groups[file.columns, condition].append(lake.sql_path(file.path))
    parts = [
        f"SELECT * FROM read_parquet({literal_list(paths)}, hive_partitioning = false){condition}"
        for (_, condition), paths in groups.items()
    ]
    if not any(layout == table.layout for layout, _ in groups):
        parts.insert(0, no_rows(table))
    return f"({' UNION ALL BY NAME '.join(parts)})"
