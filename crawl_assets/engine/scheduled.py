"""Crawls that nobody starts by hand: those of applied jobs, and of the nightly targets."""

from collections.abc import Callable

from crawl_assets.engine.lifecycle import gather_seeds, request_crawl
from crawl_assets.engine.overlap import skip_reason
from crawl_assets.errors import InputError
from crawl_assets.jobs.model import Job
from crawl_assets.jobs.text import brief, suggest
from crawl_assets.store.home import Home
from crawl_assets.store.job_versions import load_version
from crawl_assets.store.ledger import Ledger
from crawl_assets.store.ledger.crawl_options import CrawlOptions
from crawl_assets.store.ledger.requests import Answered
from crawl_assets.store.ledger.targets import BUILT_IN_JOB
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
        one_each = {host_of(url): url for url in reversed(ledger.targets.enabled(name))}
        return job.model_copy(update={"start": [*job.start, *sorted(one_each.values())]})
    if job is None:
        hint = f"; {suggest(name, applied)}" if applied else "."
        raise InputError(f"No job named {brief(name)} has been registered with `crawl apply`{hint}")
    return job


def start_applied(
    home: Home, name: str, *, from_targets: bool, once: str, warn: Callable[[str], None]
) -> str:
    """Make a crawl that this process owns. `once` names the occasion, which makes at most one."""
    ledger = home.ledger
    try:
        job = applied_job(ledger, name)
        urls = ledger.targets.enabled(name) if from_targets else None
        if urls == []:
            raise Skipped(f"Skipped {name}: none of its targets is enabled.")
        seeds = gather_seeds(job, warn, urls)
        with ledger.write():
            if once and (before := ledger.requests.answered(once)) and before.crawl:
                raise Skipped(f"Skipped {name}: {once} has started {before.crawl} already.")
            if reason := skip_reason(ledger, name, from_targets):
                raise Skipped(reason)
            options = CrawlOptions(from_targets=True, max_depth=0) if from_targets else None
            crawl = request_crawl(home, job, seeds, options=options, owned=True).crawl
            if once:
                ledger.requests.remember(once, Answered("", crawl))
            return crawl
    except InputError as error:
        if once:
            with ledger.write():
                ledger.requests.remember(once, _NO_CRAWL)
                text = f"The crawl of {name} could not start: {error}"
                ledger.outbox.alert(once, "schedule.failed", text, None, job=name)
        raise
