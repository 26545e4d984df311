"""An export's `columns` and `join`: which columns it holds, in what order, and lists as text."""

from collections.abc import Collection, Iterator, Sequence

from crawl_assets.errors import InputError
from crawl_assets.jobs.exports import Export, Problem
from crawl_assets.jobs.text import unknown
from crawl_assets.store.warehouse import Connection, identifier, literal


def column_problems(
    export: Export, known: Collection[str], needed: Sequence[str] = ()
) -> Iterator[Problem]:
    chosen = export.columns or []
    for place, name in enumerate(chosen):
        if name not in known:
            yield ("columns", place), unknown("column", name, known)
        elif name in chosen[:place]:
            yield ("columns", place), f"{name} is named twice"
    if chosen and (lacking := [name for name in needed if name not in chosen]):
        yield ("columns",), f"leaves out {lacking[0]}, which {export.format_name} needs"


def with_columns(db: Connection, export: Export, query: str) -> str:
    """The same rows. Their `where` has seen every column."""
    if export.columns is None and export.join is None:
        return query
    types = {row[0]: row[1] for row in db.execute(f"DESCRIBE {query}").fetchall()}
    for _, cause in column_problems(export, types):
        raise InputError(cause)
    cells = (_cell(name, types[name], export.join) for name in export.columns or types)
    return f"SELECT {', '.join(cells)} FROM ({query})"


def _cell(name: str, kind: str, join: str | None) -> str:
    column = identifier(name)
    if join is None or not kind.endswith("[]") or kind.startswith("STRUCT") or "[][" in kind:
        return column
    text = "one::VARCHAR"
    if kind.startswith("DECIMAL"):
        text = rf"regexp_replace({text}, '(\.\d*[1-9])0+$|\.0+$', '\1')"
    joined = f"array_to_string([{text} FOR one IN {column}], {literal(join)})"
    return f"nullif({joined}, '') AS {column}"
