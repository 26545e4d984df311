"""The text around a heading, in reading order: what describes a subject sits close to its name."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from more_itertools import split_before
from selectolax.lexbor import LexborNode

from crawl_assets.extract.text import BLOCKS, UNSEEN

MAX_STEPS = 20_000  # nodes in one walk
MAX_CLIMB = 40

_SKIPPED_TAGS = UNSEEN | {"svg", "select", "textarea", "nav", "head", "-comment"}
_CONTAINERS = {"div", "section", "aside", "ul", "ol", "li", "form", "article", "footer"}
_ELSEWHERE = re.compile(
    r"(?<![a-z])(?:comments?(?:list)?|kommentare|respond|related|recommend\w*|similar|upsells?"
    r"|up sells?|cross ?sell\w*|recently|also bought|accessories|mini ?cart|newsletter|cookie\w*"
    r"|consent|breadcrumbs?|popular|trending|most read|sponsored|outbrain|taboola"
    r"|(?<!\bno )(?<!\bwith )(?<!\bwithout )sidebar"
    r"|(?:post|nav) (?:navigation|previous|next)|menu)(?![a-z])"
)
_names_elsewhere = lru_cache(4096)(_ELSEWHERE.search)
_HIDING = {"hidden", "hide", "d-none"}
_ON_WIDE = re.compile(r"\b(?:sm|md|lg|xl)[:-]")
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])")
_BREAKS = str.maketrans("-_", "  ")
_STATE = re.compile(r"(?<!\S)(?:has|no|with|without|is|tag|category)[-_]\S*")


class Run(NamedTuple):
    """One text node."""

    text: str
    parent: LexborNode
    opens_line: bool  # a block began or ended since the last run of the walk


def hints(node: LexborNode) -> str:
    """The words of an element's class, id and test attributes, in lower case."""
    attributes = node.attributes
    if not attributes:
        return ""
    get = attributes.get
    named = get("itemprop") or get("data-testid") or get("data-test") or get("data-qa-qualifier")
    return _words(f"{get('class') or ''} {get('id') or ''} {named or ''}"[:300])


@lru_cache(maxsize=4096)
def _words(names: str) -> str:
    return _CAMEL.sub(" ", _STATE.sub("", names)).translate(_BREAKS).lower()


def is_elsewhere(node: LexborNode) -> bool:
    """Whether an element holds something other than the page's subject."""
    tag = node.tag
    return tag in _SKIPPED_TAGS or (tag in _CONTAINERS and bool(_names_elsewhere(hints(node))))


def is_hidden(node: LexborNode) -> bool:
    attributes = node.attributes
    names = attributes.get("class") or ""
    is_named = not _HIDING.isdisjoint(names.split()) and not _ON_WIDE.search(names)
    style = (attributes.get("style") or "").replace(" ", "")
    return is_named or "hidden" in attributes or "display:none" in style


def ancestors(node: LexborNode | None, limit: int = MAX_CLIMB) -> Iterator[LexborNode]:
    """The node, then the elements around it, short of the body."""
    for _ in range(limit):
        if node is None or node.tag in ("body", "html", "-document"):
            return
        yield node
        node = node.parent


def walk(start: LexborNode, *, backwards: bool = False) -> Iterator[Run]:
    """The runs after an element, or before it, nearest first."""
    node: LexborNode | None = start
    is_entering = False
    opens_line = True
    for _ in range(MAX_STEPS):
        if node is None:
            return
        if is_entering:
            tag = node.tag
            if tag == "-text":
                text = node.text_content
                if text and not text.isspace() and (parent := node.parent) is not None:
                    yield Run(" ".join(text[:2000].split()), parent, opens_line)
                    opens_line = False
            else:
                opens_line = opens_line or tag in BLOCKS
                child = node.last_child if backwards else node.child
                if child is not None and not is_elsewhere(node):
                    node = child
                    continue
        sibling = node.prev if backwards else node.next
        is_entering = sibling is not None
        node = sibling if is_entering else node.parent
        if node is not None and not is_entering:
            opens_line = opens_line or node.tag in BLOCKS


class Line(NamedTuple):
    text: str
    runs: list[Run]

    @property
    def parent(self) -> LexborNode:
        """The element in which it starts."""
        return self.runs[0].parent


def lines(runs: Iterator[Run], *, backwards: bool = False) -> Iterator[Line]:
    """The runs of a walk, joined into the lines that a reader sees."""
    for held in split_before(runs, lambda run: run.opens_line):
        own = held[::-1] if backwards else held
        yield Line(" ".join([run.text for run in own]), own)
