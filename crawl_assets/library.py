"""The Python API: running a job, and reading crawls as polars frames."""

import os
import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from crawl_assets.errors import CrawlError, InputError, for_user
from crawl_assets.export.queries import blaming_query
from crawl_assets.jobs.load import job_for_urls, job_from_mapping, load_job
from crawl_assets.jobs.model import Job
from crawl_assets.jobs.text import suggest
from crawl_assets.settings import read_settings, variable
from crawl_assets.store import warehouse
from crawl_assets.store.home import Home, open_home
from crawl_assets.store.ledger import crawls as ledger_crawls
from crawl_assets.store.tables.views import Catalog, create_views, open_tables

if TYPE_CHECKING:
    import polars as pl

    from crawl_assets.engine.given_pages import Page

PathLike = str | os.PathLike[str]
JobLike = PathLike | Mapping[str, Any] | Sequence[str]
Parameters = Sequence[object] | Mapping[str, object] | None
_FILE_SUFFIXES = (".yaml", ".yml", ".json")
_POLL_SECONDS = 0.2


@dataclass(frozen=True)
class Crawl:
    """A crawl's facts as they were when it was opened. Its tables are read anew each time."""

    name: str
    job: str
    state: str  # running, paused, done, failed or cancelled
    stopped_by: str | None  # the limit or event that cut it short
    error: str | None
    failed_checks: tuple[str, ...]
    started_at: datetime = field(repr=False)
    finished_at: datetime | None = field(repr=False)
    home: Path = field(repr=False)
    health: str | None = None  # healthy or unhealthy, once it has ended
    partial: bool = False
    # It was opened by its job's name, so `items` and `table` give what the job's dataset holds.
    stands_for_job: bool = field(default=False, repr=False, compare=False)

    def items(self, item: str | None = None) -> "pl.DataFrame":
        """Its records of an item, which needs no naming if the job has only one.

        If it was opened by its job's name, or by none, they are those of the job's dataset.
        """
        with _opened(self.home) as home, home.duckdb() as db:
            views = Catalog(home, self.name, as_current=self.stands_for_job).views()
            items = {view.table.name: view for view in views if view.layouts and view.is_plain}
            if not items:
                raise InputError(f"Job {self.job} has no items. Try .table('pages').")
            if self.state == "failed" and not self.stands_for_job:
                warnings.warn(f"{self.name} failed: {self.error}", stacklevel=2)
            return _frame(db, items[_item_named(self.job, item, list(items), items)].query)

    def table(self, name: str) -> "pl.DataFrame":
        """Its rows of a table, such as urls, pages, links, documents, rejects or changes."""
        with _opened(self.home) as home, home.duckdb() as db:
            views = Catalog(home, self.name, as_current=self.stands_for_job).views()
            if name not in (names := {view.name: view.sql_name for view in views}):
                raise InputError(f"There is no table {name!r}; {suggest(name, names)}")
            create_views(db, views, described=False)
            return _frame(db, f"FROM {names[name]}")

    def sql(self, query: str, parameters: Parameters = None) -> "pl.DataFrame":
        """A query in which every table holds only this crawl's rows."""
        with _opened(self.home) as home:
            return frame_of(home, query, parameters, self.name)

    def report(self, to: PathLike | None = None) -> Path:
        """Write the page that `crawl report` writes, and give its path."""
        from crawl_assets.export.report.write import write_report

        with _opened(self.home) as home:
            return write_report(home, home.ledger.crawls.get(self.name), Path(to or "."))


def run(job: JobLike, *, home: PathLike | None = None) -> Crawl:
    """Start a new crawl, and return when it has ended.

    `job` is the path of a job file, a job as a dict, a URL or a list of URLs. An interrupt
    pauses the crawl. `home` stands in for CRAWL_HOME.

    Bad input raises InputError, and failed work CrawlError. A crawl that a limit cut short or that
    failed a check is returned: see `stopped_by` and `failed_checks`.
    """
    from crawl_assets.engine.lifecycle import gather_seeds, request_crawl

    problems: list[str] = []
    with _plain_errors():
        loaded = _job_of(job)
        seeds = gather_seeds(loaded, problems.append)
    if problems:
        more = f"\nAnd {len(problems) - 10:,} more." if len(problems) > 10 else ""
        warnings.warn("\n".join(problems[:10]) + more, stacklevel=2)
    with _opened(home, create=True) as opened:
        name = request_crawl(opened, loaded, seeds, owned=True).crawl
        del seeds
        return _execute(opened, name)


def crawl_pages(job: JobLike, pages: "Mapping[str, Page]", *, home: PathLike) -> Crawl:
    """For tests: crawl with no network, as if `pages` were the whole web.

    Each URL's value is its text or bytes, a saved file's Path, or a status such as 503. The job's
    exports and alerts are not delivered. Call it again with the same `home` for the next night.

    Any other URL answers 404. If none of the job's `start` URLs is given, every page is a seed.
    Logins, headers, hooks and rendering are left out, so it needs no secret.
    """
    from crawl_assets.engine.given_pages import crawl_given_pages

    settings = read_settings()
    for name in ("ledger_url", "lake_url", "search_url"):
        if getattr(settings, name):
            raise InputError(f"Unset {variable(name)}, or the made-up pages would be stored there.")
    with _opened(home, create=True) as opened:
        return _described(opened, crawl_given_pages(opened, _job_of(job), pages))


