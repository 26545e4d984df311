"""The journal's newest lines, the runs that are writing it, and what all runs add up to."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from crawl_assets.errors import StaleWriterError
from crawl_assets.store.ledger.database import Store
from crawl_assets.store.ledger.declare import declare, metadata

journal_lines = sa.Table(
    "journal_lines",
    metadata,
    sa.Column("number", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
    sa.Column("line", sa.Text, nullable=False),
    sqlite_autoincrement=True,  # numbers give the order, so none is used twice
)
journal_counters = declare(
    "journal_counters", {"pipeline": str, "counters": dict[str, Any]}, key="pipeline"
)


class Writer(NamedTuple):
    writer: str
    owner: str
    state: dict[str, Any]  # what a tick would have said when it last wrote


journal_writers = declare("journal_writers", Writer, key="writer")


class JournalTail(Store):
    def append(self, lines: Sequence[str]) -> None:
        self.db.insert(journal_lines, [{"line": line} for line in lines])

    def length(self) -> int:
        return int(self.db.rows(sa.select(sa.func.count()).select_from(journal_lines))[0][0])

    def lines(self) -> dict[int, str]:
        return {row.number: row.line for row in self.db.select(journal_lines)}

    def remove(self, numbers: Sequence[int]) -> None:
        """Refused if somebody else has moved one of these lines to the lake."""
        with self.db.write():
            removed = self.db.change_in(journal_lines.delete(), journal_lines.c.number, numbers)
            if removed != len(numbers):
                raise StaleWriterError("Another process has moved the journal's lines.")

    def writers(self) -> list[Writer]:
        return [Writer(*row) for row in self.db.rows(journal_writers.select())]

    def put_writer(self, writer: Writer) -> None:
        self.db.upsert(journal_writers, [writer._asdict()])

    def remove_writer(self, writer: str) -> None:
        self.db.delete(journal_writers, writer=writer)

    def counters(self) -> dict[str, dict[str, float]]:
        """By pipeline."""
        return {row.pipeline: row.counters for row in self.db.rows(journal_counters.select())}

    def count(self, pipeline: str, gains: Mapping[str, float]) -> None:
        with self.db.write():
            counters = Counter(self.counters().get(pipeline, {}))
            counters.update(gains)
            self.db.upsert(journal_counters, [{"pipeline": pipeline, "counters": dict(counters)}])
