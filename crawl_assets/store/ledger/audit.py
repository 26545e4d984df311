"""Who changed what, and why. A row is written in the transaction of the change that it tells of."""

import getpass
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from crawl_assets.store.ledger.database import Store
from crawl_assets.store.ledger.declare import declare


@dataclass(frozen=True)
class Entry:
    id: int
    ts: float
    actor: str
    action: str
    subject: str
    reason: str
    details: dict[str, Any]


audit = declare("audit", Entry, key="id")


def local_actor() -> str:
    """Whoever runs this command."""
    try:
        return f"cli:{getpass.getuser()}"
    except (KeyError, OSError):  # a container's user may have no name
        return f"cli:{os.getuid()}"


def storable(text: str) -> str:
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
        row = {name: storable(text) for name, text in texts.items()}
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
