"""What a job's items mean as tables: their columns, and the fingerprint of their meaning."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from crawl_assets.jobs.fields import ItemField, check_no_clash, fields_of_type
from crawl_assets.jobs.graph import PAGE_END
from crawl_assets.jobs.items import FollowRule, Item, shape
from crawl_assets.jobs.model import Job
from crawl_assets.jobs.pipeline import added_fields, column_problems, in_order
from crawl_assets.jobs.plugins import Problem
from crawl_assets.jobs.text import unknown
from crawl_assets.jobs.values import Section

if TYPE_CHECKING:
    import pyarrow as pa

SQL_TYPES = {
    "text": "VARCHAR",
    "url": "VARCHAR",
    "entity": "VARCHAR",
    "integer": "BIGINT",
    "decimal": "DECIMAL(30,10)",
    "money": "DECIMAL(30,10)",
    "boolean": "BOOLEAN",
    "date": "DATE",
    "datetime": "TIMESTAMPTZ",
}


def item_variants(job: Job, item_name: str) -> dict[str | None, Item]:
    """The resolved item for each host that changes it, and under None for all others."""
    item = job.items[item_name]
    variants: dict[str | None, Item] = {None: item.resolved()}
    for host in sorted(job.sites):
        if override := job.sites[host].items.get(item_name):
            variants[host] = item.resolved(override)
    return variants


def record_fields(job: Job, item_name: str) -> dict[str, ItemField]:
    """Every field of the item's table: its template's, its own, then those of sites and steps."""
    fields: dict[str, ItemField] = {}
    for variant in item_variants(job, item_name).values():
        for name, field in variant.fields.items():
            fields.setdefault(name, field)
    return fields | added_fields(job.items[item_name].pipeline)


def uses_graph(job: Job) -> bool:
    return bool(job.graph) or any(
        fields_of_type("entity", record_fields(job, name)) for name in job.items
    )


def columns_of(fields: Mapping[str, ItemField]) -> Iterator[tuple[str, ItemField]]:
    for name, field in fields.items():
        yield name, field
        if field.type == "money":
            yield f"{name}_currency", ItemField(many=field.many)


def record_columns(job: Job, item_name: str) -> dict[str, str]:
    """The item's field columns in order, each with its DuckDB type."""
    return {name: _sql_type(field) for name, field in columns_of(record_fields(job, item_name))}


def _sql_type(field: ItemField) -> str:
    members = ", ".join(
        '"{}" {}'.format(name.replace('"', '""'), _sql_type(inner))
        for name, inner in columns_of(field.fields)
    )
    return (f"STRUCT({members})" if members else SQL_TYPES[field.type]) + "[]" * field.many


def record_schema(job: Job, item_name: str) -> "pa.Schema":
    """The same columns as `record_columns`, for Arrow."""
    import pyarrow as pa

    types = {
        "VARCHAR": pa.string(),
        "BIGINT": pa.int64(),
        "DECIMAL(30,10)": pa.decimal128(30, 10),
        "BOOLEAN": pa.bool_(),
        "DATE": pa.date32(),
        "TIMESTAMPTZ": pa.timestamp("us", "UTC"),
    }

    def members(fields: Mapping[str, ItemField]) -> Iterator[tuple[str, Any]]:
        for name, field in columns_of(fields):
            inner = list(members(field.fields))
            kind = pa.struct(inner) if inner else types[SQL_TYPES[field.type]]
            yield name, pa.list_(kind) if field.many else kind

    return pa.schema(list(members(record_fields(job, item_name))))


def item_fingerprint(job: Job, item_name: str) -> str:
    """Keys at their default are left out, so a key added later leaves fingerprints as they are."""
    meanings = {
        host or "": _item_meaning(job, variant)
        for host, variant in item_variants(job, item_name).items()
    }
    meanings = {host: one for host, one in meanings.items() if not host or one != meanings[""]}
    return hashlib.sha256(_canonical(meanings).encode()).hexdigest()[:16]


def item_specs(job: Job) -> dict[str, str]:
    return {name: item_fingerprint(job, name) for name in job.items}


def _canonical(meaning: Any) -> str:
    return json.dumps(meaning, sort_keys=True, default=str)


def _changed_keys(section: Section, *omit: str) -> dict[str, Any]:
    return section.model_dump(mode="json", by_alias=True, exclude_defaults=True, exclude=set(omit))


