"""Callbacks and alerts on their way out. Each has a key, and is queued only once."""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from crawl_assets.store.ledger.database import Store, metadata

outbox = sa.Table(
    "outbox",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("channel", sa.Text, nullable=False),
    sa.Column("crawl", sa.Text, index=True),
    sa.Column("facts", sa.JSON, nullable=False),
    sa.Column("state", sa.Text, nullable=False, index=True),
    sa.Column("tries", sa.Integer, nullable=False),
    sa.Column("due_at", sa.Double, nullable=False),
    sa.Column("error", sa.Text),
)


@dataclass(frozen=True)
class Message:
    key: str
    channel: str  # "callback" or "alert"
    crawl: str | None
    facts: dict[str, Any]
    state: str = "pending"  # then "sent" or "failed"
    tries: int = 0
    due_at: float = 0
    error: str | None = None


class Outbox(Store):
    def _where(self, *conditions: Any) -> list[Message]:
        query = outbox.select().where(*conditions).order_by(outbox.c.due_at)
        return [Message(*row) for row in self.db.rows(query)]

    def add(self, message: Message) -> None:
        this = outbox.c.key == message.key
        if self._where(this):
            return
        with self.db.write():
            if not self._where(this):
                self.db.insert(outbox, [vars(message) | {"due_at": self.db.now()}])

    def alert(self, key: str, event: str, text: str, crawl: str | None, **facts: Any) -> None:
        """`text` is the field that chat services show."""
        facts = {"event": event, "text": text, "crawl": crawl, **facts}
        self.add(Message(f"{event}:{key}", "alert", crawl, facts))

    def due(self) -> list[Message]:
        return self._where(outbox.c.state == "pending", outbox.c.due_at <= self.db.now())

    def callbacks(self, crawl: str) -> list[Message]:
        return self._where(outbox.c.crawl == crawl, outbox.c.channel == "callback")

    def update(self, key: str, **values: Any) -> None:
        self.db.change(outbox.update().where(outbox.c.key == key).values(**values))
