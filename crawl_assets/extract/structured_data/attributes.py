"""Microdata and RDFa: the two syntaxes that hang properties on the page's own elements."""

from itertools import islice
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawl_assets.extract.structured_data.nodes import (
    MAX_DEPTH,
    Shown,
    Thing,
    add_property,
    clean,
    short_name,
)
from crawl_assets.extract.text import lineage, node_text
from crawl_assets.web.urls import join_url

MAX_NESTED_TEXTS = 8  # each property's text repeats that of the properties inside it

_LINK_ATTRIBUTES = {
    "a": "href", "link": "href", "area": "href", "img": "src", "audio": "src", "video": "src",
    "source": "src", "iframe": "src", "embed": "src", "object": "data",
}  # fmt: skip
# Sites put these on links, and mean the link's text.
_NAMES = {"name", "author", "creator", "brand", "headline", "title", "articleSection", "keywords"}
_OPENGRAPH = ("og:", "fb:", "article:", "product:", "twitter:", "al:")


class Syntax(NamedTuple):
    source: str
    selector: str
    scope: str
    type: str
    property: str
    identifier: str


MICRODATA = Syntax(
    "microdata", "[itemscope],[itemtype],[itemprop]", "itemscope", "itemtype", "itemprop", "itemid"
)
RDFA = Syntax("rdfa", "[typeof],[property]", "typeof", "typeof", "property", "resource")


class _Place(NamedTuple):
    owner: Thing
    depth: int = 0  # of things
    texts: int = 0  # properties around this place whose text was taken


def read_attributes(tree: LexborHTMLParser, syntax: Syntax, base_url: str) -> list[Thing]:
    """Every item in document order. Properties outside any item go to a last one, with no type."""
    loose: Thing = {"@type": [], "@source": syntax.source}
    outside = _Place(loose)
    things: list[Thing] = []
    places: dict[int, _Place] = {}
    referrers = {
        name: node.mem_id
        for node in (tree.css("[itemref]") if syntax is MICRODATA else [])
        for name in (node.attributes.get("itemref") or "").split()
    }
    scopes: dict[int, Thing] = {}
    borrowed: list[tuple[int, str, str]] = []
    for node in tree.css(f":is({syntax.selector})"):
        attributes = node.attributes
        names = (attributes.get(syntax.property) or "").split()
        if syntax is RDFA:
            names = [name for name in names if not name.startswith(_OPENGRAPH)]
        names = [short for name in names if (short := short_name(name)) and short[0] != "@"]
        is_item = syntax.scope in attributes or syntax.type in attributes
        if not names and not is_item:
            continue
        place = _place_of(node, places, outside)
        value: Thing | str | None = None
        if is_item:
            types = [short_name(name) for name in (attributes.get(syntax.type) or "").split()]
            value = thing = {"@type": types, "@source": syntax.source}
            if identifier := attributes.get(syntax.identifier):
                thing["@id"] = identifier
            if syntax is RDFA and not names and node.parent:
                # RDFa may name the property in `rel`, on the item or on the element around it.
                rel = attributes.get("rel") or node.parent.attributes.get("rel") or ""
                names = [short_name(name) for name in rel.split() if "@" not in name]
            if place.depth >= MAX_DEPTH:
                names, place = [], _Place(loose, 0, place.texts)
            things.append(thing)
            scopes[node.mem_id] = thing
            places[node.mem_id] = _Place(thing, place.depth + 1, place.texts)
        elif names:
            value = _attribute_value(node, attributes, names, base_url)
            if value is None and place.texts < MAX_NESTED_TEXTS:
                value = Shown(node_text(node))
                places[node.mem_id] = place._replace(texts=place.texts + 1)
        for name in names if value else []:
            referrer = _referrer(node, referrers) if referrers else None
            if referrer and isinstance(value, str):
                borrowed.append((referrer, name, value))
            else:
                add_property(place.owner, name, value)
    for referrer, name, text in borrowed:
        add_property(scopes.get(referrer, loose), name, text)
    return [*things, loose] if len(loose) > 2 else things


def _place_of(node: LexborNode, places: dict[int, _Place], outside: _Place) -> _Place:
    """The item around a node. Each element is climbed through once, however many lie under it."""
    climbed = []
    parent = node.parent
    while parent is not None and parent.mem_id not in places:
        climbed.append(parent.mem_id)
        parent = parent.parent
    place = outside if parent is None else places[parent.mem_id]
    places.update(dict.fromkeys(climbed, place))
    return place


def _referrer(node: LexborNode, referrers: dict[str, int]) -> int | None:
    """The item that claims this element, or one close around it, through `itemref`."""
    for around in islice(lineage(node), 4):
        if not around.is_element_node or "itemscope" in around.attributes:
            break
        if around.id in referrers:
            return referrers[around.id]
    return None


def _attribute_value(
    node: LexborNode, attributes: dict[str, str | None], names: list[str], base_url: str
) -> str | None:
    if value := attributes.get("content") or attributes.get("datetime"):
        return clean(value)
    tag = node.tag or ""
    if tag in ("data", "meter", "input") and (value := attributes.get("value")):
        return clean(value)
    if tag == "a" and not _NAMES.isdisjoint(names):
        return None
    link = attributes.get(_LINK_ATTRIBUTES.get(tag, "href")) or attributes.get("resource")
    if tag == "img" and (not link or link.startswith("data:")):
        link = attributes.get("data-src")
    if not link:
        return None
    return link.strip() if link.startswith("http") else join_url(base_url, link) or link
