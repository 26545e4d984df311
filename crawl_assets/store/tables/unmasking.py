"""Stand-ins that no single answer shows, in any language: many pages with one text, or with none.

Each query reads the temporary table `answers`, and gives rows of key and reason.
"""

from crawl_assets.store.tables.current import Dataset
from crawl_assets.store.tables.store import CrawlStore
from crawl_assets.store.tables.stored import FINGERPRINTS, KNOWN
from crawl_assets.web.stand_ins import MAX_BARE_LINKS, MAX_CHARS

WALL_PAGES = 3  # that differed, and now say the same
NEW_WALL_PAGES = 10  # that were never seen to differ
_VARYING_CHARS = 64  # by which a request's id or time may lengthen a long wall


def unmask(store: CrawlStore, before: Dataset, lately: str) -> None:
    """`lately` is SQL for the oldest crawl whose word still counts against a small change."""
    known = before.rows(KNOWN)
    queries = [_new_walls(store, known)]
    if before.count(KNOWN.name):
        queries += [_altered(known, lately), _error_pages(known, lately)]
    found = " UNION ALL ".join(f"FROM ({query})" for query in queries)
    store.db.execute(f"""
        UPDATE answers SET verdict = 'unreadable', cause = found.reason, is_unmasked = true
        FROM (SELECT key, min(reason) AS reason FROM ({found}) GROUP BY key) found
        WHERE answers.key = found.key""")


def _hosts(known: str) -> str:
    """Up to `few` of a host's pages may well change for good, as products are withdrawn."""
    return f"(SELECT host, count(*) / 5 AS few FROM {known} WHERE is_page GROUP BY host)"


def _new_walls(store: CrawlStore, known: str) -> str:
    """One short notice at many paths, with none of the site's links."""
    return f"""
        SELECT DISTINCT key, 'challenge' AS reason
        FROM answers JOIN (SELECT key, records FROM {store.source(FINGERPRINTS)}) USING (key)
        WHERE verdict = 'read' AND links <= 1 AND chars BETWEEN 40 AND {MAX_CHARS}
            AND key NOT IN (SELECT key FROM {known} WHERE is_page)
        QUALIFY count(DISTINCT split_part(url, '?', 1))
            OVER (PARTITION BY host, text_hash, records) >= {NEW_WALL_PAGES}"""


def _altered(known: str, lately: str) -> str:
    return f"""
        WITH pages AS MATERIALIZED (
            SELECT *, coalesce(text_hash, sha256) AS text,
                coalesce(heading || ' ' || wording, heading || '/' || links, sha256) AS look
            FROM answers WHERE kind = 'page' AND (verdict = 'read' OR reason = 'noindex')
                AND (wording NOT NULL OR chars IS NULL OR heading IN (
                    SELECT heading FROM answers GROUP BY heading HAVING count(*) >= {WALL_PAGES}))
        ), altered AS MATERIALIZED (
            SELECT p.*, k.heading AS old_heading, coalesce(k.text_hash, k.sha256) AS old_text,
                k.crawl >= {lately} OR k.via IS NULL AND k.links >= 5 AS is_doubted,
                p.links <= {MAX_BARE_LINKS} AND p.links < k.links OR p.links IS NULL AS is_bare,
                p.wording NOT NULL AND p.chars * 5 <= k.chars AND k.chars >= 500 AS has_shrunk,
                p.chars = 0 AND k.chars >= 100 OR p.heading != k.heading AND (
                    has_shrunk OR p.wording NOT NULL AND p.links = 0 AND k.links >= 5
                ) AS has_collapsed
            FROM pages p JOIN {known} k USING (key)
            WHERE k.is_page AND p.sha256 != k.sha256 AND (p.wording IS DISTINCT FROM k.wording
                OR p.chars IS NULL OR p.wording IS NULL AND p.text_hash != k.text_hash)
        ), walls AS (
            SELECT host, look FROM altered GROUP BY ALL
            HAVING count(DISTINCT old_text) >= {WALL_PAGES}
                AND (count(DISTINCT old_heading) >= {WALL_PAGES} OR count(DISTINCT text) = 1)
                AND (count(wording) = count(chars) OR max(chars) - min(chars) <= {_VARYING_CHARS})
        ), suspects AS (
            SELECT key, host, 'challenge' AS reason FROM pages SEMI JOIN walls USING (host, look)
            WHERE key || text NOT IN (SELECT concat(key, coalesce(text_hash, sha256)) FROM {known})
            UNION ALL (
                SELECT key, host, 'empty' FROM altered WHERE has_collapsed
                QUALIFY is_doubted OR count(*) OVER (PARTITION BY host) >= {WALL_PAGES}
            ) UNION ALL (
                -- Under their old headings, a few listings may well run short.
                SELECT key, host, 'empty' FROM altered JOIN {_hosts(known)} USING (host)
                WHERE has_shrunk
                QUALIFY count(*) OVER (PARTITION BY host) > greatest(few, {WALL_PAGES - 1})
            )
        )
        SELECT key, reason FROM suspects LEFT JOIN {_hosts(known)} USING (host)
        QUALIFY count(DISTINCT key) OVER (PARTITION BY host) > few
            OR key NOT IN (SELECT key FROM altered WHERE NOT (is_doubted IS TRUE OR is_bare))"""


def _error_pages(known: str, lately: str) -> str:
    """A new short page, to which several known ones redirect for the time being."""
    return f"""
        SELECT t.key, 'maintenance' AS reason
        FROM answers s JOIN {known} k USING (key) JOIN {_hosts(known)} h ON h.host = s.host
            JOIN answers t ON t.url = s.location
        WHERE s.status IN (302, 303, 307) AND k.is_page AND t.chars <= {MAX_CHARS}
            AND (t.verdict = 'read' OR t.reason = 'noindex')
            AND t.key NOT IN (SELECT key FROM {known} WHERE is_page)
        GROUP BY t.key
        HAVING count(*) >= {WALL_PAGES} AND (max(k.crawl) >= {lately} OR count(*) > min(few))"""
