"""What is known of a field's right value on a page, and which elements hold that value."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from selectolax.lexbor import LexborNode

from crawl_assets.extract.items.column_values import typed
from crawl_assets.extract.items.fields import Notes, read_fields
from crawl_assets.extract.items.finding import Scope
from crawl_assets.extract.items.texts import texts_of
from crawl_assets.extract.text import UNSEEN, Exact
from crawl_assets.jobs.fields import WAY_KEYS, ItemField
from crawl_assets.jobs.sources import Transform

MAX_TEXT_CHARS = 2_000
MAX_TYPED_CHARS = 80
MAX_AFFIX_CHARS = 30
MAX_ELEMENTS = 20_000
MAX_HOLDERS = 12
_ATTRIBUTES = ("href", "src", "content", "datetime", "value", "title", "alt")


class Way(NamedTuple):
    """How a trained field finds its value."""

    css: str
    attr: str | None = None
    pattern: str | None = None  # takes the value out of a text such as "SKU: K-1"

    def applied_to(self, field: ItemField) -> ItemField:
        """With no other way to fall back on."""
        transform = [Transform(regex=self.pattern)] if self.pattern else field.transform
        keys = {"css": self.css, "attr": self.attr, "transform": transform, "default": None}
        return field.model_copy(update=dict.fromkeys(WAY_KEYS) | {"embedded": None} | keys)


@dataclass
class WorkedExample:
    """The place of one record, and the values that its field should get there."""

    scope: Scope
    values: list[Any]
    is_partial: bool = False  # an example may name only some entries of a list

    def is_met_by(self, found: list[Any]) -> bool:
        if self.is_partial:
            return all(value in found for value in self.values)
        return set(found) == set(self.values)


def comparable(value: Any) -> Any:
    return " ".join(value.split()).casefold() if isinstance(value, str) else value


def values_of(name: str, field: ItemField, scope: Scope, notes: Notes | None = None) -> list[Any]:
    """As a crawl would read them."""
    scope.shared.text_chars = 0  # the limit is for one reading of a page, and this is one of many
    value = read_fields({name: field}, scope, notes or Notes())[name]
    return [one for one in (value if field.many else [value]) if one is not None]


def _converted(text: str, field: ItemField, scope: Scope) -> Any:
    if field.type in ("text", "entity"):
        return comparable(text)
    if field.type != "url" and len(text) > MAX_TYPED_CHARS:
        return None
    try:
        value = typed(text, field, scope.shared, is_price=True)
    except ValueError:
        return None
    return comparable(value[0] if field.type == "money" else value)


def meanings(text: str, field: ItemField, scope: Scope) -> list[Any]:
    """A person may type a value as the page shows it, or as a table would."""
    both = (_converted(spelt, field, scope) for spelt in (text, Exact(text)))
    return [value for value in dict.fromkeys(both) if value is not None]


def holders(worked: WorkedExample, field: ItemField) -> list[tuple[LexborNode, Way, float]]:
    """The elements that give the example's first value: each with how, and at what extra cost."""
    found = list(_holders(worked.scope, worked.values[0], field))
    # A box around the value may hold more than that on another page.
    boxes = {node.parent.mem_id for node, way, _ in found if node.parent and not way.attr}
    found = [(node, way, cost + 2 * (node.mem_id in boxes)) for node, way, cost in found]
    return sorted(found, key=lambda one: one[2])[:MAX_HOLDERS]


def _holders(scope: Scope, value: Any, field: ItemField) -> Iterator[tuple[LexborNode, Way, float]]:
    plain = field.model_copy(update={"attr": None})
    most = 4 * len(value) + 2_000 if isinstance(value, str) else 2_000  # with its white space
    for node in scope.node.css("*")[:MAX_ELEMENTS] if scope.node else ():
        if node.tag in UNSEEN or node.tag in ("html", "head", "body"):
            continue
        # What a reader sees is likelier to stay than a copy of it for search engines.
        cost = 6.0 if node.tag in ("meta", "title", "link") else 0.0
        scope.shared.text_chars = 0
        is_short = len(node.text()) <= most
        texts = list(texts_of(plain, [node], scope, field.type)) if is_short else []
        if field.type == "url" and node.tag != "meta":
            texts = []  # an attribute is named, below
        if any(_converted(text, field, scope) == value for text in texts):
            yield node, Way(""), cost
            continue
        if pattern := texts and not field.transform and _pattern(texts[0], value):
            yield node, Way("", None, pattern), cost + 3
        for name, text in node.attributes.items():
            if text and (name in _ATTRIBUTES or name.startswith("data-")):
                source = field.model_copy(update={"attr": name})
                stated = texts_of(source, [node], scope, field.type)
                if any(_converted(one, field, scope) == value for one in stated):
                    yield node, Way("", name), cost + (0 if field.type == "url" else 3)


def _pattern(text: str, value: Any) -> str | None:
    if not isinstance(value, str) or len(text) > len(value) + 2 * MAX_AFFIX_CHARS:
        return None
    match = re.search(rf"(?<!\w){re.escape(value)}(?!\w)", text, re.IGNORECASE)
    if match is None:
        return None
    before, after = text[: match.start()].strip(), text[match.end() :].strip()
    if max(len(before), len(after)) > MAX_AFFIX_CHARS or re.search(r"\d", before + after):
        return None
    start, end = (re.escape(part).replace("\\ ", " ") for part in (before, after))
    return "^" + (start and start + r"\s*") + "(.+?)" + (end and r"\s*" + end) + "$"
