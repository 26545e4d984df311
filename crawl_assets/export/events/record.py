"""Writing a finished crawl's events: those of its sightings that are news."""

from crawl_assets.export.events.sightings import sightings
from crawl_assets.jobs.model import Job
from crawl_assets.store.context import CrawlContext
from crawl_assets.store.job_versions import load_version
from crawl_assets.store.ledger.files import File
from crawl_assets.store.tables.events import EVENTS
from crawl_assets.store.tables.store import CrawlStore, is_compacted


def _renewed(store: CrawlStore, job: Job, history: list[File]) -> list[File]:
    """With this crawl's events anew: sightings that differ from their series' last in another."""
    others = [file for file in history if file.crawl != store.crawl]
    if (seen := sightings(store, job)) is None:
        return others
    news = f"""
        SELECT s.* FROM {seen} s
        ASOF LEFT JOIN (SELECT series, digest, fetched_at FROM {store.over(EVENTS, others)}) known
            ON s.series = known.series AND s.fetched_at >= known.fetched_at
        WHERE s.digest IS DISTINCT FROM known.digest ORDER BY s.name, s.key, s.time"""
    return others + store.write_if_any(EVENTS, news)


def record_events(context: CrawlContext) -> None:
    """Replaces the crawl's events. What is news in a later crawl depends on them, so those follow.

    There are later ones after an old crawl is extracted again, or an old archive imported.
    """
    store, home, ledger = context.store, context.home, context.home.ledger
    if not any(item.event for item in context.job.items.values()) and not store.files(EVENTS):
        return
    before = ledger.files.of_job(context.job.name, EVENTS.name)
    history = _renewed(store, context.job, before)
    if touched := list(set(before) ^ set(history)):
        query = f"SELECT epoch(min(fetched_at)) FROM {store.over(EVENTS, touched)}"
        ((since,),) = store.db.execute(query).fetchall()
        for crawl in reversed(ledger.crawls.all(job=context.job.name, states=["done"])):
            is_later = crawl.crawl != store.crawl and (crawl.finished_at or 0) > since
            if is_later and is_compacted(home, crawl.crawl):
                context.journal.progress.check()
                later = CrawlStore(home, crawl.crawl, store.db)
                history = _renewed(later, load_version(ledger, crawl.version), history)
    context.commit(list(set(before) - set(history)), set(history) - set(before))
