"""Where a build notes what pages say. Rows go to DuckDB in batches, so memory stays flat."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa

from crawl_assets.export.entities.names import Name, name_of, short_forms
from crawl_assets.export.values import Row, stream
from crawl_assets.store.context import CrawlContext
from crawl_assets.store.tables.assertions import ASSERTIONS, IDENTIFIED, NAMED, RELATED
from crawl_assets.store.tables.columns import TEXT, Column, Table
from crawl_assets.store.tables.identity import unretracted
from crawl_assets.store.tables.sources import no_rows

TEXTS = Table(
    "texts",
    "Text in which names are still to be found.",
    tuple(Column(name, TEXT) for name in ("url", "item", "field", "text")),
)
_BATCH_ROWS = {TEXTS.name: 200} | dict.fromkeys(ASSERTIONS, 20_000)


class Staging:
    def __init__(self, context: CrawlContext) -> None:
        self.context = context
        self.left_out: Counter[str] = Counter()  # by the limit that was passed
        self._source = context.job.name, context.crawl.crawl
        self._rows: dict[str, list[tuple[Any, ...]]] = {name: [] for name in _BATCH_ROWS}

    def name(self, kind: str, text: str) -> Name | None:
        name = name_of(kind, text)
        self.left_out["not_names"] += name is None
        return name

    def mention(
        self,
        url: str,
        name: Name,
        field: str,
        found_by: str,
        *,
        item: str | None = None,
        surface: str | None = None,
        position: int | None = None,
        is_borrowed: bool = False,
    ) -> None:
        """A borrowed name was found only because other rows have made it known."""
        place = field, surface or name.text, item, found_by, position
        since = None if is_borrowed else self.context.crawl.started_at
        self._add(NAMED, (*self._source, url, *name, *place, *short_forms(name), since))

    def relation(self, url: str, subject: Name, predicate: str, to: Name, found_by: str) -> None:
        self._add(RELATED, (*self._source, url, subject.id, predicate, to.id, found_by))

    def identifier(self, url: str, name: Name, identifier: str) -> None:
        self._add(IDENTIFIED, (*self._source, url, name.id, name.kind, identifier, None, None))

    def text(self, url: str, item: str | None, field: str, text: str) -> None:
        self._add(TEXTS, (url, item, field, text))

    def _add(self, table: Table, row: tuple[Any, ...]) -> None:
        self._rows[table.name].append(row)
        if len(self._rows[table.name]) >= _BATCH_ROWS[table.name]:
            self.source(table)

    def source(self, table: Table) -> str:
        """SQL for all that has been noted in a table."""
        if rows := self._rows[table.name]:
            batch = pa.table(list(map(list, zip(*rows, strict=True))), schema=table.arrow)
            self.context.store.db.from_arrow(batch).insert_into(f"noted_{table.name}")
            rows.clear()
        return f"noted_{table.name}"

    def with_stored(self, table: Table, *, own_too: bool = False) -> str:
        """SQL for what has been noted, and what other crawls said, less what is retracted."""
        ledger, crawl = self.context.home.ledger, self.context.crawl.crawl
        files = [f for f in ledger.files.live(kinds=[table.name]) if own_too or f.crawl != crawl]
        stored = self.context.store.over(table, files)
        rows = f"(FROM {stored} UNION ALL BY NAME FROM {self.source(table)})"
        return unretracted(rows, ledger.entity_decisions.standing())

    def read(self, query: str, size: int = 256) -> Iterator[Row]:
        """A query's rows, through a connection that noting does not disturb."""
        with self.context.store.db.cursor() as cursor:
            yield from stream(cursor.execute(query), self.context.journal.progress.check, size)


@contextmanager
def open_staging(context: CrawlContext) -> Iterator[Staging]:
    tables, db = (TEXTS, *ASSERTIONS.values()), context.store.db
    for table in tables:
        db.execute(f"CREATE OR REPLACE TABLE noted_{table.name} AS {no_rows(table)}")
    yield Staging(context)
    for table in tables:
        db.execute(f"DROP TABLE noted_{table.name}")
