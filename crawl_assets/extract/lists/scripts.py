"""The list in a JSON response, or in the JSON that a page holds for its scripts."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from crawl_assets.extract.convert import Locale, Unconvertible, to_money
from crawl_assets.extract.items.json_data import json_text
from crawl_assets.extract.lists.entry import ROLE_OF, Entry
from crawl_assets.extract.lists.tables import name_for
from crawl_assets.extract.templates.stock_words import state_of
from crawl_assets.extract.text import Machine, storable

MAX_VALUES = 200_000
_FRAME = re.compile(
    r"nav|menu|breadcrumb|facet|filter|footer|header|categor|related|recommend|variant|option|sort"
    r"|countr|currenc|locale|language|images|media|swatch|review|comment|banner|promo|offers|faq",
    re.I,
)
_WRAPPERS = ("node", "item", "attributes", "fields", "product", "_source")
_MAIN_MEMBERS = ("amount", "value", "current", "name", "url", "src", "rendered")
# Platforms that have these members count in cents.
_IN_CENTS = {"compare_at_price", "price_min", "price_cent_amount", "prices_currency_minor_unit"}


def read_json_list(documents: list[Any], *, is_embedded: bool) -> list[Entry]:
    """Among a page's other data, a list must say more than a menu does."""
    best: tuple[float, list[dict[str, Any]]] = (0, [])
    for rows in _arrays(documents, is_embedded):
        sample = [_entry(row) for row in rows[:5]]
        counts = Counter(role for entry in sample for role in entry.roles)
        roles = {role for role, count in counts.items() if count > len(sample) / 2}
        is_record = "title" in roles and (
            "price" in roles
            or ("link" in roles and roles & {"date", "description", "image", "sku"})
        )
        if is_record or not is_embedded:
            score = len(rows) * (1 + len(roles)) * (1 + ("price" in roles))
            best = max(best, (score, rows), key=lambda one: one[0])
    return [_entry(row) for row in best[1]]


def _arrays(documents: list[Any], is_embedded: bool) -> Iterator[list[dict[str, Any]]]:
    stack = list(documents)
    for _ in range(MAX_VALUES):
        if not stack:
            return
        value = stack.pop()
        if isinstance(value, dict):
            members = value.items()
            stack += (
                inner
                for name, inner in members
                if isinstance(inner, dict | list)
                and not (is_embedded and isinstance(inner, list) and _FRAME.search(name))
                and not (is_embedded and re.search("nav|menu|footer|header", name, re.I))
            )
        elif isinstance(value, list):
            rows = [row for row in value if isinstance(row, dict)]
            is_alike = rows and len(rows[0].keys() & rows[-1].keys()) * 2 >= len(rows[0])
            if is_alike and len(rows) > is_embedded:
                yield rows
            if is_embedded or not is_alike:
                stack += rows
                stack += (inner for inner in value if isinstance(inner, list))


def _flat(row: dict[str, Any], prefix: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    for key, value in row.items():
        if key in ("@type", "@context", "__typename"):
            continue
        name = prefix + name_for(key)
        first = value[0] if isinstance(value, list) and value else value
        if isinstance(first, dict) and depth < 3:
            if key in _WRAPPERS:
                yield from _flat(first, prefix, depth + 1)
                continue
            for main in _MAIN_MEMBERS:
                if isinstance(first.get(main), str | int | float):
                    yield name, first[main]
                    break
            yield from _flat(first, f"{name}_", depth + 1)
        elif isinstance(first, str | int | float) and first != "":
            yield name, value


def _entry(row: dict[str, Any]) -> Entry:
    entry = Entry(data=row)
    for name, value in _flat(row):
        if name and name not in entry.named:
            entry.named[name] = Machine(storable(json_text(value)))
            first = value[0] if isinstance(value, list) else value
            if role := ROLE_OF.get(name):
                entry.roles.setdefault(role, Machine(storable(json_text(first))))
    roles, named = entry.roles, entry.named
    if state := roles.pop("availability", None):
        flags = {"true": "InStock", "false": "OutOfStock", "0": "OutOfStock"}
        roles["availability"] = flags.get(state) or state_of(state)
    text = named.get("sale_price") or roles.get("price")
    roles.pop("price", None)
    if text and text.isdecimal() and _IN_CENTS & named.keys():
        named.pop("price", None)
    elif text:
        with suppress(Unconvertible):
            roles["price"], currency = to_money(text, Locale(machine=True))
            roles.setdefault("currency", currency)
    entry.roles = {role: value for role, value in roles.items() if value}
    return entry
