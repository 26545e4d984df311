"""People, their roles, and who is suspended. Users and tokens share one set of names."""

from dataclasses import dataclass
from typing import Literal, get_args

import sqlalchemy as sa

from crawl_assets.store.ledger.database import Store
from crawl_assets.store.ledger.declare import Big, declare

Role = Literal["worker", "operator", "admin"]
# Each may do whatever those before it may.
ROLES: tuple[Role, ...] = get_args(Role)

suspensions = declare("suspensions", {"name": str}, key="name")


@dataclass(frozen=True)
class Caller:
    """Whom a token or a session stands for."""

    name: str
    role: Role
    is_suspended: bool = False

    def may(self, role: Role) -> bool:
        return not self.is_suspended and ROLES.index(self.role) >= ROLES.index(role)


@dataclass(frozen=True)
class User:
    name: str
    role: Role
    github_id: Big | None
    created_at: float


users = declare("users", User, sa.UniqueConstraint("github_id"), key="name")


def select_callers(table: sa.Table, *more: sa.Column[str]) -> sa.Select[tuple[object, ...]]:
    """A Caller's fields for each row of users or tokens."""
    is_suspended = suspensions.c.name.is_not(None).label("is_suspended")
    return sa.select(table.c.name, table.c.role, is_suspended, *more).outerjoin_from(
        table, suspensions, suspensions.c.name == table.c.name
    )


class Users(Store):
    def all(self, **equal: object) -> list[User]:
        return [User(*row) for row in self.db.select(users, **equal)]

    def find(self, **equal: object) -> User | None:
        return next(iter(self.all(**equal)), None)

    def add(self, name: str, role: Role, github_id: int | None = None) -> None:
        row = {"name": name, "role": role, "github_id": github_id, "created_at": self.db.now()}
        self.db.insert(users, [row])

    def set_role(self, name: str, role: Role) -> None:
        self.db.update(users, {"name": name}, role=role)

    def remove(self, name: str) -> None:
        self.db.delete(users, name=name)

    def suspended(self) -> set[str]:
        return {row.name for row in self.db.rows(suspensions.select())}

    def set_suspended(self, name: str, is_suspended: bool) -> None:
        if is_suspended:
            self.db.upsert(suspensions, [{"name": name}])
        else:
            self.db.delete(suspensions, name=name)