def _item_meaning(job: Job, item: Item) -> dict[str, Any]:
    meaning = _changed_keys(item, "event", "fields", "pipeline", "relations")
    if item.pipeline:
        meaning["pipeline"] = [step.meaning() for step in in_order(item.pipeline)]
    for unordered in meaning.keys() & {"match", "key"}:
        meaning[unordered] = sorted(set(meaning[unordered]))
    meaning["fields"] = {name: _field_meaning(job, field) for name, field in item.fields.items()}
    return meaning


def _field_meaning(job: Job, field: ItemField) -> dict[str, Any]:
    meaning = _changed_keys(field, "fields", "min_fill", "default")
    if default := field.typed_default():
        meaning["default"] = default
    if field.fields:
        meaning["fields"] = {name: _field_meaning(job, one) for name, one in field.fields.items()}
    elif not field.has_way:
        meaning["semantic"] = True
    if field.carried:
        sources = {
            _canonical([rule.each and _changed_keys(rule.each), _changed_keys(source)])
            for rule in _follow_rules(job)
            if (source := rule.carry.get(field.carried))
        }
        meaning["carried"] = sorted(sources)
    return meaning


def _follow_rules(job: Job) -> Iterator[FollowRule]:
    yield from job.follow or ()
    for site in job.sites.values():
        yield from site.follow or ()


def item_problems(job: Job) -> list[Problem]:
    """What is wrong between a job's items, sites and follow rules, each being valid alone."""
    problems: list[Problem] = []
    tables: dict[str, str] = {}
    for name in job.items:
        if (other := tables.setdefault(name.lower(), name)) != name:
            problems.append((("items", name), f"{other!r} and {name!r} would name one table"))
        problems += _problems_of_item(job, name)
    return problems or list(_unknown_texts(job))


def _unknown_texts(job: Job) -> Iterator[Problem]:
    if (graph := job.graph) and graph.text:
        known = [
            path for name in job.items for path in fields_of_type("text", record_fields(job, name))
        ]
        for path in graph.text:
            if path not in known:
                yield ("graph", "text"), unknown("field of type text", path, known)


def _problems_of_item(job: Job, item_name: str) -> Iterator[Problem]:
    item = job.items[item_name]
    fields = dict(item.resolved().fields)
    carried = [name for rule in _follow_rules(job) for name in rule.carry]
    yield from _not_carried(item.fields, carried, ("items", item_name))
    for host, site in job.sites.items():
        if override := site.items.get(item_name):
            place = ("sites", host, "items", item_name)
            yield from _not_carried(override.fields, carried, place)
            try:
                for name, field in item.resolved(override).fields.items():
                    if shape(fields.setdefault(name, field)) != shape(field):
                        raise ValueError(f"another site gives the field {name!r} another type")
                check_no_clash(fields)
            except ValueError as error:
                yield place, str(error)
    columns = ["url", *(name for name, _ in columns_of(fields))]
    for name in item.key:
        if name not in columns:
            yield ("items", item_name, "key"), unknown("field", name, columns)
    for steps, cause in column_problems(item.pipeline, dict(columns_of(fields))):
        yield ("items", item_name, "pipeline", *steps), cause
    fields |= added_fields(item.pipeline)
    ends = [*fields_of_type("entity", fields), PAGE_END]
    for at, relation in enumerate(item.relations):
        keys = ("items", item_name, "relations")
        for key in ("subject", "object"):
            if (end := getattr(relation, key)) not in ends:
                yield (*keys, at, key), unknown("field of type entity", end, ends)
        if relation.subject == relation.object == PAGE_END:
            yield (*keys, at), "one end must be a field of type entity"
    if item.event:
        for key, cause in item.event.problems(dict(columns_of(fields))):
            yield ("items", item_name, "event", key), cause


def _not_carried(
    fields: Mapping[str, ItemField], carried: list[str], place: tuple[str, ...]
) -> Iterator[Problem]:
    for name, field in fields.items():
        here = (*place, "fields", name)
        if field.carried and field.carried not in carried:
            cause = unknown("value under a follow rule's `carry`", field.carried, carried)
            yield (*here, "carried"), cause
        yield from _not_carried(field.fields, carried, here)


def topics_named(job: Job) -> list[str]:
    return sorted(set(filter(None, [job.frontier.topic, *(i.topic for i in job.items.values())])))
