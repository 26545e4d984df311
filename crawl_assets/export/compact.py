"""Compacting a crawl whose levels are done: a few files a table, with `urls` resolved once."""

from collections import defaultdict

import pyarrow as pa

from crawl_assets.errors import StaleWriterError
from crawl_assets.export.frames import Frames
from crawl_assets.extract.pipeline.whole_crawl import refine
from crawl_assets.store.context import CrawlContext
from crawl_assets.store.ledger.cells import Cell
from crawl_assets.store.ledger.files import File
from crawl_assets.store.tables.outcomes import HOST_OF, resolved_urls
from crawl_assets.store.tables.records import table_of
from crawl_assets.store.tables.store import CrawlStore
from crawl_assets.store.tables.stored import (
    ATTEMPTS,
    CHUNKS,
    DEFERRED,
    DOCUMENTS,
    LINKS,
    OFFERS,
    PLANNED,
    PROBLEMS,
    QUEUE,
    SEEN,
    SPENT,
    URLS,
    is_extracted,
)
from crawl_assets.store.warehouse import literal

# A file of this size is already worth opening, so it stays as it is.
LARGE_BYTES, LARGE_ROWS = 8 * 2**20, 30_000
_PLANS_OWN = (PLANNED, QUEUE, DEFERRED, SPENT, OFFERS)


def compact(context: CrawlContext) -> None:
    """Does nothing to a crawl that has not changed since it was last compacted."""
    store, ledger = context.store, context.home.ledger
    with ledger.read():
        files = ledger.files.live(store.crawl)
        cells = ledger.cells.of(store.crawl)
    if any(file.kind == URLS.name for file in files):
        return
    redone = [cell for cell in cells if not cell.compacted]
    new = [store.write_query(URLS, _urls(store, [c for c in cells if "again" in c.extract_counts]))]
    old = [file for file in files if file.kind in {t.name for t in _PLANS_OWN}]
    unrefined, refined = refine(context, files, redone)
    files = sorted(set(files) - set(unrefined), key=lambda file: (file.created_at, file.path))
    frames = Frames(context, files, redone)
    old, new = old + unrefined + frames.old, new + refined + frames.new
    groups: dict[tuple[str, str | None], list[File]] = defaultdict(list)
    for file in files:
        if file.kind == DOCUMENTS.name or (file.kind == CHUNKS.name and frames.changes_documents):
            groups[file.kind, None].append(file)
        elif _is_merged(file):
            groups[file.kind, file.columns].append(file)
    for (kind, _), group in groups.items():
        context.journal.progress.check()
        table = table_of(group[0])
        rows = frames.over(kind, store.over(table, group, redone if is_extracted(kind) else ()))
        query = _with_near_duplicates(store, rows) if kind == DOCUMENTS.name else f"FROM {rows}"
        merged = store.write_merged(table, group, query)
        old += group
        if merged.rows:
            new.append(merged)
        else:
            context.home.lake.delete(merged.path)
    with ledger.write():
        now = ledger.cells.of(store.crawl)
        if [(c.generation, c.state) for c in now] != [(c.generation, c.state) for c in cells]:
            raise StaleWriterError(f"A cell of {store.crawl} changed while it was being compacted.")
        if store.files(URLS):
            raise StaleWriterError(f"Another process has compacted {store.crawl}.")
        ledger.files.replace(old, new)
        ledger.cells.mark_compacted(store.crawl)


def _is_merged(file: File) -> bool:
    is_small = file.bytes < LARGE_BYTES and file.rows < LARGE_ROWS
    if is_extracted(file.kind):
        # An earlier compacted file may hold rows of cells that have been redone since.
        return is_small or file.level is None
    return file.kind in (ATTEMPTS.name, SEEN.name) and is_small


def _urls(store: CrawlStore, done_again: list[Cell]) -> str:
    urls = resolved_urls(store.source(SEEN), store.source(ATTEMPTS), store.source(PROBLEMS))
    if not done_again:
        return f"FROM {urls}"
    places = ", ".join(literal(f"{cell.level}/{cell.shard}") for cell in done_again)
    return f"""
        WITH known AS MATERIALIZED (FROM {urls})
        FROM known UNION ALL BY NAME (
            SELECT DISTINCT ON (key) * FROM (
                SELECT l.crawl, coalesce(dst_key, dst) AS key, dst AS url,
                    {HOST_OF.format("dst")} AS host, s.depth + step AS depth, src AS via,
                    if(l.kind IN ('asset', 'sitemap'), l.kind, 'page') AS kind,
                    'skipped' AS outcome, 'late' AS reason
                FROM {store.source(LINKS)} l JOIN known s ON s.key = coalesce(src_key, src)
                WHERE level || '/' || shard IN ({places})
            ) ANTI JOIN known USING (key) ORDER BY key, depth, via
        )"""


def _with_near_duplicates(store: CrawlStore, documents: str) -> str:
    from crawl_assets.extract.near_duplicates import group_near_duplicates

    # The first of a group stands for it, so the addresses that pages call canonical come first.
    named = f"FROM {store.source(LINKS)} WHERE role = 'canonical'"
    query = f"""
        SELECT url, min(simhash) AS simhash FROM {documents} GROUP BY url
        ORDER BY url IN (SELECT src {named}), url NOT IN (SELECT dst {named}), url"""
    hashes = store.db.sql(query).to_arrow_table()
    firsts = pa.array(group_near_duplicates(hashes["simhash"].to_pylist()), pa.int64())
    groups = pa.table({"url": hashes["url"], "first_url": hashes["url"].take(firsts)})
    store.db.register("near_duplicates", groups)
    return f"""
        SELECT d.* REPLACE (nullif(first_url, d.url) AS near_duplicate_of)
        FROM {documents} d LEFT JOIN (FROM near_duplicates WHERE first_url != url) USING (url)"""
