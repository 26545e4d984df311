"""Host leases: who may ask a host, when it was last asked, and who is waiting for it."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import sqlalchemy as sa

from crawl_assets.store.ledger.database import Store
from crawl_assets.store.ledger.declare import declare

waiters = declare(
    "host_waiters", {"host": str, "owner": str, "gap": float, "since": float}, key="host owner"
)
# The `since` of an owner that shares a host but has nothing to ask just now. Its gap still counts.
_STANDING_BY = math.inf


class Rival(NamedTuple):
    host: str
    owner: str
    gap: float
    is_waiting: bool


@dataclass(frozen=True)
class HostTimes:
    host: str
    ended_at: float = 0  # the end of its last response
    gap: float = 0  # owed after that response
    rest_until: float = 0  # asked for by Retry-After


hosts = declare("hosts", HostTimes, sa.Column("owner", sa.Text), key="host")


class Hosts(Store):
    def note(self, owner: str, times: Sequence[HostTimes], *, release: bool) -> None:
        """Record what the next owner must honour, on those hosts that are still ours."""
        if not times:
            return
        statement = hosts.update().where(
            hosts.c.host == sa.bindparam("name"), hosts.c.owner == sa.bindparam("holder")
        )
        rows = [
            vars(entry) | {"name": entry.host, "holder": owner, "owner": None if release else owner}
            for entry in times
        ]
        with self.db.write() as connection:
            connection.execute(statement, rows)

    def claim(
        self, owner: str, gaps: Mapping[str, float], living: Collection[str]
    ) -> list[HostTimes]:
        """Take each host that is free and has no earlier waiter. Join the line for the others."""
        with self.db.write():
            now = self.db.now()
            self.db.change(waiters.delete().where(waiters.c.owner.not_in(living)))
            lines: dict[str, list[str]] = defaultdict(list)
            for waiter in self.db.rows(waiters.select().order_by(waiters.c.since)):
                line = lines[waiter.host]
                if waiter.since != _STANDING_BY:
                    line.append(waiter.owner)
            known = {row.host: row for row in self.db.rows_in(hosts.select(), hosts.c.host, gaps)}
            granted, joining = [], []
            for host, gap in gaps.items():
                row, line = known.get(host), lines.get(host, [])
                holder = row.owner if row else None
                if holder != owner and (holder in living or line[:1] not in ([], [owner])):
                    if owner not in line:
                        joining.append({"host": host, "owner": owner, "gap": gap, "since": now})
                elif row is None:
                    granted.append(HostTimes(host))
                else:
                    # An owner that never released the host may have been asking it until now.
                    ended_at = now if holder else row.ended_at
                    granted.append(HostTimes(host, ended_at, row.gap, row.rest_until))
            self.db.upsert(waiters, joining)
            self.db.upsert(
                hosts,
                [vars(t) | {"owner": owner, "gap": max(t.gap, gaps[t.host])} for t in granted],
            )
            self.stop_waiting(owner, [times.host for times in granted if times.host in lines])
        return granted

    def stand_by(self, owner: str, gaps: Mapping[str, float]) -> None:
        rows = [{"host": host, "owner": owner, "gap": gap} for host, gap in gaps.items()]
        self.db.upsert(waiters, [row | {"since": _STANDING_BY} for row in rows])

    def stop_waiting(self, owner: str, names: Sequence[str]) -> None:
        self.db.change_in(waiters.delete().filter_by(owner=owner), waiters.c.host, names)

    def rivals_of(self, owner: str) -> list[Rival]:
        rows = self.db.rows(waiters.select().where(waiters.c.owner != owner))
        return [Rival(row.host, row.owner, row.gap, row.since != _STANDING_BY) for row in rows]
