"""Admission: judging offered URLs against the rules and against what the crawl has seen."""

from collections.abc import Callable

from crawl_assets.frontier.folders import seed_folders
from crawl_assets.frontier.link_index import LinkIndex
from crawl_assets.frontier.rules import BARE_HOST, verdict
from crawl_assets.frontier.seen_index import ID, SeenIndex
from crawl_assets.jobs.model import Job
from crawl_assets.store.ledger.crawls import Crawl
from crawl_assets.store.ledger.files import File
from crawl_assets.store.tables.outcomes import HOST_OF
from crawl_assets.store.tables.store import CrawlStore
from crawl_assets.store.tables.stored import SCOPE, SEEN, TARGET
from crawl_assets.store.warehouse import literal, scalar

TARGET_COLUMNS = ", ".join(column.name for column in TARGET)
# A seed or an asset may still be fetched when a link to the same URL found the budget spent.
_EXEMPT = "(seed OR moved OR kind != 'page')"
# What makes one offer of a URL worse than another, as the bits of one number.
_FLAWS = """if(kind = 'page', 0, 16) + if(seed, 0, 8) + if(moved, 0, 4)
    + if(carry IS NULL, 2, 0) + if(url = key, 0, 1)"""
# The last word on a URL, of all the decisions about it.
_LAST = "arg_max(depth, level) AS old_depth, arg_max_null(reason, level) AS old_reason"


def max_depth_of(crawl: Crawl, job: Job) -> int:
    override = crawl.options.max_depth
    return job.frontier.max_depth if override is None else override


def seed_offers(seeds: str, depth: int) -> str:
    return f"""(
        SELECT key, url, {HOST_OF.format("url")} AS host, (row_number() OVER ())::INT AS position,
            'page' AS kind, {depth} AS depth, NULL::VARCHAR AS via, 0 AS hops,
            true AS seed, post, NULL::VARCHAR AS carry, NULL::BIGINT AS gist,
            false AS moved, false AS paged,
            NULL::VARCHAR AS refusal
        FROM {seeds}
    )"""


def link_offers(links: str, sources: str, max_depth: int, refusal: str = "l.refusal") -> str:
    """The links of `sources`, each at the depth that its source has now."""
    # Another page of a series costs no depth, unless this one had nothing that the last had not.
    is_free = "l.gist != coalesce(s.gist, 0)" if max_depth else "false"
    return f"""(
        SELECT coalesce(l.dst_key, l.dst) AS key, l.dst AS url, l.dst_host AS host, l.position,
            l.kind IN ('redirect', 'refresh') AS moved,
            CASE WHEN moved THEN s.kind WHEN l.kind = 'robots' THEN 'sitemap' ELSE l.kind END
                AS kind,
            s.depth + if({is_free}, 0, l.step) AS depth, l.src AS via,
            if(moved OR l.kind = s.kind AND l.kind != 'page', s.hops + 1, 0) AS hops,
            moved AND s.seed AS seed, l.post, if(moved, s.carry, l.carry) AS carry,
            if(moved, s.gist, l.gist) AS gist,
            l.kind = 'page' AND l.step = 0 AS paged, {refusal} AS refusal
        FROM {links} l JOIN {sources} s ON s.key = coalesce(l.src_key, l.src)
    )"""


