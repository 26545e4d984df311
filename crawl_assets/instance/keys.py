"""Partition keys, and the names of the assets and Dagster jobs."""

from resources.errors import InputError
from sensors.names import CRAWL_TAG, OWNER_TAG, STEP_TAG, cell_key, level_key, shard_key

__all__ = ["CRAWL_TAG", "OWNER_TAG", "STEP_TAG", "cell_key", "level_key", "shard_key"]

FRONTIER_LEVEL = "frontier_level"
FETCHED_BODIES = "fetched_bodies"
EXTRACTED_RECORDS = "extracted_records"
EXPORTS = "exports"
POLITE = "polite"
NO_DRIFT = "no_drift"


def parse_level_key(key: str) -> tuple[str, int]:
    crawl, _, level = key.rpartition(".L")
    if not crawl or not level.isdecimal():
        raise InputError(f"{key!r} is not a level. Levels look like news.20261225T040000Z.L003.")
    return crawl, int(level)


def parse_cell_key(key: str) -> tuple[str, int, int]:
    level, _, shard = key.partition("|s")
    return *parse_level_key(level), int(shard)
