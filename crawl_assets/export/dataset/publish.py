"""Write, audit, publish: a compacted crawl becomes its job's dataset in one transaction."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any

from crawl_assets.export.dataset.changes import changes_of, echoes_of, new_chunks
from crawl_assets.export.dataset.findings import write_checks
from crawl_assets.export.drift.check import check_drift
from crawl_assets.jobs.load import is_for_urls
from crawl_assets.jobs.model import Job
from crawl_assets.store.context import CrawlContext
from crawl_assets.store.job_versions import load_version
from crawl_assets.store.ledger.files import File
from crawl_assets.store.tables.columns import Table
from crawl_assets.store.tables.current import Dataset, DatasetChangedError, Publication, filed_under
from crawl_assets.store.tables.data_checks import EVERY_HOST
from crawl_assets.store.tables.merge import Merge, merging
from crawl_assets.store.tables.records import table_of
from crawl_assets.store.tables.replay import upgrade_home
from crawl_assets.store.tables.store import CrawlStore
from crawl_assets.store.tables.stored import (
    CHANGES,
    CHECKS,
    CHUNKS,
    DOCUMENTS,
    ECHOES,
    KNOWN,
    NEW_CHUNKS,
    RECORDS_PREFIX,
    URLS,
)
from crawl_assets.store.tables.sweep import sweep_crawl
from crawl_assets.store.warehouse import literal, scalar

Facts = dict[str, Any]
_TOLD = ("failed_checks", "held_back", "dataset")


def publish_dataset(context: CrawlContext, is_partial: bool, derive: Callable[[], None]) -> Facts:
    """Gives its part of the summary. `derive` builds what is made of the crawl and published too.

    Safe to repeat: the crawl that published last is compared with what it was compared with then.
    """
    upgrade_home(context.home)
    while True:
        try:
            return _publish(context, is_partial, derive)
        except DatasetChangedError:
            context.journal.progress.check()


def _publish(context: CrawlContext, is_partial: bool, derive: Callable[[], None]) -> Facts:
    home, store, ledger = context.home, context.store, context.home.ledger
    crawl = ledger.crawls.require_epoch(context.crawl)
    sweep_crawl(home, filed_under(crawl.job))
    publication = Publication(ledger, home.lake, crawl.job)
    before, is_old = publication.before(crawl.crawl), is_superseded(context)
    with merging(store, crawl, context.job, before) as merge:
        merge.judge(is_partial=is_partial, own_pages_only=is_old)
        _set_aside_stand_ins(context, merge)
        if merge.has_pages:
            check_drift(context, merge)
            derive()
        merge.decide()
        checks, facts = write_checks(merge)
        old, new = store.files(CHECKS), [checks]
        # A crawl that published before another did has told its changes, and adds to them.
        if publication.is_by(crawl.crawl):
            old += store.files(CHANGES) + store.files(ECHOES) + store.files(NEW_CHUNKS)
        after, publishes = before, merge.has_pages and merge.count("fates") > 0
        if merge.has_pages and before.files and not is_old:
            previous = next((one.crawl for one in ledger.crawls.before(crawl, ["done"])), None)
            new.append(store.write_query(CHANGES, changes_of(merge, previous)))
            if merge.count("echoed"):
                new.append(store.write_query(ECHOES, echoes_of(merge)))
            if store.files(CHUNKS):
                new.append(store.write_query(NEW_CHUNKS, new_chunks(merge)))
        if publishes:
            after = merge.after()
        told = [f for f in {*store.files(CHANGES), *new} - set(old) if f.kind == CHANGES.name]
        facts["dataset"] = _account(merge, after, told, is_healthy=not facts["failed_checks"])
    # What it was told at the time still holds.
    if is_old and merge.has_pages and crawl.state == "done":
        home.lake.delete(checks.path)
        old, new = [], []
        facts |= {name: one for name, one in (crawl.summary or {}).items() if name in _TOLD}
    context.journal.progress.check()
    with ledger.write():
        ledger.crawls.require_epoch(context.crawl).require_tables()
        if publishes or publication.is_by(crawl.crawl):
            publication.commit(crawl.crawl, before, after)
        ledger.files.replace(old, new)
    return facts


def is_overtaken(context: CrawlContext) -> bool:
    """It ends after a later crawl of the whole site. Nothing checks it, so it is no good night."""
    return context.crawl.state != "done" and is_superseded(context)


def has_other_seeds(context: CrawlContext) -> bool:
    """Whether `crawl run URL` has been given another part of the same host before."""
    job, ledger = context.job, context.home.ledger
    if not is_for_urls(job):
        return False
    versions = {crawl.version for crawl in ledger.crawls.all(job=job.name, states=["done"])}
    others = (load_version(ledger, version) for version in versions)
    return not all(_covers(job, other) for other in others)


def _covers(job: Job, other: Job) -> bool:
    scope = job.scope
    is_as_wide = not (scope.include or scope.exclude) and (
        other.scope.seed_folders or not scope.seed_folders
    )
    return set(other.start_urls) <= set(job.start_urls) and (is_as_wide or scope == other.scope)


def is_superseded(context: CrawlContext) -> bool:
    """Whether a later crawl has seen the whole site."""
    done = context.home.ledger.crawls.recent(context.crawl.job, ["done"])
    later = takewhile(lambda one: one.started_at > context.crawl.started_at, done)
    return any(not one.partial for one in later)


def _set_aside_stand_ins(context: CrawlContext, merge: Merge) -> None:
    """Those that only the comparison has shown get their reason, and lose what they gave."""
    store = merge.store
    found = "(SELECT key, url, cause FROM answers WHERE is_unmasked)"
    if not merge.count(found):
        return
    urls = f"""
        SELECT u.* REPLACE (coalesce(cause, reason) AS reason)
        FROM {store.source(URLS)} u LEFT JOIN {found} USING (key)"""
    old, new = store.files(URLS), [store.write_query(URLS, urls)]
    for file in store.ledger.files.live(store.crawl):
        if file.kind in (DOCUMENTS.name, CHUNKS.name) or file.kind.startswith(RECORDS_PREFIX):
            table = table_of(file)
            rest = f"FROM {store.over(table, [file])} WHERE url NOT IN (SELECT url FROM {found})"
            old.append(file)
            new.append(store.write_query(table, rest, file.level, file.shard))
    context.commit(old, new)


def _account(merge: Merge, after: Dataset, changes: list[File], *, is_healthy: bool) -> Facts:
    store = merge.store
    passes = merge.has_pages and is_healthy
    account: Facts = {
        "has_pages": merge.has_pages,
        "pages": merge.count(f"{after.rows(KNOWN)} WHERE is_page"),
        "kept": merge.count("verdicts WHERE was_page AND verdict = 'unreadable'")
        - merge.count("fates WHERE verdict = 'unreadable' AND fate = 'drop'"),
        "records": {
            item: {"rows": after.count(table.name), "published": passes or merge.taken[item] > 0}
            for item, table in merge.items.items()
        },
    }
    if not merge.has_pages:
        causes = "SELECT cause, count(*) FROM answers WHERE outcome = 'fetched' GROUP BY 1"
        account["answers"] = dict(store.db.execute(causes).fetchall())
    if merge.job.keeps_documents:
        published = passes or merge.count(merge.new_rows(DOCUMENTS)) > 0
        account["documents"] = {"rows": after.count(DOCUMENTS.name), "published": published}
    if changes:
        account["changes"] = {}
        for what, kind, count in store.db.execute(f"""
            SELECT coalesce(item, ''), kind, count(DISTINCT key) FROM {store.over(CHANGES, changes)}
            GROUP BY ALL ORDER BY ALL""").fetchall():
            account["changes"].setdefault(what, {})[kind] = count
    return account


def accept(context: CrawlContext, hosts: list[str]) -> None:
    """When the crawl is next finished, what it found on these hosts, or on all, is believed."""
    ledger = context.home.ledger
    with ledger.write():
        options = ledger.crawls.require_epoch(context.crawl).options
        accepted = sorted({*options.accepted_drift, *(hosts or [EVERY_HOST])})
        ledger.crawls.set_options(context.crawl.crawl, accepted_drift=accepted)


def republish(context: CrawlContext, tables: Sequence[Table]) -> None:
    """Bring up to date the dataset's rows from this crawl, of tables that were made again."""
    home, store = context.home, context.store
    upgrade_home(home)
    publication = Publication(home.ledger, home.lake, context.crawl.job)
    current, is_own = publication.current, f"crawl = {literal(store.crawl)}"
    pages = f"SELECT url FROM {current.rows(KNOWN)} WHERE {is_own} AND is_page"
    if not scalar(store.db, f"SELECT count(*) FROM ({pages})"):
        return
    target = CrawlStore(home, filed_under(context.crawl.job), store.db)
    files = [file for file in current.files if file.kind not in {table.name for table in tables}]
    for table in tables:
        rows = f"""FROM {current.rows(table)} WHERE url NOT IN ({pages})
            UNION ALL BY NAME FROM {store.source(table)} WHERE url IN ({pages})"""
        files.append(target.write_query(table, rows))
    publication.amend(replace(current, files=tuple(files)))
