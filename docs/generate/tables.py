"""The tables, from their columns' descriptions."""

from collections.abc import Iterator

from crawl_assets.store.tables import stored
from crawl_assets.store.tables.columns import Column, Table
from crawl_assets.store.tables.outcomes import REASONS
from crawl_assets.store.tables.records import record_table
from crawl_assets.store.tables.reference import fixed_tables
from docs.generate.markdown import code, prose, table


def _item_tables() -> list[Table]:
    field = Column("FIELD", "as declared", "One for each field. Money adds FIELD_currency.")
    columns = (*stored.RECORD_HEAD, field, *record_table("", {}).columns[len(stored.RECORD_HEAD) :])
    latest = "The newest record for each `_key` in the stored crawls, even if the site has lost it."
    return [
        Table("JOB.ITEM", "A record of an item, from any crawl of the job.", columns),
        Table("JOB.ITEM_current", "The records that the site holds now, as best known.", columns),
        Table("JOB.ITEM_latest", latest, columns),
    ]


def page() -> Iterator[str]:
    yield "# Tables and reasons"
    first_with: dict[tuple[Column, ...], str] = {}
    for one in (*_item_tables(), *fixed_tables().values()):
        yield from (f"## {one.name}", prose(one.description))
        if (first := first_with.setdefault(one.public, one.name)) != one.name:
            yield f"It has the columns of `{first}`."
        else:
            rows = ((code(c.name), c.type, prose(c.description)) for c in one.public)
            yield table(("Column", "Type", "Meaning"), rows)
    yield from ("## Reasons", "These are the words in `urls.reason` and `pages.reason`.")
    yield table(("Reason", "Meaning"), ((code(word), text) for word, text in REASONS.items()))
