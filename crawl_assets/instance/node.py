"""A `crawl up` as a member of a fleet: it joins only if it shares the others' stores and key."""

import secrets
import socket
from contextlib import suppress

from sqlalchemy.exc import SQLAlchemyError

from resources.errors import CrawlError, InputError
from resources.fleet import broker_fault, live_nodes
from resources.home import Home
from resources.ledger.nodes import Node

# Two lakes can have one address, as two machines' folders do. What this file holds differs.
LAKE_MARK = "_dagster/lake-id"
_DIFFERENCES = {
    "lake": "another lake. Check CRAWL_LAKE_URL",
    "key": "another key. Give every node the same CRAWL_SECRET_KEY_FILE",
}


def _lake_mark(home: Home) -> str:
    with suppress(FileNotFoundError):
        return home.lake.read(LAKE_MARK).decode()
    mark = secrets.token_hex(16)
    with home.lake.create(LAKE_MARK) as local:
        local.write_text(mark)
    return mark


def _refuse_misfit(other: Node, name: str, role: str, setup: dict[str, str]) -> None:
    if other.node == name or other.role == role == "control":
        raise InputError(
            f"The {other.role} node {other.node} is live, so this one cannot join. "
            "If it was killed, its lease ends within 30 s."
        )
    for part, difference in _DIFFERENCES.items():
        if other.setup.get(part) != setup[part]:
            raise InputError(f"The live node {other.node} uses {difference}.")


class Member:
    def __init__(self, home: Home, role: str, slots: int, name: str | None) -> None:
        self.name = name or f"{socket.gethostname()}:{home.path}"
        self._home, self._owner = home, home.presence.owner
        self._fault: str | None = "starting"
        if fault := broker_fault():
            raise CrawlError(fault)
        key = home.vault.fingerprint()
        with home.ledger.write():
            setup = {"lake": _lake_mark(home), "key": key}
            for other in live_nodes(home):
                _refuse_misfit(other, self.name, role, setup)
            home.ledger.nodes.join(self._owner, self.name, role, slots, setup)

    def report(self, is_ready: bool) -> None:
        """With no worker ready, sensors launch nothing, so an outage costs a step no tries."""
        fault = broker_fault() or (None if is_ready else "starting")
        if fault != self._fault:
            self._home.ledger.nodes.set_fault(self._owner, fault)
            self._fault = fault

    def close(self) -> None:
        with suppress(SQLAlchemyError):
            self._home.ledger.nodes.leave(self._owner)
