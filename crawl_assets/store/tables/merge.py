"""Merging a crawl into its job's dataset: verdicts, checks, and then the new files."""

from collections.abc import Iterator
from contextlib import contextmanager

from crawl_assets.jobs.model import Job
from crawl_assets.jobs.records import item_specs, record_columns
from crawl_assets.store.ledger.crawls import Crawl
from crawl_assets.store.ledger.files import File
from crawl_assets.store.tables import verdicts
from crawl_assets.store.tables.assertions import ASSERTIONS
from crawl_assets.store.tables.columns import Table
from crawl_assets.store.tables.current import Dataset, by_layout, filed_under
from crawl_assets.store.tables.data_checks import check_hosts, is_held
from crawl_assets.store.tables.outcomes import HOST_OF
from crawl_assets.store.tables.records import record_table, table_of
from crawl_assets.store.tables.store import CrawlStore
from crawl_assets.store.tables.stored import CHUNKS, DOCUMENTS, FILL_RATES, KNOWN, RECORDS_PREFIX
from crawl_assets.store.warehouse import literal, literal_list, scalar

MAX_FILES = 8  # of one table
_TEMPORARY = (*verdicts.TABLES, "renamed", "taken", "lost", "losses", "shares", "fates", "pairs")


def _is_in(value: str, query: str) -> str:
    """Unlike a plain IN, DuckDB never turns it round, so rows stream through in their order."""
    return f"coalesce({value} IN ({query}), false)"


