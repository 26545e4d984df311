"""The machines of a fleet. Each is a `crawl up`, and lives as long as that process's lease."""

from collections.abc import Collection
from dataclasses import dataclass

import sqlalchemy as sa

from resources.ledger.cells import cells
from resources.ledger.database import Store, metadata
from resources.ledger.owners import owners

nodes = sa.Table(
    "nodes",
    metadata,
    sa.Column("node", sa.Text, primary_key=True),
    sa.Column("role", sa.Text, nullable=False),
    sa.Column("owner", sa.Text, nullable=False),
    sa.Column("slots", sa.Integer, nullable=False),
    sa.Column("started_at", sa.Double, nullable=False),
)


@dataclass(frozen=True)
class Node:
    node: str
    role: str
    slots: int
    cells: int  # that its processes hold
    machine: str
    pid: int
    started_at: float
    heartbeat_at: float


class Nodes(Store):
    def join(self, node: str, role: str, owner: str, slots: int) -> None:
        row = {"node": node, "role": role, "owner": owner, "slots": slots}
        self.db.upsert(nodes, [{**row, "started_at": self.db.now()}])

    def leave(self, owner: str) -> None:
        self.db.change(nodes.delete().where(nodes.c.owner == owner))

    def live(self, living: Collection[str]) -> list[Node]:
        holder = owners.alias()
        held = sa.select(sa.func.count()).where(
            cells.c.owner == holder.c.owner,
            holder.c.owner.in_(living),
            holder.c.machine == owners.c.machine,
        )
        query = (
            sa.select(nodes.c.node, nodes.c.role, nodes.c.slots, held.scalar_subquery())
            .add_columns(owners.c.machine, owners.c.pid, nodes.c.started_at, owners.c.heartbeat_at)
            .where(nodes.c.owner == owners.c.owner, nodes.c.owner.in_(living))
            .order_by(nodes.c.role, nodes.c.node)
        )
        return [Node(*row) for row in self.db.rows(query)]
