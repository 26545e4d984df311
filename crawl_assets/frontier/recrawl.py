"""Cheap recrawls, for `frontier.max_age`: which pages are read from the archive, and not asked.

A page is spared when its date in a sitemap or feed is as it was, or, if it has none, while its last
copy is young beside the time for which it has been seen not to change. A sample of a host's dated
pages is asked first. If one has changed under its old date, all of the host's pages are asked.
"""

from crawl_assets.frontier.earlier import earlier_rows, last_done
from crawl_assets.store.ledger.crawls import Crawl
from crawl_assets.store.ledger.files import File
from crawl_assets.store.tables.outcomes import results
from crawl_assets.store.tables.store import CrawlStore
from crawl_assets.store.tables.stored import ATTEMPTS, FINGERPRINTS, HISTORY, LINKS, PROBLEMS

SAMPLE_SHARE, MIN_SAMPLES, MAX_SAMPLES = 0.1, 5, 50
_DAY = 86_400 * 10**6
# Of dates `d` and history `h`. A date without a time cannot tell of a change later on the day that
# a page was asked.
_DATE_HOLDS = f"""(d.lastmod = h.lastmod AND (
    h.asked_at - epoch_us(TRY_CAST(d.lastmod[-10:] AS DATE)) BETWEEN 0 AND {_DAY}) IS NOT true)"""


class Recrawl:
    """Times are in microseconds since 1970."""

    def __init__(self, store: CrawlStore, crawl: Crawl, max_age: float) -> None:
        self._store, self._crawl = store, crawl
        self._oldest = int((crawl.started_at - max_age) * 1e6)
        self._history = earlier_rows(store, crawl, HISTORY)
        last = last_done(store, crawl)
        # Another version of the job may make other records from the same page.
        self._is_same_job = last is not None and last.version == crawl.version
        self._dates = f"""(
            SELECT coalesce(dst_key, dst) AS key,
                string_agg(DISTINCT lastmod, ' ' ORDER BY lastmod) AS lastmod
            FROM {store.source(LINKS)} WHERE lastmod IS NOT NULL GROUP BY 1)"""

    def _answers(self) -> str:
        """This crawl's pages beside their history. A date `lies` if it stayed through a change."""
        store = self._store
        return f"""(
            SELECT key, r.host, requested, seed, d.lastmod, epoch_us(finished_at) AS asked_at,
                coalesce(text_hash, sha256) AS text, f.records, h.same_since, h.lied_at,
                outcome = 'fetched' AND status IN (200, 304) AND dom_file IS NULL AND post IS NULL
                    AND p.key IS NULL AS is_whole,
                h.text = coalesce(text_hash, sha256)
                    AND (NOT {self._is_same_job} OR h.records IS NOT DISTINCT FROM f.records)
                    AS is_same,
                NOT seed AND {_DATE_HOLDS} IS true AS was_vouched,
                was_vouched AND requested
                    AND (is_whole AND NOT is_same OR status IN (404, 410)) IS true AS lies
            FROM {results(store.source(ATTEMPTS))} r
            LEFT JOIN (SELECT DISTINCT ON (key) key, text_hash, records
                FROM {store.source(FINGERPRINTS)}) f USING (key)
            LEFT JOIN (SELECT DISTINCT key FROM {store.source(PROBLEMS)}
                WHERE reason != 'bad_json_ld') p USING (key)
            LEFT JOIN {self._dates} d USING (key) LEFT JOIN {self._history} h USING (key)
            WHERE kind = 'page')"""

    def spare(self) -> None:
        """Makes `spared`, of `id` and `as_of`, which is null while a page waits for its samples.

        While a host has sitemaps queued, all its pages wait for their dates.
        """
        now = int(self._crawl.started_at * 1e6)
        self._store.db.execute(f"""
            CREATE OR REPLACE TEMP TABLE spared AS
            WITH checked AS (
                SELECT host, count(*) FILTER (was_vouched AND requested) AS tried,
                    bool_or(lies) AS lies FROM {self._answers()} GROUP BY host
            ), hosts AS (
                SELECT host, least(greatest(ceil(count(lastmod) * {SAMPLE_SHARE}), {MIN_SAMPLES}),
                    {MAX_SAMPLES}) - coalesce(any_value(tried), 0) AS room
                FROM {self._history} LEFT JOIN checked USING (host) GROUP BY host
                HAVING bool_or(lies OR lied_at > {self._oldest}) IS NOT true
            ), young AS (
                SELECT hash(key) AS id, w.host, h.asked_at, room,
                    w.host IN (SELECT host FROM waiting WHERE kind = 'sitemap') AS awaits_dates,
                    {_DATE_HOLDS} IS true AS is_vouched,
                    d.lastmod IS NULL AND h.lastmod IS NULL
                        AND ({now} - h.asked_at) * 2 < h.asked_at - same_since AS is_steady
                FROM waiting w JOIN {self._history} h USING (key) JOIN hosts ON hosts.host = w.host
                LEFT JOIN {self._dates} d USING (key)
                WHERE charge = 'page' AND h.asked_at > {self._oldest}
            )
            SELECT id, if(awaits_dates OR is_vouched AND room > 0, NULL, asked_at) AS as_of
            FROM young WHERE awaits_dates OR is_vouched OR is_steady
            QUALIFY awaits_dates OR NOT is_vouched OR row_number() OVER (
                PARTITION BY host, is_vouched ORDER BY hash(id, {now})) > room""")

    def write_history(self, level: int) -> File:
        """For the job's next crawl."""
        return self._store.write_query(
            HISTORY,
            f"""
            SELECT * REPLACE (if(is_same, same_since, asked_at) AS same_since,
                max(if(lies, asked_at, lied_at)) OVER (PARTITION BY host) AS lied_at)
            FROM {self._answers()} QUALIFY is_whole""",
            level,
        )
