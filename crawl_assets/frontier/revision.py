"""What a change of job or scope means for a frontier: new seeds, and URLs to judge again."""

from crawl_assets.frontier.admit import TARGET_COLUMNS, Admission, link_offers, seed_offers
from crawl_assets.frontier.rules import BARE_HOST, matches_any
from crawl_assets.store.job_versions import load_version
from crawl_assets.store.ledger.crawls import Crawl, Level
from crawl_assets.store.tables.outcomes import latest_seen
from crawl_assets.store.tables.store import CrawlStore
from crawl_assets.store.tables.stored import ATTEMPTS, LINKS, PLANNED, SCOPE, SEEDS, SEEN
from crawl_assets.store.warehouse import scalar


def judged_again(targets: str, verdict: str) -> str:
    """Targets that have once been admitted, each with the reason that would now skip it.

    Whether a pagination rule found one is not kept, so none is taken for a trap.
    """
    return f"""(
        SELECT {TARGET_COLUMNS}, {verdict} AS reason
        FROM (SELECT {TARGET_COLUMNS}, true AS paged, NULL::VARCHAR AS refusal FROM {targets})
    )"""


def misjudged_offers(store: CrawlStore, max_depth: int) -> str | None:
    """The links to hosts that a seed's redirect brought into the scope, if any was skipped."""
    late = [file for file in store.files(SCOPE) if file.level and file.rows]
    if not late:
        return None
    seen = store.source(SEEN)
    skipped = f"""(
        SELECT key FROM {seen}
        WHERE reason = 'scope' AND {BARE_HOST} IN (SELECT host FROM {store.over(SCOPE, late)}))"""
    if not scalar(store.db, f"SELECT count(*) FROM {skipped}"):
        return None
    links = f"(FROM {store.source(LINKS)} WHERE coalesce(dst_key, dst) IN {skipped})"
    return link_offers(links, f"(FROM {latest_seen(seen)} WHERE reason IS NULL)", max_depth)


class Revisions:
    """The notes that no earlier plan has obeyed."""

    def __init__(self, store: CrawlStore, crawl: Crawl, before: Level | None) -> None:
        self._store = store
        notes, obeyed = crawl.options.revision, before.revision if before else 0
        self.number = notes.number
        self.is_due = notes.number > obeyed
        self._drops = notes.dropped > obeyed
        self._widens = notes.widened > obeyed and crawl.driver != "caller"

    def with_offers(self, offers: str, max_depth: int) -> str:
        """Seeds that were added belong to no level. A wider scope reads every stored link again."""
        store, parts = self._store, [offers]
        if self.is_due and (added := store.ledger.files.spanning(store.crawl, SEEDS.name)):
            parts.append(seed_offers(store.over(SEEDS, added), 0))
        if self._widens:
            admitted = f"(FROM {latest_seen(store.source(SEEN))} WHERE reason IS NULL)"
            parts.append(link_offers(store.source(LINKS), admitted, max_depth))
        return f"({' UNION ALL BY NAME '.join(parts)})" if parts[1:] else offers

    def judge(self, admission: Admission, queued: str, planned: str, results: str) -> str | None:
        """Add to the plan's decisions. Gives the table of keys to take out of the queue, if any."""
        db = self._store.db
        if self._widens:
            unpaid = f"(FROM {latest_seen(self._store.source(SEEN))} WHERE reason = 'budget')"
            db.execute(f"""
                INSERT INTO decided BY NAME
                SELECT *, false AS lowered, 0 AS position,
                    if(kind = 'page', kind, 'extra') AS charge
                FROM {judged_again(unpaid, admission.verdict())} ANTI JOIN decided USING (key)""")
        if not self._drops:
            return None
        waiting = f"""(
            SELECT {TARGET_COLUMNS} FROM (FROM {queued} UNION ALL BY NAME FROM {planned})
            ANTI JOIN {results} USING (key) ANTI JOIN decided USING (key))"""
        db.execute(f"""
            CREATE OR REPLACE TEMP TABLE withdrawn AS
            FROM {judged_again(waiting, admission.verdict())} WHERE reason IS NOT NULL;
            INSERT INTO decided BY NAME SELECT *, false AS lowered FROM withdrawn""")
        return "withdrawn"


class Withdrawals:
    """The level's URLs that a narrower scope or an ignore rule drops. They wait for no plan."""

    def __init__(self, store: CrawlStore) -> None:
        self._store = store
        self._looked_at: tuple[int, int, list[str]] | None = None  # level, revision, rules

    def news(self, level: int) -> dict[str, str] | None:
        """Each key with its reason. None when nothing has changed since the last call."""
        ledger = self._store.ledger
        crawl = ledger.crawls.get(self._store.crawl)
        ignored = list(ledger.rules.ignored())
        if self._looked_at == (now := (level, crawl.options.revision.number, ignored)):
            return None
        self._looked_at = now
        return self._out_of_scope(crawl, level) | self._ignored(ignored, level)

    def _out_of_scope(self, crawl: Crawl, level: int) -> dict[str, str]:
        store, ledger = self._store, self._store.ledger
        dropped = crawl.options.revision.dropped
        planned = dropped and ledger.crawls.level(store.crawl, level)
        if dropped <= (planned.revision if planned else 0):
            return {}
        verdict = Admission(store, crawl, load_version(ledger, crawl.version), level).verdict()
        judged = judged_again(store.own_source(PLANNED, level), verdict)
        query = f"SELECT key, reason FROM {judged} WHERE reason IS NOT NULL"
        return dict(store.db.execute(query).fetchall())

    def _ignored(self, globs: list[str], level: int) -> dict[str, str]:
        # A level that is fetched again has its attempts, but no longer its plan.
        query = " UNION ".join(
            f"SELECT key, 'ignored' FROM {self._store.source(table, level)} "
            f"WHERE {matches_any(globs)}"
            for table in ((PLANNED, ATTEMPTS) if globs else ())
        )
        return dict(self._store.db.execute(query).fetchall()) if query else {}
