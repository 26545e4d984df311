"""Holding back the queued URLs whose shape is untried or has been waste, but for a few samples."""

from crawl_assets.frontier.earlier import earlier_rows, last_done
from crawl_assets.frontier.rules import matches_any
from crawl_assets.frontier.waste.evidence import DERIVED_WEIGHT, ENOUGH, SHAPE_ID, Evidence
from crawl_assets.frontier.waste.shapes import shapes_of
from crawl_assets.jobs.model import Job
from crawl_assets.store.ledger.crawls import Crawl
from crawl_assets.store.tables.current import current_dataset
from crawl_assets.store.tables.store import CrawlStore
from crawl_assets.store.tables.stored import KNOWN, SHAPES
from crawl_assets.store.warehouse import literal, literal_list, scalar

FIRST_SAMPLES = 3
# Trying a shape first costs a level, so it must have enough URLs to save some.
FEW_DERIVED, FEW_OTHERS = 6, 30
# Of a shape that is waste, one in this many is still asked, unless the evidence is firm.
SAMPLE_ONE_IN = 8


class Screen:
    """One for each crawl in a process. It reads the view `waiting`."""

    def __init__(self, store: CrawlStore, crawl: Crawl) -> None:
        self._evidence = Evidence(store)
        self._db = store.db
        self._queued_since = 0
        last = last_done(store, crawl)
        self._salt = literal(last.crawl if last else "")  # so that each crawl has other samples
        known = current_dataset(store.ledger, store.home.lake, crawl.job).rows(KNOWN)
        self._db.execute(f"""
            CREATE OR REPLACE TEMP TABLE doubted AS FROM samples LIMIT 0;
            CREATE OR REPLACE TEMP TABLE remembered AS
                SELECT {SHAPE_ID} FROM {earlier_rows(store, crawl, SHAPES)};
            INSERT INTO named SELECT hash(key) FROM {known}
                WHERE is_page OR url IN (SELECT via FROM {known} WHERE is_page)""")

    def has_doubts(self, level: int, *, is_wary: bool) -> bool:
        """Whether any queued page has a shape that has given no real page yet."""
        pages = "FROM waiting WHERE charge = 'page'"
        new = f"""(
            SELECT key, url, host, via {pages} AND since >= {self._queued_since}
                AND hash(key) NOT IN (SELECT id FROM doubted))"""
        self._queued_since = level
        self._db.execute(f"""
            DELETE FROM doubted WHERE id NOT IN (SELECT hash(key) {pages});
            INSERT INTO doubted FROM {shapes_of(new)} WHERE {SHAPE_ID} NOT IN (FROM trusted)""")
        return is_wary or bool(scalar(self._db, "SELECT count(*) FROM doubted"))

    def hold(self, job: Job, level: int) -> int:
        """Makes `held`, of id and reason, which is null for a URL that only awaits its samples.

        Gives the number of its rows.
        """
        evidence = self._evidence
        evidence.read_until(level)
        evidence.weigh()
        self._db.execute(f"DELETE FROM doubted WHERE {SHAPE_ID} IN (FROM trusted)")
        if not scalar(self._db, f"CREATE OR REPLACE TEMP TABLE suspects AS {self._suspects(job)}"):
            return 0
        evidence.read_names_until(level)
        return scalar(self._db, f"CREATE OR REPLACE TEMP TABLE held AS {self._held(job)}")

    def waste(self) -> str | None:
        """A query for the shapes that are waste, if any is."""
        rows = f"""
            FROM weights WHERE greatest(by_derived, by_copies, by_count) >= {ENOUGH}
                OR by_count > 0 AND shape_id IN (FROM remembered)"""
        return rows if scalar(self._db, f"SELECT count(*) {rows}") else None

    def _suspects(self, job: Job) -> str:
        """Each shape of a queued page that may hold it back, with `room` for so many samples."""
        pages = "(SELECT hash(key) AS id, host, hash(via) AS via_id FROM waiting)"
        # Another order than breadth has small levels, which are samples in themselves.
        tries_first = job.frontier.order == "breadth" and not job.frontier.topic
        return f"""
            WITH queued AS MATERIALIZED (
                SELECT *, {SHAPE_ID} AS shape_id
                FROM (FROM doubted UNION ALL {self._evidence.behind_copies(pages)})
                WHERE {SHAPE_ID} NOT IN (FROM trusted)
            ), weighed AS (
                -- What derived pages were says little of the others of their shape.
                SELECT *, coalesce(asked, 0) AS tried,
                    coalesce(greatest(if(derived, by_derived, 0), by_copies), 0) AS firm,
                    greatest(firm, by_count) AS weight,
                    weight >= {ENOUGH} OR weight > 0 AND was_waste AS is_waste
                FROM (
                    SELECT shape_id, derived, count(*) AS queued, any_value(form) AS form,
                        if(derived, count(DISTINCT via_id), 0) AS made_from,
                        shape_id IN (FROM remembered) AS was_waste
                    FROM queued GROUP BY shape_id, derived
                ) LEFT JOIN weights USING (shape_id)
            ), shapes AS (
                SELECT shape_id, derived, queued, form, tried, is_waste,
                    -- A few samples decide these, so they must not all be of one sort.
                    tried = 0 AND NOT derived AND NOT was_waste AS goes_in_order,
                    if(copies * 2 > tried, 'duplicate', 'waste') AS reason,
                    CASE WHEN is_waste AND (firm >= {ENOUGH} OR was_waste AND firm > 0)
                            THEN 1 + floor(log2((queued + tried) / 16)) - tried
                        WHEN is_waste THEN (queued + tried) // {SAMPLE_ONE_IN} - tried
                        WHEN tried = 0 THEN if(was_waste, 1, {FIRST_SAMPLES})
                        WHEN weight = 0 THEN tried
                        WHEN made_from > 1 AND firm > 0
                            THEN ceil(({ENOUGH} - firm) / {DERIVED_WEIGHT})
                        ELSE ceil(({ENOUGH} - weight) * tried / weight) END AS room,
                    form NOT IN ('folder', 'ending') OR made_from >= {FIRST_SAMPLES} AS is_likely,
                    is_waste OR queued > room AND (tried > 0 OR was_waste OR form = 'copy'
                        OR {tries_first} AND queued > if(is_likely, {FEW_DERIVED}, {FEW_OTHERS}))
                        AS holds_back,
                    form = 'value' AND tried = 0 AND queued >= {FIRST_SAMPLES} AS is_new_word
                FROM weighed
            )
            SELECT id, s.* FROM queued JOIN shapes s USING (shape_id, derived)
            WHERE holds_back OR is_new_word"""

    def _held(self, job: Job) -> str:
        """A URL waits for the strictest of its shapes that are waste, or else for its largest."""
        globs = [glob for item in job.items.values() for glob in item.match]
        globs += (glob for glob, weight in job.frontier.priority.items() if weight > 0)
        ruled = [host for host, site in job.sites.items() if site.follow is not None]
        is_ruled = f"list_contains({literal_list(ruled)}, host)" if ruled else "false"
        # A word that has not been tried may mean anything: action=view, after action=edit.
        return f"""
            WITH pages AS (
                SELECT hash(key) AS id, depth, position, {matches_any(globs)} OR {is_ruled}
                    OR hash(key) IN (FROM named) AS is_named
                FROM waiting WHERE charge = 'page'
            ), governed AS (
                FROM suspects JOIN pages USING (id) WHERE holds_back
                QUALIFY row_number() OVER (PARTITION BY id
                    ORDER BY NOT is_waste, if(is_waste, room, -queued), shape_id) = 1
            )
            SELECT id, if(is_waste, reason, NULL) AS reason FROM governed
            QUALIFY row_number() OVER (
                PARTITION BY shape_id, derived ORDER BY NOT is_named, if(tried = 0, depth, 0),
                    if(goes_in_order, position, 0), hash(id, {self._salt})
            ) > room AND NOT is_named AND id NOT IN (
                SELECT min(id) FROM suspects WHERE is_new_word
                    AND id IN (SELECT id FROM suspects WHERE is_waste) GROUP BY shape_id
            )"""
