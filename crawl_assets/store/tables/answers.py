"""What each page of a crawl turned out to be: a real page, or one of the kinds of waste."""

from crawl_assets.store.tables.stored import FINGERPRINTS
from crawl_assets.store.tables.views import Catalog

# Pages with less text are copies only if their bytes are the same.
MIN_CHARS = 100


def answers(catalog: Catalog) -> str:
    """Rows of url and `answer`, for the pages that were fetched or failed.

    An answer is real, copy, noindex, redirect, broken, refused, failed, or a stand-in's reason.
    """
    return f"""(
        WITH pages AS MATERIALIZED (
            SELECT key, url, host, heading, canonical, records, CASE
                    WHEN outcome = 'failed' THEN 'failed'
                    WHEN status IN (404, 410) OR reason = 'soft_404' THEN 'broken'
                    WHEN status >= 400 OR reason IN ('challenge', 'sign_in') THEN 'refused'
                    WHEN status >= 300 AND status != 304 THEN 'redirect'
                    WHEN reason IN ('maintenance', 'empty') THEN reason
                    WHEN noindex THEN 'noindex'
                END AS fault, if(chars >= {MIN_CHARS}, text_hash, key) AS text
            FROM {catalog.urls()} LEFT JOIN (
                SELECT DISTINCT ON (key) key, heading, canonical, records, noindex, chars, text_hash
                FROM {catalog.rows(FINGERPRINTS)}
            ) USING (key) WHERE kind = 'page' AND outcome IN ('fetched', 'failed')
        )
        SELECT p.url, coalesce(p.fault, if(row_number() OVER (
                PARTITION BY p.host, p.text, p.records, p.fault
                ORDER BY p.canonical IS NOT NULL, strlen(p.url), p.url
            ) > 1 OR t.key IS NOT NULL AND split_part(t.key, '?', 1) = split_part(p.key, '?', 1)
                AND NOT regexp_matches(p.key, '=[0-9]+$'), 'copy', 'real')) AS answer
        FROM pages p LEFT JOIN pages t ON t.key = p.canonical AND t.fault IS NULL)"""
