"""Proof of politeness: the recorded times, checked against the gap that each host was owed."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from crawl_assets.store.ledger.cells import Cell
from crawl_assets.store.ledger.files import File
from crawl_assets.store.tables.store import CrawlStore
from crawl_assets.store.tables.stored import ATTEMPTS
from crawl_assets.store.warehouse import literal

MAX_SHOWN = 10
# A crawl that ended longer ago than any gap cannot matter.
LOOK_BACK_SECONDS = 3_600
ShortGap = dict[str, Any]


def short_gaps(store: CrawlStore, cell: Cell) -> list[ShortGap]:
    """The cell's requests that began with every slot busy or resting, by any crawl's doing."""
    return audit_cells(store, [cell])[cell.level, cell.shard]


def _files_around(store: CrawlStore, levels: range, shards: set[int]) -> list[File]:
    ledger, kind = store.ledger, ATTEMPTS.name
    with ledger.read():
        files = [file for level in levels for file in store.files(ATTEMPTS, level)]
        files += ledger.files.spanning(store.crawl, kind)
        since = ledger.crawls.get(store.crawl).started_at - LOOK_BACK_SECONDS
        for other in ledger.crawls.active_since(since):
            if other.crawl != store.crawl:
                files += ledger.files.live(other.crawl, [kind])
    return [file for file in files if file.shard is None or file.shard in shards]


def audit_cells(store: CrawlStore, cells: Sequence[Cell]) -> dict[tuple[int, int], list[ShortGap]]:
    """The short gaps of several cells from one query, by level and shard."""
    found: dict[tuple[int, int], list[ShortGap]] = defaultdict(list)
    if not cells:
        return found
    first, last = min(cell.level for cell in cells), max(cell.level for cell in cells)
    shards = {cell.shard for cell in cells}
    files = _files_around(store, range(max(first - 1, 0), last + 1), shards)
    own = f"crawl = {literal(store.crawl)} AND level BETWEEN {first} AND {last}"
    # A request takes a slot at its start, and frees it one gap after its end.
    query = f"""
        WITH requests AS (
            SELECT level, shard, host, url, slots, {own} AS own, epoch_us(started_at) AS taken,
                greatest(epoch_us(finished_at) + (gap * 1e6)::BIGINT, taken + 1) AS freed
            FROM {store.over(ATTEMPTS, files)}
            WHERE requested AND shard IN ({", ".join(map(str, shards))})
                AND gap IS NOT NULL -- an imported request was another tool's
        ), events AS (
            SELECT level, shard, host, url, slots, own, taken AS moment, 1 AS change FROM requests
            UNION ALL SELECT NULL, shard, host, NULL, slots, false, freed, -1 FROM requests
        )
        SELECT level, shard, host, url, make_timestamp(moment)::VARCHAR AS started_at, slots,
            (sum(change) OVER (
                PARTITION BY shard, host ORDER BY moment, change ROWS UNBOUNDED PRECEDING
            ))::INTEGER AS slots_in_use
        FROM events QUALIFY own AND slots_in_use > slots ORDER BY moment"""
    result = store.db.execute(query)
    names = [column[0] for column in result.description[2:]]
    for level, shard, *row in iter(result.fetchone, None):
        if len(found[level, shard]) < MAX_SHOWN:
            found[level, shard].append(dict(zip(names, row, strict=True)))
    return found
