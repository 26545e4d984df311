"""What a crawl says of each URL that its job's dataset knows, or that it read.

read        The page itself came. The dataset takes what it gave.
gone        It is no longer there, or a complete crawl no longer finds it. The dataset drops it.
unreadable  Something else came, or nothing. The dataset keeps it, and all that lies behind it.
not_asked   The crawl chose not to ask. The same.
"""

from itertools import islice

from crawl_assets.store.ledger.crawls import Crawl
from crawl_assets.store.tables.current import Dataset
from crawl_assets.store.tables.outcomes import results
from crawl_assets.store.tables.store import CrawlStore
from crawl_assets.store.tables.stored import ATTEMPTS, DOCUMENTS, FINGERPRINTS, KNOWN, LINKS, URLS
from crawl_assets.store.tables.unmasking import unmask
from crawl_assets.store.warehouse import literal, literal_list, scalar

# By `urls.reason`. Any other reason leaves a fetched page read, and a skipped one not asked.
GONE = ("soft_404", "noindex")
WALLS = ("challenge", "maintenance", "sign_in", "empty")
# What it gave may lack much. That is better than nothing, but no better than what is known.
IN_PART = ("not_ready", "regex_timeout")
UNREADABLE = (
    *WALLS,
    *IN_PART,
    *("robots", "robots_unreachable", "crawl_delay", "retry_after", "address", "login"),
    *("dead_host", "bad_redirect", "redirect_loop", "withdrawn", "unreadable"),
    *("too_deep", "too_large", "bad_json", "bad_sitemap", "bad_file"),
)
# The job no longer wants it by this link, so it counts as not found.
LEFT_OUT = ("scope", "follow", "nofollow", "ignored", "unsafe")

# A doubtful change to a few pages is believed after this many crawls, unless it is a seed's.
DOUBTING_CRAWLS = 3
_SIGN_IN_ADDRESS = (
    r"(?i)[/.](log-?[io]n|sign[-_]?in|sso|auth|oauth2?|authori[sz]e)\b|[?&][^=&]*=[^&]*%2f"
)
TABLES = ("answers", "verdicts", "cut_lists")


def give_verdicts(store: CrawlStore, crawl: Crawl, before: Dataset, *, is_partial: bool) -> None:
    """Makes the temporary table `verdicts`, of key, url, host, verdict and `cause`.

    A cause is a reason, a status, `moved`, `behind` or `missing`. A partial crawl gives no row
    to the pages that it did not meet. The table `answers` has the new rows of `known`.
    """
    known = before.rows(KNOWN)
    store.db.execute(f"CREATE OR REPLACE TEMP TABLE answers AS {_answers(store, known)}")
    earlier = (one for one in store.ledger.crawls.recent(crawl.job) if one.crawl < crawl.crawl)
    # A crawl of a few given URLs has probably not looked, so it counts only for its own like.
    alike = (one.crawl for one in earlier if crawl.is_narrowed or not one.is_narrowed)
    lately = literal(min(islice(alike, DOUBTING_CRAWLS), default=""))
    unmask(store, before, lately)
    if scalar(store.db, "SELECT count(location) FROM answers"):
        _follow_redirects(store)
    _find_cut_lists(store, lately)
    unmet = "" if is_partial else f"UNION ALL BY NAME ({_unmet(store, known)})"
    store.db.execute(f"""
        CREATE OR REPLACE TEMP TABLE verdicts AS
        SELECT key, coalesce(k.url, a.url) AS url, a.host, verdict, cause,
            k.key NOT NULL AS is_known, coalesce(k.is_page, false) AS was_page,
            k.crawl AS known_from, a.outcome = 'fetched' AND a.status < 400 AS may_lead_on
        FROM answers a LEFT JOIN {known} k USING (key)
        WHERE (k.key NOT NULL OR a.outcome = 'fetched' AND a.status < 400)
            AND coalesce(k.seen_at <= a.seen_at, true)
        {unmet}""")


