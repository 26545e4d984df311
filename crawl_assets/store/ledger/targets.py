"""Targets: the URLs that the nightly schedule crawls."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any, NamedTuple

import sqlalchemy as sa

from crawl_assets.store.ledger.database import BATCH, Store
from crawl_assets.store.ledger.declare import declare

# The job of the targets that name none.
BUILT_IN_JOB = "targets"


class Target(NamedTuple):
    job: str
    url: str
    enabled: bool


_IMPORTED = sa.Column("imported", sa.Boolean, nullable=False, server_default=sa.false())
targets = declare("targets", Target, _IMPORTED, key="job url", indexed=["url"])


def _of(job: str | None) -> sa.ColumnElement[bool]:
    return sa.true() if job is None else targets.c.job == job


class Targets(Store):
    def add(self, job: str, urls: Iterable[str], *, imported: bool = False) -> int:
        """Gives how many were new. To type one that was imported is to vouch for it."""
        given = list(dict.fromkeys(urls))
        with self.db.write():
            known = self.known(given, job)
            if not imported:
                self._change(targets.update().values(imported=False), list(known), job)
            shared = {"job": job, "enabled": True, "imported": imported}
            rows = (shared | {"url": url} for url in given if url not in known)
            while batch := list(islice(rows, BATCH)):
                self.db.insert(targets, batch)
        return len(given) - len(known)

    def known(self, urls: Sequence[str], job: str | None) -> set[str]:
        query = sa.select(targets.c.url).where(_of(job))
        return {row.url for row in self.db.rows_in(query, targets.c.url, urls)}

    def all(self, job: str | None = None) -> list[Target]:
        query = targets.select().where(_of(job)).order_by(targets.c.job, targets.c.url)
        return [Target(row.job, row.url, row.enabled) for row in self.db.rows(query)]

    def enabled(self, job: str) -> list[str]:
        return [target.url for target in self.all(job) if target.enabled]

    def typed(self, job: str) -> list[str]:
        """The enabled ones that did not come from a file, whose addresses nobody has seen."""
        query = sa.select(targets.c.url).where(_of(job), targets.c.enabled, ~targets.c.imported)
        return sorted(row.url for row in self.db.rows(query))

    def jobs(self) -> list[str]:
        """The jobs that have an enabled target."""
        query = sa.select(targets.c.job).where(targets.c.enabled).distinct()
        return sorted(row.job for row in self.db.rows(query))

    def _change(self, statement: Any, urls: Sequence[str], job: str | None) -> int:
        with self.db.write():
            return self.db.change_in(statement.where(_of(job)), targets.c.url, urls)

    def set_enabled(self, urls: Sequence[str], job: str | None, enabled: bool) -> int:
        return self._change(targets.update().values(enabled=enabled), urls, job)

    def remove(self, urls: Sequence[str], job: str | None) -> int:
        return self._change(targets.delete(), urls, job)
