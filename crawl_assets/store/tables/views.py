"""The tables that users query: views over the files that the ledger names."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from crawl_assets.jobs.records import record_columns
from crawl_assets.store.home import Home
from crawl_assets.store.job_versions import load_version
from crawl_assets.store.ledger.files import File
from crawl_assets.store.tables import stored
from crawl_assets.store.tables.assertions import ASSERTIONS
from crawl_assets.store.tables.audit import AUDIT, audit_rows
from crawl_assets.store.tables.captures import browser_rows
from crawl_assets.store.tables.columns import TEXT, Column, Table
from crawl_assets.store.tables.computed import (
    CRAWLS,
    HOSTS,
    PAGES,
    REQUESTS,
    WITH_CURRENT,
    as_current,
)
from crawl_assets.store.tables.current import Dataset, as_type, dataset_in, filed_under
from crawl_assets.store.tables.entities import graph_rows
from crawl_assets.store.tables.events import distinct_events
from crawl_assets.store.tables.journal import JOURNAL, journal_rows
from crawl_assets.store.tables.outcomes import IS_TARGET, resolved_urls
from crawl_assets.store.tables.records import record_table, table_of
from crawl_assets.store.tables.replay import needs_upgrade, upgrade_home
from crawl_assets.store.tables.sources import given_rows, source
from crawl_assets.store.warehouse import Connection, identifier, literal

_AS_STORED = (
    *(stored.REJECTS, stored.CHECKS, stored.CHANGES, stored.ECHOES, stored.TOPIC_SCORES),
    *(stored.FILL_RATES, stored.FRAMES, stored.RANKS, stored.HOST_RANKS),
)
# It holds its job's name, and so would seem to name that schema.
_CRAWL_NAME = re.compile(r"(?<=')[\w-]+\.\d{8}T\d{6}Z")
# What can reach a table without spelling its name.
_READS_CATALOG = re.compile(
    r"(^|[;(])\s*(show|desc|describe|use|set|export|copy\s+from)\b|\bquery(_table)?\s*\("
    r"|\b(information_schema|duckdb_|pragma|pg_|sqlite_|json_execute)",
    re.IGNORECASE | re.MULTILINE,
)


@dataclass(frozen=True)
class View:
    table: Table
    query: str
    schema: str = "main"
    layouts: tuple[str, ...] = ()  # of an item's files, which together decide its columns' types
    is_plain: bool = True  # and not the _latest or _current of another

    @property
    def name(self) -> str:
        return self.table.name if self.schema == "main" else f"{self.schema}.{self.table.name}"

    @property
    def sql_name(self) -> str:
        return f"{identifier(self.schema)}.{identifier(self.table.name)}"


def _public(table: Table, rows: str, where: str = "true") -> View:
    columns = ", ".join(identifier(column.name) for column in table.public)
    return View(table, f"SELECT {columns} FROM {rows} WHERE {where}")


def _in_newest_types(view: View, layouts: list[Table]) -> View:
    """The item's own view reads a retyped field as text, so that no old value is lost."""
    casts = [
        f"{as_type(Column(name, TEXT), kind)} AS {identifier(name)}"
        for name, kind in layouts[0].types.items()
        if kind != TEXT and any(other.types.get(name, kind) != kind for other in layouts)
    ]
    query = f"SELECT * REPLACE ({', '.join(casts)}) FROM ({view.query})"
    return replace(view, query=query) if casts else view


def _unmade(view: View) -> View:
    cause = "This home has no datasets yet. Open it once where it can be written, or use _latest."
    query = f"{view.query} UNION ALL BY NAME SELECT error({literal(cause)})::VARCHAR AS crawl"
    return replace(view, query=query)


