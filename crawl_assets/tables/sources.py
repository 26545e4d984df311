"""SQL that reads a list of committed files as one table."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence

from crawl_assets.tables.columns import Table
from crawl_assets.tables.records import RecordTable
from resources.lake import Lake
from resources.ledger.cells import Cell
from resources.ledger.files import File
from resources.warehouse import identifier, literal, literal_list

_NUMBERS = ("BIGINT", "DECIMAL(30,10)")


def no_rows(table: Table) -> str:
    nulls = ", ".join(f"NULL::{kind} AS {identifier(name)}" for name, kind in table.types.items())
    return f"(SELECT {nulls} WHERE false)"


def source(lake: Lake, table: Table, files: Iterable[File], redone: Sequence[Cell] = ()) -> str:
    """A parenthesised query. Compacted rows of the `redone` cells give way to their own files.

    Each layout is read apart, since `union_by_name` would open every file.
    """
    stale: dict[str, list[str]] = defaultdict(list)
    for cell in redone:
        stale[cell.crawl].append(literal(f"{cell.level}/{cell.shard}"))
    groups: dict[tuple[str, str], list[str]] = defaultdict(list)
    for file in files:
        condition = ""
        if file.level is None and file.crawl in stale:
            condition = f" WHERE level || '/' || shard NOT IN ({', '.join(stale[file.crawl])})"
        groups[file.columns or "", condition].append(lake.sql_path(file.path))
    layouts = {layout for layout, _ in groups}
    selected = _reconciled({table.layout, *layouts}) if isinstance(table, RecordTable) else {}
    parts = [
        f"SELECT {selected.get(layout, '*')} "
        f"FROM read_parquet({literal_list(paths)}, hive_partitioning = false){condition}"
        for (layout, condition), paths in groups.items()
    ]
    if table.layout not in layouts:
        parts.insert(0, f"SELECT {selected.get(table.layout, '*')} FROM {no_rows(table)}")
    return f"({' UNION ALL BY NAME '.join(parts)})"


def _reconciled(layouts: set[str]) -> dict[str, str]:
    """The select list of each layout that needs one, so that no value of a retyped field is lost.

    Whole numbers widen to decimals. Any other mixture of types is read as text.
    """
    fields: dict[str, dict[str, str]] = {layout: json.loads(layout) for layout in layouts}
    types: dict[str, set[str]] = defaultdict(set)
    for own in fields.values():
        for name, kind in own.items():
            types[name.lower()].add("number" if kind in _NUMBERS else kind)
    selected = {}
    for layout, own in fields.items():
        casts = [
            f"{'to_json' if kind.endswith(']') or 'STRUCT' in kind else ''}({identifier(name)})"
            f"::VARCHAR AS {identifier(name)}"
            for name, kind in own.items()
            if len(types[name.lower()]) > 1
        ]
        if casts:
            selected[layout] = f"* REPLACE ({', '.join(casts)})"
    return selected
