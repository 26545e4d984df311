"""What a crawl did to its job's dataset, as events of the job's own assets."""

from collections.abc import Iterator, Sequence
from typing import Any

import dagster as dg

from crawl_assets.defs.instance.internals import evaluation
from crawl_assets.defs.job_assets.specs import EXPORT, TABLE, export_name, specs_for, tables_of
from crawl_assets.defs.metadata import Metadata, column_schema, sample, shown_columns
from crawl_assets.defs.resource import RunContext
from crawl_assets.errors import InputError
from crawl_assets.export.dataset.results import CHECK_NAMES, Check, checks_of, published_rows
from crawl_assets.store.home import Home
from crawl_assets.store.job_versions import load_version
from crawl_assets.store.ledger.crawls import Crawl
from crawl_assets.store.tables.columns import Table
from crawl_assets.store.tables.current import current_dataset
from crawl_assets.store.tables.store import CrawlStore
from crawl_assets.store.tables.stored import URLS

CHECKS = {
    "crawled": "The last crawl ended without an error.",
    "unreadable": "On no host were more of the known pages unreadable than `checks` allows.",
    "removed": "On no host would more pages or records go at once than `checks` allows.",
    "drift": "On no host has a field's fill rate fallen sharply, or below its min_fill.",
}
MAX_CHECKS_READ = 1000
MAX_MESSAGES = 5


class _CheckSpec(dg.AssetCheckSpec):
    def get_python_identifier(self) -> str:
        """Dagster's own would give the check `removed` of `ad` the output of `ad_removed`."""
        return f"check_{self.name}__of__{self.asset_key.to_python_identifier()}"


def check_specs(key: dg.AssetKey) -> list[dg.AssetCheckSpec]:
    return [
        _CheckSpec(name, asset=key, description=text, blocking=True)
        for name, text in CHECKS.items()
    ]


def _failures(crawl: Crawl, checks: Sequence[Check]) -> dict[str, list[str]]:
    """For each check that the crawl was put to."""
    found = {"crawled": [crawl.error] if crawl.error else []}
    for name in CHECK_NAMES:
        messages = [check.message for check in checks if check.name == name and not check.passed]
        if messages or crawl.state == "done":
            found[name] = messages[:MAX_MESSAGES]
    return found


def _about(table: str, checks: Sequence[Check]) -> list[Check]:
    """One item's drift says nothing against another item, or the documents."""
    return [c for c in checks if c.name != "drift" or c.passed or table in c.drifted_items]


def _has_good_host(checks: Sequence[Check], table: str) -> bool:
    """When every host failed its checks, what little came must start nothing downstream."""
    failed = {check.host for check in _about(table, checks) if not check.passed}
    is_cut_short = len(checks) == MAX_CHECKS_READ
    return is_cut_short or (None not in failed and any(c.host not in failed for c in checks))


def _row_counts(crawl: Crawl) -> dict[str, int]:
    """Of the tables that the crawl gave something to."""
    return published_rows(crawl) | {URLS.name: (crawl.summary or {})["urls"]}


def _described(store: CrawlStore, crawl: Crawl, table: Table, count: int) -> Metadata:
    if table is URLS:
        rows = store.source(URLS)
    else:
        rows = current_dataset(store.ledger, store.home.lake, crawl.job).rows(table)
    return {
        "dagster/row_count": count,
        "dagster/column_schema": column_schema(table.public, described=False),
        "sample": sample(store, rows, shown_columns(table)),
        "crawl": crawl.crawl,
    }


def _selected(context: RunContext) -> set[dg.AssetKey | dg.AssetCheckKey]:
    if not context.has_assets_def:
        return set()
    return {*context.selected_asset_keys, *context.selected_asset_check_keys}


def _checks(
    context: RunContext, crawl: Crawl, checks: Sequence[Check], keys: Sequence[dg.AssetKey]
) -> Iterator[Any]:
    selected = _selected(context)
    # In a broad crawl some hosts always fail. That is shown, and blocks nothing.
    is_grave = crawl.health == "unhealthy"
    severity = dg.AssetCheckSeverity.ERROR if is_grave else dg.AssetCheckSeverity.WARN
    for key in keys:
        for name, failures in _failures(crawl, _about(key.path[-1], checks)).items():
            passed, facts = not failures, {"crawl": crawl.crawl}
            # The UI reads this as Markdown, and a page's URL in it must not become an image.
            text = "\n".join(failures).replace("](", "]\\(")
            details: dict[str, Any] = {"severity": severity, "description": text or None}
            if (check := dg.AssetCheckKey(key, name)) in selected:
                yield dg.AssetCheckResult(
                    passed=passed, asset_key=key, check_name=name, metadata=facts, **details
                )
            else:
                yield evaluation(context.instance, check, passed, facts, **details)


def last_checks(context: RunContext, home: Home, job: str) -> Iterator[Any]:
    """The checks alone are not worth a crawl, so they repeat what the last one found."""
    if not (ended := home.ledger.crawls.all(job=job, states=["done", "failed"], limit=1)):
        raise InputError(f"No crawl of {job} has ended, so there is nothing to check.")
    keys = sorted({check.asset_key for check in context.selected_asset_check_keys})
    yield from _checks(context, ended[0], checks_of(home, ended[0].crawl), keys)


def _delivered(
    crawl: Crawl, specs: Sequence[dg.AssetSpec], held: set[dg.AssetKey]
) -> Iterator[dg.AssetMaterialization]:
    specs = [spec for spec in specs if held.isdisjoint(dep.asset_key for dep in spec.deps)]
    keys = {spec.metadata[EXPORT]: spec.key for spec in specs if EXPORT in spec.metadata}
    for export in (crawl.summary or {}).get("exports", []):
        if key := keys.get(export_name(export["table"], export["format"])):
            facts = {"dagster/row_count": export["rows"], "dagster/uri": export["to"]}
            yield dg.AssetMaterialization(key, metadata=facts | {"crawl": crawl.crawl})


def job_events(context: RunContext, store: CrawlStore, crawl: Crawl) -> Iterator[Any]:
    """Of a crawl that has ended, whichever run ended it. An older crawl no longer speaks for it."""
    job = load_version(store.ledger, crawl.version)
    specs, selected, tables = specs_for(context, job), _selected(context), tables_of(job)
    done = store.ledger.crawls.all(job=crawl.job, states=["done"], limit=1)
    is_own_step = any(spec.key in selected for spec in specs)
    if not specs or (done and done[0].started_at > crawl.started_at and not is_own_step):
        return
    checks = checks_of(store.home, crawl.crawl, MAX_CHECKS_READ)
    counts = {
        name: count
        for name, count in (_row_counts(crawl) if crawl.state == "done" else {}).items()
        if name in tables and (crawl.health == "healthy" or _has_good_host(checks, name))
    }
    keys = {spec.metadata[TABLE]: spec.key for spec in specs if TABLE in spec.metadata}
    for name, key in keys.items():
        if name in counts:
            facts = _described(store, crawl, tables[name], counts[name])
            if key in selected and isinstance(context, dg.AssetExecutionContext):
                # On the result, the sample would be stored a second time, with the step's output.
                context.add_asset_metadata(facts, asset_key=key)
                yield dg.MaterializeResult(asset_key=key)
            else:
                yield dg.AssetMaterialization(key, metadata=facts)
    if counts:
        held = {key for name, key in keys.items() if name in tables and name not in counts}
        yield from _delivered(crawl, specs, held)
    yield from _checks(context, crawl, checks, list(keys.values()))
