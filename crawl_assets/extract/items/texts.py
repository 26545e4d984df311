"""From what a selector hit to text, through the job's transforms."""

from collections.abc import Iterable, Iterator
from typing import Any

from selectolax.lexbor import LexborNode

from crawl_assets.extract.items.finding import Scope, Shared, find
from crawl_assets.extract.items.json_data import json_text
from crawl_assets.extract.text import Exact, Machine, node_text, storable
from crawl_assets.jobs.sources import Source, Transform

MAX_PAGE_CHARS = 64_000_000
_FOR_PROGRAMS = ("content", "datetime", "value", "data-")


def href_of(node: LexborNode) -> str:
    attributes = node.attributes
    return attributes.get("href") or attributes.get("src") or ""


def text_of(hit: Any, source: Source, kind: str) -> str:
    if isinstance(hit, LexborNode):
        return _element_text(hit, source, kind)
    if isinstance(hit, str):
        return hit if isinstance(hit, Machine) else storable(hit.strip())
    return Exact(storable(json_text(hit)))


def _element_text(node: LexborNode, source: Source, kind: str) -> str:
    if source.attr:
        attributes, name = node.attributes, source.attr.lower()
        value = (attributes.get(source.attr) or attributes.get(name) or "").strip()
        if kind == "boolean" and name in attributes and value.lower() in ("", name):
            return Exact("true")  # such as <input checked>
        return Machine(value) if name.startswith(_FOR_PROGRAMS) else value
    if getattr(source, "html", False):
        return node.html or ""
    tag = node.tag
    if tag in ("meta", "input"):
        return Machine((node.attributes.get("content" if tag == "meta" else "value") or "").strip())
    # A transform was written for the text that the user sees.
    if kind != "text" and not source.transform:
        attributes = node.attributes
        if kind == "url":
            stated = href_of(node)
        elif kind in ("date", "datetime"):
            stated = attributes.get("datetime") or ""
        else:
            stated = (attributes.get("value") or "") if tag in ("data", "meter", "progress") else ""
        if stated := (stated or attributes.get("content") or "").strip():
            return Machine(stated)
        if kind == "url" and tag == "a":
            return ""  # its text is no address
    return node_text(node)


def texts_of(
    source: Source, hits: Iterable[Any], scope: Scope, kind: str = "text"
) -> Iterator[str]:
    """The hits' texts, lazily, without the empty ones."""
    texts = (text_of(hit, source, kind) for hit in hits)
    return transformed(texts, source.transform, scope.shared)


def first_texts(source: Source, scope: Scope) -> list[str]:
    """The texts of the first way that has any."""
    for way, _, hits in find(source, scope):
        if texts := list(texts_of(source, marked(way, hits), scope)):
            return texts
    return []


def marked(way: str, hits: Iterable[Any]) -> Iterable[Any]:
    if way != "json":
        return hits
    return (Machine(storable(hit.strip())) if isinstance(hit, str) else hit for hit in hits)


def transformed(texts: Iterable[str], transforms: list[Transform], shared: Shared) -> Iterator[str]:
    for text in texts:
        # Matches may lie inside one another, so their texts can add up to far more than the page.
        shared.text_chars += len(text)
        if shared.text_chars > MAX_PAGE_CHARS:
            shared.problem = "too_large"
            return
        values = [text] if text else []
        for transform in transforms:
            values = [new for old in values for new in _changed(old, transform, shared) if new]
        for value in shared.capped(values):
            yield text if value == text else Exact(value) if isinstance(text, Exact) else value


def _changed(text: str, transform: Transform, shared: Shared) -> list[str]:
    try:
        changed = transform.change(text, shared)
        parts = [changed] if isinstance(changed, str) else changed or []
        return [storable(part.strip()) for part in parts]
    except Exception as error:
        if not transform.plugin_name:
            raise
        raise RuntimeError(f"the transform {transform.plugin_name} failed: {error!r}") from error


def to_carry(text: str) -> Any:
    return {type(text).__name__.lower(): text} if isinstance(text, Machine) else text


def from_carry(value: Any) -> str:
    if isinstance(value, dict):
        return Exact(value["exact"]) if "exact" in value else Machine(value["machine"])
    return str(value)
