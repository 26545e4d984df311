"""The partitions: crawls, their levels, and each level's shards."""

import warnings

import dagster as dg

from crawl_assets.engine.names import CRAWL_PARTITIONS, LEVEL_PARTITIONS, level_key, shard_key
from crawl_assets.store.home import shard_count

# The checks are partitioned like their assets, which Dagster announces at every start.
warnings.filterwarnings("ignore", "Specifying a partitions_def on an AssetCheckSpec")

CRAWLS = dg.DynamicPartitionsDefinition(name=CRAWL_PARTITIONS)
LEVELS = dg.DynamicPartitionsDefinition(name=LEVEL_PARTITIONS)
SHARDS = dg.StaticPartitionsDefinition([shard_key(shard) for shard in range(shard_count())])
CELLS = dg.MultiPartitionsDefinition({"level": LEVELS, "shard": SHARDS})


def cell_partition(crawl: str, level: int, shard: int) -> dg.MultiPartitionKey:
    return dg.MultiPartitionKey({"level": level_key(crawl, level), "shard": shard_key(shard)})
