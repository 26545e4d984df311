"""Crawls that nobody starts by hand: those of applied jobs, and of the nightly targets."""

from collections.abc import Callable

from crawl_assets.engine.lifecycle import gather_seeds, request_crawl
from crawl_assets.errors import InputError
from crawl_assets.jobs.model import Job
from crawl_assets.jobs.text import brief, suggest
from crawl_assets.store.home import Home
from crawl_assets.store.job_versions import load_version
from crawl_assets.store.ledger import Ledger
from crawl_assets.store.ledger.crawl_options import CrawlOptions
from crawl_assets.store.ledger.crawls import Crawl
from crawl_assets.store.ledger.requests import Answered
from crawl_assets.store.ledger.targets import BUILT_IN_JOB
from crawl_assets.store.tables.store import CrawlStore
from crawl_assets.store.tables.stored import SEEDS
from crawl_assets.web.urls import host_of

_NO_CRAWL = Answered("", "")


class Skipped(Exception):
    """No crawl was started, and nothing is wrong. The message says why."""


def applied_job(ledger: Ledger, name: str) -> Job:
    applied = ledger.jobs.applied()
    job = load_version(ledger, applied[name]) if name in applied else None
    if name == BUILT_IN_JOB:
        # An operator typed these hosts, so they are trusted as those under `start` are.
        job = job or Job(name=name, documents=True)
        one_each = {host_of(url): url for url in reversed(ledger.targets.typed(name))}
        return job.model_copy(update={"start": [*job.start, *sorted(one_each.values())]})
    if job is None:
        hint = f"; {suggest(name, applied)}" if applied else "."
        raise InputError(f"No job named {brief(name)} has been registered with `crawl apply`{hint}")
    return job


def known_job(ledger: Ledger, name: str) -> Job:
    """The applied version, or else the one that was last run."""
    latest = ledger.jobs.latest().get(name)
    if latest and name != BUILT_IN_JOB and name not in ledger.jobs.applied():
        return load_version(ledger, latest)
    return applied_job(ledger, name)


def give_up(ledger: Ledger, once: str, job: str, cause: str) -> None:
    with ledger.write():
        ledger.requests.remember(once, _NO_CRAWL)
        text = f"The crawl of {job} could not start: {cause}"
        ledger.outbox.alert(once, "schedule.failed", text, None, job=job)


def skip_reason(ledger: Ledger, job: str, from_targets: bool) -> str | None:
    """One that is still running is not started again. Targets and own seeds count apart."""
    for crawl in ledger.crawls.all(job=job, states=["running", "paused"]):
        is_alike = crawl.driver != "caller" and crawl.options.from_targets == from_targets
        if is_alike and crawl.is_active:
            return f"Skipped {job}: {crawl.crawl} is still running."
    return None


def abandoned_crawl(home: Home, job: str) -> str | None:
    """One of the job's own seeds whose process has gone. A project may have no sensor to see it."""
    for crawl in home.ledger.crawls.all(job=job, states=["running", "paused"]):
        is_plain = crawl.driver == "run" and not (
            crawl.options.from_targets or crawl.options.own_seeds
        )
        if is_plain and crawl.is_active and crawl.owner not in home.liveness.living():
            return crawl.crawl
    return None


def start_unattended(
    home: Home,
    name: str,
    load: Callable[[], Job] | None = None,
    *,
    from_targets: bool,
    once: str,
    warn: Callable[[str], None],
) -> str:
    """Gives a crawl that this process owns. `once` names the occasion, which makes at most one."""
    ledger, owner = home.ledger, home.liveness.owner
    try:
        job = load() if load else applied_job(ledger, name)
        urls = ledger.targets.enabled(name) if from_targets else None
        if urls == []:
            raise Skipped(f"Skipped {name}: none of its targets is enabled.")
        seeds = gather_seeds(job, warn, urls)
        with ledger.write():
            if once and (before := ledger.requests.answered(once)) and before.crawl:
                raise Skipped(f"Skipped {name}: {once} has started {before.crawl} already.")
            if not from_targets and (crawl := abandoned_crawl(home, name)):
                ledger.crawls.set_owner(crawl, owner)
            elif reason := skip_reason(ledger, name, from_targets):
                raise Skipped(reason)
            else:
                options = CrawlOptions(from_targets=True, max_depth=0) if from_targets else None
                crawl = request_crawl(home, job, seeds, options=options, owned=True).crawl
            if once:
                ledger.requests.remember(once, Answered("", crawl))
            return crawl
    except InputError as error:
        if once:
            give_up(ledger, once, name, str(error))
        raise


def start_again(home: Home, ended: Crawl, job: Job | None, warn: Callable[[str], None]) -> str:
    """A new crawl that is asked what an ended one was, and that this process owns.

    With no `job`, it has the ended one's, or the version whose items were applied since.
    """
    job, asked = job or load_version(home.ledger, ended.wanted_version), ended.options
    if asked.from_targets or asked.own_seeds:
        ended.require_tables()
        with home.duckdb() as db:
            rows = CrawlStore(home, ended.crawl, db).source(SEEDS)
            seeds = [db.sql(f"FROM {rows}").to_arrow_table().cast(SEEDS.arrow)]
    else:
        seeds = gather_seeds(job, warn)
    options = CrawlOptions(
        max_depth=asked.max_depth, from_targets=asked.from_targets, own_seeds=asked.own_seeds
    )
    return request_crawl(home, job, seeds, options=options, owned=True).crawl
