"""CSS selectors that could stand for an element, each with a cost: the lower, the sturdier."""

import re
from collections.abc import Iterator
from itertools import combinations, islice

from selectolax.lexbor import LexborNode

from crawl_assets.extract.text import node_text

MAX_ANCESTORS = 6
MAX_CLASSES = 6
MAX_LABEL_CHARS = 30
POSITION_COST = 12.0
Costed = tuple[str, float]

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,60}")
_PLAIN_VALUE = re.compile(r"[\w:./ -]{1,60}")
_FROM_A_TOOL = re.compile(r"(?:css|sc|jsx|svelte|emotion|astro|ng|jss|styled|tw)-|_")
# As CSS modules make them: Price_amount__3xK9a.
_WITH_A_HASH = re.compile(r"([A-Za-z][A-Za-z-]*_[A-Za-z_-]*?(?:__|--))[\w-]{4,10}")
_BEFORE_TAX = re.compile(r"\b(?:ex|excl\w*|without)\W+(?:tax|vat)", re.IGNORECASE)
_LOOKS = re.compile(
    r"-?(?:[mp][trblxy]?|w|h|col|row|text|font|bg|d|flex|grid|gap|float|pull|align|items|justify|"
    r"border|rounded|is|has|clearfix|left|right|center|bold|small|large|hidden|active|odd|even|"
    r"first|last|block|inline|relative|absolute|container|wrapper|inner)(?:-.*)?"
)
_NAMING_ATTRIBUTES = {
    "itemprop": 1.0, "data-testid": 1.5, "data-test": 1.5, "data-test-id": 1.5, "data-qa": 1.5,
    "data-cy": 1.5, "property": 2.0, "data-field": 2.0, "data-role": 2.5, "rel": 2.5, "name": 2.5,
    "role": 4.0,
}  # fmt: skip
_TAG_COSTS = {"h1": 2.5, "time": 3.5, "main": 3.0, "article": 3.0, "div": 8.0, "span": 8.0}


def is_generated(name: str) -> bool:
    """Whether a build tool or a database made it up, so that it will not last."""
    if _FROM_A_TOOL.match(name) or re.search(r"\d{2}|\d[A-Za-z]|[A-Za-z]{2}\d", name):
        return True
    for word in re.split(r"[-_]+", name):
        humps = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", word)
        if len(humps) > 2 and len(word) < 2.7 * len(humps):
            return True
        if len(word) > 4 and not re.search("[aeiouy]", word, re.IGNORECASE):
            return True
    return False


def is_layout(name: str) -> bool:
    """Whether a class says how an element looks, and not what it is."""
    return bool(_LOOKS.fullmatch(name))


def _own(node: LexborNode, field: str) -> list[Costed]:
    """What describes the element by itself, cheapest first."""
    tag, attributes = node.tag or "", node.attributes
    tag = tag if _NAME.fullmatch(tag) else ""
    found: list[Costed] = [(tag, _TAG_COSTS.get(tag, 6.0))] if tag else []
    if _NAME.fullmatch(own_id := attributes.get("id") or "") and not is_generated(own_id):
        found.append((f"#{own_id}", 4.0 if re.search(r"\d", own_id) else 1.5))
    for name, cost in _NAMING_ATTRIBUTES.items():
        value = attributes.get(name) or ""
        if _PLAIN_VALUE.fullmatch(value) and not is_generated(value):
            found.append((f"[{name}='{value}']", cost))
    classes: list[Costed] = []
    for name in filter(_NAME.fullmatch, (attributes.get("class") or "").split()[:30]):
        stem = _WITH_A_HASH.fullmatch(name)
        if not is_generated(name):
            classes.append((f".{name}", 7.0 if is_layout(name) else 2.0))
        elif stem and not is_generated(stem[1]):
            found.append((f"[class*='{stem[1]}']", 4.0))
    classes = sorted(classes, key=lambda one: one[1])[:MAX_CLASSES]
    found += classes + [(tag + name, cost + 0.6) for name, cost in classes if tag]
    found += [(a + b, max(x, y) + 1) for (a, x), (b, y) in combinations(classes, 2)]
    words = [word for word in re.split(r"[\W_]+", field.lower()) if len(word) > 2]
    named = [(css, cost - 0.8 * any(w in css.lower() for w in words)) for css, cost in found]
    return sorted(named, key=lambda one: one[1])


def _before(node: LexborNode) -> Iterator[LexborNode]:
    sibling = node.prev
    while sibling is not None:
        if sibling.is_element_node:
            yield sibling
        sibling = sibling.prev


def _by_label(node: LexborNode) -> Iterator[Costed]:
    """As in a table of details, where the cell before says what this one is."""
    label = next(_before(node), None)
    if label and all(_NAME.fullmatch(one.tag or "") for one in (label, node)):
        text = node_text(label, 5)
        if 1 < len(text) <= MAX_LABEL_CHARS and not re.search(r"[\d'\\]", text):
            # Other elements' text may be a value, which the next page does not have.
            is_label = label.tag in ("th", "dt", "label") or text.endswith(":")
            selector = f"{label.tag}:lexbor-contains('{text}') + {node.tag}"
            # The price before tax equals the price only until a tax is due.
            yield selector, (3.5 if is_label else 9.5) + 2 * bool(_BEFORE_TAX.search(text))


def _by_position(node: LexborNode) -> str:
    place = 1 + sum(sibling.tag == node.tag for sibling in islice(_before(node), 1000))
    return f"{node.tag if _NAME.fullmatch(node.tag or '') else '*'}:nth-of-type({place})"


def selectors_for(node: LexborNode, within: LexborNode | None, field: str) -> Iterator[Costed]:
    own = [*_own(node, field)[:8], *_by_label(node)]
    yield from own
    for css, cost in own[:2]:  # the struck-out price beside this one has a class more
        for sibling in islice(_before(node), 3):
            mine = (node.attributes.get("class") or "").split()
            for name in (sibling.attributes.get("class") or "").split()[:MAX_CLASSES]:
                if name not in mine and _NAME.fullmatch(name) and not is_generated(name):
                    yield f"{css}:not(.{name})", cost + 3
    path, child = _by_position(node), node
    yield path, POSITION_COST + 6
    for steps in range(MAX_ANCESTORS):
        parent = child.parent
        if parent is None or parent.tag in ("html", "head", "-document"):
            break
        if within is not None and child.mem_id == within.mem_id:
            break
        for outer, outer_cost in [*_own(parent, field)[:4], *_by_label(parent)]:
            for css, cost in own[:4] + own[-1:]:
                # A good anchor makes up for a plain tag beneath it.
                both = (
                    1.2 + 0.1 * steps + 0.7 * outer_cost + 0.4 * cost + 0.3 * min(cost, outer_cost)
                )
                both = max(both, min(cost, outer_cost) + 1)
                yield f"{outer} {css}", both
                if steps == 0:
                    yield f"{outer} > {css}", both + 0.3
            yield f"{outer} > {path}", POSITION_COST + steps + outer_cost
        path, child = f"{_by_position(parent)} > {path}", parent
