"""Showing, by Dagster's own means, which cells were extracted before their job's items changed.

Dagster calls a partition stale when the code version of its last materialisation is not its
asset's. An asset has one version, and jobs are many, so the asset's is a constant. A cell that is
behind its job is reported with its fingerprints as its code version.
"""

import hashlib
import json
from collections.abc import Iterable

import dagster as dg

from crawl_assets.defs.partitions import cell_partition
from crawl_assets.engine import names
from crawl_assets.jobs.records import item_specs
from crawl_assets.store.home import Home
from crawl_assets.store.job_versions import load_version
from crawl_assets.store.ledger import Ledger
from crawl_assets.store.ledger.cells import Cell
from crawl_assets.store.ledger.crawls import Crawl

CURRENT = "the job's present items"
CODE_VERSION = "dagster/code_version"
# Each takes a few queries and an event, and `crawl apply` should not take minutes.
MAX_MARKED = 2_000


def wanted_specs(ledger: Ledger, crawl: Crawl) -> dict[str, str]:
    return item_specs(load_version(ledger, crawl.wanted_version))


def data_version(cell: Cell) -> dg.DataVersion:
    made_of = json.dumps([cell.generation, cell.extract_counts.get("specs")], sort_keys=True)
    return dg.DataVersion(hashlib.sha256(made_of.encode()).hexdigest()[:16])


def _latest(instance: dg.DagsterInstance, asset: str, cell: Cell) -> dg.EventLogRecord | None:
    partition = cell_partition(cell.crawl, cell.level, cell.shard)
    wanted = dg.AssetRecordsFilter(dg.AssetKey(asset), asset_partitions=[partition])
    return next(iter(instance.fetch_materializations(wanted, limit=1).records), None)


def _is_behind(cell: Cell, wanted: dict[str, str]) -> bool:
    return bool(cell.extract_counts.get("specs", wanted) != wanted)


def version_tags(
    instance: dg.DagsterInstance, cell: Cell, wanted: dict[str, str]
) -> dict[str, str]:
    """For a materialisation that is reported outside the asset."""
    if not _is_behind(cell, wanted):
        return {}
    specs = cell.extract_counts["specs"]
    fetched = _latest(instance, names.FETCHED_BODIES, cell)
    return {
        CODE_VERSION: " ".join(f"{item}={spec}" for item, spec in specs.items()) or "no items",
        # Without these, Dagster would also say that the partition has a new dependency.
        f"dagster/input_data_version/{names.FETCHED_BODIES}": "INITIAL",
        f"dagster/input_event_pointer/{names.FETCHED_BODIES}": (
            str(fetched.storage_id) if fetched else "NULL"
        ),
    }


def mark_stale(instance: dg.DagsterInstance, home: Home, crawls: Iterable[Crawl]) -> int:
    """Report again each cell that has become stale, or has ceased to be. Gives how many are."""
    shown = set(instance.get_dynamic_partitions(names.CRAWL_PARTITIONS))
    stale = marked = 0
    for crawl in (crawl for crawl in crawls if crawl.crawl in shown and not crawl.evicted):
        if marked >= MAX_MARKED:
            break
        wanted = wanted_specs(home.ledger, crawl)
        for cell in home.ledger.cells.of(crawl.crawl):
            record = _latest(instance, names.EXTRACTED_RECORDS, cell)
            if record is None or (last := record.asset_materialization) is None:
                continue
            marked += 1
            stale += (is_behind := _is_behind(cell, wanted))
            if is_behind != ((last.tags or {}).get(CODE_VERSION, CURRENT) != CURRENT):
                partition = cell_partition(cell.crawl, cell.level, cell.shard)
                why = "Not extracted again: its job's items changed."
                tags = version_tags(instance, cell, wanted)
                instance.report_runless_asset_event(
                    dg.AssetMaterialization(last.asset_key, why, last.metadata, partition, tags)
                )
    return stale
