"""Proof of politeness: the recorded times, checked against the gap that each host was owed."""

from typing import Any

from crawl_assets.tables.store import CrawlStore
from crawl_assets.tables.stored import ATTEMPTS
from resources.ledger.cells import Cell
from resources.warehouse import literal

MAX_SHOWN = 10
# A crawl that ended longer ago than any gap cannot matter.
LOOK_BACK_SECONDS = 3_600


def short_gaps(store: CrawlStore, cell: Cell) -> list[dict[str, Any]]:
    """The cell's requests that began with every slot busy or resting, by any crawl's doing."""
    ledger = store.ledger
    crawl = ledger.crawls.get(cell.crawl)
    with ledger.read():
        files = [*ledger.files.spanning(cell.crawl, ATTEMPTS.name)]
        for level in range(max(cell.level - 1, 0), cell.level + 1):
            files += store.files(ATTEMPTS, level, cell.shard)
        for other in ledger.crawls.active_since(crawl.started_at - LOOK_BACK_SECONDS):
            if other.crawl != cell.crawl:
                files += ledger.files.spanning(other.crawl, ATTEMPTS.name)
                files += ledger.files.live(other.crawl, [ATTEMPTS.name], shard=cell.shard)
    own = f"crawl = {literal(cell.crawl)} AND level = {cell.level} AND shard = {cell.shard}"
    # A request takes a slot at its start, and frees it one gap after its end.
    query = f"""
        WITH requests AS (
            SELECT host, url, slots, {own} AS own, epoch_us(started_at) AS taken,
                greatest(epoch_us(finished_at) + (gap * 1e6)::BIGINT, taken + 1) AS freed
            FROM {store.over(ATTEMPTS, files)} WHERE requested AND shard = {cell.shard}
                AND gap IS NOT NULL -- an imported request was another tool's
        ), events AS (
            SELECT host, url, slots, own, taken AS moment, 1 AS change FROM requests
            UNION ALL SELECT host, url, slots, false, freed, -1 FROM requests
        )
        SELECT host, url, make_timestamp(moment)::VARCHAR AS started_at, slots,
            (sum(change) OVER (PARTITION BY host ORDER BY moment, change ROWS UNBOUNDED PRECEDING)
            )::INTEGER AS slots_in_use
        FROM events QUALIFY own AND slots_in_use > slots ORDER BY moment LIMIT {MAX_SHOWN}"""
    result = store.db.execute(query)
    names = [column[0] for column in result.description]
    return [dict(zip(names, row, strict=True)) for row in result.fetchall()]
