"""The tables that every home has, and the reference that is generated from their descriptions.

`python -m crawl_assets.store.tables.reference docs/tables.md` brings the page up to date.
"""

import sys
from dataclasses import replace
from pathlib import Path

from crawl_assets.store.tables import captures, stored, views
from crawl_assets.store.tables.columns import Column, Table
from crawl_assets.store.tables.entities import GRAPH_TABLES
from crawl_assets.store.tables.frames import FRAMES
from crawl_assets.store.tables.outcomes import REASONS
from crawl_assets.store.tables.ranks import HOST_RANKS, RANKS
from crawl_assets.store.tables.records import record_table

MARK = (
    "<!-- The rest is generated: python -m crawl_assets.store.tables.reference docs/tables.md -->\n"
)


def fixed_tables() -> dict[str, Table]:
    """By name, without opening a home. A test holds the list to the views."""
    tables = (
        views.CRAWLS,
        stored.URLS,
        views.PAGES,
        views.REQUESTS,
        captures.CAPTURES,
        captures.RESOURCES,
        views.HOSTS,
        stored.LINKS,
        stored.REJECTS,
        stored.DOCUMENTS,
        replace(stored.DOCUMENTS, name="documents_latest", description="A URL's newest document."),
        stored.CHUNKS,
        FRAMES,
        *map(views.as_current, views.WITH_CURRENT[:2]),
        stored.CHECKS,
        stored.CHANGES,
        stored.EVENTS,
        stored.TOPIC_SCORES,
        stored.FILL_RATES,
        RANKS,
        HOST_RANKS,
        *GRAPH_TABLES,
        *map(views.as_current, views.WITH_CURRENT[2:]),
        views.JOURNAL,
        views.AUDIT,
    )
    return {table.name: table for table in tables}


def _item_tables() -> list[Table]:
    field = Column("FIELD", "as declared", "One for each field. Money adds FIELD_currency.")
    columns = (*stored.RECORD_HEAD, field, *record_table("", {}).columns[len(stored.RECORD_HEAD) :])
    return [
        Table("JOB.ITEM", "A record of an item, from any crawl of the job.", columns),
        Table("JOB.ITEM_current", "The records that the site holds now, as best known.", columns),
        Table("JOB.ITEM_latest", "The newest record for each `_key`.", columns),
    ]


def _row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def reference() -> str:
    lines: list[str] = []
    first_with: dict[tuple[Column, ...], str] = {}
    for table in (*fixed_tables().values(), *_item_tables()):
        lines += ["", f"## {table.name}", "", table.description, ""]
        if (first := first_with.setdefault(table.public, table.name)) != table.name:
            lines.append(f"It has the columns of `{first}`.")
            continue
        lines += [_row("Column", "Type", "Meaning"), _row(*["---"] * 3)]
        lines += (_row(f"`{one.name}`", one.type, one.description) for one in table.public)
    lines += ["", "## Reasons", "", "The words in `urls.reason` and `pages.reason`.", ""]
    lines += [_row("Reason", "Meaning"), _row("---", "---")]
    lines += (_row(f"`{word}`", meaning) for word, meaning in REASONS.items())
    return "\n".join(lines) + "\n"


def brought_up_to_date(page: str) -> str:
    return page.partition(MARK)[0] + MARK + reference()


if __name__ == "__main__":
    path = Path(sys.argv[1])
    path.write_text(brought_up_to_date(path.read_text("utf-8")), "utf-8")