class Admission:
    """One plan's decisions. They gather in the temporary table `decided`, one row a URL."""

    def __init__(self, store: CrawlStore, crawl: Crawl, job: Job, level: int) -> None:
        self._store = store
        self._db = store.db
        self._crawl = crawl
        self._job = job
        self._level = level
        self.max_depth = max_depth_of(crawl, job)
        self.seen_files = store.own_files(SEEN)
        self._rounds = 0
        self.ignored = list(store.ledger.rules.ignored())
        self.new_files: list[File] = []

    def verdict(self) -> str:
        scope = self._store.over(SCOPE, [*self._store.files(SCOPE), *self.new_files])
        return verdict(self._job, self.max_depth, self.ignored, scope)

    def widen_scope(self, offers: str) -> None:
        """The default scope is the hosts of the seeds and of their redirects."""
        if not self._job.scope.domains:
            hosts = f"SELECT DISTINCT {BARE_HOST} AS host, NULL AS folder FROM {offers} WHERE seed"
            self.new_files.append(self._store.write_query(SCOPE, hosts, self._level))

    def add_folders(self, results: str, links: str) -> None:
        if self._job.scope.seed_folders:
            folders = seed_folders(results, links)
            self.new_files.append(self._store.write_query(SCOPE, folders, self._level))

    def _decisions(self, keyed: str) -> str:
        """All that has been decided about the keys of `keyed`, and perhaps about others."""
        index = self._store.cached(SeenIndex, self._level)
        rows = index.decisions(self.seen_files, keyed, self._level)
        if self._rounds:
            rows += f" UNION ALL SELECT {ID}, depth, reason, {self._level} FROM decided"
        return f"({rows})"

    def with_known(self, rows: str) -> str:
        """`rows`, with the `old_depth` and `old_reason` of each URL that has been seen."""
        return f"""(
            SELECT r.*, k.old_depth, k.old_reason FROM (SELECT *, {ID} FROM {rows}) r LEFT JOIN (
                SELECT id_a, id_b, {_LAST}
                FROM {self._decisions(rows)} SEMI JOIN (SELECT {ID} FROM {rows}) USING (id_a, id_b)
                GROUP BY ALL
            ) k USING (id_a, id_b)
        )"""

    def offer(self, offers: str, *, settled: bool = False) -> int:
        """Keep each URL's best offer if it beats what is known. Gives how many depths fell.

        `settled` offers have been fetched already, so no rule applies and none is queued.
        """
        target = "improved" if self._rounds else "decided"
        decisions = self._decisions(offers)
        # Most links lead to what has been admitted already, and go no further than this join.
        self._db.execute(f"""
            CREATE OR REPLACE TEMP TABLE {target} AS
            SELECT {TARGET_COLUMNS}, position, id_a, id_b, moved, false AS lowered,
                {"NULL::VARCHAR" if settled else self.verdict()} AS reason,
                CASE WHEN {settled} THEN NULL WHEN kind != 'page' THEN 'extra'
                    WHEN moved THEN 'none' WHEN seed THEN 'seed' ELSE 'page' END AS charge
            FROM (SELECT *, {ID} FROM {offers}) o
            ANTI JOIN (FROM {decisions} WHERE reason IS NULL) k
                ON o.id_a = k.id_a AND o.id_b = k.id_b AND k.depth <= if({_EXEMPT}, -1, o.depth)""")
        # Few offers are left with a rival, old or new, so only those are compared. A window
        # copies every column that it reads, so it is given numbers and no URLs.
        rivals = f"""
            CREATE OR REPLACE TEMP TABLE rivals AS
            WITH known AS MATERIALIZED (
                SELECT id_a, id_b, {_LAST}
                FROM {decisions} SEMI JOIN {target} USING (id_a, id_b) GROUP BY ALL
            )
            SELECT offer, was_admitted, is_better AND row_number() OVER (
                PARTITION BY id_a, id_b
                ORDER BY NOT is_better, is_skipped, depth, reason, flaws, position, tie
            ) = 1 AS wins FROM (
                SELECT t.rowid AS offer, id_a, id_b, reason IS NOT NULL AS is_skipped, depth,
                    reason, {_FLAWS} AS flaws, position, hash(url, via, carry) AS tie,
                    old_depth IS NOT NULL AND old_reason IS NULL AS was_admitted,
                    coalesce(CASE WHEN old_depth IS NULL THEN true
                        WHEN old_reason IS NULL THEN reason IS NULL AND depth < old_depth
                        WHEN old_reason = 'budget'
                            THEN reason IS NULL AND (depth < old_depth OR {_EXEMPT})
                        ELSE reason IS NULL OR (depth, reason) < (old_depth, old_reason)
                    END, false) AS is_better
                FROM {target} t LEFT JOIN known USING (id_a, id_b)
                WHERE id_a IN (
                    SELECT id_a FROM known
                    UNION ALL SELECT id_a FROM {target} GROUP BY id_a HAVING count(*) > 1
                )
            )"""
        losers = lowered = 0
        if scalar(self._db, rivals):
            ((losers, lowered),) = self._db.execute("""
                SELECT count(*) FILTER (NOT wins), count(*) FILTER (wins AND was_admitted)
                FROM rivals""").fetchall()
        if lowered:
            self._db.execute(f"""
                UPDATE {target} SET lowered = true, charge = NULL
                WHERE rowid IN (SELECT offer FROM rivals WHERE wins AND was_admitted);
                CREATE OR REPLACE TEMP TABLE lowered AS
                SELECT {TARGET_COLUMNS} FROM {target} WHERE lowered""")
        if losers:
            self._db.execute(
                f"DELETE FROM {target} WHERE rowid IN (SELECT offer FROM rivals WHERE NOT wins)"
            )
        if self._rounds:
            # A URL that an earlier round admitted still has to be queued.
            self._db.execute("""
                UPDATE improved SET charge = decided.charge, lowered = decided.lowered
                    FROM decided WHERE improved.key = decided.key AND improved.lowered;
                DELETE FROM decided USING improved WHERE decided.key = improved.key;
                INSERT INTO decided FROM improved""")
        self._rounds += 1
        return lowered

    def expand_lowered(self, keep_own: Callable[[str], str]) -> None:
        """Offer the stored links of pages whose depth fell, until no depth falls."""
        index = self._store.cached(LinkIndex)
        index.refresh()
        # A round takes a whole series at once, and not a page of it.
        nearer = f"""
            CREATE OR REPLACE TEMP TABLE nearer AS
            WITH RECURSIVE series AS (
                SELECT key, kind, depth, hops, seed, carry, gist, false AS is_later FROM lowered
                UNION SELECT dst, 'page', depth, 0, false, t.carry, t.gist, true
                FROM series s JOIN turns t ON id = hash(key) AND t.gist != coalesce(s.gist, 0)
                WHERE {self.max_depth} > 0
            ) SELECT DISTINCT ON (key) * FROM series ORDER BY depth, is_later, gist"""
        while scalar(self._db, nearer):
            offers = link_offers(index.links_of("nearer"), "nearer", self.max_depth)
            if not self.offer(keep_own(offers)):
                return

    def rows(self, skipped_later: str | None) -> str:
        """The plan's rows of the seen table. `skipped_later` overrules admissions."""
        rows = f"SELECT {TARGET_COLUMNS}, reason FROM decided"
        if skipped_later:
            rows = f"""
                {rows} ANTI JOIN {skipped_later} USING (key)
                UNION ALL SELECT {TARGET_COLUMNS}, reason FROM {skipped_later}"""
        return f"""
            SELECT {literal(self._crawl.crawl)} AS crawl, {self._level} AS level,
                {TARGET_COLUMNS}, reason FROM ({rows})"""
