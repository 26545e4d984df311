"""Changes to users and tokens. Each is one transaction, with its row in the audit log."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

from crawl_assets.errors import InputError
from crawl_assets.store.ledger import Ledger
from crawl_assets.store.ledger.users import ROLES, Role, User

GITHUB_SUFFIX = "@github"
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.@-]{0,63}")


class Account(NamedTuple):
    name: str
    kind: str  # "user", "github", or "token" for a token that is nobody's
    role: Role
    suspended: bool
    has_token: bool
    created_at: float

    @property
    def state(self) -> str:
        return "suspended" if self.suspended else "active"


def list_accounts(ledger: Ledger) -> list[Account]:
    with ledger.read():
        suspended = ledger.users.suspended()
        made = {one.name: ("token", one.role, one.created_at) for one in ledger.tokens.all()}
        found = dict(made)
        for user in ledger.users.all():
            found[user.name] = ("github" if user.github_id else "user", user.role, user.created_at)
    return [
        Account(name, kind, role, name in suspended, name in made, created_at)
        for name, (kind, role, created_at) in sorted(found.items())
    ]


def checked_role(text: str) -> Role:
    for role in ROLES:
        if role == text:
            return role
    raise InputError(f"{text[:40]!r} is not a role. Choose from {', '.join(ROLES)}.")


def check_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise InputError(
            f"{name[:80]!r} cannot name a user or token. Use up to 64 letters, digits and _.@-"
        )
    if name.endswith(GITHUB_SUFFIX):
        raise InputError(f"Names that end in {GITHUB_SUFFIX} are kept for GitHub's users.")


@dataclass(frozen=True)
class Accounts:
    """What `actor` does, for `reason`. A method that gives text gives a new token."""

    ledger: Ledger
    actor: str
    reason: str = ""

    @contextmanager
    def _change(self, action: str, name: str, **details: Any) -> Iterator[None]:
        with self.ledger.write():
            yield
            self.ledger.audit.add(self.actor, action, name, self.reason, details)

    def _exists(self, name: str) -> bool:
        return bool(self.ledger.users.find(name=name) or self.ledger.tokens.named(name))

    def _require(self, name: str) -> User | None:
        if not (_NAME.fullmatch(name) and self._exists(name)):
            raise InputError(f"There is no user or token named {name[:80]!r}.")
        return self.ledger.users.find(name=name)

    def _require_other(self, name: str) -> User | None:
        """So that no admin locks themselves out."""
        if name == self.actor:
            raise InputError("You cannot do that to your own account. Ask another admin.")
        return self._require(name)

    def _first_token(self, name: str, role: Role) -> str:
        check_name(name)
        if self.ledger.users.find(name=name):
            raise InputError(
                f"There is a user named {name} already. For a token: crawl user token {name}"
            )
        token = self.ledger.tokens.create(name, role)
        self.ledger.users.set_suspended(name, False)
        return token

    def create_token(self, name: str, role: Role) -> str:
        with self._change("token.create", name, role=role):
            return self._first_token(name, role)

    def add_user(self, name: str, role: Role) -> str:
        with self._change("user.add", name, role=role):
            token = self._first_token(name, role)
            self.ledger.users.add(name, role)
        return token

    def bootstrap(self, name: str) -> str:
        with self.ledger.write():
            for account in list_accounts(self.ledger):
                if account.role == "admin" and account.kind != "token" and not account.suspended:
                    raise InputError(
                        f"{account.name} is an admin already. For another, run "
                        "`crawl user add NAME --role admin`; for a lost token, `crawl user token`."
                    )
            return self.add_user(name, "admin")

    def replace_token(self, name: str) -> str:
        with self._change("token.replace", name):
            user, old = self._require(name), self.ledger.tokens.named(name)
            holder = user or old
            self.ledger.tokens.revoke(name)
            # A token would outlast its holder's place in the team, which only a sign-in checks.
            role = holder.role if holder and not (user and user.github_id) else "worker"
            return self.ledger.tokens.create(name, role)

    def revoke_token(self, name: str) -> None:
        with self._change("token.revoke", name):
            if not (_NAME.fullmatch(name) and self.ledger.tokens.revoke(name)):
                raise InputError(
                    f"There is no token named {name!r}. `crawl token list` shows them."
                )

    def set_role(self, name: str, role: Role) -> None:
        with self._change("user.role", name, role=role):
            user = self._require_other(name)
            self.ledger.users.set_role(name, role)
            if not (user and user.github_id):
                self.ledger.tokens.set_role(name, role)

    def set_suspended(self, name: str, is_suspended: bool) -> None:
        with self._change("user.suspend" if is_suspended else "user.resume", name):
            self._require_other(name)
            self.ledger.users.set_suspended(name, is_suspended)

    def remove(self, name: str) -> None:
        with self._change("user.remove", name):
            self._require_other(name)
            self.ledger.users.remove(name)
            self.ledger.tokens.revoke(name)
            self.ledger.sessions.close_all(name)

    def admit_from_github(
        self, github_id: int, login: str, is_in_team: bool | None, needs_approval: bool
    ) -> str:
        """Gives the user's name. With no team configured, `is_in_team` is None."""
        users = self.ledger.users
        with self.ledger.write():
            if user := users.find(github_id=github_id):
                if is_in_team is not None and is_in_team != (user.role == "admin"):
                    self.set_role(user.name, "admin" if is_in_team else "worker")
                return user.name
            name = login + GITHUB_SUFFIX
            if self._exists(name):  # a login passes to somebody else when it is given up
                name = f"{login}.{github_id}{GITHUB_SUFFIX}"
            role: Role = "admin" if is_in_team else "worker"
            with self._change("user.add", name, role=role):
                users.add(name, role, github_id)
                if needs_approval and not is_in_team:
                    users.set_suspended(name, True)
            return name
