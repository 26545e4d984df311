"""The partitions: crawls, their levels, and each level's shards.

A shard is listed once a crawl has used it. So loading needs no ledger to learn the count, and a
home with few sites has few empty cells to report.
"""

import warnings

import dagster as dg

from crawl_assets.defs.resource import RunContext
from crawl_assets.engine import names
from crawl_assets.store.home import Home

# The checks are partitioned like their assets, which Dagster announces at every start.
warnings.filterwarnings("ignore", "Specifying a partitions_def on an AssetCheckSpec")

CRAWLS = dg.DynamicPartitionsDefinition(name=names.CRAWL_PARTITIONS)
LEVELS = dg.DynamicPartitionsDefinition(name=names.LEVEL_PARTITIONS)
SHARDS = dg.DynamicPartitionsDefinition(name=names.SHARD_PARTITIONS)
CELLS = dg.MultiPartitionsDefinition({"level": LEVELS, "shard": SHARDS})
EMPTY_CELL = {"dagster/row_count": 0}
# No built-in mapping names just one crawl's cells. An empty one keeps the edge in the graph, and
# keeps a backfill of one cell from targeting every crawl.
OF_ALL_CELLS = dg.AssetDep(
    names.EXTRACTED_RECORDS, partition_mapping=dg.SpecificPartitionsPartitionMapping([])
)
_CELL_ASSETS = (names.FETCHED_BODIES, names.EXTRACTED_RECORDS)


def cell_partition(crawl: str, level: int, shard: int) -> dg.MultiPartitionKey:
    return dg.MultiPartitionKey(
        {"level": names.level_key(crawl, level), "shard": names.shard_key(shard)}
    )


def _shards(instance: dg.DagsterInstance) -> set[int]:
    return {int(key[1:]) for key in instance.get_dynamic_partitions(names.SHARD_PARTITIONS)}


def _list_shards(instance: dg.DagsterInstance, shards: set[int]) -> bool:
    """Whether any was new."""
    if new := sorted(shards - _shards(instance)):
        instance.add_dynamic_partitions(names.SHARD_PARTITIONS, list(map(names.shard_key, new)))
    return bool(new)


def _used_shards(home: Home, crawl: str, level: int) -> set[int]:
    return {cell.shard for cell in home.ledger.cells.of(crawl, level)}


def list_level(instance: dg.DagsterInstance, home: Home, crawl: str, level: int) -> None:
    """Makes the keys of a level and of its cells valid."""
    if _list_shards(instance, _used_shards(home, crawl, level)):
        fill_gaps(instance, home)
    instance.add_dynamic_partitions(names.LEVEL_PARTITIONS, [names.level_key(crawl, level)])


def report_empty_cells(context: RunContext, home: Home, crawl: str, level: int) -> None:
    """A listed shard with nothing to fetch is done, and must not look missing."""
    list_level(context.instance, home, crawl, level)
    for shard in sorted(_shards(context.instance) - _used_shards(home, crawl, level)):
        partition = cell_partition(crawl, level, shard)
        for asset in _CELL_ASSETS:
            context.log_event(dg.AssetMaterialization(asset, None, EMPTY_CELL, partition))


def fill_gaps(instance: dg.DagsterInstance, home: Home) -> None:
    """Lists the shards of the home's listed levels, and reports the empty cells that this adds."""
    keys = set(instance.get_dynamic_partitions(names.LEVEL_PARTITIONS))
    busy = {
        (crawl, level.level): _used_shards(home, crawl, level.level)
        for crawl in sorted({key.rpartition(".L")[0] for key in keys})
        for level in home.ledger.crawls.levels(crawl)
        if level.reported and names.level_key(crawl, level.level) in keys
    }
    if not busy:
        return
    _list_shards(instance, set().union(*busy.values()))
    shards = _shards(instance)
    for asset in _CELL_ASSETS:
        shown = instance.get_materialized_partitions(dg.AssetKey(asset))
        for (crawl, number), own in busy.items():
            for shard in sorted(shards - own):
                if (partition := cell_partition(crawl, number, shard)) not in shown:
                    empty = dg.AssetMaterialization(asset, None, EMPTY_CELL, partition)
                    instance.report_runless_asset_event(empty)
