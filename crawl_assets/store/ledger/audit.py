"""Who changed what, and why. A row is written in the transaction of the change that it tells of."""

import getpass
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from crawl_assets.store.ledger.database import Store, metadata

audit = sa.Table(
    "audit",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("ts", sa.Double, nullable=False),
    sa.Column("actor", sa.Text, nullable=False),
    sa.Column("action", sa.Text, nullable=False),
    sa.Column("subject", sa.Text, nullable=False),
    sa.Column("reason", sa.Text, nullable=False),
    sa.Column("details", sa.JSON, nullable=False),
)


@dataclass(frozen=True)
class Entry:
    id: int
    ts: float
    actor: str
    action: str
    subject: str
    reason: str
    details: dict[str, Any]


def local_actor() -> str:
    """Whoever runs this command."""
    try:
        return f"cli:{getpass.getuser()}"
    except (KeyError, OSError):  # a container's user may have no name
        return f"cli:{os.getuid()}"


def _storable(text: str) -> str:
    """PostgreSQL refuses NUL, and no database takes a lone surrogate."""
    return text.replace("\0", "\ufffd").encode(errors="replace").decode()


class Audit(Store):
    def add(
        self,
        actor: str,
        action: str,
        subject: str,
        reason: str = "",
        details: Mapping[str, Any] | None = None,
    ) -> None:
        texts = {"actor": actor, "action": action, "subject": subject, "reason": reason}
        row = {name: _storable(text) for name, text in texts.items()}
        with self.db.write():
            self.db.insert(audit, [{**row, "ts": self.db.now(), "details": dict(details or {})}])

    def entries(
        self, *, subject: str | None = None, before: int | None = None, limit: int | None = None
    ) -> list[Entry]:
        """Newest first. For the next page, give the last one's id as `before`."""
        query = audit.select().order_by(audit.c.id.desc()).limit(limit)
        if subject is not None:
            query = query.where(audit.c.subject == subject)
        if before is not None:
            query = query.where(audit.c.id < before)
        return [Entry(**row._mapping) for row in self.db.rows(query)]
