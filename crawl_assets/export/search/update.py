"""Keeping the index equal to what the lake says it should hold, by changing only the difference.

It follows the job's dataset, so an update that was missed or cut short is made up for by the next.
"""

from collections.abc import Callable, Collection, Iterator

from crawl_assets.export.search.index import Entry, Index
from crawl_assets.export.search.place import open_index
from crawl_assets.export.search.query import STEPS_A_DOUBLING
from crawl_assets.export.search.text import indexed_terms, plain_text
from crawl_assets.export.values import stream
from crawl_assets.store.context import CrawlContext
from crawl_assets.store.home import Home
from crawl_assets.store.job_versions import load_version
from crawl_assets.store.ledger.files import File
from crawl_assets.store.tables.columns import INT, Column, Table
from crawl_assets.store.tables.current import current_dataset
from crawl_assets.store.tables.replay import upgrade_home
from crawl_assets.store.tables.sources import source
from crawl_assets.store.tables.stored import CRAWL, DOCUMENTS, PAGE_URL, RANKS
from crawl_assets.store.warehouse import Connection, literal, scalar

SEARCHABLE = Table(
    "searchable",
    "Each page's standing, as of one crawl. A job with such a file is indexed.",
    (CRAWL, PAGE_URL, Column("standing", INT)),
)
# Raise it when the same page gives other terms, and every entry is replaced at its next update.
ANALYSIS = 2
MAX_INDEXED_CHARACTERS = 2_000_000
BATCH_PAGES = 64


def build_index(context: CrawlContext) -> dict[str, int]:
    home, store = context.home, context.store
    context.commit(store.files(SEARCHABLE), [store.write_query(SEARCHABLE, _standings(context))])
    with open_index(home.path, home.settings) as index:
        return update_job(home, store.db, index, context.job.name, context.journal.progress.check)


def _documents(home: Home, job: str) -> str:
    return current_dataset(home.ledger, home.lake, job).rows(DOCUMENTS)


def _newest_standings(home: Home, job: str) -> list[File]:
    return home.ledger.files.of_job(job, SEARCHABLE.name)[-1:]


def _asks_for_search(home: Home, job: str) -> bool:
    """Then its pages stay although every crawl, and so its standings, may have been evicted."""
    version = home.ledger.jobs.latest().get(job)
    return bool(version and load_version(home.ledger, version).search)


def _standings(context: CrawlContext) -> str:
    """Rank counts in coarse steps, or else every crawl would change every entry."""
    store, job = context.store, context.job.name
    # Ranks among a few pages say little, so a crawl of them leaves the others' as they were.
    first = "old.standing, " if context.crawl.partial else ""
    return f"""
        SELECT {literal(store.crawl)} AS crawl, url,
            coalesce({first}new.standing, old.standing, 0) AS standing
        FROM (SELECT DISTINCT url FROM {_documents(store.home, job)}) LEFT JOIN (
            SELECT url, round({STEPS_A_DOUBLING} * log2(max(pagerank) * (count(*) OVER ())))
                AS standing
            FROM {store.source(RANKS)} GROUP BY url
        ) new USING (url)
        LEFT JOIN {store.over(SEARCHABLE, _newest_standings(store.home, job))} old USING (url)"""


def _hash(*parts: str) -> str:
    """Not DuckDB's `hash`, which may differ between its versions."""
    return f"(md5_number_upper(concat_ws(' ', {', '.join(parts)})) >> 1)::BIGINT"


def update_job(
    home: Home, db: Connection, index: Index, job: str, check: Callable[[], None] = lambda: None
) -> dict[str, int]:
    import pyarrow as pa

    index.claim(home.lineage)
    with index.writing():
        db.register("indexed", pa.table({"entry": pa.array(index.entries(job), pa.int64())}))
        own, documents = _newest_standings(home, job), _documents(home, job)
        db.execute(f"""
            CREATE OR REPLACE TEMP TABLE searched AS
            SELECT *, {_hash(str(ANALYSIS), literal(job), "url", "digest", "standing")} AS entry
            FROM (
                SELECT url, max(fetched_at) AS seen_at, coalesce(max(standing), 0) AS standing,
                    arg_max(md5(concat(title, chr(10), markdown)), fetched_at) AS digest
                FROM {documents} LEFT JOIN {source(home.lake, SEARCHABLE, own)} USING (url)
                WHERE {bool(own) or _asks_for_search(home, job)} GROUP BY url
            );
            CREATE OR REPLACE TEMP TABLE unindexed AS
            FROM searched ANTI JOIN indexed USING (entry)""")
        stale = db.execute("FROM indexed ANTI JOIN searched USING (entry)").fetchall()
        counts = {
            "pages": scalar(db, "SELECT count(*) FROM searched"),
            "written": scalar(db, "SELECT count(*) FROM unindexed"),
            "removed": len(stale),
        }
        if counts["written"] or stale or not index.exists():
            index.change(_new_entries(documents, db, job, check), [entry for (entry,) in stale])
    db.unregister("indexed")
    db.execute("DROP TABLE searched; DROP TABLE unindexed")
    return counts


def _new_entries(
    documents: str, db: Connection, job: str, check: Callable[[], None]
) -> Iterator[Entry]:
    found = db.execute(f"""
        SELECT entry, {_hash("d.url")}, simhash, standing, d.url, coalesce(title, ''), markdown,
            language
        FROM {documents} d JOIN unindexed u ON u.url = d.url AND u.seen_at = d.fetched_at""")
    for *own, url, title, markdown, language in stream(found, check, BATCH_PAGES):
        entry, page, simhash, standing = own
        text = plain_text(markdown[:MAX_INDEXED_CHARACTERS])
        signed = (simhash + 2**63) % 2**64 - 2**63
        analysed = (" ".join(indexed_terms(part, language)) for part in (title, text))
        yield Entry(entry, page, signed, standing, len(url), url, title, text, job, *analysed)


def update_jobs(home: Home, jobs: Collection[str] | None = None) -> dict[str, dict[str, int]]:
    """By default, of every job that the index or the lake has pages of."""
    upgrade_home(home)
    with open_index(home.path, home.settings) as index, home.duckdb() as db:
        files = home.ledger.files.live(kinds=[SEARCHABLE.name])
        known = {file.crawl.rpartition(".")[0] for file in files} | set(index.jobs())
        chosen = known if jobs is None else known.intersection(jobs)
        return {job: update_job(home, db, index, job) for job in sorted(chosen)}
