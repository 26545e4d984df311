"""A `crawl up` as a member of a fleet: it joins only if it shares the others' stores and key."""

import socket
from contextlib import suppress

from sqlalchemy.exc import SQLAlchemyError

from crawl_assets.errors import CrawlError, InputError
from crawl_assets.store.fleet import broker_fault, live_nodes
from crawl_assets.store.home import Home
from crawl_assets.store.ledger.nodes import Node


class Member:
    def __init__(self, home: Home, role: str, slots: int, name: str | None) -> None:
        self.name = name or f"{socket.gethostname()}:{home.path}"
        self._home, self._role, self._owner = home, role, home.liveness.owner
        self._fault: str | None = "starting"
        if fault := broker_fault(home.settings):
            raise CrawlError(fault)
        search = "shared" if home.settings.search_url else ""
        self._setup = {"key": home.vault.fingerprint(), "lake": home.lake_mark, "search": search}
        with home.ledger.write():
            for other in live_nodes(home):
                if objection := self._objection(other):
                    raise InputError(f"The {other.role} node {other.node} is live{objection}.")
            home.ledger.nodes.join(self._owner, self.name, role, slots, self._setup)

    def _objection(self, other: Node) -> str | None:
        if other.node == self.name or other.role == self._role == "control":
            return ", so this one cannot join. If it was killed, its lease ends within 30 s"
        if other.setup["key"] != self._setup["key"]:
            return " with another key. Give every node the same CRAWL_SECRET_KEY_FILE"
        if other.setup["lake"] != self._setup["lake"]:  # both opened an unused ledger
            return " with another lake. Check CRAWL_LAKE_URL"
        return None

    def report(self, is_ready: bool) -> None:
        """With no worker ready, sensors launch nothing, so an outage costs a step no tries."""
        fault = broker_fault(self._home.settings) or (None if is_ready else "starting")
        if fault != self._fault:
            self._home.ledger.nodes.set_fault(self._owner, fault)
            self._fault = fault

    def close(self) -> None:
        with suppress(SQLAlchemyError, CrawlError):
            self._home.ledger.nodes.leave(self._owner)
