"""What the lake's files add up to, which are pinned, and the rows that go when a crawl does."""

from collections import defaultdict
from collections.abc import Collection, Sequence

import sqlalchemy as sa

from crawl_assets.store.ledger.cells import cells
from crawl_assets.store.ledger.cookies import cookies
from crawl_assets.store.ledger.crawls import crawls, levels
from crawl_assets.store.ledger.database import Store
from crawl_assets.store.ledger.declare import declare
from crawl_assets.store.ledger.files import files
from crawl_assets.store.ledger.groups import groups
from crawl_assets.store.ledger.hosts import hosts
from crawl_assets.store.ledger.journal import journal_lines
from crawl_assets.store.ledger.outbox import outbox
from crawl_assets.store.ledger.requests import request_keys, submitted_levels
from crawl_assets.store.ledger.robots import robots

pins = declare("pins", {"crawl": str, "path": str}, key="crawl path")
# Their runs and partitions may outlive them in Dagster, where nothing else shows whose they are.
removed_crawls = declare("removed_crawls", {"crawl": str, "removed_at": float}, key="crawl")

REMEMBERED_SECONDS = 90 * 86_400
RETIRED = "retired"
# These name what is dropped, so a table that is added later is kept until it is listed.
_WORK_OF_A_CRAWL = (cookies, cells, groups, levels, pins)
_RECORD_OF_A_CRAWL = (crawls, submitted_levels, request_keys, outbox)
_ALSO_RESET = (robots, journal_lines)


class Space(Store):
    def used(self) -> int:
        """Retired files count until they are deleted."""
        return int(self.db.rows(sa.select(sa.func.sum(files.c.bytes)))[0][0] or 0)

    def by_kind(self) -> dict[str, tuple[int, int]]:
        """The number of files, and their bytes."""
        kind = sa.case((files.c.retired_at.is_(None), files.c.kind), else_=RETIRED)
        query = sa.select(kind, sa.func.count(), sa.func.sum(files.c.bytes)).group_by(kind)
        return {name: (count, int(size)) for name, count, size in self.db.rows(query)}

    def pin(self, crawl: str, paths: Collection[str]) -> set[str]:
        """Keep archives from eviction while a crawl is at work. Gives those that are still live."""
        live = sa.select(files.c.path).where(files.c.retired_at.is_(None))
        with self.db.write():
            found = {row.path for row in self.db.rows_in(live, files.c.path, paths)}
            self.db.upsert(pins, [{"crawl": crawl, "path": path} for path in found])
        return found

    def pins(self) -> dict[str, set[str]]:
        """By the crawl that holds them."""
        held: dict[str, set[str]] = defaultdict(set)
        for row in self.db.rows(pins.select()):
            held[row.crawl].add(row.path)
        return dict(held)

    def set_kind(self, paths: Sequence[str], kind: str) -> None:
        self.db.change_in(files.update().values(kind=kind), files.c.path, paths)

    def busy_crawls(self, living: Collection[str]) -> set[str]:
        """The crawls that one of these owners is working on."""
        tables = (crawls, groups, cells)
        owned = (sa.select(t.c.crawl).where(t.c.owner.in_(living)) for t in tables)
        return {row.crawl for row in self.db.rows(sa.union(*owned))}

    def _drop(self, tables: Sequence[sa.Table], names: Sequence[str]) -> None:
        for table in tables:
            self.db.change_in(table.delete(), table.c.crawl, names)

    def drop_pins(self, names: Sequence[str]) -> None:
        self._drop([pins], names)

    def drop_work(self, names: Sequence[str]) -> None:
        self._drop(_WORK_OF_A_CRAWL, names)

    def drop_crawls(self, names: Sequence[str]) -> None:
        self._drop([*_WORK_OF_A_CRAWL, *_RECORD_OF_A_CRAWL], names)
        now = self.db.now()
        self.db.upsert(removed_crawls, [{"crawl": name, "removed_at": now} for name in names])
        forgotten = removed_crawls.c.removed_at < now - REMEMBERED_SECONDS
        self.db.change(removed_crawls.delete().where(forgotten))

    def removed(self, names: Collection[str]) -> set[str]:
        """Those of these that were once this ledger's crawls."""
        rows = self.db.rows_in(removed_crawls.select(), removed_crawls.c.crawl, names)
        return {row.crawl for row in rows}

    def drop_corpus(self) -> None:
        self.drop_crawls([row.crawl for row in self.db.rows(sa.select(crawls.c.crawl))])
        for table in _ALSO_RESET:
            self.db.change(table.delete())

    def drop_idle_hosts(self, moment: float) -> None:
        """Those that nobody holds, and that have been owed nothing since then."""
        rested = (hosts.c.ended_at + hosts.c.gap < moment, hosts.c.rest_until < moment)
        self.db.change(hosts.delete().where(hosts.c.owner.is_(None), *rested))
