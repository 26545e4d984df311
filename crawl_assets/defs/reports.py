"""The translator: what the ledger has committed, as Dagster's events."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from crawl_assets.defs import metadata
from crawl_assets.defs.instance.internals import evaluation
from crawl_assets.defs.job_assets.events import job_events
from crawl_assets.defs.job_assets.specs import TABLE
from crawl_assets.defs.partitions import CELLS, cell_partition, list_level, report_empty_cells
from crawl_assets.defs.resource import RunContext
from crawl_assets.defs.stale import version_tags, wanted_specs
from crawl_assets.engine import names
from crawl_assets.errors import CrawlError
from crawl_assets.export.derived.registry import built_for, derived_named
from crawl_assets.fetch.politeness.audit import ShortGap, audit_cells
from crawl_assets.store.home import Home
from crawl_assets.store.job_versions import load_version
from crawl_assets.store.ledger.cells import Cell
from crawl_assets.store.ledger.crawls import Crawl, Level
from crawl_assets.store.tables.pending import pending
from crawl_assets.store.tables.store import CrawlStore


def alert_if_impolite(home: Home, cell: Cell, short_gaps: list[ShortGap]) -> None:
    if short_gaps:
        text = f"The check `polite` failed for {cell}: {short_gaps[0]['host']} was asked too soon."
        place = names.cell_key(cell.crawl, cell.level, cell.shard)
        home.ledger.outbox.alert(place, "check.failed", text, cell.crawl, check=names.POLITE)


def require_healthy(crawl: Crawl) -> None:
    if failed := (crawl.summary or {}).get("failed_checks"):
        advice = "To accept a change from here, launch the job's assets with `accept: true`."
        raise CrawlError("\n".join([f"{crawl.crawl} failed its checks.", *failed, advice]))


def _has_shared_assets(context: RunContext) -> bool:
    """A project that took only a job's definitions may have other uses for their keys."""
    if not context.has_assets_def or not any(TABLE in s.metadata for s in context.assets_def.specs):
        return True
    graph, key = context.job_def.asset_layer.asset_graph, dg.AssetKey(names.EXTRACTED_RECORDS)
    return graph.has(key) and graph.get(key).partitions_def == CELLS


class Reporter:
    """The ledger notes what has been told, so a later run tells what a killed one did not."""

    def __init__(self, context: RunContext, store: CrawlStore) -> None:
        self._context = context
        self._store = store
        self._ledger = store.ledger
        self._shows_partitions = _has_shared_assets(context)

    def _materialised(self, asset: str, partition: str, facts: metadata.Metadata) -> None:
        self._context.log_event(dg.AssetMaterialization(asset, None, facts, partition))

    def catch_up(self) -> Iterator[dg.AssetCheckEvaluation]:
        store, ledger = self._store, self._ledger
        with ledger.read():
            levels = ledger.crawls.unreported_levels(store.crawl)
            cells = ledger.cells.unreported(store.crawl)
            # Groups may still add to a level. Its cells are told meanwhile, so its key is listed.
            is_split = any(level.is_in_parts for level in levels)
            first_open = pending(store.home, store.crawl).open_level if is_split else None
        growing = {
            one.level for one in levels if first_open is not None and one.level >= first_open
        }
        levels = [level for level in levels if level.level not in growing]
        if not (levels or cells):
            return
        store.db.execute("SET threads = 1")  # its queries are small, and the crawl needs the cores
        for level in levels:
            if level.planned and self._shows_partitions:
                self.report_level(level)
        for number in growing & {cell.level for cell in cells} if self._shows_partitions else ():
            list_level(self._context.instance, store.home, store.crawl, number)
        short = audit_cells(store, [cell for cell in cells if cell.reported == "planned"])
        for cell in cells:
            gaps = short[cell.level, cell.shard]
            alert_if_impolite(store.home, cell, gaps)
            if self._shows_partitions:
                yield from self._report_cell(cell, gaps)
        with ledger.write():
            for level in levels:
                ledger.crawls.mark_reported(level)
            for cell in cells:
                ledger.cells.mark_reported(cell)

    def report_level(self, level: Level) -> None:
        report_empty_cells(self._context, self._store.home, level.crawl, level.level)
        key = names.level_key(level.crawl, level.level)
        self._materialised(names.FRONTIER_LEVEL, key, metadata.describe_level(self._store, level))

    def _report_cell(self, cell: Cell, short: list[ShortGap]) -> Iterator[dg.AssetCheckEvaluation]:
        store, partition = self._store, cell_partition(cell.crawl, cell.level, cell.shard)
        instance = self._context.instance
        if cell.reported == "planned":
            facts = metadata.describe_fetch(store, cell)
            self._materialised(names.FETCHED_BODIES, partition, facts)
            check = dg.AssetCheckKey(dg.AssetKey(names.FETCHED_BODIES), names.POLITE)
            gaps = {"short_gaps": dg.MetadataValue.json(short)} if short else {}
            yield evaluation(instance, check, not short, gaps, partition=partition)
        if cell.state == "extracted":
            crawl = self._ledger.crawls.get(cell.crawl)  # `crawl apply` may have changed its job
            job = load_version(self._ledger, crawl.version)
            facts = metadata.describe_extraction(store, job, cell)
            tags = version_tags(instance, cell, wanted_specs(self._ledger, crawl))
            event = dg.AssetMaterialization(names.EXTRACTED_RECORDS, None, facts, partition, tags)
            self._context.log_event(event)

    def report_derived(self, crawl: Crawl, *, feeding_exports: bool) -> None:
        for name, counts in built_for(crawl).items():
            if derived_named(name).feeds_exports == feeding_exports:
                self._materialised(name, crawl.crawl, metadata.describe_derived(crawl.job, counts))

    def report_finish(self, crawl: Crawl) -> Iterator[dg.AssetCheckEvaluation]:
        """Only a crawl that is done gets a key: a missing one would hold back all below it."""
        instance = self._context.instance
        instance.add_dynamic_partitions(names.CRAWL_PARTITIONS, [crawl.crawl])
        self.report_derived(crawl, feeding_exports=True)
        self._materialised(names.EXPORTS, crawl.crawl, metadata.describe_finish(self._store, crawl))
        self.report_derived(crawl, feeding_exports=False)
        check = dg.AssetCheckKey(dg.AssetKey(names.EXPORTS), names.NO_DRIFT)
        yield evaluation(instance, check, *metadata.describe_drift(crawl), partition=crawl.crawl)

    def report_end(self, crawl: Crawl) -> Iterator[Any]:
        if crawl.state == "done" and self._shows_partitions:
            yield from self.report_finish(crawl)
        yield from job_events(self._context, self._store, crawl)

    def conclude(self, end: dict[str, Any]) -> Iterator[Any]:
        """`end` is the journal's last line. Fails a run whose crawl did not pass its checks."""
        crawl = self._ledger.crawls.get(self._store.crawl)
        is_ok, is_crawling = end["status"] == "ok", end.get("pipeline") == "crawl"
        has_published = "publish_s" in end and (is_ok or crawl.state == "failed")
        if has_published or (is_crawling and crawl.state == "failed"):
            yield from self.report_end(crawl)
        elif is_ok and "export_s" in end and crawl.state == "done" and self._shows_partitions:
            yield from self.report_finish(crawl)
        if is_crawling and is_ok and has_published:
            require_healthy(crawl)
