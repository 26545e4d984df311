"""Deleting a job with all that it made."""

import json

from crawl_assets.engine.retention.reset import require_quiet
from crawl_assets.export.search.forget import forget_dropped
from crawl_assets.store.home import Home
from crawl_assets.store.ledger.files import File
from crawl_assets.store.tables.snapshot import publish_snapshot
from crawl_assets.store.tables.sweep import delete_files


def _note(job: str) -> str:
    """A ledger setting: the crawls whose files a deletion has yet to remove."""
    return f"deleting {job}"


def require_deletable(home: Home, job: str) -> None:
    if not home.ledger.settings.get(_note(job)):
        home.ledger.jobs.require(job)
    require_quiet(home, job, "deleted")


def job_files(home: Home, job: str) -> list[File]:
    """By the crawl's name, since its history of changes may have outlived its row."""
    return [file for file in home.ledger.files.live() if file.crawl.startswith(f"{job}.")]


def delete_job(home: Home, job: str) -> int:
    """Gives the bytes that were freed. One transaction decides it; a second call finishes it."""
    ledger = home.ledger
    with ledger.write():
        require_deletable(home, job)
        files = job_files(home, job)
        crawls = {crawl.crawl for crawl in ledger.crawls.all(job=job)}
        crawls |= {
            *(file.crawl for file in files),
            *json.loads(ledger.settings.get(_note(job)) or "[]"),
        }
        # Whatever else holds something of a job forgets it here, in this transaction.
        ledger.files.retire(files)
        ledger.space.drop_crawls(sorted(crawls))
        ledger.jobs.delete(job)
        ledger.entity_decisions.forget_job(job)
        ledger.settings.put(_note(job), json.dumps(sorted(crawls)))
    freed = 0
    for crawl in sorted(crawls):
        retired = ledger.files.named(crawl)
        delete_files(home, retired)
        freed += sum(file.bytes for file in retired)
        for path in list(home.lake.walk(f"crawl={crawl}")):  # what killed writers left
            home.lake.delete(path)
        home.lake.prune(f"crawl={crawl}")
    publish_snapshot(home)
    forget_dropped(home, [job])
    ledger.settings.put(_note(job), "")
    return freed
