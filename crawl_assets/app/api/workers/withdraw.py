"""Taking back all that one worker delivered, and whatever was extracted from it."""

from dataclasses import dataclass

from crawl_assets.engine.backfill import Backfill, owning, require_idle, run_backfill
from crawl_assets.errors import CrawlError, InputError
from crawl_assets.fetch.counts import COUNTED, CellCounter
from crawl_assets.store.home import Home
from crawl_assets.store.journal.events import Journal
from crawl_assets.store.ledger.crawls import Crawl
from crawl_assets.store.ledger.files import File
from crawl_assets.store.tables.outcomes import IS_TARGET
from crawl_assets.store.tables.store import CrawlStore
from crawl_assets.store.tables.stored import ATTEMPTS, URLS
from crawl_assets.store.warehouse import Connection, literal

_FORGOTTEN = (
    *("status", "content_type", "location", "sha256", "payload_digest", "etag", "last_modified"),
    *("warc_file", "warc_offset", "warc_length", "body_file", "body_offset", "body_length"),
    *("body_id", "body_date", "crawl_delay", "sitemaps"),
)


@dataclass(frozen=True)
class Withdrawal:
    results: int
    crawls: list[str]
    sources: int  # that it had sent to receivers
    evicted: list[str]  # crawls that keep its results: without bodies, they cannot be read again
    failed: dict[str, str]  # crawls that could not publish their exports again, and why


def withdraw(home: Home, worker: str, actor: str, reason: str) -> Withdrawal:
    """Its pages become failures, for a backfill to fetch again. After a kill, call it again."""
    ledger = home.ledger
    if ledger.workers.of(worker).last_seen is None:
        raise InputError(f"No worker named {worker!r} has delivered anything.")
    if not reason.strip():
        raise InputError("Give a reason. It goes into the audit log.")
    journal = Journal("withdraw", "backfill", home.lake.free_bytes)
    results = 0
    with home.duckdb() as db:
        crawls = _find(home, db, worker)
        evicted = [crawl.crawl for crawl in crawls if crawl.evicted]
        names = [crawl.crawl for crawl in crawls if not crawl.evicted]
        for name in names:
            try:
                require_idle(home, ledger.crawls.get(name))
            except InputError:
                raise InputError(
                    f"{name} holds results of {worker} and is being worked on, so nothing was "
                    f"withdrawn. First run `crawl pause {name}`."
                ) from None
        with ledger.write():
            ledger.audit.add(actor, "worker.withdraw", worker, reason, {"crawls": names})
            sources = ledger.receivers.withdraw(worker)
        # Newest first: a revisit is known by its original, which must not be forgotten before.
        for name in names:
            with owning(home, name):
                results += _strike_out(CrawlStore(home, name, db), worker)
    failed = {}
    for name in reversed(names):
        try:
            run_backfill(home, Backfill(ledger.crawls.get(name), []), journal)
        except CrawlError as error:  # as when it has no page left
            if ledger.crawls.get(name).error != str(error):
                raise
            failed[name] = str(error)
    return Withdrawal(results, names, sources, evicted, failed)


def _find(home: Home, db: Connection, worker: str) -> list[Crawl]:
    """Define `theirs`, and give the crawls that hold such rows or have yet to be read again."""
    ledger = home.ledger
    rows = CrawlStore(home, "", db).over(ATTEMPTS, ledger.files.live(kinds=[ATTEMPTS.name]))
    db.execute(f"""
        CREATE TEMP TABLE theirs AS SELECT body_id, body_file = warc_file
            AS is_original FROM {rows} WHERE worker = {literal(worker)}""")
    query = f"""
        SELECT crawl, bool_or({_is_tainted(worker)}) FROM {rows}
        WHERE {_is_tainted(worker)} OR reason = 'withdrawn' GROUP BY crawl"""
    found = dict(db.execute(query).fetchall())
    return [
        crawl
        for crawl in ledger.crawls.all()
        if found.get(crawl.crawl) or (crawl.crawl in found and _is_half_done(home, crawl))
    ]


def _is_half_done(home: Home, crawl: Crawl) -> bool:
    if crawl.state == "done" and not home.ledger.files.live(crawl.crawl, [URLS.name]):
        return True
    cells = home.ledger.cells.of(crawl.crawl)
    return crawl.state != "running" and any(cell.state == "fetched" for cell in cells)


def _is_tainted(worker: str) -> str:
    # A 304 has no body of its own, and only vouches for an earlier one.
    return f"""coalesce(
        worker = {literal(worker)} AND reason IS DISTINCT FROM 'withdrawn'
        OR status = 304 AND body_id IN (SELECT body_id FROM theirs WHERE is_original), false)"""


def _strike_out(store: CrawlStore, worker: str) -> int:
    """One transaction replaces the crawl's rows, and leaves their cells to be extracted again."""
    ledger, db, is_tainted = store.ledger, store.db, _is_tainted(worker)
    values = dict.fromkeys(_FORGOTTEN, "NULL") | {
        "outcome": "'failed'",
        "reason": "'withdrawn'",
        "error": literal(f"the results of {worker} were withdrawn"),
    }
    changes = ", ".join(f"if(tainted, {new}, {name}) AS {name}" for name, new in values.items())
    old: list[File] = []
    new: list[File] = []
    places, results = set(), 0
    for file in store.files(ATTEMPTS):
        rows = f"(SELECT *, {is_tainted} AS tainted FROM {store.over(ATTEMPTS, [file])})"
        counted = f"SELECT level, shard, count(*) FILTER (final AND {IS_TARGET}) FROM {rows}"
        if found := db.execute(f"{counted} WHERE tainted GROUP BY ALL").fetchall():
            places |= {(level, shard) for level, shard, _ in found}
            results += sum(count for _, _, count in found)
            query = f"SELECT * REPLACE ({changes}) FROM {rows}"
            old.append(file)
            new.append(store.write_query(ATTEMPTS, query, file.level, file.shard))
    after = store.over(ATTEMPTS, [*(set(store.files(ATTEMPTS)) - set(old)), *new])
    recounted = []
    for cell in ledger.cells.of(store.crawl):
        if (cell.level, cell.shard) in places and cell.state != "planned":
            own = f"level = {cell.level} AND shard = {cell.shard}"
            query = f"SELECT {', '.join(COUNTED)} FROM {after} WHERE {own} ORDER BY finished_at"
            (counter := CellCounter()).add(db.sql(query).to_arrow_table().to_pylist())
            recounted.append((cell, counter.counts(cell.planned)))
    with ledger.write():
        ledger.files.replace([*old, *store.files(URLS)], new)
        for cell, counts in recounted:
            ledger.cells.update(cell, state="fetched", reported="planned", fetch_counts=counts)
        ledger.workers.add(worker, is_seen=False, withdrawn=results)
    return results
