"""What another Dagster project needs to add these assets to its own, and to depend on them."""

import dagster as dg

from crawl_assets.defs.definitions import defs
from crawl_assets.defs.partitions import CRAWLS


def dagster_definitions() -> dg.Definitions:
    """For `Definitions.merge`. They bring no executor, resource or logger to clash with yours."""
    return dg.Definitions(
        assets=defs.assets,
        asset_checks=defs.asset_checks,
        jobs=defs.jobs,
        sensors=defs.sensors,
        schedules=defs.schedules,
    )


def crawl_partitions() -> dg.DynamicPartitionsDefinition:
    """The partitions of the `exports` asset. Each key is a crawl's name."""
    return CRAWLS
