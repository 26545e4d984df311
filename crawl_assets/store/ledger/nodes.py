"""The machines of a fleet. Each is a `crawl up`, and lives as long as that process's lease."""

from collections.abc import Collection
from dataclasses import dataclass

import sqlalchemy as sa

from crawl_assets.store.ledger.cells import cells
from crawl_assets.store.ledger.database import Store
from crawl_assets.store.ledger.declare import metadata
from crawl_assets.store.ledger.owners import owners

nodes = sa.Table(
    "nodes",
    metadata,
    sa.Column("owner", sa.Text, primary_key=True),
    sa.Column("node", sa.Text, nullable=False),
    sa.Column("role", sa.Text, nullable=False),
    sa.Column("setup", sa.JSON, nullable=False),
    sa.Column("fault", sa.Text),
    sa.Column("slots", sa.Integer, nullable=False),
    sa.Column("started_at", sa.Double, nullable=False),
)


@dataclass(frozen=True)
class Node:
    owner: str
    node: str
    role: str
    setup: dict[str, str]  # what should be the same on every node
    fault: str | None  # why it can take no work just now
    slots: int
    started_at: float
    cells: int  # that its processes hold
    machine: str
    pid: int
    heartbeat_at: float


class Nodes(Store):
    def join(self, owner: str, node: str, role: str, slots: int, setup: dict[str, str]) -> None:
        row = {"owner": owner, "node": node, "role": role, "slots": slots, "setup": setup}
        with self.db.write():
            self.db.change(nodes.delete().where(nodes.c.node == node))
            self.db.upsert(nodes, [{**row, "fault": "starting", "started_at": self.db.now()}])

    def set_fault(self, owner: str, fault: str | None) -> None:
        self.db.change(nodes.update().where(nodes.c.owner == owner).values(fault=fault))

    def leave(self, owner: str) -> None:
        self.db.change(nodes.delete().where(nodes.c.owner == owner))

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
