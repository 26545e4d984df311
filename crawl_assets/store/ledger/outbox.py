"""Callbacks and alerts on their way out. Each has a key, and is queued only once."""

from dataclasses import dataclass
from typing import Any

from crawl_assets.store.ledger.database import Store
from crawl_assets.store.ledger.declare import declare


@dataclass(frozen=True)
class Message:
    key: str
    # "callback", "alert", or "alert PLACE" for its copy to one destination. A "mark" is not sent.
    channel: str
    crawl: str | None
    facts: dict[str, Any]
    state: str = "pending"  # then "sent" or "failed"
    tries: int = 0
    due_at: float = 0
    error: str | None = None


outbox = declare("outbox", Message, key="key", indexed=("crawl", "state"))


class Outbox(Store):
    def _where(self, *conditions: Any) -> list[Message]:
        query = outbox.select().where(*conditions).order_by(outbox.c.due_at)
        return [Message(*row) for row in self.db.rows(query)]

    def has(self, key: str) -> bool:
        return bool(self._where(outbox.c.key == key))

    def add(self, message: Message) -> None:
        if self.has(message.key):
            return
        with self.db.write():
            if not self.has(message.key):
                self.db.insert(outbox, [vars(message) | {"due_at": self.db.now()}])

    def alert(self, key: str, event: str, text: str, crawl: str | None, **facts: Any) -> None:
        """`text` is the field that chat services show."""
        facts = {"event": event, "text": text, "crawl": crawl, **facts}
        self.add(Message(f"{event}:{key}", "alert", crawl, facts))

    def due(self) -> list[Message]:
        return self._where(outbox.c.state == "pending", outbox.c.due_at <= self.db.now())

    def undelivered_alerts(self, since: float) -> list[Message]:
        has_failed = outbox.c.error.is_not(None) & (outbox.c.due_at >= since)
        return self._where(outbox.c.channel.startswith("alert"), has_failed)

    def callbacks(self, crawl: str) -> list[Message]:
        return self._where(outbox.c.crawl == crawl, outbox.c.channel == "callback")

    def update(self, key: str, **values: Any) -> None:
        self.db.update(outbox, {"key": key}, **values)
