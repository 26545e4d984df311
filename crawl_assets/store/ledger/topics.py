"""Topics' labels and trained versions. They are a person's work, so no reset touches them."""

from collections.abc import Iterable
from dataclasses import dataclass, fields

import sqlalchemy as sa

from crawl_assets.store.ledger.database import Store
from crawl_assets.store.ledger.declare import declare


@dataclass(frozen=True)
class Label:
    page: str  # a hash, since PostgreSQL indexes no long URL
    url: str
    title: str
    label: str  # yes, no or skip
    source: str  # proposed or person
    match: float | None  # how well the page fitted the terms that proposed it
    words: str  # JSON, word to count: all that training needs once the archive has gone


topic_labels = declare("topic_labels", Label, sa.Column("topic", sa.Text), key="topic page")


@dataclass(frozen=True)
class Version:
    topic: str
    number: int
    trained_at: float
    yes: int
    no: int
    by_person: int
    precision: float | None  # None when no held-out page was judged to be on the topic
    recall: float

    def __str__(self) -> str:
        return f"{self.topic}@{self.number}"


topic_versions = declare(
    "topic_versions", Version, sa.Column("model", sa.Text, nullable=False), key="topic number"
)


class Topics(Store):
    def labels(self, topic: str) -> list[Label]:
        columns = (topic_labels.c[one.name] for one in fields(Label))
        rows = self.db.rows(sa.select(*columns).where(topic_labels.c.topic == topic))
        return sorted((Label(*row) for row in rows), key=lambda label: label.url)

    def label_counts(self) -> dict[str, int]:
        query = sa.select(topic_labels.c.topic, sa.func.count()).group_by(topic_labels.c.topic)
        return {topic: count for topic, count in self.db.rows(query)}  # noqa: C416

    def put_labels(self, topic: str, labels: Iterable[Label]) -> None:
        self.db.upsert(topic_labels, [{"topic": topic, **vars(label)} for label in labels])

    def drop_proposals(self, topic: str) -> None:
        self.db.delete(topic_labels, topic=topic, source="proposed")

    def versions(self, topic: str | None = None) -> list[Version]:
        """By topic, oldest first."""
        query = sa.select(*(topic_versions.c[one.name] for one in fields(Version)))
        query = query.where(topic_versions.c.topic == topic) if topic else query
        rows = self.db.rows(query.order_by(topic_versions.c.topic, topic_versions.c.number))
        return [Version(*row) for row in rows]

    def add_version(self, version: Version, model: str) -> None:
        """Nothing changes or deletes a version, since jobs and records name it."""
        self.db.insert(topic_versions, [{**vars(version), "model": model}])

    def model(self, topic: str, number: int) -> str | None:
        rows = self.db.select(topic_versions, topic=topic, number=number)
        return rows[0].model if rows else None
