"""The process that carries a crawl for a Dagster run, and writes its journal to its output.

Crawling and Dagster's bookkeeping are in separate processes, so neither waits for the other.
"""

import json
import os
import sys
import threading

from crawl_assets.engine.lifecycle import take_crawl
from crawl_assets.engine.loop import run_crawl
from crawl_assets.engine.orders import HAND_ON
from crawl_assets.engine.outbox.parting import send_alerts
from crawl_assets.errors import InputError, for_user
from crawl_assets.store.home import Home, open_home
from crawl_assets.store.journal.events import Journal
from crawl_assets.store.journal.keeper import open_journal
from crawl_assets.store.ledger.crawls import Crawl


def _obey_parent(home: Home, crawl: Crawl, journal: Journal) -> None:
    """A byte asks for a stop. With the parent gone, the crawl is left for another to take."""
    while order := os.read(0, 1):
        if order == HAND_ON:
            home.ledger.crawls.fence(crawl)
        journal.progress.request_stop_once()
    os._exit(1)


def main(name: str, run_id: str, handed_by: str, launched_by: str) -> None:
    with open(0, "rb", buffering=0, closefd=False) as orders:
        secrets = json.loads(orders.readline())
    with open_home(secrets=secrets) as home:
        journal = open_journal(home, run_id, "crawl", name)
        journal.sinks.append(lambda line: print(json.dumps(line), flush=True))
        try:
            crawl = take_crawl(home, name, handed_by=handed_by, may_revive=launched_by == "hand")
        except InputError as error:
            # Not for the home's journal, since the crawl has not been touched.
            print(json.dumps({"event": "end", "status": "failed", "error": str(error)}), flush=True)
            raise
        threading.Thread(target=_obey_parent, args=(home, crawl, journal), daemon=True).start()
        try:
            run_crawl(home, crawl, journal)
        finally:
            # A project that took only a job's definitions has no sensor to send them.
            if not journal.progress.stop_requested:
                send_alerts(home, name)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except Exception as error:
        sys.exit(str(for_user(error)))
