"""Partition keys, and the names of the assets and Dagster jobs."""

from resources.errors import InputError

FRONTIER_LEVEL = "frontier_level"
FETCHED_BODIES = "fetched_bodies"
EXTRACTED_RECORDS = "extracted_records"
EXPORTS = "exports"
POLITE = "polite"
CRAWL_TAG = "crawl"
OWNER_TAG = "crawl/owner"


def level_key(crawl: str, level: int) -> str:
    return f"{crawl}.L{level:03}"


def shard_key(shard: int) -> str:
    return f"s{shard:02}"


def cell_key(crawl: str, level: int, shard: int) -> str:
    return f"{level_key(crawl, level)}|{shard_key(shard)}"


def parse_level_key(key: str) -> tuple[str, int]:
    crawl, _, level = key.rpartition(".L")
    if not crawl or not level.isdecimal():
        raise InputError(f"{key!r} is not a level. Levels look like news.20261225T040000Z.L003.")
    return crawl, int(level)


def parse_cell_key(key: str) -> tuple[str, int, int]:
    level, _, shard = key.partition("|s")
    return *parse_level_key(level), int(shard)
