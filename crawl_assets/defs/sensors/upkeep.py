"""The sensors that look after the partition lists, and after crawls that waited for space."""

import dagster as dg

from crawl_assets.defs.partitions import fill_gaps
from crawl_assets.defs.prune import prune_history
from crawl_assets.defs.resource import home_of
from crawl_assets.engine.retention.throttle import revive_waiting

# Each deletion is a transaction, and a tick has a minute.
MAX_DELETED = 2_000


@dg.sensor(minimum_interval_seconds=3600, default_status=dg.DefaultSensorStatus.RUNNING)
def old_partitions(context: dg.SensorEvaluationContext) -> dg.SkipReason:
    """Takes old crawls off the partition lists. Their data and their runs stay."""
    with home_of(context) as home:
        pruned = prune_history(context.instance, home, MAX_DELETED)
        fill_gaps(context.instance, home)
    return dg.SkipReason(f"Pruned {pruned} partition keys.")


@dg.sensor(minimum_interval_seconds=15, default_status=dg.DefaultSensorStatus.RUNNING)
def space_returned(context: dg.SensorEvaluationContext) -> dg.SkipReason:
    """Lets crawls go on that were paused for space, and whose process has since gone."""
    with home_of(context) as home:
        revived = revive_waiting(home)
    return dg.SkipReason(f"Going on: {', '.join(revived)}." if revived else "No crawl can go on.")
