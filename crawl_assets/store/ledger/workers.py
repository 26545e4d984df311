"""What each outside worker has contributed."""

from dataclasses import dataclass

import sqlalchemy as sa

from crawl_assets.store.ledger.database import Store
from crawl_assets.store.ledger.declare import Big, declare

_COUNTS = ("completed", "failed", "expired", "bytes", "discovered", "withdrawn")


@dataclass(frozen=True)
class Contribution:
    name: str
    completed: Big = 0  # attempts that brought a response
    failed: Big = 0  # those that it reported as failed, or handed back
    expired: Big = 0
    bytes: Big = 0  # of WARC, for the completed ones
    discovered: Big = 0  # jobs sent to receivers
    withdrawn: Big = 0  # results
    last_seen: float | None = None  # when it last delivered something


workers = declare("workers", Contribution, key="name")


_ADD = (
    workers.update()
    .where(workers.c.name == sa.bindparam("worker"))
    .values({name: workers.c[name] + sa.bindparam(f"more_{name}") for name in _COUNTS})
    .values(last_seen=sa.func.coalesce(sa.bindparam("seen", type_=sa.Double), workers.c.last_seen))
)


class Workers(Store):
    def add(self, name: str, *, is_seen: bool = True, **counts: int) -> None:
        seen = self.db.now() if is_seen else None
        more = {f"more_{count}": counts.get(count, 0) for count in _COUNTS}
        with self.db.write() as connection:
            if not connection.execute(_ADD, {"worker": name, "seen": seen, **more}).rowcount:
                self.db.insert(workers, [vars(Contribution(name, **counts, last_seen=seen))])

    def all(self) -> list[Contribution]:
        rows = self.db.rows(workers.select().order_by(workers.c.completed.desc(), workers.c.name))
        return [Contribution(*row) for row in rows]

    def of(self, name: str) -> Contribution:
        rows = self.db.select(workers, name=name)
        return Contribution(*rows[0]) if rows else Contribution(name)
