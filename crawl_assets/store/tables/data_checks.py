"""Checking a crawl against its job's dataset, host by host, before anything is dropped."""

from collections.abc import Collection

from crawl_assets.jobs.model import Job
from crawl_assets.store.tables.outcomes import HOST_OF
from crawl_assets.store.warehouse import Connection, literal_list

EVERY_HOST = "*"
# A smaller host is allowed as many pages as one of this size, short of most of its own.
SMALL_SITE = 10
MOST = 2 / 3
FEW = 3  # under the default limit, a smaller loss is always ordinary


def _is_over(count: str, limit: float, least: int) -> str:
    return f"""({count} > {limit} * known + 1e-9 AND (
        {count} > {limit * SMALL_SITE + 1e-9} OR {count} > {MOST} * known AND {count} >= {least}
    ))"""


def accepts(hosts: Collection[str]) -> str:
    """SQL: whether somebody has accepted what the crawl found on `host`."""
    if EVERY_HOST in hosts or not hosts:
        return "true" if hosts else "false"
    return f"coalesce(list_contains({literal_list(hosts)}, host), false)"


def check_hosts(db: Connection, job: Job, accepted: Collection[str]) -> None:
    """Makes the temporary table `shares` from `verdicts` and `lost`, with a row for each host.

    The row with no host is the whole crawl's. It finds a loss that is spread over many small hosts.
    """
    removed, unreadable = (job.checks.limit(name) for name in ("removed", "unreadable"))
    db.execute(f"""
        CREATE OR REPLACE TEMP TABLE shares AS
        WITH pages AS (
            SELECT host, count(*) FILTER (was_page AND verdict != 'not_asked') AS known,
                count(*) FILTER (was_page AND verdict = 'unreadable') AS unreadable,
                count(*) FILTER (
                    was_page AND verdict = 'gone' AND key NOT IN (SELECT key FROM renamed)
                ) AS removed,
                count(*) FILTER (verdict = 'read' AND NOT is_known) AS added
            FROM verdicts GROUP BY host
        ), records AS (
            SELECT host, max({{'share': lost / known, 'item': item, 'lost': lost, 'known': known}})
                FILTER {_is_over("lost", removed, FEW)} AS worst, sum(known) AS records
            FROM losses GROUP BY host
        ), hosts AS MATERIALIZED (
            SELECT host, known, unreadable, removed, added, coalesce(records, 0) AS records, worst,
                {_is_over("unreadable", unreadable, 1)} AS is_unreadable,
                {_is_over("removed", removed, FEW)} OR worst NOT NULL AS is_removed
            FROM pages LEFT JOIN records USING (host)
        )
        SELECT *, {accepts(accepted)} AS is_accepted FROM (
            FROM hosts UNION ALL BY NAME
            SELECT *, false AS is_unreadable, true AS is_removed FROM (
                SELECT sum(known)::BIGINT AS known, sum(removed)::BIGINT AS removed
                FROM hosts WHERE NOT is_removed AND NOT {accepts(accepted)}
            ) WHERE {_is_over("removed", removed, SMALL_SITE // 2)}
        )""")


def is_held(url: str) -> str:
    """SQL: whether nothing may be dropped from the URL's host."""
    failed = "FROM shares WHERE (is_unreadable OR is_removed) AND NOT is_accepted"
    return f"""(EXISTS ({failed} AND host IS NULL)
        OR {HOST_OF.format(url)} IN (SELECT host {failed} AND host NOT NULL))"""