def resume(crawl: str | Crawl | None = None, *, home: PathLike | None = None) -> Crawl:
    """Continue a crawl, by default the newest unfinished one. One that is done is just given."""
    from crawl_assets.engine.lifecycle import newest_unfinished

    if isinstance(crawl, Crawl):
        home, crawl = crawl.home, crawl.name
    with _opened(home) as opened:
        if crawl is None:
            found = newest_unfinished(opened, idle_first=True)
        else:
            found = opened.ledger.crawls.named_or_newest(crawl)
        if found is None:
            raise InputError("There is no unfinished crawl.")
        return _described(opened, found) if found.state == "done" else _execute(opened, found.crawl)


def open_crawl(name: str | None = None, *, home: PathLike | None = None) -> Crawl:
    """The crawl of that name, or the newest of the job of that name, or the newest of all."""
    with _opened(home) as opened:
        found = _described(opened, opened.ledger.crawls.named_or_newest(name))
        return replace(found, stands_for_job=found.name != name)


def current(job: str, item: str | None = None, *, home: PathLike | None = None) -> "pl.DataFrame":
    """A job's dataset: the records of an item, or its `documents` or `chunks`.

    With no `item`: the job's only item, or its documents if it has none.
    """
    with _opened(home) as opened:
        return current_of(opened, job, item)


def current_of(home: Home, job: str, item: str | None) -> "pl.DataFrame":
    newest = home.ledger.crawls.named_or_newest(job)
    with _plain_errors(), home.duckdb() as db:
        views = Catalog(home, newest.crawl, as_current=True).views()
        items = [view for view in views if view.layouts and view.is_plain]
        tables = {v.table.name: v for v in views if v.name in ("documents", "chunks")}
        tables |= {view.table.name: view for view in items}
        chosen = _item_named(job, item, [v.table.name for v in items] or ["documents"], tables)
        return _frame(db, tables[chosen].query)


def _item_named(job: str, item: str | None, usual: list[str], known: Collection[str]) -> str:
    if item is None and len(usual) > 1:
        raise InputError(f"Job {job} has several items. Name one: {', '.join(usual)}.")
    if item is not None and item not in known:
        raise InputError(f"Job {job} has no item {item!r}; {suggest(item, known)}")
    return item or usual[0]


def crawls(job: str | None = None, *, home: PathLike | None = None) -> list[Crawl]:
    """Newest first."""
    with _opened(home) as opened:
        return [_described(opened, found) for found in opened.ledger.crawls.all(job=job)]


def sql(
    query: str, parameters: Parameters = None, *, home: PathLike | None = None
) -> "pl.DataFrame":
    """A query over the tables of every crawl. `parameters` fill its `?` or `$name` marks."""
    with _opened(home) as opened:
        return frame_of(opened, query, parameters)


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except CrawlError:
        raise
    except Exception as error:
        raise for_user(error) from error


@contextmanager
def _opened(home: PathLike | None, *, create: bool = False) -> Iterator[Home]:
    with _plain_errors():
        path = Path(home).expanduser().resolve() if home else None
        with open_home(path, create=create) as opened:
            yield opened


def frame_of(
    home: Home, query: str, parameters: Parameters, crawl: str | None = None
) -> "pl.DataFrame":
    with _plain_errors(), open_tables(home, crawl, query=query) as db:
        return _frame(db, query, parameters)


def _frame(db: warehouse.Connection, query: str, parameters: Parameters = None) -> "pl.DataFrame":
    import polars as pl

    with blaming_query():
        if not db.extract_statements(query):
            raise InputError("The query is empty.")
        result = db.sql(query, params=parameters)
        return pl.DataFrame() if result is None else result.pl()


def _job_of(job: JobLike) -> Job:
    if isinstance(job, Mapping):
        return job_from_mapping(job)
    if isinstance(job, os.PathLike):
        return load_job(Path(job).expanduser())
    if isinstance(job, str):
        is_file = job.lower().endswith(_FILE_SUFFIXES) or os.path.isfile(job)
        return _job_of(Path(job) if is_file and "://" not in job else [job])
    if isinstance(job, Sequence) and all(isinstance(url, str) for url in job):
        return job_for_urls(list(job))
    raise InputError("A job is the path of a job file, a dict, a URL or a list of URLs.")


def _described(home: Home, row: ledger_crawls.Crawl) -> Crawl:
    return Crawl(
        name=row.crawl,
        job=row.job,
        state=row.state,
        stopped_by=row.stopped_by,
        error=row.error,
        failed_checks=tuple((row.summary or {}).get("failed_checks", ())),
        started_at=datetime.fromtimestamp(row.started_at, UTC),
        finished_at=datetime.fromtimestamp(row.finished_at, UTC) if row.finished_at else None,
        home=home.path,
        health=row.health,
        partial=row.partial,
    )


def _execute(home: Home, name: str) -> Crawl:
    from crawl_assets.engine.running import Run

    started = Run(home, "crawl", name)
    # The work has a thread of its own, so that an interrupt lands here and never in mid-commit.
    try:
        with ThreadPoolExecutor(1, "crawl") as threads:
            work = threads.submit(started.execute)
            try:
                while not work.done():
                    wait([work], timeout=_POLL_SECONDS)
            except BaseException:
                started.journal.progress.request_stop()
                raise
    finally:
        if fault := started.close():
            warnings.warn(fault, stacklevel=3)
    if (ended := work.result()).state != "done":
        raise CrawlError(ended.error or f"{name} is {ended.state}.")
    return _described(home, ended)
