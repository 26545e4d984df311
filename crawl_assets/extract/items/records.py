"""An item's records on one page, each with its key and the notes on how it was found."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple

from crawl_assets.extract.items.fields import Notes, Origin, missing, read_fields
from crawl_assets.extract.items.finding import Scope, parts_of
from crawl_assets.extract.page import Page
from crawl_assets.jobs.fields import ItemField
from crawl_assets.jobs.items import Item
from crawl_assets.jobs.model import Job
from crawl_assets.jobs.posts import post_hash
from crawl_assets.jobs.records import item_fingerprint, item_variants, record_columns
from crawl_assets.jobs.sources import Repeated
from crawl_assets.web.globs import Globs


class Record(NamedTuple):
    item: str
    row: dict[str, Any]
    origins: dict[str, Origin]
    refusal: str | None  # required, key or topic
    lacking: list[str]  # the fields that it was refused for


def reject_text(row: dict[str, Any]) -> str:
    notes = {name: row[name] and json.loads(row[name]) for name in ("_found_by", "_errors")}
    return json.dumps(row | notes, ensure_ascii=False, default=_plain)


class ItemReader:
    """One item, as it applies to one host."""

    def __init__(self, name: str, item: Item, spec: str, columns: list[str]) -> None:
        self.name = name
        self.item = item
        self._match = Globs(item.match)
        self._spec = spec
        self._key = sorted(set(item.key))  # their order is no part of the fingerprint
        self._blank = dict.fromkeys(columns)
        self.reads_json = _reads_json(item)
        self._reads_only_json = not item.each and not item.template and _only_json(item.fields)

    def applies_to(self, url: str) -> bool:
        return not self._match or self._match.matches(url)

    def names(self, url: str) -> bool:
        """Whether its `match` asks for this page, rather than for any."""
        return bool(self._match) and self._match.matches(url)

    def records(self, root: Scope) -> Iterator[Record]:
        item, page = self.item, root.page
        if (found := template_values(item, page)) is None:
            return
        try:
            scopes = places_of(item.each, root)
        except TimeoutError:
            root.shared.problem = "regex_timeout"
            return
        if item.template and item.each and not _are_of_kind(item.template, scopes):
            return
        entries = [scope.entry.roles.get("link") for scope in scopes if scope.entry]
        links = Counter(entries) if entries else {}
        for position, scope in enumerate(scopes, 1):
            notes = Notes(item.template, found)
            row = self._blank | read_fields(item.fields, scope, notes)
            ways = tuple([origin.way for origin in notes.origins.values()])
            is_beside = self._reads_only_json and root.shared.is_html
            if is_beside and not notes.errors and set(ways) <= {"default"}:
                continue  # an item for an API has nothing to say about the pages beside it
            refusal, lacking = "required", missing(item.fields, row)
            link = scope.entry and scope.entry.roles.get("link")
            is_own = link and links[link] == 1 and not self._key
            key = link if is_own else self._key_of(row, page, position)
            if key is None and not lacking:
                refusal, lacking = "key", self._key
            row["_key"], row["_spec"] = key, self._spec
            row["_found_by"] = _found_by(tuple(notes.origins), ways)
            row["_errors"] = json.dumps(notes.errors, ensure_ascii=False) if notes.errors else None
            if lacking:
                row["_missing"] = lacking
            yield Record(self.name, row, notes.origins, refusal if lacking else None, lacking)

    def _key_of(self, row: Mapping[str, Any], page: Page, position: int) -> str | None:
        if not self._key:
            request = f"{page.url}#{post_hash(page.post)}" if page.post else page.url
            return f"{request}#{position}" if self.item.each else request
        return key_text([page.url if name == "url" else row[name] for name in self._key])


@lru_cache(maxsize=1024)
def _found_by(paths: tuple[str, ...], ways: tuple[str, ...]) -> str:
    return json.dumps(dict(zip(paths, ways, strict=True)))


def places_of(each: Repeated | None, root: Scope) -> list[Scope]:
    """The place of each record on a page."""
    if each is None:
        return [root]
    scopes = parts_of(each, root)[2]
    if not each.auto:
        return scopes
    from crawl_assets.extract.lists.find import with_entries

    return with_entries(scopes, root)


def _are_of_kind(template: str, scopes: list[Scope]) -> bool:
    """A list of categories or posts is none of products, and products are no articles."""
    roles = [scope.entry.roles for scope in scopes if scope.entry]
    offered = sum(not one.keys().isdisjoint(("price", "sku", "availability")) for one in roles)
    return offered >= len(roles) / 4 if template == "product" else offered < len(roles) / 2


def key_text(values: list[Any]) -> str | None:
    if all(value is None or value == [] for value in values):
        return None
    if len(values) == 1 and not isinstance(values[0], list | dict | bool):
        return _plain(values[0])
    return json.dumps(values, ensure_ascii=False, sort_keys=True, default=_plain)


def item_readers(job: Job, name: str) -> dict[str | None, ItemReader]:
    """For each host that changes the item, and under None for all others."""
    spec, columns = item_fingerprint(job, name), list(record_columns(job, name))
    variants = item_variants(job, name)
    return {host: ItemReader(name, item, spec, columns) for host, item in variants.items()}


def _plain(value: Any) -> str:
    if isinstance(value, Decimal):
        return f"{value:f}".rstrip("0").rstrip(".")  # it always has ten places
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def template_values(item: Item, page: Page) -> Mapping[str, Any] | None:
    """None if the page is not of the template's kind."""
    if item.each or not item.template:
        return {}
    if item.template == "article":
        from crawl_assets.extract.templates.article import read_article

        return read_article(page)
    from crawl_assets.extract.templates.product import read_product

    return read_product(page)


def _reads_json(item: Item) -> bool:
    """Whether it applies to JSON responses."""

    def has_path(field: ItemField) -> bool:
        return bool(field.json_path) or any(map(has_path, field.fields.values()))

    if item.each:
        return bool(item.each.json_path) or item.each.auto
    return not item.template and any(map(has_path, item.fields.values()))


def _only_json(fields: Mapping[str, ItemField]) -> bool:
    return any(field.json_path for field in fields.values()) and not any(
        field.css or field.xpath or field.regex or field.semantic for field in fields.values()
    )
