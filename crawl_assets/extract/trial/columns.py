"""The fields that a list's records have, each with a name and a type."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any

from crawl_assets.extract import convert
from crawl_assets.extract.convert import Locale, Unconvertible
from crawl_assets.extract.items.json_data import NO_DATA
from crawl_assets.extract.lists.entry import ROLE_OF, ROLES, Entry
from crawl_assets.extract.text import Machine
from crawl_assets.jobs.fields import BUILT_IN_COLUMNS
from crawl_assets.jobs.items import LIST_FIELDS

MAX_FIELDS, MAX_KEY_FIELDS = 30, 3
IDS = ("link", "id", "sku")
_NUMBER = re.compile(r"[-−+]?(?!0\d)\d[\d.,'’\s]*")
_COUNT = re.compile(r"\d[\d,]* ([^\W\d_]{3,})")
_AMOUNT = re.compile(r"(?:\S{1,3} ?)?\d[\d.,'’\s]*(?: ?\S{1,3})?")
# Digits that are a name, and no quantity.
_CODE = re.compile(r"(?:^|_)(?:id|code|zip|postcode|phone|tel|fax|sku|upc|ean|isbn|version)(?:_|$)")
_NO_VALUE = {"-", "–", "—", "n/a", "N/A", "?"}


def fields_of(entries: Sequence[Entry], locale: Locale) -> dict[str, dict[str, Any]]:
    """As a job writes them."""
    first = entries[0]
    is_row = first.is_row
    is_named_by_site = is_row or first.data is not NO_DATA
    roles = Counter(role for entry in entries for role in entry.roles)
    names = Counter(name for entry in entries for name in entry.named)
    fields: dict[str, dict[str, Any]] = {}
    for role in ("link",) if is_row else ROLES:
        # Many shops mark only what is sold out.
        if roles[role] >= (1 if role == "availability" else 0.25 * len(entries)):
            fields[role] = dict(LIST_FIELDS.get(role, {}))
    dates = {entry.roles.get("date") for entry in entries}
    if "price" in fields and len(dates) <= len(entries) / 2:
        fields.pop("date", None)  # a day of delivery
    elif "date" in fields and _type_of("date", list(filter(None, dates)), locale) == "datetime":
        fields["date"] = {"type": "datetime"}
    for name, count in names.items():
        texts = [entry.named[name] for entry in entries if name in entry.named]
        is_said = name in fields or (not is_row and ROLE_OF.get(name) in fields)
        is_said = is_said or (first.data is not NO_DATA and _is_a_part(name, entries, fields))
        is_named = is_named_by_site and not name.startswith("column_")
        tells_apart = is_named or (len(set(texts)) > 1 and count >= len(entries) / 2)
        if tells_apart and not is_said and len(fields) < MAX_FIELDS:
            keys = {"type": kind} if (kind := _type_of(name, texts, locale)) else {}
            if name in BUILT_IN_COLUMNS or name.endswith("_currency"):
                fields[f"{name}_value"] = keys | {"semantic": name}
            else:
                fields[name] = keys or ({"type": "text"} if name in LIST_FIELDS else {})
    return {
        name: fields[name] for name in sorted(fields, key=lambda name: is_row and name == "link")
    }


def key_of(
    entries: Sequence[Entry], fields: dict[str, dict[str, Any]], *, has_more: bool
) -> list[str]:
    """The fields that tell these records apart, and are likely to on the pages that follow."""
    columns = {name: [entry.lookup(name, "text") for entry in entries] for name in fields}
    full = [name for name, values in columns.items() if all(values)]
    naming = [
        name
        for name in full
        if name not in ("availability", "currency", "image")
        and (fields[name].get("type", "text") in ("text", "date", "datetime") or name == "year")
    ]
    # A namesake may come on a page that was not read.
    starts = (naming[:size] for size in range(1 + has_more, MAX_KEY_FIELDS + 1))
    for key in (*([name] for name in IDS if name in full), *starts):
        if len(set(zip(*map(columns.__getitem__, key), strict=True))) == len(entries):
            return key
    return []


def _is_a_part(name: str, entries: Sequence[Entry], fields: Collection[str]) -> bool:
    """Whether it is the member that gives its object's value, as `price.amount` does."""
    whole = name.rpartition("_")[0]
    is_given = whole in fields or ROLE_OF.get(whole) in fields
    return is_given and all(one.named.get(name) == one.named.get(whole) for one in entries)


def _type_of(name: str, texts: list[str], locale: Locale) -> str | None:
    """One that every value fits."""
    texts = [text for text in texts if text not in _NO_VALUE]

    def all_are(read: Callable[[str, Locale], Any]) -> bool:
        try:
            own = (replace(locale, machine=isinstance(text, Machine)) for text in texts)
            return all(value is not None for value in map(read, texts, own))
        except Unconvertible:
            return False

    if not texts or _CODE.search(name) or max(map(len, texts)) > 40:
        return None
    if all(map(_NUMBER.fullmatch, texts)):
        is_whole = all_are(convert.to_integer) and not any(
            re.search(r"[.,]\d\d?$", t) for t in texts
        )
        return "integer" if is_whole else "decimal" if all_are(convert.to_decimal) else None
    counts = map(_COUNT.fullmatch, texts)
    if all(count and count[1].lower().rstrip("s") in name for count in counts):
        return "integer" if all_are(convert.to_integer) else None  # `3 beds`, under `beds`
    if all(map(_AMOUNT.fullmatch, texts)) and all_are(lambda *text: convert.to_money(*text)[1]):
        return "money"
    if all_are(convert.to_date):
        is_timed = any(re.search(r"\d:\d\d", text) for text in texts)
        return "datetime" if is_timed and all_are(convert.to_datetime) else "date"
    return "boolean" if all_are(convert.to_boolean) else None