class Catalog:
    """One consistent reading of the ledger, as views. `crawl` narrows it to one crawl.

    With `as_current`, each table that a dataset holds gives the dataset's rows under its own name.
    """

    def __init__(self, home: Home, crawl: str | None = None, *, as_current: bool = False) -> None:
        upgrade_home(home)
        self._home, self._crawl, self._as_current = home, crawl, as_current
        self._in_crawl = f"crawl = {literal(crawl)}" if crawl else "true"
        ledger = home.ledger
        self.files: dict[str, list[File]] = defaultdict(list)
        with ledger.read():
            self.crawls = [ledger.crawls.get(crawl)] if crawl else ledger.crawls.all()
            own = ledger.files.live(filed_under(self.crawls[0].job)) if crawl else []
            filed: dict[str, list[File]] = defaultdict(list)
            for file in ledger.files.live(crawl) + own:
                is_current = file.kind.startswith(stored.CURRENT_PREFIX)
                (filed[file.crawl] if is_current else self.files[file.kind]).append(file)
            self._redone = ledger.cells.uncompacted(crawl)
            versions = {self.crawls[0].job: self.crawls[0].version} if crawl else None
            self._versions = versions or ledger.jobs.latest()
        self._datasets: dict[str, Dataset] = {
            job: dataset_in(home.lake, filed[filed_under(job)]) for job in self._versions
        }
        self._job_of = {known.crawl: known.job for known in self.crawls}

    def rows(self, table: Table, files: list[File] | None = None) -> str:
        """SQL for a stored table, the program's own columns included."""
        redone = self._redone if stored.is_extracted(table.name) else []
        files = self.files.get(table.name, []) if files is None else files
        return source(self._home.lake, table, files, redone)

    def urls(self) -> str:
        resolved = {file.crawl for file in self.files.get("urls", [])}
        seen, attempts, problems = (
            [file for file in self.files.get(table.name, []) if file.crawl not in resolved]
            for table in (stored.SEEN, stored.ATTEMPTS, stored.PROBLEMS)
        )
        if not seen:
            return self.rows(stored.URLS)
        unresolved = resolved_urls(
            self.rows(stored.SEEN, seen),
            self.rows(stored.ATTEMPTS, attempts),
            self.rows(stored.PROBLEMS, problems),
        )
        return f"({self.rows(stored.URLS)} UNION ALL BY NAME {unresolved})"

    def _current(self, table: Table) -> str:
        """Of all jobs. Where several have a page, the newest copy counts, as in `_latest`."""
        holders = [one for one in self._datasets.values() if one.of(stored.DOCUMENTS.name)]
        together = Dataset(self._home.lake, tuple(file for one in holders for file in one.files))
        if len(holders) < 2:
            return together.rows(table)
        return f"""(FROM {together.rows(table)} SEMI JOIN (
            SELECT url, arg_max(crawl, fetched_at) AS crawl
            FROM {together.rows(stored.DOCUMENTS)} GROUP BY url
        ) USING (url, crawl))"""

    def _of_pages(self) -> Iterator[View]:
        """Documents, chunks and the entity graph, each beside its rows in the datasets."""
        datasets = self._datasets.values()
        said = {kind: [file for one in datasets for file in one.of(kind)] for kind in ASSERTIONS}
        texts = (stored.DOCUMENTS, stored.CHUNKS)
        current = [(table, self._current(table)) for table in texts]
        current += graph_rows(self._home, said, self._crawl, is_current=True)
        found = [(table, self.rows(table)) for table in texts]
        found += graph_rows(self._home, self.files, self._crawl)
        yield from (_public(*pair) for pair in (current if self._as_current else found))
        yield from (_public(as_current(one), rows) for one, rows in current if one in WITH_CURRENT)

    def _latest(self, view: View, partition: str, job: str | None = None) -> View:
        """The newest row for each key, unless its page has since answered 404 or 410."""
        files = [
            file
            for file in self.files.get("attempts", [])
            if job is None or self._job_of[file.crawl] == job
        ]
        query = f"""
            FROM (
                FROM {view.sql_name} QUALIFY row_number() OVER (
                    PARTITION BY {partition} ORDER BY fetched_at DESC, url
                ) = 1
            ) newest ANTI JOIN (
                SELECT url, finished_at FROM {self.rows(stored.ATTEMPTS, files)}
                WHERE status IN (404, 410) AND outcome = 'fetched'
            ) gone ON gone.url = newest.url AND gone.finished_at > newest.fetched_at"""
        description = f"The newest row of {view.table.name} for each {partition}."
        table = replace(view.table, name=f"{view.table.name}_latest", description=description)
        return replace(view, table=table, query=query, is_plain=False)

    def _items(self, is_named: Callable[[str], bool]) -> Iterator[View]:
        for name, version in self._versions.items():
            if not is_named(name.replace("-", "_")):
                continue
            job = load_version(self._home.ledger, version)
            # An item that the job has dropped stays readable while its files do.
            tables = {item: record_table(item, record_columns(job, item)) for item in job.items}
            files: dict[str, list[File]] = {item: [] for item in job.items}
            for kind, all_files in self.files.items():
                for file in all_files if kind.startswith(stored.RECORDS_PREFIX) else ():
                    if self._job_of[file.crawl] == job.name:
                        files.setdefault(kind.removeprefix(stored.RECORDS_PREFIX), []).append(file)
            for item, own in files.items():
                layouts = {file.columns: file for file in reversed(own)}
                known = [tables[item]] if item in tables else []
                known += map(table_of, layouts.values())
                fields: dict[str, Column] = {}
                for table in known:
                    for column in table.columns[len(stored.RECORD_HEAD) : -len(stored.RECORD_TAIL)]:
                        fields.setdefault(column.name.lower(), column)
                columns = (*stored.RECORD_HEAD, *fields.values(), *stored.RECORD_TAIL)
                shown = Table(item, known[0].description, columns)
                view = replace(_public(shown, self.rows(known[0], own)), schema=job.schema_name)
                view = replace(view, layouts=tuple(sorted({table.layout for table in known})))
                current = _public(known[0], self._datasets[job.name].rows(known[0]))
                current = replace(view, table=replace(known[0], name=item), query=current.query)
                yield current if self._as_current else view
                yield _in_newest_types(self._latest(view, "_key", job.name), known)
                if f"{item}_current" not in files:  # the release allowed an item that name
                    yield replace(current, table=as_current(current.table), is_plain=False)

    def views(self, query: str | None = None) -> list[View]:
        """In an order in which each can be created. With a query, only those that it may name."""
        text = query and _CRAWL_NAME.sub("", query).lower()

        def is_named(name: str) -> bool:
            return text is None or name.lower() in text

        crawls = [{name: getattr(one, name) for name in CRAWLS.types} for one in self.crawls]
        attempts = self.rows(stored.ATTEMPTS)
        documents = _public(stored.DOCUMENTS, self.rows(stored.DOCUMENTS))
        hosts = f"""
            SELECT host,
                arg_max_null(status, finished_at) FILTER (kind = 'robots' AND final)
                    AS robots_status,
                arg_max_null(crawl_delay, finished_at) FILTER (kind = 'robots' AND final)
                    AS crawl_delay,
                count(*) FILTER (requested) AS requests,
                count(*) FILTER (requested AND outcome = 'failed') AS errors,
                max(started_at) FILTER (requested) AS last_request_at
            FROM {attempts} GROUP BY host"""
        journal = journal_rows(self._home) if is_named(JOURNAL.name) else ""
        views = [
            _public(CRAWLS, given_rows(crawls[::-1], CRAWLS.types)),
            _public(stored.URLS, self.urls()),
            _public(PAGES, attempts, f"requested AND {IS_TARGET}"),
            _public(REQUESTS, attempts, "requested"),
            *(_public(table, rows) for table, rows in browser_rows(attempts)),
            View(HOSTS, hosts),
            _public(stored.LINKS, self.rows(stored.LINKS), "kind NOT IN ('redirect', 'robots')"),
            *self._of_pages(),
            self._latest(documents, "doc_id"),
            _public(stored.EVENTS, distinct_events(self.rows(stored.EVENTS))),
            *(_public(table, self.rows(table)) for table in _AS_STORED),
            _public(JOURNAL, journal, self._in_crawl),
            _public(AUDIT, audit_rows(self._home.ledger) if is_named(AUDIT.name) else ""),
            *self._items(is_named),
        ]
        if self._home.is_read_only and needs_upgrade(self._home) and self.crawls:
            views = [_unmade(view) if view.name.endswith("_current") else view for view in views]
        # X_latest reads X, whose name it holds.
        return [view for view in views if is_named(view.table.name)]


