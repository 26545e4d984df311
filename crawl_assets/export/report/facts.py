"""What the report says, as small query results. No list grows with the crawl."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from crawl_assets.store.home import Home
from crawl_assets.store.ledger.crawls import Crawl
from crawl_assets.store.tables.outcomes import IS_TARGET
from crawl_assets.store.tables.stored import ATTEMPTS, CHANGES, LINKS, RECORD_HEAD, REJECTS
from crawl_assets.store.tables.views import Catalog
from crawl_assets.store.warehouse import Connection, dict_rows, identifier

MAX_BARS = 90
MAX_HOSTS = 10
MAX_BROKEN = 100
MAX_HOLDERS = 3
MAX_CHANGES = 50
MAX_ITEMS = 20
MAX_FIELDS = 60
MAX_REASONS = 50
# One more than is shown, so that the page can tell that a text was cut.
TEXT_CHARACTERS = 161
_DAY = 86_400
_BAR_SECONDS = (
    *(0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800),
    *(3600, 7200, 21_600, 43_200, _DAY, 7 * _DAY, 30 * _DAY, 365 * _DAY, 50_000 * _DAY),
)
_NOT_THE_SITES_FAULT = ("too_large", "not_archived", "render", "script", "abandoned", "withdrawn")
_CHANGE_ORDER = "item IS NULL, kind != 'changed', item, kind, url, key, field"


@dataclass(frozen=True)
class Item:
    name: str
    records: int
    filled: dict[str, int]
    fields: int
    refused: dict[str, int]  # the records that were rejected for lack of each field


def gather(home: Home, db: Connection, crawl: Crawl) -> dict[str, Any]:
    """For the templates. A list that is cut has `of` in each row: its length before the cut."""
    rows = partial(dict_rows, db)
    catalog = Catalog(home, crawl.crawl)
    urls, changes = catalog.urls(), catalog.rows(CHANGES)
    requests = f"""(
        SELECT host, status, outcome, reason, bytes, epoch(finished_at) AS ended,
            epoch(started_at) AS began, ended - began AS seconds, {IS_TARGET} AS is_target
        FROM {catalog.rows(ATTEMPTS)} WHERE requested)"""
    (totals,) = rows(f"""
        SELECT count(*) AS requests, coalesce(sum(bytes), 0) AS bytes, min(began) AS first,
            max(ended) AS last, count(DISTINCT host) AS hosts
        FROM {requests}""")
    span = (totals["last"] or 0) - (totals["first"] or 0)
    bar_seconds = next(width for width in _BAR_SECONDS if span < width * MAX_BARS)
    item_views = [view for view in catalog.views() if view.layouts and view.is_plain]
    items = []
    for view in item_views[:MAX_ITEMS]:
        fields = [c for c in view.table.public[len(RECORD_HEAD) :] if not c.name.startswith("_")]
        tests = [
            f"len({identifier(c.name)}) > 0"
            if c.type.endswith("]")
            else f"{identifier(c.name)} IS NOT NULL"
            for c in fields[:MAX_FIELDS]
        ]
        counts = ", ".join(f"count(*) FILTER ({test})" for test in ("true", *tests))
        ((records, *filled),) = db.execute(f"SELECT {counts} FROM ({view.query})").fetchall()
        by_name = {column.name: count for column, count in zip(fields, filled, strict=False)}
        query = (
            f"SELECT field, count(*) FROM {_lacks(catalog.rows(REJECTS))} WHERE item = ? GROUP BY 1"
        )
        refused = dict(db.execute(query, [view.table.name]).fetchall())
        items.append(Item(view.table.name, records, by_name, len(fields), refused))
    return {
        "crawl": crawl,
        "totals": totals,
        "bar_seconds": bar_seconds,
        "bars": rows(f"""
            SELECT greatest(floor((ended - {totals["first"] or 0}::DOUBLE) / {bar_seconds}), 0)::INT
                    AS bar,
                count(*) AS requests,
                count(*) FILTER (outcome = 'fetched' AND status < 400) AS good,
                count(*) FILTER (outcome = 'fetched' AND status >= 400) AS refused,
                count(*) FILTER (outcome != 'fetched') AS failed
            FROM {requests} GROUP BY 1 ORDER BY 1"""),
        "outcomes": rows(f"""
            SELECT outcome, reason, count(*) AS urls, count(*) FILTER (kind = 'page') AS pages,
                min(url) AS example
            FROM {urls} GROUP BY outcome, reason
            ORDER BY list_position(['fetched', 'failed', 'skipped', 'queued'], outcome), 3 DESC, 2
            """),
        "statuses": rows(f"""
            SELECT status, count(*) AS urls FROM {urls} WHERE status IS NOT NULL
            GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 12"""),
        "slow_hosts": rows(f"""
            SELECT host, count(*) AS requests, median(seconds) AS median,
                quantile_disc(seconds, 0.95) AS p95, count(*) OVER () AS "of"
            FROM {requests} WHERE is_target GROUP BY host ORDER BY 3 DESC, 1 LIMIT {MAX_HOSTS}"""),
        "failing_hosts": rows(f"""
            SELECT host, count(*) AS requests, count(*) FILTER (outcome = 'failed') AS failed,
                mode(if(reason = 'status', 'status ' || status, reason)) FILTER (outcome = 'failed')
                    AS cause,
                count(*) OVER () AS "of"
            FROM {requests} GROUP BY host HAVING failed > 0
            ORDER BY failed DESC, requests, host LIMIT {MAX_HOSTS}"""),
        "broken": rows(_broken(urls, catalog.rows(LINKS))),
        "items": items,
        "item_count": len(item_views),
        "rejects": rows(f"""
            SELECT item, left(reason, {TEXT_CHARACTERS}) AS reason, count(*) AS records,
                min(url) AS example, count(*) OVER () AS "of", field,
                arg_min(raw, url) AS raw, arg_min(cause, url) AS cause
            FROM {_lacks(catalog.rows(REJECTS), 1)} GROUP BY 1, 2, field
            ORDER BY 3 DESC, 1, 2, field LIMIT {MAX_REASONS}"""),
        "change_counts": rows(f"""
            SELECT item, kind, count(DISTINCT key) AS count, min(previous_crawl) AS previous
            FROM {changes} GROUP BY 1, 2 ORDER BY item NULLS FIRST LIMIT {4 * (MAX_ITEMS + 1)}"""),
        "changes": rows(f"""
            SELECT item, kind, url, field, {_value("old")}, {_value("new")},
                (SELECT count(*) FROM {changes}) AS "of"
            FROM (FROM {changes} ORDER BY {_CHANGE_ORDER} LIMIT {MAX_CHANGES})
            ORDER BY {_CHANGE_ORDER}"""),
        "has_earlier": any(home.ledger.crawls.before(crawl, ["done"])),
    }


def _lacks(rejects: str, most: int = MAX_FIELDS) -> str:
    """A row for each field that a reject lacked, with what the page had there. Or one with none."""
    error = """try(record::JSON -> '_errors' -> ('$.' || to_json(field)::VARCHAR))"""
    return f"""(
        SELECT *, {error} ->> 'raw' AS raw, {error} ->> 'cause' AS cause FROM (
            SELECT *, unnest(
                coalesce(try((record::JSON -> '_missing')::VARCHAR[])[:{most}], [NULL])
            ) AS field FROM {rejects}
        )
    )"""


def _value(side: str) -> str:
    """With no `field`, a change holds a whole record as JSON, which is spelt out for a reader."""
    entries = f"""map_entries(from_json({side}, '"MAP(VARCHAR, VARCHAR)"'))"""
    spelt = f"array_to_string([e.key || ': ' || e.value for e in {entries}], ' · ')"
    return (
        f"left(CASE WHEN field IS NULL THEN {spelt} ELSE {side} END, {TEXT_CHARACTERS}) AS {side}"
    )


def _broken(urls: str, links: str) -> str:
    """A link that leads to a broken URL through one redirect is shown on the page that holds it."""
    return f"""
        WITH broken AS MATERIALIZED (
            SELECT key, url, status, reason FROM {urls}
            WHERE status >= 400 OR reason IN ('redirect_loop', 'bad_redirect')
                OR outcome = 'failed' AND reason NOT IN {_NOT_THE_SITES_FAULT}
        ), edges AS NOT MATERIALIZED (
            SELECT coalesce(dst_key, dst) AS key, src, coalesce(src_key, src) AS src_key, kind,
                left(text, {TEXT_CHARACTERS}) AS text FROM {links}
        ), direct AS MATERIALIZED (FROM edges SEMI JOIN broken USING (key)),
        holders AS (
            SELECT key, src, max(text) AS text FROM (
                SELECT key, src, text FROM direct WHERE kind != 'redirect'
                UNION ALL SELECT d.key, e.src, e.text
                FROM direct d JOIN edges e ON e.key = d.src_key
                WHERE d.kind = 'redirect' AND e.key != d.key
            ) GROUP BY key, src
        )
        SELECT url, status, reason, coalesce(pages, 0) AS pages, holders, count(*) OVER () AS "of"
        FROM broken LEFT JOIN (
            SELECT key, count(*) AS pages, arg_min([src, text], src, {MAX_HOLDERS}) AS holders
            FROM holders GROUP BY key
        ) USING (key) ORDER BY 4 DESC, url LIMIT {MAX_BROKEN}"""
