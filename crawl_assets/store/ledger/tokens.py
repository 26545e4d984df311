"""The API's bearer tokens. Only their hashes are kept."""

import hashlib
import secrets
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from crawl_assets.errors import InputError
from crawl_assets.store.ledger.database import Store
from crawl_assets.store.ledger.declare import metadata
from crawl_assets.store.ledger.users import Caller, Role, select_callers

tokens = sa.Table(
    "tokens",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("digest", sa.Text, nullable=False, unique=True),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("role", sa.Text, nullable=False, server_default="operator"),
)
_CALLERS = select_callers(tokens, tokens.c.digest)
# Built once, since every request asks it.
_CALLER = select_callers(tokens).where(tokens.c.digest == sa.bindparam("digest"))


def digest_of(token: str) -> str:
    # A token is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(token.encode()).hexdigest()


class Tokens(Store):
    def create(self, name: str, role: Role = "operator") -> str:
        token = f"crawl_{secrets.token_urlsafe(32)}"
        row = {"name": name, "digest": digest_of(token), "created_at": self.db.now(), "role": role}
        with self.db.write():
            if self.named(name):
                raise InputError(
                    f"There is a token named {name} already. "
                    f"Choose another name, or first run `crawl token revoke {name}`."
                )
            self.db.insert(tokens, [row])
        return token

    def callers(self) -> dict[str, Caller]:
        """By the token's digest."""
        rows = self.db.rows(_CALLERS)
        return {row.digest: Caller(row.name, row.role, bool(row.is_suspended)) for row in rows}

    def caller(self, digest: str) -> Caller | None:
        row = next(iter(self.db.rows(_CALLER, digest=digest)), None)
        return Caller(row.name, row.role, bool(row.is_suspended)) if row else None

    def all(self, **equal: object) -> Sequence[sa.Row[Any]]:
        return self.db.select(tokens, **equal)

    def named(self, name: str) -> sa.Row[Any] | None:
        return next(iter(self.all(name=name)), None)

    def set_role(self, name: str, role: Role) -> None:
        self.db.update(tokens, {"name": name}, role=role)

    def revoke(self, name: str) -> bool:
        return self.db.delete(tokens, name=name)
