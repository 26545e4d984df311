"""Telling Dagster of the partitions that the ledger has committed."""

from collections.abc import Iterator

import dagster as dg

from crawl_assets.defs import metadata
from crawl_assets.defs.assets.derived import derived_events
from crawl_assets.defs.partitions import CRAWLS, cell_partition
from crawl_assets.defs.stage_runs import alert_if_impolite, report_level
from crawl_assets.defs.stale import version_tags, wanted_specs
from crawl_assets.engine import names
from crawl_assets.fetch.politeness.audit import ShortGap, audit_cells
from crawl_assets.store.job_versions import load_version
from crawl_assets.store.ledger.cells import Cell
from crawl_assets.store.tables.store import CrawlStore


class Reporter:
    """The ledger notes what has been told, so a later run tells what a killed one did not."""

    def __init__(self, context: dg.OpExecutionContext, store: CrawlStore) -> None:
        self._context = context
        self._store = store
        self._ledger = store.ledger
        store.db.execute("SET threads = 1")  # its queries are small, and the crawl needs the cores
        context.instance.add_dynamic_partitions(str(CRAWLS.name), [store.crawl])

    def _materialised(self, asset: str, partition: str, facts: metadata.Metadata) -> None:
        self._context.log_event(dg.AssetMaterialization(asset, None, facts, partition))

    def catch_up(self) -> Iterator[dg.AssetCheckEvaluation]:
        store, ledger = self._store, self._ledger
        with ledger.read():
            levels = ledger.crawls.unreported_levels(store.crawl)
            cells = ledger.cells.unreported(store.crawl)
        for level in levels:
            if level.planned:
                report_level(self._context, store, level)
        short = audit_cells(store, [cell for cell in cells if cell.reported == "planned"])
        for cell in cells:
            yield from self._report_cell(cell, short[cell.level, cell.shard])
        with ledger.write():
            for level in levels:
                ledger.crawls.mark_reported(level)
            for cell in cells:
                ledger.cells.mark_reported(cell)

    def _report_cell(self, cell: Cell, short: list[ShortGap]) -> Iterator[dg.AssetCheckEvaluation]:
        store, partition = self._store, cell_partition(cell.crawl, cell.level, cell.shard)
        if cell.reported == "planned":
            self._materialised(
                names.FETCHED_BODIES, partition, metadata.describe_fetch(store, cell)
            )
            alert_if_impolite(store.home, cell, short)
            yield dg.AssetCheckEvaluation(
                asset_key=dg.AssetKey(names.FETCHED_BODIES),
                check_name=names.POLITE,
                passed=not short,
                metadata={"short_gaps": dg.MetadataValue.json(short)},
                partition=partition,
            )
        if cell.state == "extracted":
            crawl = self._ledger.crawls.get(cell.crawl)  # `crawl apply` may have changed its job
            job = load_version(self._ledger, crawl.version)
            facts = metadata.describe_extraction(store, job, cell)
            tags = version_tags(self._context.instance, cell, wanted_specs(self._ledger, crawl))
            event = dg.AssetMaterialization(names.EXTRACTED_RECORDS, None, facts, partition, tags)
            self._context.log_event(event)

    def report_finish(self) -> Iterator[dg.AssetCheckEvaluation]:
        crawl = self._ledger.crawls.get(self._store.crawl)
        self._materialised(names.EXPORTS, crawl.crawl, metadata.describe_finish(self._store, crawl))
        for event in derived_events(crawl):
            self._context.log_event(event)
        passed, failures = metadata.describe_drift(crawl)
        yield dg.AssetCheckEvaluation(
            asset_key=dg.AssetKey(names.EXPORTS),
            check_name=names.NO_DRIFT,
            passed=passed,
            metadata=failures,
            partition=crawl.crawl,
        )
