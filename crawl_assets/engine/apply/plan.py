"""What applying a job would do to its crawls, with counts. It changes nothing."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import pyarrow as pa

from crawl_assets.engine.apply.difference import Change, changed_items, changes
from crawl_assets.frontier.admit import max_depth_of
from crawl_assets.frontier.revision import judged_again
from crawl_assets.frontier.rules import BARE_HOST, verdict
from crawl_assets.frontier.seeds.stored import job_seeds, seed_batches
from crawl_assets.jobs.model import Job
from crawl_assets.jobs.records import item_specs
from crawl_assets.jobs.text import counted
from crawl_assets.store.home import Home
from crawl_assets.store.job_versions import load_version
from crawl_assets.store.ledger.crawls import Crawl
from crawl_assets.store.tables.outcomes import HOST_OF, IS_TARGET, latest_seen
from crawl_assets.store.tables.store import CrawlStore
from crawl_assets.store.tables.stored import ATTEMPTS, SCOPE, SEEDS, SEEN
from crawl_assets.store.warehouse import Connection, scalar


@dataclass
class Affected:
    """An unfinished crawl, compared from the version that it has, which need not be registered."""

    crawl: Crawl
    old: Job
    changes: list[Change]
    seeds: pa.Table  # those that it has not been given
    urls: int  # queued, and not admitted by the new job
    records: dict[str, int]  # by changed item

    def costs(self, kind: str) -> bool:
        return any(change.cost == kind for change in self.changes)


@dataclass
class Plan:
    job: Job
    base: str | None  # the registered version, or else the last one that was run
    is_registered: bool
    changes: list[Change]
    affected: list[Affected] = field(default_factory=list)
    # Finished crawls that extracting again would change, with their records by item.
    stale: dict[str, dict[str, int]] = field(default_factory=dict)

    def refusals(self) -> Iterator[str]:
        on_change = self.job.on_change
        for one in self.affected:
            name = f"{one.crawl.crawl} is {one.crawl.state}"
            if one.costs("urls") and on_change.urls is None:
                yield (
                    f"{name}, and the narrower scope affects {counted(one.urls, 'queued URL')}. "
                    "Set on_change.urls to drop or keep."
                )
            if one.costs("records") and on_change.records is None:
                yield (
                    f"{name}, and the change to {', '.join(one.records)} affects "
                    f"{counted(sum(one.records.values()), 'record')}. "
                    "Set on_change.records to keep, discard or extract."
                )


def open_crawls(home: Home, job: str) -> list[Crawl]:
    crawls = home.ledger.crawls.all(job=job)
    return [crawl for crawl in crawls if crawl.is_unfinished and crawl.driver != "import"]


def make_plan(home: Home, db: Connection, job: Job, warn: Callable[[str], None]) -> Plan:
    ledger = home.ledger
    applied = ledger.jobs.applied().get(job.name)
    base = applied or ledger.jobs.latest().get(job.name)
    found = changes(load_version(ledger, base), job) if base else []
    plan, specs = Plan(job, base, applied is not None, found), item_specs(job)
    if unfinished := open_crawls(home, job.name):
        batches = seed_batches(job, job_seeds(job, warn))
        seeds = pa.concat_tables([SEEDS.arrow.empty_table(), *batches])
        for crawl in unfinished:
            plan.affected.append(_affected(CrawlStore(home, crawl.crawl, db), crawl, job, seeds))
    for crawl in ledger.crawls.all(job=job.name):
        if crawl.finished_at is not None and (records := _outdated(home, crawl, specs)):
            plan.stale[crawl.crawl] = records
    return plan


def _outdated(home: Home, crawl: Crawl, specs: dict[str, str]) -> dict[str, int]:
    """For each item that any cell read otherwise, or not at all, the records that those made."""
    records: Counter[str] = Counter()
    for cell in home.ledger.cells.of(crawl.crawl):
        own = cell.extract_counts.get("specs", specs)
        for item in own.keys() | specs.keys():
            if own.get(item) != specs.get(item):
                records[item] += cell.extract_counts["records"].get(item, 0)
    return dict(sorted(records.items()))


def _affected(store: CrawlStore, crawl: Crawl, job: Job, seeds: pa.Table) -> Affected:
    old = load_version(store.ledger, crawl.version)
    seeds = _new_seeds(store, crawl, seeds)
    outdated = _outdated(store.home, crawl, item_specs(job))
    records = {item: outdated.get(item, 0) for item in changed_items(old, job)}
    affected = Affected(crawl, old, changes(old, job), seeds, 0, records)
    if affected.costs("urls"):
        judged = verdict(job, max_depth_of(crawl, job), (), seed_hosts(store, seeds))
        queued = f"""(
            FROM {latest_seen(store.source(SEEN))} s
            ANTI JOIN (FROM {store.source(ATTEMPTS)} WHERE final AND {IS_TARGET}) USING (key)
            WHERE s.reason IS NULL)"""
        affected.urls = scalar(
            store.db, f"SELECT count(reason) FROM {judged_again(queued, judged)}"
        )
    return affected


def _new_seeds(store: CrawlStore, crawl: Crawl, seeds: pa.Table) -> pa.Table:
    """None for a crawl that was given URLs of its own, or that has planned its last level."""
    has_own = crawl.driver == "caller" or crawl.options.from_targets or crawl.options.own_seeds
    last = store.ledger.crawls.last_level(crawl.crawl)
    if has_own or (last and last.is_last):
        return seeds[:0]
    store.db.register("wanted_seeds", seeds)
    query = f"FROM wanted_seeds ANTI JOIN {store.source(SEEDS)} USING (key)"
    return store.db.sql(query).to_arrow_table().cast(SEEDS.arrow)


def seed_hosts(store: CrawlStore, added: pa.Table) -> str:
    """The default scope, which a crawl that named its domains has not kept."""
    store.db.register("added_seeds", added)
    return f"""(
        SELECT DISTINCT {BARE_HOST} AS host, folder FROM (
            SELECT host, folder FROM {store.source(SCOPE)}
            UNION ALL SELECT host, NULL FROM {store.source(SEEN)} WHERE seed AND reason IS NULL
            UNION ALL SELECT {HOST_OF.format("url")}, NULL
            FROM (FROM {store.source(SEEDS)} UNION ALL BY NAME FROM added_seeds)
        ))"""
