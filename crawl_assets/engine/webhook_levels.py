"""Caller-driven crawls: an outside system hands over each level, and says when to finish."""

import hashlib
from collections.abc import Sequence

import pyarrow as pa

from crawl_assets.errors import InputError
from crawl_assets.frontier.plan import plan_level
from crawl_assets.frontier.seeds.stored import write_seeds
from crawl_assets.jobs.model import Job
from crawl_assets.store.home import Home
from crawl_assets.store.job_versions import load_version
from crawl_assets.store.ledger import Ledger
from crawl_assets.store.ledger.crawls import Crawl
from crawl_assets.store.ledger.due import steps_of
from crawl_assets.store.tables.store import CrawlStore
from crawl_assets.store.tables.stored import SEEDS
from crawl_assets.store.tables.writer import FileWriter
from crawl_assets.web.urls import seed_url


class ConflictError(InputError):
    """The request is well formed, but does not fit the crawl as it stands."""


def _caller_driven(home: Home, name: str) -> Crawl:
    crawl = home.ledger.crawls.get(name)
    if crawl.driver != "caller":
        raise ConflictError(f'{name} finds its own levels: its driver is not "caller".')
    return crawl


def _seed_rows(job: Job, urls: Sequence[str]) -> pa.Table:
    """Beside each seed is the URL as it was given, which is how its report names it."""
    rules = job.url_rules()
    links = ((rules.link(seed_url(given)), given) for given in urls)
    rows = [{"key": link.key, "url": link.url, "given": given} for link, given in links if link]
    return pa.Table.from_pylist(rows, SEEDS.arrow.append(pa.field("given", pa.string())))


def submit_level(home: Home, name: str, level: int, urls: Sequence[str]) -> None:
    """Make a level durable. The same URLs again, in any order, change nothing."""
    ledger = home.ledger
    job = load_version(ledger, _caller_driven(home, name).version)
    urls = list(dict.fromkeys(urls))
    if len(urls) > job.frontier.level_size:
        raise InputError(
            f"A level of {job.name} holds at most {job.frontier.level_size:,} URLs "
            "(frontier.level_size). Split them over several levels."
        )
    digest = hashlib.sha256("\n".join(sorted(urls)).encode()).hexdigest()
    rows = _seed_rows(job, urls)
    with ledger.write():
        if before := ledger.requests.level_digest(name, level):
            if before != digest:
                raise ConflictError(f"Level {level} was handed over before, with other URLs.")
            return
        crawl = ledger.crawls.get(name)
        if not crawl.is_unfinished or crawl.options.finish:
            raise ConflictError(f"{name} has been ended, so it takes no more levels.")
        if level != (expected := ledger.requests.levels_submitted(name)):
            raise ConflictError(f"Levels go in order from 0, and the next is {expected}.")
        ledger.requests.add_level(name, level, digest)
        ledger.files.add(write_seeds(FileWriter(home, name), [rows], level))
        _claim_plan(home, name)


def ask_to_finish(home: Home, name: str) -> None:
    """The crawl ends once the levels that have been handed over are done."""
    ledger = home.ledger
    with ledger.write():
        crawl = _caller_driven(home, name)
        if crawl.state == "cancelled":
            raise ConflictError(f"{name} has been cancelled.")
        if not crawl.options.finish:
            ledger.crawls.set_options(name, finish=True)
            _claim_plan(home, name)


def _claim_plan(home: Home, name: str) -> None:
    """Keep sensors off a crawl whose next step is a plan, which `plan_claimed` then makes."""
    ledger, living = home.ledger, home.liveness.living()
    crawl = ledger.crawls.get(name)
    is_free = crawl.state == "running" and crawl.owner not in living
    if is_free and [step.kind for step in steps_of(ledger, crawl, living)] == ["plan"]:
        ledger.crawls.set_owner(name, home.liveness.owner)


def plan_claimed(home: Home, name: str) -> None:
    """Planning here saves a level one round of the sensor, and one run. One thread at a time."""
    ledger = home.ledger
    crawl = ledger.crawls.get(name)
    if crawl.owner != home.liveness.owner:
        return
    try:
        with home.duckdb() as db:
            for step in steps_of(ledger, crawl, ()):
                if step.kind == "plan":
                    job = load_version(ledger, crawl.version)
                    plan_level(CrawlStore(home, name, db), crawl, job, step.level)
    finally:
        ledger.crawls.set_owner(name, None)


def is_level_done(ledger: Ledger, crawl: str, level: int) -> bool:
    with ledger.read():
        cells = ledger.cells.of(crawl, level)
        # A cell that is being fetched again by hand keeps its earlier rows meanwhile.
        return bool(ledger.crawls.level(crawl, level)) and all(c.extract_counts for c in cells)
