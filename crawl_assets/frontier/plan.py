"""Planning a level: set arithmetic in DuckDB over the files of the level before."""

from collections import Counter
from dataclasses import replace
from typing import Any

import pyarrow as pa

from crawl_assets.errors import CrawlError, ReplanError
from crawl_assets.frontier.admit import TARGET_COLUMNS, Admission, link_offers, seed_offers
from crawl_assets.frontier.deferred import Deferred
from crawl_assets.frontier.exchange import Exchange
from crawl_assets.frontier.holds import Holds
from crawl_assets.frontier.inputs import Inputs
from crawl_assets.frontier.parts import add_part, budget_sharers
from crawl_assets.frontier.promotion import promote_assets
from crawl_assets.frontier.revision import Revisions, misjudged_offers
from crawl_assets.frontier.rules import fetch_order, matches_any, under_domains
from crawl_assets.frontier.shares import Demand, cut
from crawl_assets.jobs.model import Job
from crawl_assets.store.ledger.cells import Cell
from crawl_assets.store.ledger.crawls import Crawl, Level
from crawl_assets.store.ledger.files import File
from crawl_assets.store.tables.outcomes import IS_TARGET
from crawl_assets.store.tables.store import CrawlStore
from crawl_assets.store.tables.stored import (
    ATTEMPTS,
    LINKS,
    OFFERS,
    PLANNED,
    QUEUE,
    SEEDS,
    SEEN,
    SPENT,
)
from crawl_assets.store.warehouse import scalar, sized_for
from crawl_assets.web.urls import domain_of, shard_of

# Assets and sitemaps cost no pages, but a site cannot supply them without end.
EXTRAS_A_PAGE = 100
SPARE_EXTRAS = 10_000
# A small plan leaves its tables for the next to replace, which is quicker than dropping them.
FEW_ROWS = 100
SMALL_SEEN_ROWS = 500
# A file of this many rows is not merged again, so no plan waits for the whole table to be written.
LARGE_SEEN_ROWS = 8_000_000
ONE_THREAD_ROWS = 50_000
_TEMPORARY = (
    *("decided", "improved", "rivals", "lowered", "taken", "withdrawn", "held", "spared"),
    *("offered", "outbound", "looked_up", "nearer", "near", "drawn", "overflow"),
)


def plan_level(store: CrawlStore, crawl: Crawl, job: Job, level: int) -> Level:
    """Plan and commit a level, or give it as it stands if it is planned already.

    A store that keeps to some shards plans, and gives, only their part of it.
    """
    if store.shards is None and (planned := store.ledger.crawls.level(crawl.crawl, level)):
        return planned
    for draws_all in (False, True):
        plan = _Plan(store, crawl, job, level, draws_all)
        with sized_for(store.db, is_small=plan.rows < ONE_THREAD_ROWS), store.home.lake.together():
            plan.admit()
            plan.queue()
            plan.take()
        # No crawl ends, or gives up on what it holds back, before it has seen its whole queue.
        if plan.cells or plan.is_part or not plan.deferred.undrawn_rows:
            break
        plan.discard()
    try:
        committed = plan.commit()
    except ReplanError:
        plan.discard()
        raise
    if committed.counts["decided"] + committed.planned > FEW_ROWS:
        store.db.execute(";".join(f"DROP TABLE IF EXISTS {name}" for name in _TEMPORARY))
    unshared = filter(store.may_merge, store.files(SEEN))
    store.merge_small(SEEN, [file for file in unshared if file.rows < LARGE_SEEN_ROWS])
    return committed


