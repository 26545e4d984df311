"""Registering a job's version, and pointing its unfinished crawls at it."""

from collections.abc import Callable
from dataclasses import replace

from crawl_assets.engine.apply.difference import may_widen
from crawl_assets.engine.apply.plan import Affected, Plan, make_plan, open_crawls, seed_hosts
from crawl_assets.errors import InputError
from crawl_assets.fetch.settings import JobSettings
from crawl_assets.jobs.model import Job
from crawl_assets.jobs.records import item_specs
from crawl_assets.store.home import Home
from crawl_assets.store.job_versions import record_job
from crawl_assets.store.ledger.crawls import Crawl
from crawl_assets.store.ledger.targets import BUILT_IN_JOB
from crawl_assets.store.tables.snapshot import publish_snapshot
from crawl_assets.store.tables.store import CrawlStore
from crawl_assets.store.tables.stored import SCOPE, SEEDS


def apply_job(home: Home, job: Job, warn: Callable[[str], None]) -> tuple[Plan, str]:
    """Gives what was done, and the version. One transaction does all of it, or nothing is done."""
    ledger = home.ledger
    with home.duckdb() as db:
        while True:
            # Counting may take a while, and must not hold up the crawl's own commits.
            plan = make_plan(home, db, job, warn)
            if refusals := list(plan.refusals()):
                ending = "Nothing was changed. Or let the crawl end, or `crawl cancel` it."
                raise InputError("\n".join([*refusals, ending]))
            if plan.affected:
                JobSettings(job, home.vault)  # a missing secret would end the crawl
            with ledger.write():
                now = open_crawls(home, job.name)
                if list(map(_standing, now)) != [_standing(one.crawl) for one in plan.affected]:
                    continue
                for crawl, one in zip(now, plan.affected, strict=True):
                    _revise(CrawlStore(home, crawl.crawl, db), replace(one, crawl=crawl), job)
                version = record_job(ledger, job)
                ledger.jobs.apply(job.name, version)
                _supersede(home, version, plan)
            break
    if plan.base and plan.base != version:
        publish_snapshot(home)
    return plan, version


def _standing(crawl: Crawl) -> tuple[str, str, int]:
    return crawl.crawl, crawl.version, crawl.options.revision.number


def _revise(store: CrawlStore, one: Affected, job: Job) -> None:
    crawl, old, ledger = one.crawl, one.old, store.ledger
    if job.name == BUILT_IN_JOB and crawl.options.from_targets:
        job = job.model_copy(update={"start": old.start})  # which makes its hosts trusted
    version = record_job(ledger, job)
    if version == crawl.version and not len(one.seeds):
        return
    if len(one.seeds):
        ledger.files.add([store.write_rows(SEEDS, one.seeds)])
    if not job.scope.domains and (len(one.seeds) or old.scope.domains):
        ledger.files.add([store.write_query(SCOPE, f"FROM {seed_hosts(store, one.seeds)}")])
    notes = crawl.options.revision
    number, policy = notes.number + 1, job.on_change.records
    added = item_specs(job).keys() - old.items.keys() if policy == "extract" else ()
    records = notes.records | dict.fromkeys([*one.records, *added], policy or "keep")
    notes = replace(
        notes,
        number=number,
        dropped=number if one.costs("urls") and job.on_change.urls == "drop" else notes.dropped,
        widened=number if may_widen(old, job) or len(one.seeds) else notes.widened,
        records={item: policy for item, policy in records.items() if policy != "keep"},
    )
    ledger.crawls.set_version(crawl.crawl, version)
    ledger.crawls.set_options(crawl.crawl, revision=notes)


def _supersede(home: Home, version: str, plan: Plan) -> None:
    """A finished crawl keeps its version until one of its cells is extracted again."""
    for crawl in home.ledger.crawls.all(job=plan.job.name):
        if crawl.crawl in plan.stale or crawl.options.superseded:
            home.ledger.crawls.set_options(crawl.crawl, superseded=[crawl.version, version])
