"""What a crawl did to its job's dataset, as events of the job's own assets."""

from collections.abc import Iterator, Sequence
from typing import Any

import dagster as dg

from crawl_assets.defs.instance.internals import evaluation
from crawl_assets.defs.job_assets.specs import EXPORT, TABLE, export_name, specs_for, tables_of
from crawl_assets.defs.metadata import Metadata, column_schema, sample, shown_columns
from crawl_assets.defs.resource import RunContext
from crawl_assets.errors import InputError
from crawl_assets.store.home import Home
from crawl_assets.store.job_versions import load_version
from crawl_assets.store.ledger.crawls import Crawl
from crawl_assets.store.tables.columns import Table
from crawl_assets.store.tables.store import CrawlStore

CHECKS = {
    "crawled": "The last crawl ended without an error.",
    "drift": "On no host has a field's fill rate fallen sharply, or below its min_fill.",
}


def check_specs(key: dg.AssetKey) -> list[dg.AssetCheckSpec]:
    return [
        dg.AssetCheckSpec(name, asset=key, description=text, blocking=True)
        for name, text in CHECKS.items()
    ]


def _failures(home: Home, crawl: Crawl) -> dict[str, list[str]]:
    """For each check that the crawl was put to."""
    found = {"crawled": [crawl.error] if crawl.error else []}
    if crawl.state == "done":
        found["drift"] = (crawl.summary or {}).get("failed_checks", [])
    return found


def _published(store: CrawlStore, crawl: Crawl, name: str, table: Table) -> Metadata | None:
    summary = crawl.summary or {}
    if crawl.state != "done" or summary.get("failed_checks"):
        return None
    return {
        "dagster/row_count": summary["records"].get(name, summary.get(name, 0)),
        "dagster/column_schema": column_schema(table.public, described=False),
        "sample": sample(store, store.source(table), shown_columns(table)),
        "crawl": crawl.crawl,
    }


def _selected(context: RunContext) -> set[dg.AssetKey | dg.AssetCheckKey]:
    if not context.has_assets_def:
        return set()
    return {*context.selected_asset_keys, *context.selected_asset_check_keys}


def _checks(
    context: RunContext, home: Home, crawl: Crawl, keys: Sequence[dg.AssetKey]
) -> Iterator[Any]:
    selected = _selected(context)
    # In a broad crawl some hosts always fail. That is shown, and blocks nothing.
    is_grave = bool(crawl.error or (crawl.summary or {}).get("failed_checks"))
    severity = dg.AssetCheckSeverity.ERROR if is_grave else dg.AssetCheckSeverity.WARN
    for name, failures in _failures(home, crawl).items():
        passed, facts = not failures, {"crawl": crawl.crawl}
        details: dict[str, Any] = {"severity": severity, "description": "\n".join(failures) or None}
        for key in keys:
            if (check := dg.AssetCheckKey(key, name)) in selected:
                yield dg.AssetCheckResult(
                    passed=passed, asset_key=key, check_name=name, metadata=facts, **details
                )
            else:
                yield evaluation(context.instance, check, passed, facts, **details)


def _last_ended(home: Home, job: str) -> Crawl | None:
    return next(iter(home.ledger.crawls.all(job=job, states=["done", "failed"])), None)


def last_checks(context: RunContext, home: Home, job: str) -> Iterator[Any]:
    """The checks alone are not worth a crawl, so they repeat what the last one found."""
    if (crawl := _last_ended(home, job)) is None:
        raise InputError(f"No crawl of {job} has ended, so there is nothing to check.")
    keys = sorted({check.asset_key for check in context.selected_asset_check_keys})
    yield from _checks(context, home, crawl, keys)


def _delivered(crawl: Crawl, specs: Sequence[dg.AssetSpec]) -> Iterator[dg.AssetMaterialization]:
    keys = {spec.metadata[EXPORT]: spec.key for spec in specs if EXPORT in spec.metadata}
    for export in (crawl.summary or {}).get("exports", []):
        if key := keys.get(export_name(export["table"], export["format"])):
            facts = {"dagster/row_count": export["rows"], "dagster/uri": export["to"]}
            yield dg.AssetMaterialization(key, metadata=facts | {"crawl": crawl.crawl})


def job_events(context: RunContext, store: CrawlStore, crawl: Crawl) -> Iterator[Any]:
    """Of a crawl that has ended, whichever run ended it. An older crawl no longer speaks for it."""
    job = load_version(store.ledger, crawl.version)
    specs, selected, tables = specs_for(context, job), _selected(context), tables_of(job)
    last = _last_ended(store.home, crawl.job)
    if last and last.crawl != crawl.crawl and not selected & {spec.key for spec in specs}:
        return
    keys = {spec.metadata[TABLE]: spec.key for spec in specs if TABLE in spec.metadata}
    has_published = False
    for name, key in keys.items():
        if name in tables and (facts := _published(store, crawl, name, tables[name])):
            has_published = True
            if key in selected:
                yield dg.MaterializeResult(asset_key=key, metadata=facts)
            else:
                yield dg.AssetMaterialization(key, metadata=facts)
    if has_published:
        yield from _delivered(crawl, specs)
    yield from _checks(context, store.home, crawl, list(keys.values()))
