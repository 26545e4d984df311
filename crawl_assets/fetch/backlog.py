"""What a level's cells still have to fetch, read from the lake."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import duckdb

from crawl_assets.fetch.host_queue import redirect_target
from crawl_assets.fetch.task import Capture, Task
from crawl_assets.jobs.model import Job
from crawl_assets.store.ledger.cells import Cell
from crawl_assets.store.ledger.crawls import Crawl
from crawl_assets.store.tables.outcomes import IS_TARGET, results
from crawl_assets.store.tables.store import CrawlStore
from crawl_assets.store.tables.stored import ATTEMPTS, PLANNED, TARGET
from crawl_assets.store.warehouse import dict_rows, literal_list
from crawl_assets.web.urls import UrlRules

Again = Literal["all", "failed"]
# A page that the last crawl missed is still revalidated against one a little older.
CRAWLS_CONSULTED = 3
_SELECT = f"SELECT {', '.join(column.name for column in TARGET)}, shard"


@dataclass
class Backlog:
    tasks: list[Task] = field(default_factory=list)
    finished: set[str] = field(default_factory=set)
    redirects: list[Task] = field(default_factory=list)


def _in_cells(cells: Sequence[Cell]) -> str:
    return f"shard IN ({', '.join(str(cell.shard) for cell in cells)})"


def unfinished(store: CrawlStore, cells: Sequence[Cell], urls: UrlRules) -> Backlog:
    level, backlog = cells[0].level, Backlog()
    tries: dict[str, int] = {}
    if any(map(store.is_own, store.files(ATTEMPTS, level))):
        attempts = store.own_source(ATTEMPTS, level)
        sealed = f"FROM {attempts} WHERE {_in_cells(cells)} AND {IS_TARGET}"
        for row in dict_rows(store.db, f"{_SELECT}, final, attempt, status, location {sealed}"):
            if not row["final"]:
                tries[row["key"]] = max(row["attempt"], tries.get(row["key"], 0))
                continue
            backlog.finished.add(row["key"])
            link = urls.link(row["location"]) if row["location"] else None
            if link and link.host == row["host"]:
                backlog.redirects.append(Task(redirect_target(row, link), followed=True))
    planned = f"FROM {store.own_source(PLANNED, level)} WHERE {_in_cells(cells)}"
    backlog.tasks = [
        Task(target, tries.get(target["key"], 0))
        for target in dict_rows(store.db, f"{_SELECT}, as_of {planned}")
        if target["key"] not in backlog.finished
    ]
    return backlog


def to_fetch_again(store: CrawlStore, cells: Sequence[Cell], again: Again) -> Backlog:
    finished = results(store.source(ATTEMPTS, cells[0].level))
    wanted = "outcome = 'failed'" if again == "failed" else "true"
    rows = dict_rows(store.db, f"{_SELECT} FROM {finished} WHERE {_in_cells(cells)} AND {wanted}")
    return Backlog([Task(target) for target in rows])


class EarlierCaptures:
    """The job's earlier copies of pages, for validators and revisit records."""

    def __init__(self, store: CrawlStore, crawl: Crawl, job: Job) -> None:
        self._job = job
        self._store = store
        self._crawl = crawl
        newest = store.ledger.crawls.all(job=crawl.job, limit=CRAWLS_CONSULTED + 1)
        earlier = [known for known in newest if known.crawl != crawl.crawl]
        self._recent = [known.crawl for known in earlier[:CRAWLS_CONSULTED]]
        self._pinned: set[str] = set()

    def attach(self, tasks: Sequence[Task]) -> None:
        """An archive is pinned before it is relied on, so that eviction cannot take it."""
        if not self._recent or not tasks:
            return
        try:
            captures = self._find(tasks)
        except duckdb.IOException:  # a crawl was evicted while it was being read
            captures = self._find(tasks)
        if new := {capture.body_file for capture in captures.values()} - self._pinned:
            self._pinned |= self._store.ledger.space.pin(self._crawl.crawl, new)
        for task in tasks:
            capture = captures.get(task.target["key"])
            task.capture = capture if capture and capture.body_file in self._pinned else None

    def _find(self, tasks: Sequence[Task]) -> dict[str, Capture]:
        import pyarrow as pa

        store, files = self._store, self._store.ledger.files
        with store.ledger.read():
            attempts = [file for name in self._recent for file in files.live(name, [ATTEMPTS.name])]
            archives = (file for file in files.live(kinds=["warc"]) if file.crawl != store.crawl)
            kept = [file.path for file in archives if file.crawl.startswith(f"{self._crawl.job}.")]
        if not attempts or not kept:
            return {}
        store.db.register("wanted", pa.table({"key": [task.target["key"] for task in tasks]}))
        found = store.db.execute(f"""
            SELECT key, host, worker, {", ".join(Capture._fields)}
            FROM {store.over(ATTEMPTS, attempts)} SEMI JOIN wanted USING (key)
            WHERE final AND outcome = 'fetched' AND {IS_TARGET}
                AND (status = 200 OR status = 304 AND body_file != warc_file)
                AND body_file IN (SELECT unnest({literal_list(kept)}))
            QUALIFY row_number() OVER (PARTITION BY key ORDER BY finished_at DESC) = 1
        """).fetchall()
        store.db.unregister("wanted")
        # A 304 would keep a worker's body alive in a crawl that does not take workers' word.
        return {
            key: Capture(*values)
            for key, host, worker, *values in found
            if worker is None or self._job.fetch_for(host).via == "workers"
        }
