"""What differs between two crawls of a job, for pages and for records by key.

A crawl's knowledge is its own pages and records, and those that it carries: what earlier crawls
knew and it could not check. So a failure or a limit hides no change and invents none, and
a comparison reads only two crawls, however long the job's history.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from crawl_assets.store.home import Home
from crawl_assets.store.job_versions import load_version
from crawl_assets.store.ledger.crawls import Crawl
from crawl_assets.store.tables.columns import TIME, Column
from crawl_assets.store.tables.outcomes import HOST_OF, results
from crawl_assets.store.tables.records import table_of
from crawl_assets.store.tables.store import CrawlStore
from crawl_assets.store.tables.stored import (
    ATTEMPTS,
    CARRIED,
    CHANGES,
    FILL_RATES,
    KEPT_PREFIX,
    RECORD_HEAD,
    RECORD_TAIL,
    RECORDS_PREFIX,
    URLS,
)
from crawl_assets.store.tables.views import Catalog
from crawl_assets.store.warehouse import Connection, identifier, literal, literal_list, scalar

# In place of an item's name. Sitemaps are known only as the way to other pages.
PAGE, SITEMAP = "'#page'", "'#sitemap'"
_SCRATCH = ("old_keys", "new_keys", "page_fates", "verdicts")


def as_text(column: Column) -> str:
    """Spelt so that a value compares equal even when its field has been retyped."""
    name = identifier(column.name)
    if column.type.startswith("STRUCT") or column.type.endswith("]"):
        return f"to_json({name})::VARCHAR"
    if column.type.startswith("DECIMAL"):
        return f"rtrim(rtrim({name}::VARCHAR, '0'), '.')"
    if column.type == TIME:
        return f"replace({name}::TIMESTAMP::VARCHAR, ' ', 'T') || '+00:00'"
    return f"{name}::VARCHAR"


class _Side:
    """One crawl's pages and records in one shape, with their fields as a JSON object of texts."""

    def __init__(self, home: Home, crawl: Crawl) -> None:
        catalog = Catalog(home, crawl.crawl)
        self.urls = catalog.urls()
        self.attempts = catalog.rows(ATTEMPTS)
        self.items = list(load_version(home.ledger, crawl.version).items)
        # An app's own response stays the same whatever it shows, so its DOM is compared.
        content = "coalesce(dom_sha256, r.sha256)"
        doms = f"""(
            SELECT warc_file AS dom_file, warc_offset AS dom_offset, sha256 AS dom_sha256
            FROM {self.attempts} WHERE kind = 'dom')"""
        pages = f"""
            SELECT if(u.kind = 'page', {PAGE}, {SITEMAP}) AS item, key, u.url, u.via,
                json_object(
                    'status', if(r.status = 304, 200, r.status)::VARCHAR,
                    'sha256', if(r.status < 300 OR r.status = 304, {content}, NULL),
                    'location', r.location
                )::VARCHAR AS fields, r.finished_at AS seen_at
            FROM {self.urls} u JOIN {results(self.attempts)} r USING (key)
            LEFT JOIN {doms} USING (dom_file, dom_offset)
            WHERE u.outcome = 'fetched' AND u.status < 400 AND u.kind != 'asset'"""
        parts = [pages, *self._records(catalog)]
        has_kept = any(kind.startswith(KEPT_PREFIX) for kind in catalog.files)
        self._rates = catalog.rows(FILL_RATES) if has_kept else None
        self.found = f"(FROM ({' UNION ALL BY NAME '.join(parts)}) WHERE NOT {self.is_held('url')})"
        # A key is in both if it was extracted again after the previous crawl had been evicted.
        # Its new value has then not been told, so the carried one counts.
        carried = catalog.rows(CARRIED)
        told = f"FROM {self.found} ANTI JOIN {carried} USING (item, key)"
        self.known = f"({told} UNION ALL BY NAME {carried})"

    def is_held(self, url: str) -> str:
        """What a drifted host gave is not believed, so its earlier records are carried."""
        held = f"SELECT item || ' ' || host FROM {self._rates} WHERE kept_from NOT NULL"
        return f"(item || ' ' || {HOST_OF.format(url)}) IN ({held})" if self._rates else "false"

    @staticmethod
    def _records(catalog: Catalog) -> Iterator[str]:
        for kind, files in catalog.files.items():
            if not kind.startswith(RECORDS_PREFIX):
                continue
            for layout in {file.columns for file in files}:
                alike = [file for file in files if file.columns == layout]
                table = table_of(alike[0])
                fields = table.columns[len(RECORD_HEAD) : -len(RECORD_TAIL)]
                members = ", ".join(f"{literal(one.name)}, {as_text(one)}" for one in fields)
                yield f"""
                    SELECT {literal(kind.removeprefix(RECORDS_PREFIX))} AS item, r._key AS key,
                        r.url, r.fields, r.seen_at
                    FROM (
                        SELECT _key, url, fetched_at, json_object({members})::VARCHAR
                        FROM {catalog.rows(table, alike)}
                    ) r(_key, url, seen_at, fields)"""