def create_views(db: Connection, views: list[View], *, described: bool = True) -> None:
    statements = ["BEGIN"]
    for view in views:
        if view.schema != "main":
            statements.append(f"CREATE SCHEMA IF NOT EXISTS {identifier(view.schema)}")
        statements.append(f"CREATE OR REPLACE VIEW {view.sql_name} AS {view.query}")
        if described:
            statements.append(
                f"COMMENT ON VIEW {view.sql_name} IS {literal(view.table.description)}"
            )
            statements += (
                f"COMMENT ON COLUMN {view.sql_name}.{identifier(column.name)} "
                f"IS {literal(column.description)}"
                for column in view.table.public
            )
    db.execute(";\n".join([*statements, "COMMIT"]))


@contextmanager
def open_tables(
    home: Home,
    crawl: str | None = None,
    *,
    query: str | None = None,
    described: bool = False,
    as_current: bool = False,
) -> Iterator[Connection]:
    """A connection that serves the tables as of now, for all crawls or for one.

    With a `query`, it serves only what that needs. `described` adds the columns' comments.
    """
    catalog = Catalog(home, crawl, as_current=as_current)
    if query is not None and _READS_CATALOG.search(query):
        query, described = None, True
    # A query that names no table may have misspelt one, and should be told of the nearest.
    views = catalog.views(query) or catalog.views()
    with home.duckdb() as db:
        create_views(db, views, described=described)
        yield db
