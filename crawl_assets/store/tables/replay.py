"""Making a job's dataset from its stored crawls: for a home without one, or after damage."""

from contextlib import suppress

import duckdb

from crawl_assets.store.home import Home
from crawl_assets.store.job_versions import load_version
from crawl_assets.store.tables.current import Dataset, DatasetChangedError, Publication
from crawl_assets.store.tables.merge import merging
from crawl_assets.store.tables.store import CrawlStore
from crawl_assets.store.tables.stored import URLS

_UPGRADED = "datasets"


def needs_upgrade(home: Home) -> bool:
    return not home.ledger.settings.get(_UPGRADED)


def upgrade_home(home: Home) -> None:
    """Once, for the crawls of a version that kept no datasets. A kill loses only its own work."""
    ledger = home.ledger
    if home.is_read_only or not needs_upgrade(home):
        return
    for job in {crawl.job for crawl in ledger.crawls.all(states=["done"])}:
        publication = Publication(ledger, home.lake, job)
        if not publication.current.files:
            with suppress(DatasetChangedError):  # another process has done it
                replay(home, job, publication)
    ledger.settings.put(_UPGRADED, "1")


def replay(
    home: Home, job: str, publication: Publication, start: Dataset | None = None, since: str = ""
) -> None:
    """Merge the job's done crawls, oldest first, and commit the result."""
    ledger = home.ledger
    start = start or Dataset(home.lake)
    before = after = start
    last = ""
    with home.duckdb() as db:
        for crawl in reversed(ledger.crawls.all(job=job, states=["done"])):
            store = CrawlStore(home, crawl.crawl, db)
            tables = (f for f in ledger.files.live(crawl.crawl) if f.path.endswith(".parquet"))
            if crawl.crawl < since or not store.files(URLS) or any(f.is_damaged for f in tables):
                continue
            # A crawl whose files cannot be read is left out. `crawl verify` names them.
            with (
                suppress(duckdb.InvalidInputException, duckdb.IOException),
                merging(store, crawl, load_version(ledger, crawl.version), after) as merge,
            ):
                merge.judge(is_partial=crawl.partial)
                if merge.has_pages:
                    merge.decide()
                    # Written here, never named in the ledger, and about to be two merges old.
                    displaced = set(before.files) - {*start.files, *after.files}
                    before, after, last = after, merge.after(), crawl.crawl
                    for file in displaced:
                        home.lake.delete(file.path)
    publication.commit(last, before, after)
