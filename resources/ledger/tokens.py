"""The API's bearer tokens. Only their hashes are kept."""

import hashlib
import secrets

import sqlalchemy as sa

from resources.errors import InputError
from resources.ledger.database import Store, metadata

tokens = sa.Table(
    "tokens",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("digest", sa.Text, nullable=False, unique=True),
    sa.Column("created_at", sa.Double, nullable=False),
)


def _digest(token: str) -> str:
    # A token is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(token.encode()).hexdigest()


class Tokens(Store):
    def create(self, name: str) -> str:
        token = f"crawl_{secrets.token_urlsafe(32)}"
        row = {"name": name, "digest": _digest(token), "created_at": self.db.now()}
        with self.db.write():
            if name in self.all():
                raise InputError(
                    f"There is a token named {name} already. "
                    f"Choose another name, or first run `crawl token revoke {name}`."
                )
            self.db.insert(tokens, [row])
        return token

    def name_of(self, token: str) -> str | None:
        rows = self.db.rows(tokens.select().where(tokens.c.digest == _digest(token)))
        return rows[0].name if rows else None

    def all(self) -> dict[str, float]:
        """When each was made."""
        rows = self.db.rows(tokens.select().order_by(tokens.c.name))
        return {row.name: row.created_at for row in rows}

    def revoke(self, name: str) -> bool:
        return bool(self.db.change(tokens.delete().where(tokens.c.name == name)))