class Comparison:
    """`changes` and `carried` are SQL, which holds until the `with` block of `compare` ends."""

    def __init__(self, home: Home, db: Connection, before: Crawl, after: Crawl) -> None:
        self._before, self._after = before, after
        self._old, self._new = _Side(home, before), _Side(home, after)
        # Only keys and hashes are joined. Whole rows are read again for the few that differ.
        for name, rows in (("old_keys", self._old.known), ("new_keys", self._new.found)):
            db.execute(f"""
                CREATE OR REPLACE TEMP TABLE {name} AS
                SELECT item, key, url, via, hash(fields) AS digest FROM {rows}
                QUALIFY row_number() OVER (PARTITION BY item, key ORDER BY url, digest) = 1""")
        unspent = (
            f"SELECT count(*) FROM {self._new.urls} WHERE reason = 'budget' OR outcome = 'queued'"
        )
        is_complete = after.driver != "caller" and not scalar(db, unspent)
        db.execute(f"CREATE OR REPLACE TEMP TABLE page_fates AS {self._page_fates()}")
        db.execute(f"CREATE OR REPLACE TEMP TABLE verdicts AS {self._verdicts(is_complete)}")

    def _page_fates(self) -> str:
        """The known pages that are gone, or unchecked: failed, skipped, or behind such a page."""
        return f"""
            WITH RECURSIVE seen AS MATERIALIZED (
                SELECT key, url, outcome = 'fetched' AND status IN (404, 410) AS is_gone,
                    outcome != 'fetched' OR status >= 400 OR reason IS NOT NULL AS is_unread
                FROM {self._new.urls}
            ), known AS MATERIALIZED (
                SELECT key, o.url, via, is_gone, is_unread, seen.key IS NULL AS is_unseen
                FROM old_keys o LEFT JOIN seen USING (key) WHERE item IN ({PAGE}, {SITEMAP})
            ), unchecked(url) AS (
                (
                    SELECT url FROM known WHERE is_unread AND NOT is_gone
                    UNION SELECT url FROM seen WHERE is_unread AND NOT is_gone
                )
                UNION SELECT known.url FROM known JOIN unchecked ON via = unchecked.url
                WHERE is_unseen
            )
            SELECT url, if(
                url IN (FROM unchecked), 'unchecked', if(bool_or(is_gone), 'removed', NULL)
            ) AS fate FROM known GROUP BY url"""

    def _verdicts(self, is_complete: bool) -> str:
        items = literal_list(self._new.items)
        return f"""
            SELECT item, key, o.url AS old_url, o.digest AS old_digest,
                n.url AS new_url, n.digest AS new_digest,
                CASE WHEN o.key IS NULL THEN 'added' WHEN n.key IS NOT NULL THEN 'changed'
                    WHEN {self._new.is_held("o.url")} THEN 'unchecked'
                    ELSE coalesce(fate, {"'missing'" if is_complete else "'unchecked'"})
                END AS kind
            FROM old_keys o FULL JOIN new_keys n USING (item, key)
            LEFT JOIN page_fates f ON f.url = o.url
            WHERE o.digest IS DISTINCT FROM n.digest
                AND (item IN ({PAGE}, {SITEMAP}) OR list_contains({items}, item))"""

    @staticmethod
    def _whole(rows: str, side: str, where: str) -> str:
        return f"""(
            SELECT DISTINCT ON (item, key) r.* FROM {rows} r
            SEMI JOIN (FROM verdicts WHERE {where}) v
            ON r.item = v.item AND r.key = v.key AND r.url = v.{side}_url
                AND hash(r.fields) = v.{side}_digest
        )"""

    @property
    def carried(self) -> str:
        return f"""FROM {self._whole(self._old.known, "old", "kind = 'unchecked'")}"""

    @property
    def changes(self) -> str:
        """A field that only one of the two crawls extracted is no change."""
        told = f"kind != 'unchecked' AND item != {SITEMAP}"
        as_map = """from_json({}, '"MAP(VARCHAR, VARCHAR)"')"""
        return f"""
            WITH pairs AS MATERIALIZED (
                SELECT item, key, coalesce(new_url, old_url) AS url, kind, n.seen_at,
                    o.fields AS old, n.fields AS new
                FROM (FROM verdicts WHERE {told})
                LEFT JOIN {self._whole(self._old.known, "old", told)} o USING (item, key)
                LEFT JOIN {self._whole(self._new.found, "new", told)} n USING (item, key)
            ), by_field AS (
                SELECT * EXCLUDE (old, new, entry), entry.key AS field, entry.value AS new,
                    {as_map.format("old")} AS earlier
                FROM (
                    SELECT *, unnest(map_entries({as_map.format("new")})) AS entry
                    FROM pairs WHERE kind = 'changed'
                )
            )
            SELECT {literal(self._after.job)} AS job, nullif(item, {PAGE}) AS item, key, url, kind,
                field, old, new, {literal(self._after.crawl)} AS crawl,
                {literal(self._before.crawl)} AS previous_crawl,
                coalesce(seen_at, (SELECT max(finished_at) FROM {self._new.attempts})) AS seen_at
            FROM (
                FROM pairs WHERE kind != 'changed' UNION ALL BY NAME
                SELECT * EXCLUDE (earlier), earlier[field] AS old FROM by_field
                WHERE map_contains(earlier, field) AND earlier[field] IS DISTINCT FROM new
            )"""


