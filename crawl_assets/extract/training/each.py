"""Selectors for the records of a list, and for a link."""

import re
from collections.abc import Sequence

from selectolax.lexbor import LexborNode

from crawl_assets.extract.lists.repeats import layout_of
from crawl_assets.extract.page import Page
from crawl_assets.extract.templates.nearby import ancestors
from crawl_assets.extract.training.selectors import is_generated, is_layout, selectors_for

Wanted = Sequence[tuple[Page, Sequence[LexborNode]]]


def selector_of(wanted: Wanted, name: str, *, may_add: bool = False) -> str | None:
    """The sturdiest that gives these elements of each page and, unless it may, no others."""
    return next((css for *_, css in _fitting(wanted, name, may_add)), None)


def each_selector(wanted: Wanted, name: str) -> str | None:
    """A grid's cell is named for its width, and the one box in it for what it holds."""
    inner = [(page, list(filter(None, map(_only_child, nodes)))) for page, nodes in wanted]
    is_wrapped = all(len(one[1]) == len(own[1]) for one, own in zip(inner, wanted, strict=True))
    fitting = [
        one
        for option in ((wanted, inner) if is_wrapped else (wanted,))
        for one in _fitting(option, name, False)
        if _names_its_kind(one[-1], next(nodes[0] for _, nodes in option if nodes))
    ]
    return min(fitting, key=lambda one: one[:-1])[-1] if fitting else None


def _names_its_kind(css: str, node: LexborNode) -> bool:
    """Later classes, such as `instock` or `format-standard`, may not be those of every record."""
    classes = (node.attributes.get("class") or "").split()
    kind = next((name for name in classes if not is_generated(name) and not is_layout(name)), "")
    return set(re.findall(r"\.([\w-]+)", css.rpartition(" ")[2])) <= {kind}


def _only_child(node: LexborNode) -> LexborNode | None:
    parts = [one for one in node.iter(include_text=True) if not one.is_empty_text_node]
    return parts[0] if len(parts) == 1 and parts[0].tag in ("div", "article") else None


def _fitting(wanted: Wanted, name: str, may_add: bool) -> list[tuple[bool, int, float, str]]:
    first = next((nodes[0] for _, nodes in wanted if nodes), None)
    costs = dict(sorted(selectors_for(first, None, name), key=lambda x: -x[1])) if first else {}
    fitting = []
    for css, cost in costs.items():
        extra = 0
        for page, nodes in wanted:
            found, own = ({n.mem_id for n in group} for group in (page.tree.css(css), nodes))
            if not own <= found or (found != own and not may_add):
                break
            extra += len(found - own)
        else:
            fitting.append((":nth-" in css, extra, cost, css))
    return sorted(fitting)


def records_around(page: Page, shown: Sequence[LexborNode]) -> list[LexborNode]:
    """All the records of the list in which each of these elements lies. Empty if there is none."""
    paths = [list(ancestors(node)) for node in shown]
    repeat = layout_of(page.tree).repeat
    found = [nodes[0] for nodes in repeat.records] if repeat else []
    ids = {node.mem_id for node in found}
    if all(any(node.mem_id in ids for node in path) for path in paths):
        return found
    # Not the page's main list. The widest box that has a twin and holds one example is a record.
    others = {node.mem_id for path in paths[1:] for node in path}
    own = [node for node in paths[0] if node.mem_id not in others]
    for node in own[::-1] if others else own:
        twins = [one for one in node.parent.iter() if _are_alike(one, node)] if node.parent else []
        if len(twins) > 1:
            return twins
    return []


def _are_alike(one: LexborNode, other: LexborNode) -> bool:
    def outline(node: LexborNode) -> tuple[object, ...]:
        inner = next(node.iter(), None)
        return node.tag, (node.attributes.get("class") or "").split()[:1], inner and inner.tag

    return outline(one) == outline(other)