def _answers(store: CrawlStore, known: str) -> str:
    attempts = store.source(ATTEMPTS)
    return f"""
        SELECT *, false AS is_unmasked, CASE
                WHEN outcome = 'fetched' AND list_contains({literal_list(IN_PART)}, reason)
                    AND key NOT IN (SELECT key FROM {known}) THEN 'read'
                WHEN outcome = 'failed' OR list_contains({literal_list(UNREADABLE)}, reason)
                    THEN 'unreadable'
                WHEN outcome != 'fetched' THEN 'not_asked'
                WHEN status IN (404, 410) OR list_contains({literal_list(GONE)}, reason)
                    OR location NOT NULL THEN 'gone'
                WHEN status < 300 THEN 'read' ELSE 'unreadable'
            END AS verdict,
            coalesce(nullif(reason, 'status'), if(location NOT NULL, 'moved', status::VARCHAR))
                AS cause
        FROM (
            SELECT u.crawl, key, url, u.host, u.kind, u.via, u.outcome, u.reason,
                if(u.status = 304, 200, u.status) AS status, r.location, r.seen_at, r.sha256,
                text_hash, heading, wording, chars, links, document_hash
            FROM {store.source(URLS)} u
            LEFT JOIN (
                -- An app's own response stays the same whatever it shows, so its DOM counts.
                SELECT key, location, finished_at AS seen_at,
                    if(status < 300 OR status = 304, coalesce(dom_sha256, sha256), NULL) AS sha256
                FROM {results(attempts)} LEFT JOIN (
                    SELECT warc_file AS dom_file, warc_offset AS dom_offset, sha256 AS dom_sha256
                    FROM {attempts} WHERE kind = 'dom'
                ) USING (dom_file, dom_offset)
            ) r USING (key)
            LEFT JOIN (SELECT DISTINCT ON (key) * EXCLUDE (crawl) FROM {store.source(FINGERPRINTS)})
                USING (key)
            LEFT JOIN (
                SELECT url, min(sha256(concat(title, chr(10), markdown))) AS document_hash
                FROM {store.source(DOCUMENTS)} GROUP BY url
            ) USING (url)
            WHERE u.kind != 'asset' AND NOT (
                u.outcome = 'skipped' AND list_contains({literal_list(LEFT_OUT)}, u.reason))
        )"""


def _follow_redirects(store: CrawlStore) -> None:
    """A redirect is a move, unless it leads to a wall, or off the site to sign in."""
    store.db.execute(f"""
        UPDATE answers SET verdict = 'unreadable', cause = found.cause FROM (
            WITH RECURSIVE hops AS MATERIALIZED (
                SELECT url, location, status FROM answers WHERE location NOT NULL
            ), blocked(url, cause) AS (
                (
                    SELECT hops.url, cause FROM hops JOIN answers ends ON ends.url = hops.location
                    WHERE verdict = 'unreadable'
                    UNION SELECT url, 'sign_in' FROM hops
                    WHERE status IN (302, 303, 307)
                        AND regexp_matches(location, {literal(_SIGN_IN_ADDRESS)})
                )
                UNION SELECT hops.url, cause FROM hops JOIN blocked ON blocked.url = hops.location
            ) SELECT url, min(cause) AS cause FROM blocked GROUP BY url
        ) found WHERE answers.url = found.url AND verdict = 'gone'""")


def _find_cut_lists(store: CrawlStore, lately: str) -> None:
    """Hosts where a listing's later page, or a sitemap, failed. Anything may have moved to it.

    That excuses only what has been read `since`, or one broken page would keep it all for ever.
    """
    failed = "answers WHERE verdict = 'unreadable' AND outcome != 'skipped'"
    is_cut = f"""kind = 'sitemap' AND outcome = 'failed' OR key IN (
        SELECT coalesce(dst_key, dst) FROM {store.source(LINKS)} WHERE role IN ('next', 'page'))"""
    has_any = scalar(store.db, f"SELECT count(*) FROM {failed}")
    store.db.execute(f"""
        CREATE OR REPLACE TEMP TABLE cut_lists AS
        SELECT DISTINCT host, {lately} AS since FROM {failed} AND ({is_cut if has_any else False})
    """)


def _unmet(store: CrawlStore, known: str) -> str:
    """The known pages that a complete crawl did not meet. Each shares the fate of its way in."""
    left_out = f"{store.source(URLS)} WHERE outcome = 'skipped'"
    return f"""
        WITH RECURSIVE unmet AS MATERIALIZED (
            SELECT key, url, host, via, crawl, is_page AS was_page
            FROM {known} ANTI JOIN answers USING (key)
            WHERE seen_at < (
                SELECT min(seen_at) FROM answers WHERE reason IS DISTINCT FROM 'not_due')
        ), closed(url, verdict) AS (
            (
                SELECT url, verdict FROM answers WHERE verdict IN ('unreadable', 'not_asked')
                UNION SELECT url, 'unreadable' FROM unmet JOIN cut_lists USING (host)
                WHERE crawl >= since AND url NOT IN (SELECT url FROM {left_out})
            )
            UNION SELECT unmet.url, verdict FROM unmet JOIN closed ON via = closed.url
        )
        SELECT key, url, host, coalesce(verdict, 'gone') AS verdict,
            if(verdict IS NULL, 'missing', 'behind') AS cause, true AS is_known, was_page,
            crawl AS known_from
        FROM unmet LEFT JOIN (SELECT url, max(verdict) AS verdict FROM closed GROUP BY url)
            USING (url)"""
