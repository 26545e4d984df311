"""One record's fields: each way in turn, until one gives a value of the field's type."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from dataclasses import field as default
from itertools import islice
from typing import Any, NamedTuple

from crawl_assets.extract.items.finding import Scope, find, flattened, parts_of
from crawl_assets.extract.items.json_data import NO_DATA
from crawl_assets.extract.items.texts import (
    Exact,
    Machine,
    from_carry,
    marked,
    text_of,
    transformed,
)
from crawl_assets.extract.text import storable
from crawl_assets.jobs.fields import ItemField
from crawl_assets.jobs.items import TEMPLATES

MAX_RAW_CHARS = 500
Way = tuple[str, str, Iterable[Any]]  # its name, its query and its hits


class Origin(NamedTuple):
    """Where a field's value came from."""

    way: str  # css, xpath, json, regex, auto, semantics such as json-ld, carried or default
    query: str  # the selector, or the name that was looked up
    raw: str  # the text as it was found


@dataclass(slots=True)
class Notes:
    """What is learnt on the way to one record. A nested field is named `outer.inner`."""

    template: str | None = None
    template_values: Mapping[str, Any] = default(default_factory=dict)
    origins: dict[str, Origin] = default(default_factory=dict)
    errors: dict[str, dict[str, str]] = default(default_factory=dict)

    def error(self, path: str, raw: str, cause: str) -> None:
        self.errors.setdefault(path, {"raw": raw[:MAX_RAW_CHARS], "cause": cause})


def read_fields(
    fields: Mapping[str, ItemField], scope: Scope, notes: Notes, prefix: str = ""
) -> dict[str, Any]:
    row: dict[str, Any] = {}
    for name, field in fields.items():
        path = prefix + name
        # The commonest field of all is spared the general path, when its first match has text.
        node = (
            (css := field.plain_css) and scope.is_whole and scope.node and scope.node.css_first(css)
        )
        if node and (text := str(text_of(node, field, "text"))) and len(text) < MAX_RAW_CHARS:
            notes.origins.setdefault(path, Origin("css", str(css), text))
            row[name] = text
            continue
        try:
            read = _structs if field.fields else _values
            values = read(name, path, field, scope, notes)
        except TimeoutError:
            notes.error(path, "", "the regular expression ran out of time")
            scope.shared.problem = "regex_timeout"
            values = []
        if field.type == "money":
            amounts = [value and value[0] for value in values]
            row[name] = _cell(amounts, field)
            row[f"{name}_currency"] = _cell([value and value[1] for value in values], field)
        else:
            row[name] = _cell(values, field)
    return row


def missing(fields: Mapping[str, ItemField], row: Mapping[str, Any]) -> list[str]:
    """The required fields that have no value."""
    return [name for name, field in fields.items() if field.required and _is_empty(row[name])]


def _is_empty(value: Any) -> bool:
    return all(one is None for one in value) if isinstance(value, list) else value is None


def _cell(values: list[Any], field: ItemField) -> Any:
    return values if field.many else values[0] if values else None


def _structs(name: str, path: str, field: ItemField, scope: Scope, notes: Notes) -> list[Any]:
    if field.selects:
        way, query, parts = parts_of(field, scope)
    elif members := _members(name, scope):
        way, query, parts = "json", name, [scope.part(member) for member in members]
    else:
        way, query, parts = "fields", "", [scope]
    structs = []
    for part in parts:
        struct = read_fields(field.fields, part, notes, f"{path}.")
        if lacking := missing(field.fields, struct):
            notes.error(f"{path}.{lacking[0]}", "", "required, so an entry was left out")
        elif not all(map(_is_empty, struct.values())):
            structs.append(struct)
            notes.origins.setdefault(path, Origin(way, query, ""))
            if not field.many:
                break
    return structs


def _values(name: str, path: str, field: ItemField, scope: Scope, notes: Notes) -> list[Any]:
    failure: tuple[str, str] | None = None
    for way, query, hits in _ways(name, path, field, scope, notes):
        raws: list[str] = []
        texts = transformed(_texts(hits, field, raws), field.transform, scope.shared)
        if field.join is not None:
            texts = filter(None, [field.join.join(texts)])
        values, error = [], None
        for text in texts if field.many else islice(texts, 1):
            try:
                values.append(_value(text, path, field, scope, notes))
            except ValueError as cause:
                values.append(None)
                error = error or (raws[-1], str(cause))
        if not _is_empty(values):
            raw = " | ".join(raws[:20]) if field.many or field.join is not None else raws[-1]
            notes.origins.setdefault(path, Origin(way, query, raw[:MAX_RAW_CHARS]))
            if error:
                notes.error(path, *error)
            return values
        failure = failure or error
    if failure:  # a default would hide that the page said something else
        notes.error(path, *failure)
        return []
    if field.default is not None:
        notes.origins.setdefault(path, Origin("default", "", str(field.default)))
    defaults = field.typed_default()
    return [(one, field.currency) for one in defaults] if field.type == "money" else defaults


