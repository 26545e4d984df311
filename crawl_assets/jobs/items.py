"""The parts of a job that say what to take from a page: items and follow rules."""

import json
import re
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from crawl_assets.jobs.events import EventEntry
from crawl_assets.jobs.fields import WAY_KEYS, ColumnName, FieldEntry, ItemField, check_no_clash
from crawl_assets.jobs.graph import Relation
from crawl_assets.jobs.pipeline import Pipeline
from crawl_assets.jobs.posts import JsonBody
from crawl_assets.jobs.selectors import Glob, JsonPath
from crawl_assets.jobs.sources import Each, Source, as_list, spell_out
from crawl_assets.jobs.topics import TopicVersion
from crawl_assets.jobs.values import Section

TEMPLATES: dict[str, dict[str, dict[str, Any]]] = {
    "article": {
        "title": {},
        "author": {"many": True},
        "published": {"type": "datetime"},
        "published_on": {"type": "date"},
        "text": {},
        "language": {},
        "section": {},
        "image": {"type": "url"},
    },
    "product": {
        "name": {},
        "price": {"type": "decimal"},
        "currency": {},
        "sku": {},
        "brand": {},
        "availability": {},
        "image": {"type": "url"},
    },
}
# The columns of `each: auto`, for an item that names none.
LIST_FIELDS: dict[str, dict[str, Any]] = {
    "title": {},
    "link": {"type": "url"},
    "description": {},
    "date": {"type": "date"},
    "author": {},
    "price": {"type": "decimal"},
    "currency": {},
    "availability": {},
    "image": {"type": "url"},
    "other": {},
}
_FINDING_KEYS = (*WAY_KEYS, "embedded", "attr", "html", "join", "transform")
Globs = Annotated[list[Glob], BeforeValidator(as_list)]


def check_item_name(name: str) -> str:
    if not re.fullmatch(r"[^\W\d_]\w{0,62}", name):
        raise ValueError(
            f"{name!r} cannot name a table: start with a letter, "
            "and use at most 63 letters, digits and _"
        )
    if name.lower().endswith("_latest"):
        raise ValueError(f"{name!r} ends in _latest, which is kept for each item's newest records")
    return name


ItemName = Annotated[str, AfterValidator(check_item_name)]


class Carried(Source):
    """A value that a listing hands to the page that it links to."""

    @model_validator(mode="after")
    def _has_a_way(self) -> Self:
        if not self.selects:
            raise ValueError("a carried value needs css, xpath, json or regex")
        return self


class FollowRule(Source):
    """Picks links on a page, or values from which to make requests.

    If it picks an element that is no link, it takes the links inside. With no selector,
    `pagination: true` picks the next page, and `each: auto` each record's link. `{value}` is
    escaped in a URL, and keeps its JSON type when it stands alone in a body. Assets, refreshes and
    sitemap entries need no rule.
    """

    pagination: bool = Field(False, description="Its links cost no depth and are no trap.")
    match: Globs = Field([], description="The pages that it is used on. Default: all.")
    each: Each = Field(None, description="Uses the rule within each match, such as a row.")
    carry: dict[str, Annotated[Carried, BeforeValidator(spell_out)]] = Field(
        {}, description="Values to hand to the linked page, where `carried` fields take them."
    )
    param: str | None = Field(
        None, min_length=1, description="Asks for this page again, with this parameter set."
    )
    url: str | None = Field(None, min_length=1, description="The URL to ask, with {value} in it.")
    post: JsonBody | None = Field(None, description="A JSON body to POST, with {value} in it.")
    add: int = Field(0, description="Added to the value, to count pages or offsets.")
    when: JsonPath | None = Field(
        None, description="A JSON path that must find something other than false, 0 or empty."
    )

    @model_validator(mode="before")
    @classmethod
    def _from_selector(cls, value: Any) -> Any:
        return spell_out(value)

    @model_validator(mode="after")
    def _leads_somewhere(self) -> Self:
        uses_value = bool(self.param) or "{value}" in json.dumps([self.url, self.post])
        is_found = self.pagination or bool(self.each and self.each.auto)
        if not self.selects and (uses_value or not (self.makes_requests or is_found)):
            raise ValueError(
                "a follow rule needs css, xpath, json or regex, or `each: auto` or `pagination`"
            )
        if self.selects and self.url and not uses_value:
            raise ValueError("`url` needs {value}, to show where the value that is found goes")
        if self.add and not uses_value:
            raise ValueError("`add` needs `param`, or {value} in `url` or `post`")
        return self

    @property
    def makes_requests(self) -> bool:
        return bool(self.param or self.url or self.post is not None)


class ItemOverride(Section):
    """What differs about an item on one host.

    A new way replaces the field's ways, `attr` and `transform`. The type cannot change, since all
    hosts share one table.
    """

    match: Globs | None = Field(None, description="Replaces the item's `match`.")
    each: Each = Field(None, description="Replaces the item's `each`.")
    fields: dict[ColumnName, FieldEntry] = Field(
        {}, description="Adds fields, or changes how the item's own are found."
    )