@contextmanager
def compare(home: Home, db: Connection, before: Crawl, after: Crawl) -> Iterator[Comparison]:
    yield Comparison(home, db, before, after)
    db.execute("; ".join(f"DROP TABLE temp.{name}" for name in _SCRATCH))


def can_be_compared(home: Home, crawl: Crawl) -> bool:
    """Whether it has been compacted, and its tables are still in the lake."""
    return bool(home.ledger.files.live(crawl.crawl, [URLS.name]))


def record_changes(store: CrawlStore, crawl: Crawl) -> None:
    """Compare a compacted crawl with its job's previous finished one, replacing earlier results.

    Where there is none, or its tables have been deleted, nothing is written or taken away.
    """
    home, ledger = store.home, store.ledger
    finished = ledger.crawls.all(job=crawl.job, states=["done"])
    previous = next((other for other in finished if other.started_at < crawl.started_at), None)
    if previous is None or not can_be_compared(home, previous):
        return
    with compare(home, store.db, previous, crawl) as comparison:
        new = [
            store.write_query(CHANGES, comparison.changes),
            store.write_query(CARRIED, comparison.carried),
        ]
    with ledger.write():
        ledger.crawls.require_epoch(crawl)
        ledger.files.replace(ledger.files.live(crawl.crawl, [CHANGES.name, CARRIED.name]), new)
