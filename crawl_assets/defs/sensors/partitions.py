"""Pruning old partition keys, since Dagster's UI slows down past some 100,000 for an asset."""

from collections import Counter

import dagster as dg

from crawl_assets.engine import names
from crawl_assets.store.home import Home, open_home

MAX_CELLS = 50_000
# Each deletion is a transaction, and a tick has a minute.
MAX_DELETED = 2_000


def prune_partitions(instance: dg.DagsterInstance, home: Home) -> int:
    """Gives how many keys went. Unfinished crawls stay, and so does each job's newest."""
    crawl_keys = instance.get_dynamic_partitions(names.CRAWL_PARTITIONS)
    level_keys = instance.get_dynamic_partitions(names.LEVEL_PARTITIONS)
    levels = Counter(key.rpartition(".L")[0] for key in level_keys)
    oldest = home.ledger.now() - home.settings.days_kept() * 86_400
    kept, jobs, cells = set(), set(), 0
    for crawl in home.ledger.crawls.all():
        cells += levels[crawl.crawl] * home.shards
        ended = crawl.finished_at
        if ended is None or crawl.job not in jobs or (ended > oldest and cells <= MAX_CELLS):
            kept.add(crawl.crawl)
        jobs.add(crawl.job)
    old = [(names.LEVEL_PARTITIONS, k) for k in level_keys if k.rpartition(".L")[0] not in kept]
    old += [(names.CRAWL_PARTITIONS, key) for key in crawl_keys if key not in kept]
    for partitions, key in old[:MAX_DELETED]:
        instance.delete_dynamic_partition(partitions, key)
    return min(len(old), MAX_DELETED)


@dg.sensor(minimum_interval_seconds=3600, default_status=dg.DefaultSensorStatus.RUNNING)
def old_partitions(context: dg.SensorEvaluationContext) -> dg.SkipReason:
    """Takes old crawls off the partition lists. Their data and their runs stay."""
    with open_home() as home:
        return dg.SkipReason(f"Pruned {prune_partitions(context.instance, home)} partition keys.")