class Item(Section):
    """A kind of record, and the table that holds it.

    `template: article` gives title, author (a list), published, published_on, text, language,
    section and image. `template: product` gives name, price, currency, sku, brand, availability (a
    schema.org word) and image. Plain prose such as "About us" counts as an article, unless you make
    `published` required.

    With `each: auto` and neither a template nor fields, the columns are title, link, description,
    date, author, price, currency, availability, image and other.

    With no `key`, a record is known by its page's URL and, under `each`, by its link or position.
    Under a template or `each: auto`, a record that only repeats another is rejected as `duplicate`
    when the crawl ends.
    """

    template: Literal["article", "product"] | None = Field(
        None, description="Ready-made fields, for pages of that kind only."
    )
    match: Globs = Field([], description="The pages to read, as globs. Default: all.")
    each: Each = Field(None, description="One record per match. Default: one per page.")
    key: Annotated[list[str], BeforeValidator(as_list)] = Field(
        [], description="The fields that make it the same record in another crawl."
    )
    fields: dict[ColumnName, FieldEntry] = Field({}, description="Its columns, by name.")
    pipeline: Pipeline = Field([], description="Steps that each record passes through.")
    topic: TopicVersion | None = Field(
        None, description="A topic's version, such as climate@7. Records off it are rejected."
    )
    relations: list[Relation] = Field([], description="What each record says of its entities.")
    event: EventEntry = Field(None, description="Also keeps its records in the table `events`.")

    @field_validator("fields")
    @classmethod
    def _inherit_types(
        cls, fields: dict[str, ItemField], info: ValidationInfo
    ) -> dict[str, ItemField]:
        # Done at once, so that the job still means the same with its defaults written out.
        template = _template_fields(info.data.get("template"))
        if (each := info.data.get("each")) and each.auto:
            found = {name for name, field in fields.items() if not field.has_way}
            listed = {name: one for name, one in _fields(LIST_FIELDS).items() if name in found}
        else:
            listed = {}
        return {
            name: _merged((listed | template).get(name), field, name in template)
            for name, field in fields.items()
        }

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if not self.template and not self.fields and not self.is_auto:
            raise ValueError("an item needs `fields` or a `template`, or `each: auto`")
        self.resolved()
        return self

    @property
    def is_auto(self) -> bool:
        return bool(self.each and self.each.auto)

    def resolved(self, override: ItemOverride | None = None) -> "Item":
        """With its template's fields, and a site's changes, spelled out."""
        template = _template_fields(self.template)
        if self.is_auto and template:
            template["link"] = ItemField(type="url")
        fields = template | self.fields or _fields(LIST_FIELDS)
        changes: dict[str, Any] = {"fields": fields}
        if override:
            for name, field in override.fields.items():
                merged = _merged(fields.get(name), field, name in template)
                if name in fields and shape(merged) != shape(fields[name]):
                    raise ValueError(
                        f"the field {name!r} has another type than the item's own. "
                        "All hosts share one table, so give it another name"
                    )
                fields[name] = merged
            if override.match is not None:
                changes["match"] = override.match
            if "each" in override.model_fields_set:
                changes["each"] = override.each
        item = self.model_copy(update=changes)
        if item.template and item.each and not item.is_auto:
            raise ValueError("a template cannot go with `each`, unless that has `auto`")
        check_no_clash(fields)
        _check_resolved(fields)
        return item


def shape(field: ItemField) -> tuple[Any, ...]:
    """What decides a field's columns."""
    inner = {name: shape(one) for name, one in field.fields.items()}
    return field.type, field.entity, field.many, inner


def _template_fields(template: str | None) -> dict[str, ItemField]:
    return _fields(TEMPLATES.get(template or "", {}))


def _fields(keys_of: dict[str, dict[str, Any]]) -> dict[str, ItemField]:
    return {name: ItemField(**keys) for name, keys in keys_of.items()}


def _merged(base: ItemField | None, field: ItemField, is_templates: bool) -> ItemField:
    if base is None:
        return field
    keys = field.model_fields_set | set(_FINDING_KEYS if field.has_way else ())
    changes = {key: getattr(field, key) for key in keys}
    # Behind a selector for one of the template's fields stands the template's value.
    if is_templates and field.selects and not field.fields:
        changes["semantic"] = field.semantic if "semantic" in field.model_fields_set else True
    return base.model_copy(update=changes)


def _check_resolved(fields: dict[str, ItemField]) -> None:
    """What can be judged only once a field has inherited its type."""
    for name, field in fields.items():
        try:
            field.typed_default()
            if field.currency and field.type != "money":
                raise ValueError("`currency` needs `type: money`")
            if field.entity and field.type != "entity":
                raise ValueError("`entity` needs `type: entity`")
            if field.type == "entity" and not field.entity:
                raise ValueError("`type: entity` needs a kind, such as `entity: person`")
            if (field.date_order or field.timezone) and field.type not in ("date", "datetime"):
                raise ValueError("`date_order` and `timezone` need `type: date` or `datetime`")
            _check_resolved(field.fields)
        except ValueError as error:
            raise ValueError(f"in the field {name!r}, {error}") from None
