"""Who is signed in to the pages. Only the hashes of their cookies are kept."""

import secrets

from crawl_assets.store.ledger.database import Store
from crawl_assets.store.ledger.declare import declare
from crawl_assets.store.ledger.tokens import Tokens, digest_of
from crawl_assets.store.ledger.users import Caller, select_callers, users

SESSION_SECONDS = 12 * 3600

# A session that a token opened has that token's role, and ends with it.
_COLUMNS = {"digest": str, "name": str, "token_digest": str | None, "expires_at": float}
sessions = declare("sessions", _COLUMNS, key="digest")


class Sessions(Store):
    def open(self, name: str, token: str | None = None) -> str:
        """Gives the cookie."""
        cookie, now = secrets.token_urlsafe(32), self.db.now()
        row = {
            "digest": digest_of(cookie),
            "name": name,
            "token_digest": token and digest_of(token),
            "expires_at": now + SESSION_SECONDS,
        }
        with self.db.write():
            self.db.change(sessions.delete().where(sessions.c.expires_at < now))
            self.db.insert(sessions, [row])
        return cookie

    def caller(self, cookie: str) -> Caller | None:
        is_live = sessions.c.digest == digest_of(cookie), sessions.c.expires_at > self.db.now()
        for session in self.db.rows(sessions.select().where(*is_live)):
            if session.token_digest:
                return Tokens(self.db).caller(session.token_digest)
            for row in self.db.rows(select_callers(users).where(users.c.name == session.name)):
                return Caller(row.name, row.role, bool(row.is_suspended))
        return None

    def follow_token(self, cookie: str, token: str) -> None:
        """Keeps open the one session that replaced its own token."""
        own = sessions.c.digest == digest_of(cookie), sessions.c.token_digest.is_not(None)
        self.db.change(sessions.update().where(*own).values(token_digest=digest_of(token)))

    def close(self, cookie: str) -> None:
        self.db.delete(sessions, digest=digest_of(cookie))

    def close_all(self, name: str) -> None:
        self.db.delete(sessions, name=name)
