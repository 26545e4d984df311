"""The process that carries a crawl for a Dagster run, and writes its journal to its output.

Crawling and Dagster's bookkeeping are in separate processes, so neither waits for the other.
"""

import json
import os
import sys
import threading

from crawl_assets.driver.lifecycle import take_crawl
from crawl_assets.driver.one_run import run_crawl
from crawl_assets.journal.events import Journal
from crawl_assets.journal.keeper import open_journal
from resources.errors import for_user
from resources.home import open_home


def _obey_parent(journal: Journal) -> None:
    """A byte asks for a pause. With the parent gone, the crawl is left for another to take."""
    while os.read(0, 1):
        journal.progress.request_stop()
    os._exit(1)


def main(name: str, run_id: str, handed_by: str) -> None:
    with open_home() as home:
        journal = open_journal(home, run_id, "crawl", name)
        journal.sinks.append(lambda line: print(json.dumps(line), flush=True))
        threading.Thread(target=_obey_parent, args=(journal,), daemon=True).start()
        run_crawl(home, take_crawl(home, name, handed_by=handed_by), journal)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except Exception as error:
        sys.exit(str(for_user(error)))
