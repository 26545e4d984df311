"""The drift check: a crawl's fill rates against its job's baseline, and against its floors.

Each crawl writes the baseline anew, so a check reads two crawls however long the job's history.
"""

from collections.abc import Iterator

from crawl_assets.extract.fill_counts import SAMPLES
from crawl_assets.jobs.model import Job
from crawl_assets.jobs.records import item_variants
from crawl_assets.store.context import CrawlContext
from crawl_assets.store.ledger.files import File
from crawl_assets.store.tables.data_checks import accepts
from crawl_assets.store.tables.merge import Merge
from crawl_assets.store.tables.outcomes import HOST_OF
from crawl_assets.store.tables.stored import BASELINES, FILL_RATES, FILLS, REJECTS, URLS
from crawl_assets.store.warehouse import literal, literal_list

SHARP_FALL = 0.7  # of the earlier rate
STANDARD_ERRORS = 3
FEW, SEVERAL = 3, 5  # records or pages
MEMORY = 0.75  # what a crawl weighs in the baseline against the next

_HAS_FALLEN = f"rate <= {SHARP_FALL} * earlier_rate"
_POOLED = "((filled + earlier_filled) / (total + earlier_total))"
_IS_BEYOND_CHANCE = f"""earlier_rate - rate >= {STANDARD_ERRORS} * sqrt(
    greatest({_POOLED} * (1 - {_POOLED}), 0) * (1 / total + 1 / earlier_total))"""
_FIELD_FELL = f"""field NOT NULL AND {_HAS_FALLEN} AND earlier_filled > 0 AND (
    {_IS_BEYOND_CHANCE}
    OR (filled = 0 AND earlier_rate >= 0.5 AND least(total, earlier_filled) >= {FEW})
    OR (earlier_rate >= 0.95 AND least(earlier_rate * total - filled, earlier_filled) >= {SEVERAL})
)"""
# Which pages a crawl reaches varies, so a fall in these is only a reason to compare page by page.
_PAGES_FELL = f"field IS NULL AND {_HAS_FALLEN} AND earlier_records >= {FEW}"


def check_drift(context: CrawlContext, merge: Merge) -> None:
    """Write a compacted crawl's `fill_rates`, replacing any earlier ones."""
    store = merge.store
    old = store.files(FILL_RATES) + store.files(BASELINES)
    if not merge.items and not old:
        return
    baseline, is_accepted = _last_baseline(merge), accepts(merge.crawl.options.accepted_drift)
    earlier = f"""(
        FROM {store.over(BASELINES, baseline)}
        WHERE good_crawl IS DISTINCT FROM {literal(store.crawl)})"""
    store.db.execute(f"CREATE OR REPLACE TEMP TABLE rates AS {_rates(merge, earlier, is_accepted)}")
    if baseline:
        _find_falls(merge)
    _find_floors(merge)
    if merge.job.on_drift == "keep":
        _hold_back(merge)
    new = [
        store.write_query(FILL_RATES, f"SELECT *, {literal(store.crawl)} AS crawl FROM rates"),
        store.write_query(BASELINES, _baseline(merge, earlier, is_accepted)),
    ]
    store.db.execute("DROP TABLE temp.rates")
    context.commit(old, new)


def _last_baseline(merge: Merge) -> list[File]:
    ledger = merge.store.ledger
    for other in ledger.crawls.before(merge.crawl, ["done"]):
        if files := ledger.files.live(other.crawl, [BASELINES.name]):
            return files
    # With those evicted, its own baseline still holds the past of the hosts that failed.
    return merge.store.files(BASELINES)


def _rates(merge: Merge, earlier: str, is_accepted: str) -> str:
    """An accepted host starts afresh. A field that the job no longer has gets no row."""
    return f"""
        SELECT n.*, n.filled / n.total AS rate, b.filled / b.total AS earlier_rate,
            b.total AS earlier_total, b.filled AS earlier_filled, b.records AS earlier_records,
            b.good_crawl, NULL::DOUBLE AS min_fill, NULL::VARCHAR AS drift,
            NULL::VARCHAR AS kept_from
        FROM (
            SELECT item, host, field, sum(total)::BIGINT AS total, sum(filled)::BIGINT AS filled,
                sum(records)::BIGINT AS records,
                list_sort(list_distinct(flatten(list(samples))))[:{SAMPLES}] AS samples
            FROM {merge.store.source(FILLS)} GROUP BY ALL
        ) n LEFT JOIN (FROM {earlier} WHERE NOT {is_accepted}) b
        ON b.item = n.item AND b.host = n.host AND b.field IS NOT DISTINCT FROM n.field"""


