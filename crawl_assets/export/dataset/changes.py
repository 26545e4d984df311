"""What a crawl changes in its job's dataset, for pages and for records by key."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

from crawl_assets.export.dataset.changed_text import register_changed_text
from crawl_assets.export.dataset.echoes import register_echoes
from crawl_assets.store.home import Home
from crawl_assets.store.job_versions import load_version
from crawl_assets.store.ledger.crawls import Crawl
from crawl_assets.store.tables.columns import Table, as_text
from crawl_assets.store.tables.current import Dataset, by_layout
from crawl_assets.store.tables.merge import Merge, merging
from crawl_assets.store.tables.records import table_of
from crawl_assets.store.tables.store import CrawlStore
from crawl_assets.store.tables.stored import CHUNKS, KNOWN, RECORD_HEAD, RECORD_TAIL
from crawl_assets.store.warehouse import Connection, literal

_IS_TOLD = "kind = 'page' AND (is_page OR location NOT NULL)"
_HOW_IT_WENT = "if(cause IN ('404', '410', 'soft_404', 'noindex'), 'removed', 'missing')"
_AS_MAP = """from_json({}, '"MAP(VARCHAR, VARCHAR)"')"""


def _as_json(table: Table, rows: str) -> str:
    fields = table.columns[len(RECORD_HEAD) : -len(RECORD_TAIL)]
    members = ", ".join(f"{literal(one.name)}, {as_text(one)}" for one in fields)
    return f"""FROM (
        SELECT _key, url, fetched_at, json_object({members})::VARCHAR FROM {rows}
    ) r(key, url, seen_at, fields)"""


def _page_pairs(merge: Merge) -> str:
    """Content is compared in the best form that both crawls have: document, text or bytes.

    With the same text it is the same, even if the document was cut from it in another way.
    """

    def fields(side: str) -> str:
        content = f"""CASE
            WHEN o.key IS NULL OR n.key IS NULL OR o.text_hash = n.text_hash
                THEN coalesce({side}.text_hash, {side}.document_hash, {side}.sha256)
            WHEN o.sha256 = n.sha256 THEN {side}.sha256
            WHEN o.document_hash NOT NULL AND n.document_hash NOT NULL THEN {side}.document_hash
            WHEN o.text_hash NOT NULL AND n.text_hash NOT NULL THEN {side}.text_hash
            ELSE {side}.sha256 END"""
        return f"""if({side}.key IS NULL, NULL, json_object(
            'status', {side}.status::VARCHAR, 'sha256', {content}, 'location', {side}.location
        )::VARCHAR)"""

    return f"""
        FROM (
            SELECT NULL::VARCHAR AS item, f.key, coalesce(n.url, o.url) AS url, n.seen_at,
                CASE WHEN o.key IS NULL THEN 'added' WHEN n.key NOT NULL THEN 'changed'
                    ELSE {_HOW_IT_WENT.replace("cause", "f.cause")} END AS kind,
                {fields("o")} AS old, {fields("n")} AS new, o.crawl AS old_crawl
            FROM fates f
            LEFT JOIN (FROM {merge.before.rows(KNOWN)} WHERE {_IS_TOLD}) o ON o.key = f.key
            LEFT JOIN (FROM {merge.new_pages()} WHERE {_IS_TOLD}) n ON n.key = f.key
        ) WHERE old IS DISTINCT FROM new"""


def _record_pairs(merge: Merge, item: str) -> str:
    """Only keys and hashes are joined. Whole rows are read again for the few that differ."""
    table, name = merge.items[item], literal(item)
    layouts = [table_of(alike[0]) for alike in by_layout(merge.before.of(table.name))]
    old = " UNION ALL ".join(
        f"({_as_json(one, merge.before.only(one).rows(one))})" for one in layouts or [table]
    )
    new = _as_json(table, merge.new_records(item))
    return f"""
        WITH differing AS MATERIALIZED (
            SELECT key, if(o.key IS NULL, 'added', 'changed') AS kind
            FROM (SELECT key, hash(fields) AS digest FROM ({new})) n LEFT JOIN (
                SELECT key, hash(fields) AS digest FROM ({old})
                WHERE key IN (SELECT key FROM taken WHERE item = {name})
            ) o USING (key) WHERE o.digest IS DISTINCT FROM n.digest
            UNION ALL SELECT key, {_HOW_IT_WENT} FROM lost WHERE item = {name}
        )
        SELECT {name} AS item, key, coalesce(n.url, o.url) AS url, n.seen_at, kind,
            o.fields AS old, n.fields AS new
        FROM differing
        LEFT JOIN (FROM ({old}) SEMI JOIN differing USING (key)) o USING (key)
        LEFT JOIN (FROM ({new}) SEMI JOIN differing USING (key)) n USING (key)"""


def changes_of(merge: Merge, previous: str | None) -> str:
    """SQL, which holds until the merge ends. A field that only one side has is no change."""
    db = merge.store.db
    db.execute(f"CREATE OR REPLACE TEMP TABLE pairs AS {_page_pairs(merge)}")
    for item in merge.items:
        db.execute(f"INSERT INTO pairs BY NAME ({_record_pairs(merge, item)})")
    register_echoes(merge)
    db.execute("DELETE FROM pairs WHERE item IS NULL AND key IN (SELECT key FROM echoed)")
    register_changed_text(merge)
    return f"""
        WITH by_field AS (
            SELECT * EXCLUDE (old, new, entry), entry.key AS field, entry.value AS new,
                {_AS_MAP.format("old")} AS earlier
            FROM (
                SELECT *, unnest(map_entries({_AS_MAP.format("new")})) AS entry
                FROM pairs WHERE kind = 'changed'
            )
        )
        SELECT {literal(merge.job.name)} AS job, item, c.key, url, kind, field, old, new,
            {literal(merge.crawl.crawl)} AS crawl,
            {literal(previous) if previous else "NULL"} AS previous_crawl,
            coalesce(seen_at, (SELECT max(seen_at) FROM answers)) AS seen_at, old_text, new_text
        FROM (
            FROM pairs WHERE kind != 'changed' UNION ALL BY NAME
            SELECT * EXCLUDE (earlier), earlier[field] AS old FROM by_field
            WHERE map_contains(earlier, field) AND earlier[field] IS DISTINCT FROM new
        ) c
        LEFT JOIN changed_text t ON t.key = if(item IS NULL AND field = 'sha256', c.key, NULL)"""


def echoes_of(merge: Merge) -> str:
    """SQL for the pages that `changes_of` has left out."""
    return f"""
        SELECT {literal(merge.crawl.crawl)} AS crawl, page.url, edited.url AS source FROM echoed e
        JOIN answers page ON page.key = e.key JOIN answers edited ON edited.key = e.source"""


def new_chunks(merge: Merge) -> str:
    """A chunk that has only moved within its page is not new."""
    said = "url, chunk, hash(heading, text) AS digest"
    return f"""
        SELECT url, chunk FROM (SELECT {said} FROM {merge.new_rows(CHUNKS)}) ANTI JOIN (
            SELECT {said} FROM {merge.before.rows(CHUNKS)} WHERE url IN ({merge.read_urls})
        ) USING (url, digest)"""


@dataclass(frozen=True)
class _OneCrawl(Dataset):
    """What a single crawl found, read from its own files."""

    def count(self, kind: str) -> int:
        return 1 if kind == KNOWN.name else super().count(kind)

    def rows(self, table: Table) -> str:
        if table is KNOWN:
            return "first_pages"
        rows = super().rows(table)
        if "_key" not in table.types:
            return rows
        return f"(SELECT DISTINCT ON (_key) * FROM {rows} r ORDER BY _key, url, r)"


@contextmanager
def compare(home: Home, db: Connection, first: Crawl, second: Crawl) -> Iterator[str]:
    """SQL for the changes from one crawl to another, whatever lies between, with no checks."""

    def merged(crawl: Crawl, before: Dataset) -> AbstractContextManager[Merge]:
        job = load_version(home.ledger, crawl.version)
        return merging(CrawlStore(home, crawl.crawl, db), crawl, job, before)

    with merged(first, Dataset(home.lake)) as merge:
        merge.judge(is_partial=True)
        merge.decide(is_checked=False)
        # Either may be the earlier one.
        columns = ", ".join(KNOWN.types).replace("seen_at", "to_timestamp(0) AS seen_at")
        pages = f"SELECT {columns} FROM {merge.new_pages()}"
        db.execute(f"CREATE OR REPLACE TEMP TABLE first_pages AS {pages}")
    with merged(second, _OneCrawl(home.lake, tuple(home.ledger.files.live(first.crawl)))) as merge:
        merge.judge(is_partial=second.partial)
        merge.decide(is_checked=False)
        yield changes_of(merge, first.crawl)
