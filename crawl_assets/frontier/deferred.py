"""The back of a long queue, which lies in files that a plan neither reads nor writes again.

A plan sees the front of each host's queue, and draws at least the oldest file back into it. So
past this length the order is only roughly breadth-first, though every depth is still exact.
"""

from crawl_assets.frontier.admit import TARGET_COLUMNS, Admission
from crawl_assets.frontier.inputs import Inputs
from crawl_assets.jobs.model import Job
from crawl_assets.store.ledger.files import File
from crawl_assets.store.tables.store import CrawlStore
from crawl_assets.store.tables.stored import DEFERRED, QUEUE
from crawl_assets.store.warehouse import scalar

FRONT_ROWS = 300_000
FRONT_LEVELS = 3


class Deferred:
    def __init__(self, store: CrawlStore, job: Job, inputs: Inputs, *, draws_all: bool) -> None:
        self._store, self._inputs, frontier = store, inputs, job.frontier
        self._front = max(FRONT_ROWS, FRONT_LEVELS * frontier.level_size)
        self._file_rows = self._front // FRONT_LEVELS
        # In any other order, the last URL to be queued may be the next to be fetched.
        self._may_defer = frontier.order == "breadth" and not frontier.topic
        files = sorted(store.own_files(DEFERRED), key=lambda file: (file.level, file.path))
        room, self._drawn = self._front - sum(file.rows for file in inputs.of(QUEUE)), 0
        for file in files:
            if draws_all or not self._may_defer or room > 0 or not self._drawn:
                inputs.files.append(file)
                room, self._drawn = room - file.rows, self._drawn + 1
        self.undrawn_rows = sum(file.rows for file in files[self._drawn :])

    def with_drawn(self, queued: str, admission: Admission, level: int) -> str:
        """A shorter path may have been found to a URL while it lay there."""
        if not self._drawn:
            return queued
        self._store.db.execute(f"""
            CREATE OR REPLACE TEMP TABLE drawn AS
            SELECT * EXCLUDE (old_depth, old_reason, id_a, id_b)
                REPLACE (least(depth, old_depth) AS depth, {level} AS since)
            FROM {admission.with_known(self._inputs.rows(DEFERRED))}""")
        return f"(FROM {queued} UNION ALL BY NAME FROM drawn)"

    def defer(
        self, left: str, count: int, is_held: str, links: str, level: int
    ) -> tuple[str, list[File]]:
        """Of the `count` URLs that are `left`, gives those that stay, and the files of the rest.

        A redirect's target stays, since the fetcher may be following it already.
        """
        store, size = self._store, self._file_rows
        parts = (count - self._front) // size
        if parts < 1 or not self._may_defer:
            return left, []
        store.db.execute(f"""
            CREATE OR REPLACE TEMP TABLE overflow AS
            SELECT {TARGET_COLUMNS}, charge, since, position, part FROM ({left}) JOIN (
                SELECT id, (row_number() OVER (ORDER BY is_held DESC, place DESC, id) - 1) // {size}
                    AS part
                FROM (
                    SELECT id, is_held, row_number() OVER (
                        PARTITION BY host_id, is_held ORDER BY is_page, depth, since, position, id
                    ) AS place FROM (
                        SELECT hash(key) AS id, hash(host) AS host_id, {is_held} AS is_held,
                            charge = 'page' AS is_page, depth, since, position
                        FROM ({left}) WHERE hash(key) NOT IN (
                            SELECT hash(coalesce(dst_key, dst)) FROM {links}
                            WHERE kind = 'redirect')
                    )
                ) QUALIFY part < {parts}
            ) ON id = hash(key) ORDER BY part""")
        written = scalar(store.db, "SELECT max(part) + 1 FROM overflow")
        files = [
            store.write_query(DEFERRED, f"FROM overflow WHERE part = {part}", level, any_order=True)
            for part in reversed(range(written))  # those nearest the front are drawn first
        ]
        return f"FROM ({left}) WHERE hash(key) NOT IN (SELECT hash(key) FROM overflow)", files