class Merge:
    """After `decide`, these temporary tables hold what is to be done.

    fates  key, url, and `fate`: take or drop. A known page with no row is kept
    taken  item, key, url: the records that the dataset takes
    lost   item, key, url, cause: the records that it drops
    """

    def __init__(self, store: CrawlStore, crawl: Crawl, job: Job, before: Dataset) -> None:
        self.store, self.crawl, self.job, self.before = store, crawl, job, before
        self.items = {item: record_table(item, record_columns(job, item)) for item in job.items}
        self._db = store.db
        self._target = CrawlStore(store.home, filed_under(job.name), store.db)
        self.is_partial, self._is_drifting = True, False
        self.taken: dict[str, int] = {}  # how many records of each item
        self.has_pages = False  # whether any page could be read

    def judge(self, *, is_partial: bool, own_pages_only: bool = False) -> None:
        """With `own_pages_only`, an old crawl speaks only of the pages that it was last to read."""
        self.is_partial = is_partial or own_pages_only
        verdicts.give_verdicts(self.store, self.crawl, self.before, is_partial=self.is_partial)
        stand_ins = literal_list([*verdicts.WALLS, "soft_404"])
        # A recrawl may learn from a sitemap alone that nothing needs asking.
        self.has_pages = bool(
            self.count(f"""answers WHERE outcome = 'fetched' AND status < 300
                AND NOT list_contains({stand_ins}, cause) AND (kind = 'page' OR EXISTS (
                    FROM verdicts WHERE was_page AND verdict = 'not_asked'))""")
        )
        if own_pages_only:
            own = literal(self.crawl.crawl)
            self._db.execute(f"DELETE FROM verdicts WHERE known_from IS DISTINCT FROM {own}")

    def count(self, rows: str) -> int:
        return scalar(self._db, f"SELECT count(*) FROM {rows}")

    def decide(self, *, is_checked: bool = True) -> None:
        """Run the checks. From a host that fails one, what was read is taken and nothing goes."""
        db = self._db
        db.execute("""
            CREATE OR REPLACE TEMP TABLE renamed AS
            SELECT any_value(old.key) AS key, any_value(new.url) AS new_url
            FROM answers old JOIN verdicts new
                ON new.url = old.location AND new.verdict = 'read' AND NOT new.was_page
            GROUP BY new.key HAVING count(*) = 1""")
        drifted = f"{self.store.source(FILL_RATES)} WHERE drift NOT NULL"
        self._is_drifting = bool(self.store.files(FILL_RATES) and self.count(drifted))
        self._choose_records()
        check_hosts(db, self.job, self.crawl.options.accepted_drift)
        if not is_checked:
            db.execute("DELETE FROM shares")
        given_up = "SELECT host FROM shares WHERE is_unreadable AND is_accepted"
        db.execute(f"""
            DELETE FROM lost WHERE cause != 'renamed' AND {is_held("url")} OR NOT {self.has_pages}
                OR cause = 'unreadable' AND {HOST_OF.format("url")} NOT IN ({given_up});
            CREATE OR REPLACE TEMP TABLE fates AS
            SELECT key, url, cause, verdict,
                if(may_lead_on AND NOT (verdict = 'unreadable' AND is_known), 'take', 'drop') fate
            FROM verdicts WHERE {self.has_pages} AND (
                verdict = 'read' OR NOT is_known OR key IN (SELECT key FROM renamed)
                OR verdict = 'unreadable' AND host IN ({given_up})
                OR verdict = 'gone' AND NOT {is_held("url")})""")

    def _has_drifted(self, item: str | None, column: str = "kept_from") -> str:
        """SQL for whether `url` is of such a host. With `kept_from`, only one that is held."""
        if not self._is_drifting:
            return "false"
        of_item = f"item = {literal(item)}" if item else "true"
        rates = f"{self.store.source(FILL_RATES)} WHERE {of_item} AND {column} NOT NULL"
        return f"({HOST_OF.format('url')} IN (SELECT host FROM {rates}))"

    def _choose_records(self) -> None:
        db, specs = self._db, item_specs(self.job)
        db.execute("""
            CREATE OR REPLACE TEMP TABLE taken (item VARCHAR, key VARCHAR, url VARCHAR);
            CREATE OR REPLACE TEMP TABLE lost AS SELECT *, '' AS cause FROM taken;
            CREATE OR REPLACE TEMP TABLE losses
                (item VARCHAR, host VARCHAR, known BIGINT, lost BIGINT)""")
        # One URL has several keys when it is asked with several bodies. The most wary counts.
        pages = """(
            SELECT url, any_value(host) AS host, max(new_url) AS new_url,
                max(cause) AS cause, arg_min(
                    verdict, list_position(['not_asked', 'unreadable', 'read', 'gone'], verdict)
                ) AS verdict
            FROM verdicts LEFT JOIN renamed USING (key) GROUP BY url)"""
        for item, table in self.items.items():
            name, rule, is_kept = literal(item), self.job.items[item], self._has_drifted(item)
            self.taken[item] = scalar(
                db,
                f"""
                INSERT INTO taken SELECT {name}, _key, min(url) FROM {self.store.source(table)}
                WHERE url IN ({self.read_urls}) AND NOT {is_kept}
                GROUP BY _key""",
            )
            if not self.before.of(table.name):
                continue
            # A listing's record may have moved to a page that failed, or that was not asked for.
            may_move = f"""{bool(rule.each and rule.key)} AND ({self.is_partial} OR EXISTS (
                FROM cut_lists c WHERE c.host = j.host AND j.crawl >= since))"""
            own = f"(SELECT key, url FROM taken WHERE item = {name})"
            old = f"(SELECT _key AS key, url, _spec, crawl FROM {self.before.rows(table)})"
            judged = f"""(
                FROM {old} JOIN {pages} USING (url)
                WHERE verdict != 'not_asked'
                    AND NOT ((verdict = 'read' OR cause IS NOT DISTINCT FROM 'moved') AND {is_kept})
            )"""
            db.execute(f"""
                INSERT INTO lost SELECT {name}, key, url,
                    CASE WHEN verdict != 'gone' THEN verdict
                        WHEN new_url IN (SELECT url FROM {own}) THEN 'renamed' ELSE cause END
                FROM {judged} j ANTI JOIN {own} USING (key)
                WHERE NOT ({may_move} AND verdict = 'read' AND _spec = {literal(specs[item])})""")
            # What a page gives in place of its old records is turnover, and no loss.
            db.execute(f"""
                INSERT INTO losses SELECT {name}, host, known,
                    coalesce(gone + greatest(unlisted - coalesce(added, 0), 0), 0)
                FROM (SELECT host, count(*) AS known FROM {judged} GROUP BY host) LEFT JOIN (
                    SELECT {HOST_OF.format("url")} AS host,
                        count(*) FILTER (cause = 'read') AS unlisted,
                        count(*) FILTER (cause NOT IN ('read', 'unreadable', 'renamed')) AS gone
                    FROM lost WHERE item = {name}
                        AND NOT (cause = 'read' AND {self._has_drifted(item, "drift")}) GROUP BY 1
                ) USING (host) LEFT JOIN (
                    SELECT {HOST_OF.format("url")} AS host, count(*) AS added
                    FROM {own} ANTI JOIN {old} USING (key) GROUP BY 1
                ) USING (host)""")

    @property
    def read_urls(self) -> str:
        return "SELECT a.url FROM answers a JOIN verdicts v USING (key) WHERE v.verdict = 'read'"

    def _takes_all(self, item: str) -> bool:
        return self.taken[item] == sum(file.rows for file in self.store.files(self.items[item]))

    def new_records(self, item: str) -> str:
        """In the crawl's order. Of records that share a key, the one with the first URL."""
        table = self.items[item]
        found = Dataset(self.before.lake, tuple(self.store.files(table))).rows(table)
        if self._takes_all(item):
            return found
        own = f"SELECT key || ' ' || url FROM taken WHERE item = {literal(item)}"
        rows = f"FROM {found} r WHERE {_is_in('_key || chr(32) || url', own)}"
        # Sorting whole rows costs memory, so only those whose page repeats a key are sorted.
        twice = _is_in("_key", f"SELECT _key FROM {found} GROUP BY _key, url HAVING count(*) > 1")
        return f"""(
            {rows} AND NOT {twice}
            UNION ALL (SELECT DISTINCT ON (_key) * {rows} AND {twice} ORDER BY _key, r)
        )"""

    def new_pages(self) -> str:
        return """(
            SELECT *, verdict = 'read' AND kind = 'page' AS is_page
            FROM answers SEMI JOIN (FROM fates WHERE fate = 'take') USING (key))"""

    def new_rows(self, table: Table) -> str:
        return f"(FROM {self.store.source(table)} WHERE {_is_in('url', self.read_urls)})"

    def after(self) -> Dataset:
        """Writes the files that differ. They count for nothing until they are committed."""
        files = self._kept(KNOWN, _is_in("key", "SELECT key FROM fates"))
        files += self._target.write_if_any(KNOWN, f"FROM {self.new_pages()}")
        replaced = _is_in("url", f"SELECT url FROM fates UNION ALL {self.read_urls}")
        # What a page says of entities comes from its records, and is kept with them.
        has_drifted = f"({self._has_drifted(None)} AND url IN ({self.read_urls}))"
        for table in (DOCUMENTS, CHUNKS, *ASSERTIONS.values()):
            is_kept = has_drifted if table.name in ASSERTIONS else "false"
            files += self._kept(table, f"({replaced} AND NOT {is_kept})")
            if found := sum(file.rows for file in self.store.files(table)):
                new = f"{self.new_rows(table)} WHERE NOT {is_kept}"
                files += self._take(table, new, is_all=self.count(new) == found)
        for item, table in self.items.items():
            keys = (f"SELECT key FROM {t} WHERE item = {literal(item)}" for t in ("taken", "lost"))
            files += self._kept(table, _is_in("_key", " UNION ALL ".join(keys)))
            if self.taken[item]:
                files += self._take(table, self.new_records(item), is_all=self._takes_all(item))
        for item in self.before.items - self.items.keys() if self.is_partial else ():
            files += self.before.of(RECORDS_PREFIX + item)
        return Dataset(self.before.lake, tuple(files))

    def _kept(self, table: Table, is_replaced: str) -> list[File]:
        """A file that loses no row stays as it is, and one that loses all is not read again."""
        files = []
        for alike in by_layout(self.before.of(table.name)):
            written = table_of(alike[0])
            counts = " UNION ALL ".join(
                f"SELECT {n}, count(*) FROM {self.store.over(written, [file])} WHERE {is_replaced}"
                for n, file in enumerate(alike)
            )
            losing = dict(self._db.execute(counts).fetchall())
            whole = sorted((f for n, f in enumerate(alike) if not losing[n]), key=lambda f: -f.rows)
            cut = [file for n, file in enumerate(alike) if 0 < losing[n] < file.rows]
            if len(whole) >= MAX_FILES:
                whole, cut = whole[: MAX_FILES // 2], cut + whole[MAX_FILES // 2 :]
            files += whole
            if cut:
                rest = f"FROM {self.store.over(written, cut)} WHERE NOT {is_replaced}"
                files += self._target.write_if_any(written, rest)
        return files

    def _take(self, table: Table, rows: str, *, is_all: bool) -> list[File]:
        """On a good night every row is taken, and copying a file costs far less than writing it."""
        files = self.store.files(table)
        if not is_all or len(files) > MAX_FILES or any(f.columns != table.layout for f in files):
            return self._target.write_if_any(table, f"FROM {rows}")
        return [self._target.copy(file) for file in files]


@contextmanager
def merging(store: CrawlStore, crawl: Crawl, job: Job, before: Dataset) -> Iterator[Merge]:
    yield Merge(store, crawl, job, before)
    store.db.execute("; ".join(f"DROP TABLE IF EXISTS temp.{name}" for name in _TEMPORARY))
