"""Keeping the ledger and the journal from growing with every crawl that has come and gone."""

from collections import Counter
from collections.abc import Collection
from contextlib import suppress

from crawl_assets.engine.retention.inventory import BODY_KINDS
from crawl_assets.errors import StaleWriterError
from crawl_assets.store.home import Home
from crawl_assets.store.tables.journal import FILED_UNDER, JOURNAL
from crawl_assets.store.tables.store import CrawlStore
from crawl_assets.store.warehouse import literal, scalar

# How many rows of wholly evicted crawls a job keeps in `crawls`.
EVICTED_ROWS = 400
HOST_SECONDS = 86_400
# For the journal's lines that belong to no crawl.
LOOSE_LINE_SECONDS = 30 * 86_400


def prune_ledger(home: Home, emptied: Collection[str] = ()) -> None:
    """`emptied` are the crawls whose files have just been deleted."""
    ledger = home.ledger
    with ledger.write():
        busy = ledger.space.busy_crawls(home.liveness.living())
        crawls = ledger.crawls.all()
        idle = {crawl.crawl for crawl in crawls if crawl.finished_at} - busy
        # An ended crawl's own attempts say exactly what it points to.
        ledger.space.drop_pins([name for name in ledger.space.pins() if name in idle])
        ledger.space.drop_idle_hosts(ledger.now() - HOST_SECONDS)
        newer: Counter[str] = Counter()
        forgotten = []
        for crawl in (crawl for crawl in crawls if crawl.evicted == "tables"):
            newer[crawl.job] += 1
            if newer[crawl.job] > EVICTED_ROWS and not ledger.files.live(crawl.crawl, BODY_KINDS):
                forgotten.append(crawl.crawl)
        ledger.space.drop_crawls(forgotten)
    for crawl in crawls:
        if crawl.evicted and crawl.crawl in emptied:
            home.lake.prune(f"crawl={crawl.crawl}")


def prune_journal(home: Home) -> None:
    """Rewrite its files without evicted crawls' lines. The few in the ledger follow later."""
    ledger = home.ledger
    if not (files := ledger.files.live(FILED_UNDER)):
        return
    # Read after the files, so that it has every crawl that they tell of.
    kept = " ".join(crawl.crawl for crawl in ledger.crawls.all() if crawl.evicted != "tables")
    is_kept = f"""if(
        crawl IS NULL, epoch(ts) > {ledger.now() - LOOSE_LINE_SECONDS},
        crawl IN (SELECT unnest(string_split({literal(kept)}, ' ')))
    )"""
    with home.duckdb() as db:
        store = CrawlStore(home, FILED_UNDER, db)
        for file in files:
            rows = f"FROM {store.over(JOURNAL, [file])} WHERE {is_kept}"
            left = scalar(db, f"SELECT count(*) {rows}")
            if left < file.rows:
                with suppress(StaleWriterError):  # merged meanwhile, and pruned next time
                    ledger.files.replace([file], [store.write_query(JOURNAL, rows)] if left else [])
