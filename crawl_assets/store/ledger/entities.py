"""People's decisions about the entity graph. No crawl can rebuild them, so a reset keeps them."""

from dataclasses import dataclass
from typing import Any

from crawl_assets.store.ledger.database import Store
from crawl_assets.store.ledger.declare import declare


@dataclass(frozen=True)
class Decision:
    id: int
    made_at: float
    action: str  # merge, split or retract
    about: dict[str, Any]  # `names`, or else any of `job`, `crawl` and `url`
    note: str
    undone_at: float | None


decisions = declare("entity_decisions", Decision, key="id")


class EntityDecisions(Store):
    def add(self, action: str, about: dict[str, Any], note: str) -> int:
        with self.db.write() as connection:
            row = {"made_at": self.db.now(), "action": action, "about": about, "note": note}
            statement = decisions.insert().values(row).returning(decisions.c.id)
            return int(connection.execute(statement).scalar_one())

    def all(self) -> list[Decision]:
        """Oldest first."""
        return [Decision(*row) for row in self.db.select(decisions)]

    def standing(self) -> list[Decision]:
        return [decision for decision in self.all() if decision.undone_at is None]

    def undo(self, number: int) -> None:
        self.db.update(decisions, {"id": number}, undone_at=self.db.now())

    def forget_job(self, job: str) -> None:
        """So that a new job of the same name is not born retracted."""
        for decision in self.standing():
            if decision.about.get("job") == job:
                self.undo(decision.id)
