"""A process that works on a crawl for its parent, and writes its journal to its output.

The parent is a Dagster run, so that crawling and Dagster's bookkeeping never wait for each other,
or a crawl's owner that wants more groups on its machine.
"""

import json
import os
import sys
import threading
from collections.abc import Callable

from crawl_assets.engine.lifecycle import crawl_to_share, take_crawl
from crawl_assets.engine.loop import help_crawl, run_crawl, share_crawl
from crawl_assets.engine.orders import HAND_ON
from crawl_assets.engine.outbox.parting import send_alerts
from crawl_assets.errors import InputError, for_user
from crawl_assets.extract.pool import worker_count
from crawl_assets.settings import settings_read_once
from crawl_assets.store.home import Home, open_home
from crawl_assets.store.journal.events import Journal, Line
from crawl_assets.store.journal.keeper import open_journal
from crawl_assets.store.ledger.crawls import Crawl
from crawl_assets.store.tables.snapshot import showing_in_snapshot
from crawl_assets.threads import repeating

COUNTS_SECONDS = 0.25


def _print(line: Line) -> None:
    sys.stdout.write(json.dumps(line) + "\n")
    sys.stdout.flush()


def _obey_parent(journal: Journal, on_order: Callable[[bytes], object]) -> None:
    """A byte asks for a stop. With the parent gone, the crawl is left for another to take."""

    def obey() -> None:
        while order := os.read(0, 1):
            try:
                on_order(order)
            finally:
                journal.progress.request_stop_once()
        os._exit(1)

    threading.Thread(target=obey, daemon=True).start()


def _open(home: Home, name: str, run_id: str, take: Callable[[], Crawl]) -> tuple[Crawl, Journal]:
    journal = open_journal(home, run_id, "crawl", name)
    journal.sinks.append(_print)
    try:
        return take(), journal
    except InputError as error:
        # Not for the home's journal, since the crawl has not been touched.
        _print({"event": "end", "status": "failed", "error": str(error)})
        raise


def _carry(home: Home, name: str, run_id: str, handed_by: str, launched_by: str) -> None:
    def take() -> Crawl:
        return take_crawl(home, name, handed_by=handed_by, may_revive=launched_by == "hand")

    crawl, journal = _open(home, name, run_id, take)
    _obey_parent(journal, lambda order: order == HAND_ON and home.ledger.crawls.fence(crawl))
    try:
        run_crawl(home, crawl, journal)
    finally:
        # A project that took only a job's definitions has no sensor to send them.
        if not journal.progress.stop_requested:
            send_alerts(home, name)


def _share(home: Home, name: str, run_id: str) -> None:
    crawls = home.ledger.crawls
    crawl, journal = _open(home, name, run_id, lambda: crawl_to_share(home, name))
    # It may have ended, or been paused or taken, while this run was on its way.
    if not crawl.is_active or crawl.owner in home.liveness.living():
        _print({"event": "end", "status": "skipped"})
        return
    _obey_parent(journal, lambda order: order != HAND_ON and crawls.pause(name, "interrupt"))
    with showing_in_snapshot(home):
        share_crawl(home, crawl, journal)


def _help(home: Home, name: str, run_id: str, groups: str) -> None:
    journal = Journal(run_id, "crawl", home.lake.free_bytes, crawl=name)
    journal.sinks.append(_print)
    _obey_parent(journal, lambda _: None)

    def count() -> None:
        journal.emit("counts", counts=journal.progress.tally())

    try:
        with repeating(count, COUNTS_SECONDS, "counts"):
            cores = max(worker_count() // int(groups), 1)
            help_crawl(home, home.ledger.crawls.get(name), journal, cores)
    finally:
        count()


_ROLES: dict[str, Callable[..., None]] = {"carry": _carry, "share": _share, "help": _help}


def main(role: str, *arguments: str) -> None:
    with open(0, "rb", buffering=0, closefd=False) as orders:
        secrets = json.loads(orders.readline())
    with settings_read_once(), open_home(secrets=secrets) as home:
        _ROLES[role](home, *arguments)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except Exception as error:
        sys.exit(str(for_user(error)))
