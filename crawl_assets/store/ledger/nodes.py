"""The machines of a fleet. Each is a `crawl up`, and lives as long as that process's lease."""

from collections.abc import Collection
from dataclasses import dataclass

import sqlalchemy as sa

from crawl_assets.store.ledger.cells import cells
from crawl_assets.store.ledger.database import Store
from crawl_assets.store.ledger.declare import declare
from crawl_assets.store.ledger.owners import owners


@dataclass(frozen=True)
class _Joined:
    owner: str
    node: str
    role: str
    setup: dict[str, str]  # what should be the same on every node
    fault: str | None  # why it can take no work just now
    slots: int
    started_at: float


nodes = declare("nodes", _Joined, key="owner")


@dataclass(frozen=True)
class Node(_Joined):
    cells: int  # that its processes hold
    machine: str
    pid: int
    heartbeat_at: float


class Nodes(Store):
    def join(self, owner: str, node: str, role: str, slots: int, setup: dict[str, str]) -> None:
        with self.db.write():
            now = self.db.now()
            self.db.delete(nodes, node=node)
            self.db.upsert(nodes, [vars(_Joined(owner, node, role, setup, "starting", slots, now))])

    def set_fault(self, owner: str, fault: str | None) -> None:
        self.db.update(nodes, {"owner": owner}, fault=fault)

    def leave(self, owner: str) -> None:
        self.db.delete(nodes, owner=owner)

    def live(self, living: Collection[str]) -> list[Node]:
        holder = owners.alias()
        held = sa.select(sa.func.count()).where(
            cells.c.owner == holder.c.owner,
            cells.c.state != "extracted",
            holder.c.owner.in_(living),
            holder.c.machine == owners.c.machine,
        )
        query = (
            sa.select(nodes, held.correlate(owners).scalar_subquery())
            .add_columns(owners.c.machine, owners.c.pid, owners.c.heartbeat_at)
            .where(nodes.c.owner == owners.c.owner, nodes.c.owner.in_(living))
            .order_by(nodes.c.role, nodes.c.node)
        )
        return [Node(*row) for row in self.db.rows(query)]
