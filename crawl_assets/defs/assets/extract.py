"""The `extracted_records` asset."""

from pathlib import Path

import dagster as dg

from crawl_assets.defs.job_assets.specs import FILE, specs_in
from crawl_assets.defs.metadata import describe_extraction
from crawl_assets.defs.partitions import CELLS, EMPTY_CELL
from crawl_assets.defs.resource import home_of, repository_of
from crawl_assets.defs.stage_runs import asset_context, plain_failures
from crawl_assets.defs.stale import CURRENT, data_version
from crawl_assets.engine import names
from crawl_assets.extract.stage import extract_cells
from crawl_assets.jobs.load import load_job
from crawl_assets.store.home import Home
from crawl_assets.store.job_versions import record_job


def _adopt_present_version(
    context: dg.AssetExecutionContext, home: Home, name: str
) -> dict[str, str]:
    """A finished crawl is read under its job as that is now. Gives a note on which version."""
    crawls = home.ledger.crawls
    crawl = crawls.find(name)
    if crawl is None or crawl.evicted or crawl.finished_at is None:
        return {}
    for spec in specs_in(repository_of(context), crawl.job):
        if file := spec.metadata.get(FILE):
            crawls.set_version(name, record_job(home.ledger, load_job(Path(file))))
            return {"job_version": f"{file}, as it is now"}
    # Materialising a stale partition extracts it under the version that made it stale.
    with home.ledger.write():
        if not (crawl := crawls.get(name)).evicted and crawl.wanted_version != crawl.version:
            crawls.set_version(name, crawl.wanted_version)
    note = (
        f"Version {crawl.wanted_version} of {crawl.job}, as it was run or last applied. "
        "An edit of the job's file counts only after `crawl apply`."
    )
    context.log.warning(note)
    return {"job_version": note}


@dg.asset(
    partitions_def=CELLS,
    deps=[names.FETCHED_BODIES],
    group_name="crawl",
    kinds={"parquet"},
    code_version=CURRENT,
)
def extracted_records(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
    """The links, records and documents of one cell, computed from the archive with no request."""
    crawl, level, shard = names.parse_cell_key(context.partition_key)
    with plain_failures(), home_of(context) as home:
        source = _adopt_present_version(context, home, crawl)
    with asset_context(context, crawl) as crawl_context:
        ledger = crawl_context.home.ledger
        cell = crawl_context.cell(level, shard)
        if cell is None:
            return dg.MaterializeResult(metadata=EMPTY_CELL)
        (cell,) = extract_cells(crawl_context, [cell])
        ledger.cells.mark_reported(cell)
        is_level_done = all(other.state == "extracted" for other in ledger.cells.of(crawl, level))
        is_last = ledger.crawls.level(crawl, level + 1) is None
        if is_level_done and is_last and crawl_context.crawl.driver != "caller":
            following = names.level_key(crawl, level + 1)
            context.instance.add_dynamic_partitions(names.LEVEL_PARTITIONS, [following])
        return dg.MaterializeResult(
            metadata=describe_extraction(crawl_context.store, crawl_context.job, cell) | source,
            data_version=data_version(cell),
        )
