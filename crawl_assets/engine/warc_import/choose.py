"""Deciding, in SQL over the spooled captures, what the crawl is to hold."""

from collections import Counter

from crawl_assets.frontier.rules import BARE_HOST, verdict
from crawl_assets.jobs.model import Job
from crawl_assets.store.warehouse import Connection, literal_list, scalar

# Either record may name the other. Where neither does, the request is the answer's neighbour.
_METHODS = """
    CREATE TABLE methods AS
    WITH named AS MATERIALIZED (
        SELECT c.n AS answer, r.* FROM requests r
        JOIN (SELECT n, url, unnest(concurrent) AS other FROM captures) c
            ON c.other = r.id AND c.url = r.url
        UNION ALL SELECT c.n, r.* EXCLUDE (other)
        FROM (SELECT *, unnest(concurrent) AS other FROM requests) r
        JOIN captures c ON c.id = r.other AND c.url = r.url
    ), beside AS (
        SELECT DISTINCT ON (r.n) c.n AS answer, r.* EXCLUDE (other)
        FROM (
            SELECT *, unnest([n + 1, n - 1]) AS other FROM requests ANTI JOIN named USING (n)
        ) r JOIN captures c ON c.n = r.other AND c.url = r.url
        ORDER BY r.n, c.started_at = r.started_at DESC, c.n DESC
    )
    SELECT DISTINCT ON (answer) answer, method, post, key_suffix
    FROM (FROM named UNION ALL FROM beside) ORDER BY answer, n"""

# By the surest clue that a revisit gives. A 304 with no other clue means the URL's last capture.
_ORIGINALS = """
    CREATE TABLE originals AS
    WITH whole AS (FROM captures WHERE NOT is_revisit AND sha256 IS NOT NULL),
    revisits AS (FROM captures WHERE is_revisit)
    SELECT n, arg_min(original, clue) AS original FROM (
        SELECT r.n, o.n AS original, 1 AS clue FROM revisits r JOIN whole o ON o.id = r.refers_id
        UNION ALL SELECT r.n, o.n, 2 FROM revisits r JOIN (
            SELECT their_digest, arg_min(n, status != 200) AS n FROM whole GROUP BY ALL
        ) o USING (their_digest) WHERE r.status IS DISTINCT FROM 304
        UNION ALL SELECT r.n, o.n, 3 FROM revisits r JOIN whole o
            ON o.key = r.refers_key AND o.body_date[:19] = r.refers_date[:19]
            WHERE r.status = 304 OR coalesce(r.their_digest = o.their_digest, true)
        UNION ALL SELECT r.n, o.n, 4
        FROM (FROM revisits WHERE status = 304 AND refers_id IS NULL AND refers_date IS NULL) r
        ASOF JOIN (FROM whole WHERE status = 200) o
            ON o.key = r.key AND r.started_at >= o.started_at
        WHERE coalesce(r.etag = o.etag, true)
    ) GROUP BY n"""

_RESOLVE = """
    UPDATE captures c SET status = coalesce(c.status, o.status), sha256 = o.sha256,
        kind = if(c.kind = 'page' AND o.kind = 'asset', o.kind, c.kind),
        content_type = if(c.status = 304 OR c.status IS NULL, o.content_type, c.content_type),
        location = if(c.status IS NULL, o.location, c.location),
        outcome = if(c.status IS NULL, o.outcome, c.outcome),
        reason = if(c.status IS NULL, o.reason, c.reason),
        etag = coalesce(c.etag, if(c.key = o.key, o.etag, NULL)),
        last_modified = coalesce(c.last_modified, if(c.key = o.key, o.last_modified, NULL))
    FROM originals p JOIN captures o ON o.n = p.original WHERE p.n = c.n;
    UPDATE captures SET outcome = 'failed', reason = 'not_archived',
        error = 'it is a revisit, and the files lack the capture that it refers to'
    WHERE is_revisit AND outcome = 'fetched' AND sha256 IS NULL
        AND (coalesce(status, 200) < 300 OR status = 304);
    UPDATE captures SET spooled_at = NULL WHERE is_revisit AND sha256 IS NULL"""


def choose(db: Connection, job: Job, ignored: list[str]) -> Counter[str]:
    """Make `chosen`, `originals` and `decided`. Gives how many were left out, by cause."""
    left_out: Counter[str] = Counter()
    db.execute(_METHODS)
    left_out["neither GET nor POST"] = scalar(
        db, "DELETE FROM captures WHERE n IN (SELECT answer FROM methods WHERE method != 'POST')"
    )
    db.execute("""
        UPDATE captures SET key = key || key_suffix, post = m.post
        FROM methods m WHERE m.answer = n""")
    db.execute(_ORIGINALS)
    db.execute(_RESOLVE)
    seeds = [link.key for link in map(job.url_rules().link, job.start_urls) if link]
    # With no `scope.domains`, every host of the archive is in scope. `paged` waives the traps.
    hosts = f"(SELECT DISTINCT {BARE_HOST} AS host FROM captures)"
    db.execute(f"""
        CREATE TABLE decided AS
        SELECT *, {verdict(job, 0, ignored, hosts)} AS reason FROM (
            SELECT key, min(url) AS url, min(host) AS host, 'page' AS kind, 0 AS depth,
                NULL::VARCHAR AS via, 0 AS hops, true AS paged, NULL::VARCHAR AS refusal,
                key IN (SELECT unnest({literal_list(seeds)}::VARCHAR[])) AS seed,
                min(post) AS post, NULL::VARCHAR AS carry, NULL::BIGINT AS gist, min(n) AS first
            FROM captures WHERE kind != 'robots' GROUP BY key
        );
        CREATE TABLE ranked AS
        WITH levels AS (
            SELECT key, seed, (row_number() OVER (ORDER BY first) - 1) // {job.frontier.level_size}
                AS level FROM decided WHERE reason IS NULL
        ), distinct_captures AS (
            SELECT n, key, kind, outcome, started_at, is_self_redirect FROM captures
            QUALIFY row_number() OVER (
                PARTITION BY key, started_at, status, sha256, reason ORDER BY is_revisit, n
            ) = 1
        )
        SELECT n, level, seed, kind = 'robots' OR level IS NOT NULL AS is_wanted,
            row_number() OVER (PARTITION BY key ORDER BY started_at, n) AS attempt,
            row_number() OVER (
                PARTITION BY key ORDER BY outcome != 'fetched', coalesce(is_self_redirect, false),
                    started_at DESC, n DESC
            ) = 1 AS final
        FROM distinct_captures LEFT JOIN levels USING (key);
        CREATE VIEW chosen AS
        SELECT c.* REPLACE (
            coalesce(r.level, 0) AS level, coalesce(r.seed, false) AS seed, r.attempt AS attempt,
            r.final AS final, 0 AS depth, 0 AS hops, true AS requested, false AS followed
        ) FROM captures c JOIN ranked r USING (n) WHERE is_wanted""")
    left_out["duplicate"] = scalar(db, "SELECT count(*) FROM captures ANTI JOIN ranked USING (n)")
    return left_out