class _Plan:
    def __init__(
        self, store: CrawlStore, crawl: Crawl, job: Job, level: int, draws_all: bool
    ) -> None:
        self.store, self.db, self.crawl, self.job, self.level = store, store.db, crawl, job, level
        self.is_part = store.shards is not None
        with store.ledger.read():
            before = store.ledger.crawls.last_level(crawl.crawl)
            inputs = self.inputs = Inputs(store, level)
        cells = inputs.cells
        is_early = level > (before.level + 1 if before else 0)
        if is_early or any(cell.state != "extracted" for cell in cells):
            raise CrawlError(
                f"Level {level} of {crawl.crawl} cannot be planned until level {level - 1} "
                "has been fetched and extracted."
            )
        self.totals_before = before.counts["totals"] if before else {}
        self.totals = Counter(self.totals_before)
        # What the last level's cells counted says which of the steps below have any work.
        self.last: Counter[str] = Counter()
        for cell in cells:
            self.last.update(cell.fetch_counts["frontier"])
        self.old_files: list[File] = []
        self.spent_earlier = inputs.keep_large(SPENT)
        self.planned, self.queued, self.spent = map(inputs.rows, (PLANNED, QUEUE, SPENT))
        self.attempts = inputs.cell_rows(ATTEMPTS)
        self.links = inputs.cell_rows(LINKS)
        self.results = f"(FROM {self.attempts} WHERE final AND {IS_TARGET})"
        self.admission = Admission(store, crawl, job, level)
        self.exchange = Exchange(store)
        self.revisions = Revisions(store, crawl, before)
        self.deferred = Deferred(store, job, inputs, draws_all=draws_all or self.revisions.is_due)
        read = [*inputs.files, *self.admission.seen_files, *store.files(SEEDS, level)]
        self.rows = sum(file.rows for file in [*read, *inputs.cell_files(LINKS)])
        self.holds = Holds(store, crawl, job, level)
        self.lowered = self.spends_budget = False
        self.files: list[File] = []
        self.counts: dict[str, Any] = {"revision": self.revisions.number}
        self.cells: list[Cell] = []

    def admit(self) -> None:
        admission = self.admission
        sources = f"SELECT key, kind, depth, hops, seed, carry, gist FROM {self.planned}"
        if self.last["followed"]:
            followed = f"""(
                SELECT {TARGET_COLUMNS}, 0 AS position, true AS moved, false AS paged,
                    NULL::VARCHAR AS refusal FROM {self.results} WHERE followed)"""
            self.lowered |= admission.offer(followed, settled=True) > 0
            self.db.execute(f"""
                CREATE OR REPLACE TEMP TABLE taken AS
                SELECT DISTINCT ON (key) key, kind, old_depth AS depth, hops, seed, carry, gist
                FROM {admission.with_known(followed)}""")
            sources += " ANTI JOIN taken USING (key) UNION ALL FROM taken"
        if self.job.reads_sitemaps:
            sources += f"""
                UNION ALL SELECT DISTINCT key, kind, 0, 0, false, NULL, NULL
                FROM {self.attempts} WHERE kind = 'robots'"""
        by_caller = self.crawl.driver == "caller"
        refusal = "'caller'" if by_caller else "l.refusal"
        links = self.links
        if self.crawl.driver == "import":
            # All its levels came from the archive, and this plan refuses whatever they link to.
            links, refusal = self.store.source(LINKS), "coalesce(l.refusal, 'not_archived')"
        offers = link_offers(links, f"({sources})", admission.max_depth, refusal)
        seeds = self.store.files(SEEDS, self.level)
        if seeds:
            submitted = seed_offers(self.store.over(SEEDS, seeds), self.level)
            offers = f"({offers} UNION ALL BY NAME {submitted})"
        has_seeds = bool(seeds or self.last["seeds"])
        if self.inputs.of(OFFERS):
            received = self.inputs.rows(OFFERS)
            offers = f"({offers} UNION ALL BY NAME FROM {received})"
            has_seeds |= bool(scalar(self.db, f"SELECT count(*) FROM {received} WHERE seed"))
        if has_seeds:
            admission.widen_scope(offers)
        if self.last["seeds"]:
            admission.add_folders(self.results, links)
        is_rejoined = self.inputs.is_split and not self.is_part
        if is_rejoined and (again := misjudged_offers(self.store, admission.max_depth)):
            offers = f"({offers} UNION ALL BY NAME {again})"
        keep_own = self.exchange.keep_own
        if admission.offer(keep_own(self.revisions.with_offers(offers, admission.max_depth))):
            self.lowered = True
            if not by_caller:
                admission.expand_lowered(keep_own)
        if self.crawl.driver not in ("caller", "import") and not self.is_part:
            promote_assets(self.store, self.job, admission)

    def queue(self) -> None:
        """Define `waiting`: the old queue, what the last level left, and the newly admitted."""
        self.queued = self.deferred.with_drawn(self.queued, self.admission, self.level)
        old = f"SELECT {TARGET_COLUMNS}, charge, since, position FROM {self.queued}"
        if self.last["carried"]:
            old += f"""
                UNION ALL SELECT {TARGET_COLUMNS}, 'carried', 0, (row_number() OVER ())::INT
                FROM {self.planned} ANTI JOIN {self.results} USING (key)"""
        if self.last["followed"]:
            old = f"FROM ({old}) ANTI JOIN {self.results} USING (key)"
        if gone := self.revisions.judge(self.admission, self.queued, self.planned, self.results):
            old = f"FROM ({old}) ANTI JOIN {gone} USING (key)"
        if self.lowered:
            old = f"""
                SELECT q.* REPLACE (
                    coalesce(d.depth, q.depth) AS depth, coalesce(d.via, q.via) AS via)
                FROM ({old}) q LEFT JOIN (FROM decided WHERE lowered) d USING (key)"""
        self.db.execute(f"""
            CREATE OR REPLACE TEMP VIEW waiting AS
            SELECT *, {matches_any(self.admission.ignored)} AS ignored FROM (
                ({old}) UNION ALL
                SELECT {TARGET_COLUMNS}, charge, {self.level}, position
                FROM decided WHERE reason IS NULL AND charge IS NOT NULL
            )""")
        if self.last["skipped"]:
            # A page that was never requested gives its charge back.
            refunds = f"""
                SELECT host, -count(*) AS pages FROM {self.results}
                WHERE outcome = 'skipped' AND hops = 0 AND kind = 'page' GROUP BY host"""
            self.totals["pages"] += scalar(self.db, f"SELECT sum(pages) FROM ({refunds})")
            self.spent = f"({self.spent} UNION ALL {refunds})"

    def _demands(self) -> tuple[list[Demand], str]:
        budgets = self.store.ledger.rules.budgets()
        max_pages = self.job.frontier.max_pages
        barred = "ignored"
        if max_pages and self.totals["extras"] >= max_pages * EXTRAS_A_PAGE + SPARE_EXTRAS:
            barred = "(ignored OR charge = 'extra')"
        counts = f"""
            SELECT host, count(*) FILTER (charge = 'carried') AS carried,
                count(*) FILTER (charge NOT IN ('carried', 'page')) AS exempt,
                count(*) FILTER (charge = 'page') AS pages, 0 AS spent
            FROM waiting WHERE NOT {barred} AND NOT {self.holds.is_held} GROUP BY host"""
        if budgets or self.job.frontier.max_pages_per_host:
            is_budgeted = under_domains(list(budgets)) if budgets else "false"
            counts = f"""
                WITH asking AS MATERIALIZED ({counts})
                SELECT host, sum(carried), sum(exempt), sum(pages), sum(spent) FROM (
                    FROM asking UNION ALL SELECT host, 0, 0, 0, pages
                    FROM (FROM {self.spent} UNION ALL FROM {self.spent_earlier})
                    WHERE host IN (SELECT host FROM asking) OR {is_budgeted}
                ) GROUP BY host"""
        demands = [Demand(*row) for row in self.db.execute(f"{counts} ORDER BY host").fetchall()]
        cut(demands, self.job, budgets, self.totals["pages"], budget_sharers(self.store))
        return [d for d in demands if d.carried or d.exempt or d.pages], barred

    def take(self) -> None:
        holds = self.holds
        demands, barred = self._demands()
        holds.decide(demands, self.totals, was_split=self.inputs.is_split)
        if holds.count:
            demands, barred = self._demands()
        shards = self.store.home.shards
        shares = {
            "host": pa.array([d.host for d in demands], pa.string()),
            "shard": pa.array([shard_of(domain_of(d.host), shards) for d in demands], pa.int32()),
            "exempt": pa.array([d.carried + d.take_exempt for d in demands], pa.int64()),
            "pages": pa.array([d.take_pages for d in demands], pa.int64()),
            "stopped": pa.array([d.stopped_by is not None for d in demands], pa.bool_()),
        }
        self.db.register("shares", pa.table(shares))
        # The terms are worked out before the window, which would copy every URL that it read.
        terms = ["charge != 'carried'", *fetch_order(self.job, self.store)]
        order = {f"by_{n}": term for n, term in enumerate(terms)}
        self.db.execute(f"""
            CREATE OR REPLACE TEMP TABLE taken AS
            SELECT w.*, shard, place, {holds.as_of} AS as_of FROM waiting w JOIN (
                SELECT id, shard, place FROM (
                    SELECT id, host_id, is_page, row_number() OVER (
                        PARTITION BY host_id, is_page ORDER BY {", ".join(order)}
                    ) AS place FROM (
                        SELECT hash(key) AS id, hash(host) AS host_id, charge = 'page' AS is_page,
                            {", ".join(f"{term} AS {name}" for name, term in order.items())}
                        FROM waiting WHERE NOT {barred} AND NOT {holds.is_held}
                    )
                ) JOIN shares ON host_id = hash(host) WHERE place <= if(is_page, pages, exempt)
            ) ON id = hash(w.key)""")
        left = "FROM waiting ANTI JOIN taken USING (key)"
        limits = sorted({d.stopped_by for d in demands if d.stopped_by})
        dropped = None
        # What is held goes last, since any page until then may show that it is worth asking.
        is_empty = not any(d.carried or d.take_exempt or d.take_pages for d in demands)
        if holds.count and is_empty and not self.is_part:
            barred, holds.count = f"({barred} OR {holds.is_held})", 0
        if limits or self.admission.ignored or barred != "ignored":
            drops = (
                f"({barred} OR charge = 'page' AND host IN (SELECT host FROM shares WHERE stopped))"
            )
            reason = f"if(ignored, 'ignored', coalesce({holds.reason}, 'budget'))"
            dropped = f"(SELECT *, {reason} AS reason {left} WHERE {drops})"
            left += f" WHERE NOT {drops}"
        self.counts["limits"] = limits
        self._write(self.admission.rows(dropped), left, demands)
        self.db.unregister("shares")

    def _write(self, seen: str, left: str, demands: list[Demand]) -> None:
        store, level = self.store, self.level
        # Every later plan would open a small file twice, which costs more than copying it now.
        newest = filter(store.is_unshared, self.admission.seen_files[-1:])
        small = [file for file in newest if file.rows < SMALL_SEEN_ROWS]
        if small:
            seen = f"({seen}) UNION ALL BY NAME FROM {store.over(SEEN, small)}"
            self.old_files += small
        own = [store.write_query(SEEN, seen, level, any_order=True)]
        self.counts["decided"] = own[0].rows - sum(file.rows for file in small)
        self.counts["queued"] = sum(
            d.exempt - d.take_exempt + (0 if d.stopped_by else d.pages - d.take_pages)
            for d in demands
        )
        if count := self.counts["queued"] + self.holds.count:
            front, back = self.deferred.defer(left, count, self.holds.is_held, self.links, level)
            own += [store.write_query(QUEUE, front, level, any_order=True), *back]
        self.counts["queued"] += self.deferred.undrawn_rows
        sizes: Counter[int] = Counter()
        charges: Counter[str] = Counter()
        counter = "SELECT shard, charge, count(*) FROM taken GROUP BY ALL"
        for shard, charge, count in self.db.execute(counter).fetchall():
            sizes[shard] += count
            charges[charge] += count
        self.cells = [Cell(store.crawl, level, shard, size) for shard, size in sizes.items()]
        self.totals.update(pages=charges["page"] + charges["seed"], extras=charges["extra"])
        self.spends_budget = bool(charges["page"])
        self.counts |= {"carried": charges["carried"], "totals": dict(self.totals)}
        if self.cells:
            order = "ORDER BY charge = 'page', place, host"
            planned = store.write_query(PLANNED, f"FROM taken {order}", level)
            self.files.append(replace(planned, shards=frozenset(sizes)))
        spent = f"""
            SELECT host, sum(pages) AS pages FROM (
                FROM {self.spent} UNION ALL
                SELECT host, 1 FROM taken WHERE charge IN ('page', 'seed')
            ) GROUP BY host"""
        own.append(store.write_query(SPENT, spent, level))
        self.files += [replace(file, shards=store.shards) for file in own]
        self.files += [*self.admission.new_files, *self.exchange.write(level)]

    def discard(self) -> None:
        for file in (*self.files, *self.holds.files):
            self.store.home.lake.delete(file.path)

    def commit(self) -> Level:
        ledger = self.store.ledger
        size = sum(cell.planned for cell in self.cells)
        level = Level(self.crawl.crawl, self.level, size, self.counts)
        is_last = not size and not self.is_part
        if is_last:
            self.holds.end_crawl()
        with ledger.write():
            now = ledger.crawls.require_epoch(self.crawl)
            if is_last and now.options.revision.number != self.revisions.number:
                raise ReplanError(f"The job of {now.crawl} changed, so it is planned again.")
            if self.is_part:
                budget = self.job.frontier.max_pages if self.spends_budget else None
                add_part(ledger, level, self.totals_before, budget)
            else:
                ledger.crawls.add_level(level)
            ledger.cells.add(self.cells)
            ledger.files.retire(self.old_files + self.holds.old_files)
            self.inputs.replace_with(self.files + self.holds.files)
        return level
