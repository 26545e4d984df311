"""A record comes once: those that only repeat another of the same crawl become rejects."""

from crawl_assets.jobs.items import Item
from crawl_assets.store.tables.columns import Table
from crawl_assets.store.tables.stored import RECORD_HEAD, RECORD_TAIL
from crawl_assets.store.warehouse import identifier, literal

# How far below a product's page one that repeats it may lie, as PRODUCT/reviews/add/ does.
MAX_STEPS_BELOW = 3
_BUILT_IN = {column.name for column in (*RECORD_HEAD, *RECORD_TAIL)}


def may_repeat(item: Item) -> bool:
    return bool(item.template or item.is_auto)


def split_repeats(name: str, item: Item, table: Table, rows: str) -> tuple[str, str]:
    """SQL for the records that stay, and for the rejects."""
    fields = [column for column in table.types if column not in _BUILT_IN]
    filled = " + ".join(f"({identifier(field)} NOT NULL)::INT" for field in fields)
    # The fullest stays, and of those the one with the plainest address.
    ranked = f"""
        SELECT *, row_number() OVER (
            ORDER BY {filled} DESC, length(url), url, length(_key), _key, _found_by
        ) AS _rank FROM ({rows})"""
    pairs = _in_lists(fields) if item.is_auto else _on_pages(item, fields)
    marked = f"""
        WITH _ranked AS MATERIALIZED ({ranked})
        FROM _ranked LEFT JOIN (
            SELECT _rank, arg_min(_of, _first) AS _of FROM ({pairs}) WHERE _first < _rank GROUP BY 1
        ) USING (_rank)"""
    members = ", ".join(
        f"{literal(field)}, {identifier(field)}" for field in (*fields, "_key", "_spec")
    )
    record = f"json_object({members}, '_cause', 'repeats a record of ' || _of)::VARCHAR"
    head = ", ".join(
        column.name for column in (*RECORD_HEAD, *RECORD_TAIL) if column.name[0] != "_"
    )
    return (
        f"SELECT * EXCLUDE (_rank, _of) FROM ({marked}) WHERE _of IS NULL",
        f"""SELECT {head}, {literal(name)} AS item, 'duplicate' AS reason, {record} AS record
        FROM ({marked}) WHERE _of NOT NULL""",
    )


def _alike(rows: str, by: list[str], where: str = "true") -> str:
    return f"""
        SELECT _rank, min(_rank) OVER own AS _first, arg_min(url, _rank) OVER own AS _of
        FROM {rows} WHERE {where} WINDOW own AS (PARTITION BY {", ".join(by)})"""


def _in_lists(fields: list[str]) -> str:
    """One thing, under several listings. The key alone may be less unique than it looked."""
    titles = [field for field in fields if field in ("name", "title")]
    return _alike("_ranked", ["_key", *map(identifier, titles[:1] or fields)])


def _on_pages(item: Item, fields: list[str]) -> str:
    is_product = item.template == "product"
    title = "name" if is_product else "title"
    # A picture may come in another size, and the stock may change between two requests.
    passing = {"image", "availability"} if is_product else {"image", "section"}
    values = [identifier(field) for field in fields if field not in passing]
    placed = r"""(
        SELECT *, regexp_extract(url, '^https?://([^/]*)', 1) AS _host,
            rtrim(split_part(url, '?', 1), '/') AS _path FROM _ranked
    )"""
    last_step = "regexp_extract(_path, '[^/]*$')"
    pairs = [_alike(placed, ["_host", last_step, "image", *values], f"{title} NOT NULL")]
    if is_product:
        pairs.append(_alike(placed, ["_host", *values], "sku NOT NULL"))
    above = ", ".join(
        f"regexp_replace(_path, '(/[^/]*){{{steps}}}$', '')"
        for steps in range(1, MAX_STEPS_BELOW + 1)
    )
    adds_nothing = " AND ".join(f"(below.{v} IS NULL OR below.{v} = own.{v})" for v in values)
    pairs.append(f"""
        SELECT below._rank, own._rank AS _first, own.url AS _of
        FROM (SELECT *, unnest([{above}]) AS _above FROM {placed}) below
        JOIN {placed} own ON own._path = below._above AND own.{title} = below.{title}
        WHERE own._rank < below._rank AND {adds_nothing}""")
    return " UNION ALL ".join(f"({query})" for query in pairs)
