"""SQL that reads a list of committed files as one table."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from crawl_assets.store.lake.interface import Lake
from crawl_assets.store.ledger.cells import Cell
from crawl_assets.store.ledger.files import File
from crawl_assets.store.tables.columns import DOUBLE, TIME, Table
from crawl_assets.store.tables.records import RecordTable
from crawl_assets.store.tables.stored import DATASET_SUFFIX
from crawl_assets.store.warehouse import identifier, literal, literal_list

_NUMBERS = ("BIGINT", "DECIMAL(30,10)")
# DuckDB binds each entry of a list apart, so a longer one is given as a single text.
_LONG_LIST, _APART = 8, "|"


def no_rows(table: Table) -> str:
    nulls = ", ".join(f"NULL::{kind} AS {identifier(name)}" for name, kind in table.types.items())
    return f"(SELECT {nulls} WHERE false)"


def given_rows(rows: Sequence[Mapping[str, Any]], types: Mapping[str, str]) -> str:
    """One long literal, since DuckDB takes far longer over a list of values.

    A time is given in seconds since 1970.
    """
    # Through UTF-8, since a lone surrogate is not valid in JSON.
    text = json.dumps(rows, ensure_ascii=False).encode(errors="replace").decode()
    read_as = json.dumps([{name: DOUBLE if kind == TIME else kind for name, kind in types.items()}])
    parsed = f"SELECT unnest(from_json({literal(text)}, {literal(read_as)}), recursive := true)"
    times = [f"to_timestamp({name}) AS {name}" for name, kind in types.items() if kind == TIME]
    return f"(SELECT * REPLACE ({', '.join(times)}) FROM ({parsed}))" if times else f"({parsed})"


def _read(paths: list[str], is_prunable: bool) -> str:
    """Where `crawl` is read from the path, a query for one crawl opens no other's files."""
    listed = literal_list(paths)
    if len(paths) > _LONG_LIST and _APART not in listed:
        listed = f"string_split({literal(_APART.join(paths))}, {literal(_APART)})"
    hive = "true, hive_types = {'crawl': 'VARCHAR'}" if is_prunable else "false"
    return f"read_parquet({listed}, hive_partitioning = {hive})"


def source(lake: Lake, table: Table, files: Iterable[File], redone: Sequence[Cell] = ()) -> str:
    """A parenthesised query. Compacted rows of the `redone` cells give way to their own files.

    Each layout is read apart, since `union_by_name` would open every file.
    """
    stale: dict[str, list[str]] = defaultdict(list)
    for cell in redone:
        stale[cell.crawl].append(literal(f"{cell.level}/{cell.shard}"))
    groups: dict[tuple[str, str], list[str]] = defaultdict(list)
    crawls = set()
    for file in files:
        crawls.add(file.crawl)
        condition = ""
        if file.level is None and file.crawl in stale:
            condition = f" WHERE level || '/' || shard NOT IN ({', '.join(stale[file.crawl])})"
        groups[file.columns or "", condition].append(lake.sql_path(file.path))
    layouts = {layout for layout, _ in groups}
    selected = _reconciled({table.layout, *layouts}) if isinstance(table, RecordTable) else {}
    # DuckDB would take a folder named `a=b` above the lake for a column too.
    is_prunable = len(crawls) > 1 and "crawl" in table.types and "=" not in lake.url
    is_prunable &= not any(crawl.endswith(DATASET_SUFFIX) for crawl in crawls)
    parts = [
        f"SELECT {selected.get(layout, '*')} FROM {_read(paths, is_prunable)}{condition}"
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
