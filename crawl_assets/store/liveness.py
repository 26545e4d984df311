"""Who is alive. A process that owns work holds a file lock and beats in the ledger.

A lease that has merely run out can be renewed, as when a laptop wakes. Whoever takes or sweeps a
lapsed owner's work also removes its row, and then nothing of that work can be committed.
"""

import fcntl
import os
import secrets
import shutil
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sqlalchemy.exc import SQLAlchemyError

from crawl_assets.errors import CrawlError, StaleWriterError
from crawl_assets.store.ledger import Ledger

LEASE_SECONDS = 30.0
HEARTBEAT_SECONDS = 5.0
LOST = "This process lost its lease, and another has taken over its work."


class Liveness:
    """On one machine a free lock proves an owner dead at once; elsewhere its lease must end."""

    def __init__(self, ledger: Ledger, folder: Path) -> None:
        self._ledger = ledger
        self._folder = folder
        self._machine = f"{socket.gethostname()}:{folder}"
        self._name: str | None = None
        self._guard = threading.Lock()
        self._leaving = threading.Event()
        self._works: list[object] = []
        self.renewed_at = time.time()  # by this machine's clock, and never after the ledger's stamp
        ledger.files.check_writer = self.require_lease

    @property
    def owner(self) -> str:
        """This process's name in the ledger. The first use announces it."""
        with self._guard:
            if self._name is None:
                self._name = self._announce()
            return self._name

    @property
    def scratch(self) -> Path:
        """A folder for temporary files, which goes when its owner has."""
        return self._folder / self.owner

    def _announce(self) -> str:
        name = secrets.token_hex(6)
        self._folder.mkdir(parents=True, exist_ok=True)
        # Locked before it has its name, so that nobody takes it for a dead owner's.
        draft = self._folder / f"{name}.new"
        self._lock = draft.open("w")
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        draft.rename(self._folder / f"{name}.lock")
        self.renewed_at = time.time()
        self._ledger.owners.beat(name, self._machine, os.getpid())
        threading.Thread(target=self._beat, name="heartbeat", daemon=True).start()
        for lock in self._folder.glob("*.lock"):
            if self._has_died(lock.stem):
                self._forget(lock.stem)
        return name

    def _beat(self) -> None:
        while not self._leaving.wait(HEARTBEAT_SECONDS):
            # A missed beat only lets the lease run down, and the work itself reports the fault.
            with suppress(SQLAlchemyError, CrawlError):
                self.renew()

    def renew(self) -> None:
        name = self.owner
        with self._ledger.write():
            began = time.time()
            self.require_lease()
            if not self._leaving.is_set():
                self._ledger.owners.beat(name, self._machine, os.getpid())
        self.renewed_at = began

    def require_lease(self) -> None:
        if self._works and self._name and not self._ledger.owners.knows(self._name):
            raise StaleWriterError(LOST)

    @contextmanager
    def working(self) -> Iterator[None]:
        """Inside, a lease that has been lost stays lost."""
        if self.owner and time.time() - self.renewed_at > 2 * HEARTBEAT_SECONDS:
            self.renew()
        self._works.append(work := object())
        try:
            yield
        finally:
            self._works.remove(work)

    def _has_died(self, name: str) -> bool:
        """No file proves nothing: another machine may have the same name and paths."""
        try:
            with (self._folder / f"{name}.lock").open() as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except (BlockingIOError, FileNotFoundError):
            return False
        return True

    def _forget(self, name: str) -> None:
        shutil.rmtree(self._folder / name, ignore_errors=True)
        self._ledger.owners.remove(name)
        (self._folder / f"{name}.lock").unlink(missing_ok=True)

    def living(self) -> set[str]:
        """Call it inside the transaction that acts on it: an owner may arrive at any time."""
        beating = self._ledger.owners.beating_since(self._ledger.now() - LEASE_SECONDS)
        return {
            name
            for name, machine in beating.items()
            if name == self._name or machine != self._machine or not self._has_died(name)
        }

    def leave(self) -> None:
        self._leaving.set()
        if self._name is not None:
            with suppress(SQLAlchemyError, CrawlError):
                self._forget(self._name)
            self._lock.close()