def _find_falls(merge: Merge) -> None:
    store, db = merge.store, merge.store.db
    db.execute(f"""
        UPDATE rates SET drift = 'fall'
        WHERE ({_FIELD_FELL}) OR ({_PAGES_FELL} AND filled = 0 AND {_IS_BEYOND_CHANCE})""")
    for (item,) in db.execute(f"SELECT DISTINCT item FROM rates WHERE {_PAGES_FELL}").fetchall():
        is_item = f"item = {literal(item)}"
        table = merge.items[item]
        db.execute(f"""
            UPDATE rates SET drift = 'fall', samples = same.samples FROM (
                SELECT {HOST_OF.format("url")} AS host, count(*) AS pages,
                    count(*) FILTER (is_lost) AS lost,
                    min(url, {SAMPLES}) FILTER (is_lost) AS samples
                FROM (
                    SELECT url, url NOT IN (
                        SELECT url FROM {store.source(table)}
                        UNION SELECT url FROM {store.source(REJECTS)} WHERE {is_item}
                    ) AS is_lost
                    FROM {store.source(URLS)}
                    WHERE outcome = 'fetched' AND (status < 300 OR status = 304)
                        AND (reason IS NULL OR reason = 'bad_json_ld')
                        AND url IN (SELECT url FROM {merge.before.rows(table)})
                ) GROUP BY ALL
            ) same
            WHERE {is_item} AND {_PAGES_FELL} AND rates.host = same.host AND lost > 0
                AND (filled = 0 OR (lost >= {SEVERAL} AND lost >= {1 - SHARP_FALL} * pages))""")


def _floors(job: Job) -> Iterator[tuple[str, str, float]]:
    """Each floor's item, and the SQL condition for the rows that it holds for."""
    for item in job.items:
        variants = item_variants(job, item)
        special = literal_list(host for host in variants if host)
        for host, variant in variants.items():
            here = f"host = {literal(host)}" if host else f"NOT list_contains({special}, host)"
            for name, field in variant.fields.items():
                if field.min_fill:
                    yield item, f"field = {literal(name)} AND {here}", field.min_fill


def _find_floors(merge: Merge) -> None:
    db, floors = merge.store.db, list(_floors(merge.job))
    for item, where, floor in floors:
        db.execute(f"""
            UPDATE rates SET min_fill = {floor},
                drift = coalesce(drift, if(filled < {floor} * total - 1e-9, 'floor', NULL))
            WHERE item = {literal(item)} AND {where}""")
    # With no record on any host there is no share, and yet the floor is plainly not met.
    for item in {item for item, _, _ in floors}:
        db.execute(f"""
            UPDATE rates SET drift = coalesce(drift, 'floor') WHERE item = {literal(item)}
                AND (SELECT sum(records) FROM rates WHERE item = {literal(item)}) = 0""")


def _hold_back(merge: Merge) -> None:
    """Name the hosts whose records the dataset keeps. Under a new floor they may be no better."""
    db = merge.store.db
    held = """
        SELECT item, host FROM rates
        WHERE drift = 'fall' OR (drift = 'floor' AND earlier_rate >= min_fill)"""
    for (item,) in db.execute(f"SELECT DISTINCT item FROM ({held})").fetchall():
        kept = merge.before.rows(merge.items[item])
        db.execute(f"""
            UPDATE rates SET kept_from = kept.crawl FROM (
                SELECT {literal(item)} AS item, {HOST_OF.format("url")} AS host, max(crawl) AS crawl
                FROM {kept} GROUP BY ALL
            ) kept SEMI JOIN ({held}) held USING (item, host)
            WHERE rates.item = kept.item AND rates.host = kept.host""")


def _baseline(merge: Merge, earlier: str, is_accepted: str) -> str:
    """A host that failed, or gave nothing to count, keeps its old rows. The others' are blended."""
    blended = ", ".join(
        f"{name} + {MEMORY} * coalesce(earlier_{name}, 0) AS {name}" for name in ("total", "filled")
    )
    return f"""
        WITH passed AS (
            SELECT item, host FROM rates GROUP BY ALL
            HAVING count(drift) = 0 AND (max(records) > 0 OR {is_accepted})
        )
        SELECT item, host, field, {blended}, records, {literal(merge.crawl.crawl)} AS good_crawl
        FROM rates SEMI JOIN passed USING (item, host)
        UNION ALL BY NAME
        FROM {earlier} ANTI JOIN passed USING (item, host)
        WHERE list_contains({literal_list(merge.items)}, item)"""
