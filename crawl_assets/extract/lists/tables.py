"""The rows of a table, with each cell under the name of its column."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborNode

from crawl_assets.extract.text import node_text

MAX_COLUMNS = 200
_MARK = re.compile(r"\[\w{1,6}\]")


def name_for(label: str) -> str:
    """`Price (€)` and `unitPrice` as a column would be called: `price`, `unit_price`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", _MARK.sub("", label[:200]))
    return "_".join(re.findall(r"[^\W_]+", spaced.lower()))[:60]


def _cells(row: LexborNode) -> list[LexborNode]:
    return [cell for cell in row.iter() if cell.tag in ("td", "th")]


def _table_of(row: LexborNode) -> LexborNode | None:
    return row.parent.parent if row.parent else None


def _rows(table: LexborNode | None) -> Iterator[LexborNode]:
    for section in table.iter() if table else ():
        yield from (row for row in section.iter() if row.tag == "tr")


def is_header(row: LexborNode) -> bool:
    if row.parent and row.parent.tag == "thead":
        return True
    cells = [cell for cell in _cells(row) if cell.child is not None]
    return len(cells) > 1 and all(cell.tag == "th" or _is_bold(cell) for cell in cells)


def _is_bold(cell: LexborNode) -> bool:
    """Editors without header cells set the first row in bold."""
    row = cell.parent
    is_first = (
        row is not None and row.parent is not None and next(row.parent.iter()).mem_id == row.mem_id
    )
    bold = cell.css_first("b, strong") if is_first else None
    return bold is not None and node_text(bold) == node_text(cell)


def has_header(row: LexborNode) -> bool:
    first = next(_rows(_table_of(row)), None)
    return first is not None and is_header(first)


def _span(cell: LexborNode, name: str) -> int:
    text = (cell.attributes.get(name) or "").strip()[:4]
    return max(int(text), 1) if text.isascii() and text.isdigit() else 1


def _grid(table: LexborNode | None) -> Iterator[tuple[LexborNode, list[LexborNode | None]]]:
    """A cell that spans rows or columns stands in each of its places."""
    above: dict[int, tuple[LexborNode, int]] = {}
    for row in _rows(table):
        places = {place: cell for place, (cell, _) in above.items()}
        above = {place: (cell, left - 1) for place, (cell, left) in above.items() if left > 1}
        place = 0
        for cell in _cells(row):
            while place in places:
                place += 1
            for covered in range(place, min(place + _span(cell, "colspan"), MAX_COLUMNS)):
                places[covered] = cell
                if (rows := _span(cell, "rowspan")) > 1:
                    above[covered] = cell, rows - 1
        yield row, [places.get(place) for place in range(max(places, default=-1) + 1)]


def named_cells(rows: list[LexborNode]) -> list[dict[str, LexborNode]]:
    """For each row. One that is in no table with a header has none."""
    named: dict[int, dict[str, LexborNode]] = {}
    tables = {t.mem_id: t for row in rows if row.tag == "tr" and (t := _table_of(row))}
    for table in tables.values():
        labels: dict[int, list[str]] = {}
        names: list[str] = []
        for row, cells in _grid(table):
            if not names and is_header(row):
                for place, cell in enumerate(cells):
                    labels.setdefault(place, []).append(node_text(cell) if cell else "")
            elif not labels:
                break
            else:
                names = names or _distinct([" ".join(dict.fromkeys(x)) for x in labels.values()])
                pairs = zip(names, cells, strict=False)
                named[row.mem_id] = {name: cell for name, cell in pairs if cell is not None}
    return [named.get(row.mem_id, {}) for row in rows]


def _distinct(labels: list[str]) -> list[str]:
    names: list[str] = []
    for place, label in enumerate(labels, 1):
        name = name_for(label) or f"column_{place}"
        names.append(f"{name}_{place}" if name in names else name)
    return names
