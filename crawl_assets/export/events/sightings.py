"""A crawl's records as rows of `events`, before they are compared with what is known."""

import json
from collections.abc import Mapping

from crawl_assets.jobs.events import Event
from crawl_assets.jobs.fields import ItemField
from crawl_assets.jobs.model import Job
from crawl_assets.jobs.records import columns_of, record_columns, record_fields
from crawl_assets.store.tables.columns import TIME, Column, as_text
from crawl_assets.store.tables.outcomes import HOST_OF
from crawl_assets.store.tables.records import record_table
from crawl_assets.store.tables.store import CrawlStore
from crawl_assets.store.tables.stored import FILL_RATES
from crawl_assets.store.warehouse import identifier, literal, literal_list


def _json_object(columns: list[Column]) -> str:
    """Joined as text, since json_object would round a long decimal."""
    members = []
    for column in columns:
        is_number = column.type.startswith("DECIMAL") and not column.type.endswith("]")
        value = as_text(column) if is_number or column.type == TIME else identifier(column.name)
        text = value if is_number else f"to_json({value})::VARCHAR"
        name = json.dumps(column.name, ensure_ascii=False)
        members.append(f"{literal(name + ':')} || coalesce({text}, 'null')")
    return f"'{{' || array_to_string([{', '.join(members)}]::VARCHAR[], ',') || '}}'"


def _tags(event: Event, fields: Mapping[str, ItemField], types: Mapping[str, str]) -> str:
    lists = [f"{literal_list(event.tags)}::VARCHAR[]"]
    for name, field in columns_of(fields):
        is_entity = field.type == "entity"
        if is_entity or name in event.tag_fields:
            values = identifier(name) if field.many else f"[{identifier(name)}]"
            prefix = literal(f"{field.entity}:" if is_entity else "")
            text = as_text(Column("tag", types[name].removesuffix("[]")))
            lists.append(f"list_transform({values}, lambda tag: {prefix} || {text})")
    return f"list_sort(list_distinct(flatten([{', '.join(lists)}])))"


def _records(store: CrawlStore, job: Job, item: str) -> str:
    """In the item's present types, without those of a host whose drift is being held back."""
    types = record_columns(job, item)
    casts = (f"TRY_CAST({identifier(n)} AS {kind}) AS {identifier(n)}" for n, kind in types.items())
    held = f"""
        SELECT host FROM {store.source(FILL_RATES)}
        WHERE item = {literal(item)} AND kept_from NOT NULL"""
    return f"""(
        SELECT url, fetched_at, _key, {", ".join(casts)}
        FROM {store.source(record_table(item, types))} r
        WHERE {HOST_OF.format("r.url")} NOT IN ({held})
    )"""


def _of_item(store: CrawlStore, job: Job, item: str, event: Event) -> str:
    fields, types = record_fields(job, item), record_columns(job, item)
    kept = list(types)
    if event.fields is not None:  # a price brings its currency
        wanted = {name: field for name, field in fields.items() if name in event.fields}
        kept = [name for name in types if name in {*event.fields, *dict(columns_of(wanted))}]
    values = _json_object([Column(name, types[name]) for name in kept])
    stated = f"{identifier(event.time) if event.time else 'NULL'}::TIMESTAMPTZ"
    # A place in a list says nothing of which event it is, since new entries push old ones down.
    identity = "fields" if job.items[item].each and not job.items[item].key else "key"
    occasion = "if(stated, NULL, epoch_us(fetched_at))" if event.when == "seen" else "NULL"
    return f"""
        SELECT * EXCLUDE (stated_at), coalesce(stated_at, fetched_at) AS time,
            md5(json_array(job, name, {identity}, epoch_us(stated_at))) AS series,
            md5(series || epoch_us(time)) AS event,
            md5(json_array(fields, tags, {occasion})) AS digest
        FROM (
            SELECT {literal(job.name)} AS job, {literal(event.name or item)} AS name,
                {literal(item)} AS item, {literal(store.crawl)} AS crawl, *,
                stated_at NOT NULL AS stated
            FROM (
                SELECT _key, url, fetched_at, {stated}, {values},
                    {_tags(event, fields, types)}
                FROM {_records(store, job, item)}
            ) r(key, url, fetched_at, stated_at, fields, tags)
        )"""


def sightings(store: CrawlStore, job: Job) -> str | None:
    """One row for each series, the same one in every crawl. None if no item is an event."""
    parts = [_of_item(store, job, name, one.event) for name, one in job.items.items() if one.event]
    if not parts:
        return None
    return f"""(
        FROM ({" UNION ALL BY NAME ".join(parts)})
        QUALIFY row_number() OVER (PARTITION BY series ORDER BY item, url, digest) = 1
    )"""
