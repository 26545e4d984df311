"""What a change of job means for the records that an unfinished crawl has already made."""

from dataclasses import replace

from crawl_assets.extract.stage import extract_cells
from crawl_assets.jobs.records import item_specs
from crawl_assets.store.context import CrawlContext
from crawl_assets.store.job_versions import load_version
from crawl_assets.store.ledger.cells import Cell
from crawl_assets.store.tables.records import table_of
from crawl_assets.store.tables.stored import RECORDS_PREFIX, REJECTS, STAGED_PREFIX, URLS
from crawl_assets.store.warehouse import literal, literal_list

# Cells that are extracted again together, which bounds the rows held in memory.
GROUP_CELLS = 16


def follow_revision(context: CrawlContext) -> None:
    if context.home.ledger.crawls.require_epoch(context.crawl).finished_at is None:
        load_revision(context)
        revise_records(context)


def load_revision(context: CrawlContext) -> None:
    """Bring the work to the crawl's present version."""
    ledger = context.home.ledger
    crawl = ledger.crawls.require_epoch(context.crawl)
    if crawl.options.revision != context.crawl.options.revision:
        context.crawl, context.job = crawl, load_version(ledger, crawl.version)


def revise_records(context: CrawlContext) -> None:
    """Bring the crawl's records to what `on_change` said.

    Each cell names the fingerprints that it was read under, so this is safe to repeat.
    """
    ledger, crawl = context.home.ledger, context.crawl
    policies = crawl.options.revision.records
    if not policies:
        return
    specs = item_specs(context.job)
    for item, policy in sorted(policies.items()):
        cells = [cell for cell in ledger.cells.of(crawl.crawl) if cell.state == "extracted"]
        cells = [c for c in cells if c.extract_counts.get("specs", {}).get(item) != specs.get(item)]
        if policy == "extract":
            for start in range(0, len(cells), GROUP_CELLS):
                extract_cells(context, cells[start : start + GROUP_CELLS])
        elif cells := [cell for cell in cells if item in cell.extract_counts["records"]]:
            _discard(context, item, context.take(cells))


def _discard(context: CrawlContext, item: str, cells: list[Cell]) -> None:
    """The cells stay stale, since extracting them again would give the item records."""
    store, ledger = context.store, context.home.ledger
    places = {(cell.level, cell.shard) for cell in cells}
    here = f"list_contains({literal_list([f'{a}/{b}' for a, b in places])}, level || '/' || shard)"
    kinds = [RECORDS_PREFIX + item, STAGED_PREFIX + item, REJECTS.name]
    old = [
        file
        for file in ledger.files.live(store.crawl, kinds)
        if file.level is None or (file.level, file.shard) in places
    ]
    own = f"{here} AND item = {literal(item)}"
    rejects = f"SELECT level, shard, count(*) FROM {store.source(REJECTS)} WHERE {own} GROUP BY ALL"
    lost = {(level, shard): n for level, shard, n in store.db.execute(rejects).fetchall()}
    new = []
    for file in old:
        if file.level is None or file.kind == REJECTS.name:
            table = replace(table_of(file), name=file.kind)
            unwanted = own if file.kind == REJECTS.name else here
            rest = f"FROM {store.over(table, [file])} WHERE NOT ({unwanted})"
            kept = store.write_query(table, rest, file.level, file.shard)
            new.append(replace(kept, columns=file.columns))
    with ledger.write():
        ledger.files.replace([*old, *store.files(URLS)], new)
        for cell in cells:
            counts = cell.extract_counts
            records = {name: n for name, n in counts["records"].items() if name != item}
            left = max(counts["rejects"] - lost.get((cell.level, cell.shard), 0), 0)
            ledger.cells.update(cell, extract_counts=counts | {"records": records, "rejects": left})
