"""A `crawl up` as a member of a fleet: it joins only if it shares the others' stores and key."""

import os
import socket
from contextlib import suppress

from sqlalchemy.exc import SQLAlchemyError

from resources.errors import CrawlError, InputError
from resources.fleet import broker_fault, live_nodes
from resources.home import Home
from resources.ledger.nodes import Node


def _mark(owner: str) -> str:
    """Two lakes can have one address, as two machines' folders do. Only one has this file."""
    return f"_dagster/nodes/{owner}"


class Member:
    def __init__(self, home: Home, role: str, slots: int, name: str | None) -> None:
        self.name = name or f"{socket.gethostname()}:{home.path}"
        self._home, self._role, self._owner = home, role, home.presence.owner
        self._fault: str | None = "starting"
        if fault := broker_fault():
            raise CrawlError(fault)
        search = "shared" if os.environ.get("CRAWL_SEARCH_URL") else ""
        self._setup = {"key": home.vault.fingerprint(), "search": search}
        with home.lake.create(_mark(self._owner)) as local:
            local.write_text(self._owner)
        try:
            self._join(slots)
        except BaseException:
            self.close()
            raise

    def _join(self, slots: int) -> None:
        """The lake may be slow, so it is never asked inside the transaction."""
        ledger, checked = self._home.ledger, set[str]()
        while True:
            with ledger.write():
                others = [node for node in live_nodes(self._home) if node.owner not in checked]
                if not others:
                    ledger.nodes.join(self._owner, self.name, self._role, slots, self._setup)
                    return
            for other in others:
                if objection := self._objection(other):
                    raise InputError(f"The {other.role} node {other.node} is live{objection}.")
                checked.add(other.owner)

    def _objection(self, other: Node) -> str | None:
        if other.node == self.name or other.role == self._role == "control":
            return ", so this one cannot join. If it was killed, its lease ends within 30 s"
        if other.setup["key"] != self._setup["key"]:
            return " with another key. Give every node the same CRAWL_SECRET_KEY_FILE"
        try:
            self._home.lake.size(_mark(other.owner))
        except FileNotFoundError:
            if other.owner in {node.owner for node in live_nodes(self._home)}:
                return " with another lake. Check CRAWL_LAKE_URL"
        return None

    def report(self, is_ready: bool) -> None:
        """With no worker ready, sensors launch nothing, so an outage costs a step no tries."""
        fault = broker_fault() or (None if is_ready else "starting")
        if fault != self._fault:
            self._home.ledger.nodes.set_fault(self._owner, fault)
            self._fault = fault

    def close(self) -> None:
        with suppress(SQLAlchemyError, CrawlError, OSError):
            self._home.ledger.nodes.leave(self._owner)
            self._home.lake.delete(_mark(self._owner))
