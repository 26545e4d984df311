"""Taking old crawls off Dagster's partition lists, and deleted ones out of its runs too.

Only what the ledger vouches for goes: a name that it has never held is somebody else's.
"""

from collections import Counter

import dagster as dg

from crawl_assets.defs.ownership import is_another_homes, is_ours
from crawl_assets.engine import names
from crawl_assets.store.home import Home
from crawl_assets.store.ledger.crawls import Crawl

# Dagster's UI slows down past some 100,000 partitions of an asset.
MAX_CELLS = 50_000


def listed_crawls(home: Home, levels: Counter[str]) -> list[Crawl]:
    """Those that belong on the lists, newest first: the recent, the unfinished, each job's last."""
    oldest = home.ledger.now() - home.settings.days_kept() * 86_400
    listed, jobs, cells = [], set(), 0
    for crawl in home.ledger.crawls.all():
        cells += levels[crawl.crawl] * home.shards
        ended = crawl.finished_at
        is_recent = ended is None or (ended > oldest and cells <= MAX_CELLS)
        if crawl.evicted != "tables" and (is_recent or crawl.job not in jobs):
            listed.append(crawl)
        jobs.add(crawl.job)
    return listed


def _runs_of(instance: dg.DagsterInstance, crawl: str) -> list[dg.DagsterRun]:
    return list(instance.get_runs(dg.RunsFilter(tags={names.CRAWL_TAG: crawl})))


def prune_history(instance: dg.DagsterInstance, home: Home, limit: int | None = None) -> int:
    """Gives how many keys went, which is at most `limit`."""
    keys = [
        (names.LEVEL_PARTITIONS, key, key.rpartition(".L")[0])
        for key in instance.get_dynamic_partitions(names.LEVEL_PARTITIONS)
    ]
    levels = Counter(crawl for _, _, crawl in keys)
    crawl_keys = instance.get_dynamic_partitions(names.CRAWL_PARTITIONS)
    keys += [(names.CRAWL_PARTITIONS, key, key) for key in crawl_keys]
    tagged = {name for _, values in instance.get_run_tags([names.CRAWL_TAG]) for name in values}
    with home.ledger.read():
        known = {crawl.crawl: crawl for crawl in home.ledger.crawls.all()}
        gone = home.ledger.space.removed([*tagged, *levels, *crawl_keys]) - known.keys()
        listed = {crawl.crawl: crawl for crawl in listed_crawls(home, levels)}
    gone |= {name for name, crawl in known.items() if crawl.evicted == "tables"}

    def is_due(partitions: str, crawl: str) -> bool:
        if crawl not in listed:
            return crawl in known or crawl in gone
        # A partition of `exports` that is missing holds back every eager asset below it.
        is_stopped = listed[crawl].state not in ("running", "done")
        return partitions == names.CRAWL_PARTITIONS and is_stopped

    due = [(partitions, key, crawl) for partitions, key, crawl in keys if is_due(partitions, crawl)]
    # Two homes that start a job of one name in the same second share the crawl's keys.
    shared = {
        crawl
        for crawl in tagged & {crawl for _, _, crawl in due}
        if any(is_another_homes(run, home) for run in _runs_of(instance, crawl))
    }
    due = [one for one in due if one[2] not in shared][:limit]
    for partitions, key, _ in due:
        instance.delete_dynamic_partition(partitions, key)
    for crawl in gone & tagged:
        for run in _runs_of(instance, crawl):
            if is_ours(run, home):
                instance.delete_run(run.run_id)  # with its log and its materialisations
    return len(due)
