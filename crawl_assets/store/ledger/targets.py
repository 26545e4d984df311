"""Targets: the URLs that the nightly schedule crawls."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from crawl_assets.store.ledger.database import Store, batches, metadata

# The job of the targets that name none.
BUILT_IN_JOB = "targets"

targets = sa.Table(
    "targets",
    metadata,
    sa.Column("job", sa.Text, primary_key=True),
    sa.Column("url", sa.Text, primary_key=True, index=True),
    sa.Column("enabled", sa.Boolean, nullable=False),
)


class Target(NamedTuple):
    job: str
    url: str
    enabled: bool


def _of(job: str | None) -> sa.ColumnElement[bool]:
    return sa.true() if job is None else targets.c.job == job


class Targets(Store):
    def add(self, job: str, urls: Iterable[str]) -> int:
        """Gives how many were new. A target that is there already stays as it is."""
        added = 0
        with self.db.write():
            for batch in batches(list(dict.fromkeys(urls))):
                known = self.known(batch, job)
                rows = [{"job": job, "url": u, "enabled": True} for u in batch if u not in known]
                self.db.insert(targets, rows)
                added += len(rows)
        return added

    def known(self, urls: Sequence[str], job: str | None) -> set[str]:
        query = sa.select(targets.c.url).where(_of(job))
        return {
            row.url
            for batch in batches(urls)
            for row in self.db.rows(query.where(targets.c.url.in_(batch)))
        }

    def all(self, job: str | None = None) -> list[Target]:
        query = targets.select().where(_of(job)).order_by(targets.c.job, targets.c.url)
        return [Target(*row) for row in self.db.rows(query)]

    def enabled(self, job: str) -> list[str]:
        return [target.url for target in self.all(job) if target.enabled]

    def jobs(self) -> list[str]:
        """The jobs that have an enabled target."""
        query = sa.select(targets.c.job).where(targets.c.enabled).distinct()
        return sorted(row.job for row in self.db.rows(query))

    def _change(self, statement: Any, urls: Sequence[str], job: str | None) -> int:
        with self.db.write():
            return sum(
                self.db.change(statement.where(_of(job), targets.c.url.in_(batch)))
                for batch in batches(urls)
            )

    def set_enabled(self, urls: Sequence[str], job: str | None, enabled: bool) -> int:
        return self._change(targets.update().values(enabled=enabled), urls, job)

    def remove(self, urls: Sequence[str], job: str | None) -> int:
        return self._change(targets.delete(), urls, job)