def _texts(hits: Iterable[Any], field: ItemField, raws: list[str]) -> Iterator[str]:
    for hit in hits:
        text = text_of(hit, field, field.type)
        raws.append(hit.raw if isinstance(hit, Settled) else text)
        yield text


class Settled(Exact):
    """A template's value, which has a type already."""

    value: Any
    raw: str


def _value(text: str, path: str, field: ItemField, scope: Scope, notes: Notes) -> Any:
    if field.type in ("text", "entity"):
        return str(text)
    from crawl_assets.extract.items.column_values import fitted, typed

    if isinstance(text, Settled):
        return fitted(text.value)
    return typed(text, field, scope.shared, is_price=(notes.template, path) == ("product", "price"))


def _ways(name: str, path: str, field: ItemField, scope: Scope, notes: Notes) -> Iterator[Way]:
    wants_all = field.many or field.join is not None or bool(field.transform)
    for way, query, hits in find(field, scope, wants_all):
        yield way, query, marked(way, hits)
    if isinstance(field.semantic, str) and field.semantic and scope.entry:
        yield from _by_name(field.semantic, path, field, scope, notes)
    elif isinstance(field.semantic, str) and field.semantic:
        yield from _structured_data(field.semantic, scope)
    elif field.semantic or not field.has_way:
        yield from _by_name(name, path, field, scope, notes)
    if field.carried and scope.page.carry:
        carried = json.loads(scope.page.carry).get(field.carried, ())
        yield "carried", field.carried, map(from_carry, carried)


def _by_name(name: str, path: str, field: ItemField, scope: Scope, notes: Notes) -> Iterator[Way]:
    if scope.entry is not None:
        if field.many and (members := _members(name, scope)):
            yield "json", name, marked("json", members)
        elif (text := scope.entry.lookup(name, field.type)) is not None:
            yield "auto", name, [text]
    elif notes.template and path in TEMPLATES[notes.template]:
        if found := notes.template_values.get(path):
            yield (
                found.source,
                f"{notes.template}.{path}",
                _template_hits(found, path, field, notes),
            )
    elif scope.data is not NO_DATA:
        yield "json", name, marked("json", _members(name, scope))
    elif scope.is_whole:
        yield from _structured_data(name, scope)
    else:  # what the page as a whole says would be wrong for one of its parts
        query = f"[itemprop~={json.dumps(name, ensure_ascii=False)} i]"
        yield "microdata", query, scope.css(query)


def _template_hits(found: Any, path: str, field: ItemField, notes: Notes) -> Iterator[str]:
    own_type = TEMPLATES[notes.template or ""][path].get("type", "text")
    is_reread = field.locale or field.date_order or field.timezone
    for value in found.value if isinstance(found.value, list) else [found.value]:
        if value is None or (is_reread and own_type not in ("text", "url")):
            yield text_of(str(found.raw), field, "text")  # the job knows better how to read it
            continue
        text = value.isoformat() if hasattr(value, "isoformat") else text_of(str(value), field, "")
        if field.type == own_type:
            settled = Settled(text)
            settled.value, settled.raw = value, text_of(str(found.raw), field, "text")
            yield settled
        elif field.type == "money" and (currency := notes.template_values.get("currency")):
            yield Exact(f"{text} {currency.value}")
        else:
            yield Exact(text)


def _members(name: str, scope: Scope) -> list[Any]:
    member = scope.data.get(name) if isinstance(scope.data, dict) else None
    return [] if member is None else scope.shared.capped(flattened([member]))


def _structured_data(name: str, scope: Scope) -> Iterator[Way]:
    if not scope.shared.is_html:
        return
    from crawl_assets.extract.structured_data import structured_data_of

    if found := structured_data_of(scope.page).lookup(name):
        texts = ((Machine if one.machine else str)(storable(str(one.value))) for one in found)
        yield found[0].source, name, texts
