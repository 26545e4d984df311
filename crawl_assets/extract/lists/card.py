"""One record of a list as a reader sees it: its lines, its links and its labelled values."""

import re
from collections.abc import Iterator
from itertools import islice
from urllib.parse import unquote

from more_itertools import takewhile_inclusive
from selectolax.lexbor import LexborNode

from crawl_assets.extract.lists.boxes import HEADINGS, leads_away
from crawl_assets.extract.lists.tables import name_for
from crawl_assets.extract.templates.nearby import Run, ancestors, hints, lines
from crawl_assets.extract.templates.stock_words import is_buy
from crawl_assets.extract.text import BLOCKS, UNSEEN, node_text
from crawl_assets.extract.training.selectors import is_generated, is_layout

MAX_RUNS = 200  # of one record
MAX_LINKS = 60

_TITLE_TAGS = HEADINGS | {"a"}
_LABELLED = re.compile(r"([^\W\d_][^:：\d]{1,24}?) ?[:：] ?(?!//)(\S.{0,200})")
_EMPTY_WORDS = frozenset(
    "card item product post entry listing result teaser tile job wp block field views "  # noqa: SIM905
    "link text footer "
    "content body wrap wrapper inner container value meta info details data list js c el".split()
)
_STYLING = re.compile(
    r"\d|btn|button|icon|badge|hidden|sr-only|screen-reader|colou?r-|space|size-|case$|leading"
    r"|tracking|truncate|cursor|position|clamp|muted|gr[ae]y|^(?:dark|light|primary|secondary)"
    r"|tooltip|trigger|toggle|action|caption|undefined|^\w\w?[-_]\w\w?\w?$"
)
_ANOTHERS_PAGE = re.compile(r"/(?:authors?|tags?|u|users?)/[^/]+/?$|[?&]add-to-cart=")


class Card:
    def __init__(self, nodes: list[LexborNode]) -> None:
        self.nodes = nodes
        self._roots = {node.mem_id for node in nodes}
        self.lines = list(lines(islice(_runs(nodes), MAX_RUNS)))
        anchors = self.css("a[href]")[:MAX_LINKS]
        links = ((a, h) for a in anchors if leads_away(h := a.attributes.get("href") or ""))
        self.links = [link for link in links if not _is_about_another(*link)]

    def css(self, selector: str) -> list[LexborNode]:
        return [found for node in self.nodes for found in node.css(selector)]

    def branch(self, node: LexborNode) -> Iterator[LexborNode]:
        return takewhile_inclusive(lambda one: one.mem_id not in self._roots, ancestors(node))


def _is_about_another(link: LexborNode, href: str) -> bool:
    """A record's author or tag, unless the list is one of authors or tags."""
    if not _ANOTHERS_PAGE.search(href) and "username" not in hints(link):
        return False
    is_title = any(node.tag in HEADINGS for node in ancestors(link, 3))
    return not is_title and not link.css_first("h2, h3, h4")


def _runs(nodes: list[LexborNode]) -> Iterator[Run]:
    stack: list[LexborNode | None] = [None, *(x for node in nodes[::-1] for x in (None, node))]
    opens_line = True
    while stack:
        if (node := stack.pop()) is None:
            opens_line = True
        elif node.tag == "-text":
            if (text := " ".join((node.text_content or "")[:2000].split())) and node.parent:
                yield Run(text, node.parent, opens_line)
                opens_line = False
        elif node.tag not in UNSEEN and node.tag not in ("svg", "select", "-comment"):
            get = node.attributes.get
            if "hidden" in node.attributes or re.search("display: ?none", get("style") or ""):
                continue
            edge = [None] if node.tag in BLOCKS or node.tag == "button" else []
            stack += [*edge, *reversed(list(node.iter(include_text=True))), *edge]


def named_values(card: Card) -> dict[str, str]:
    """Values with a label before them, or in an element whose class says what it is."""
    named: dict[str, str] = {}
    label = ""
    for line in card.lines:
        if label:
            named.setdefault(label, line.text)
        is_term = any(node.tag == "dt" for node in ancestors(line.parent, 2))
        is_label = len(line.text) < 26 and (is_term or line.text.endswith(":"))
        had_label, label = bool(label), name_for(line.text) if is_label else ""
        if is_label or had_label:
            continue
        tags = (node.tag for node in islice(card.branch(line.parent), 2))
        if (match := _LABELLED.fullmatch(line.text)) and _TITLE_TAGS.isdisjoint(tags):
            named.setdefault(name_for(match[1]), match[2])
            continue
        for run in line.runs:
            for node in islice(card.branch(run.parent), 3):
                if node.mem_id != card.nodes[0].mem_id and (name := _class_name(node)):
                    is_leaf = len(text := node_text(node, 30)) <= len(line.text)
                    if text and is_leaf and name not in named and not is_buy(text):
                        named[name] = text[:2000]
                    break
    for name, scheme in (("email", "mailto:"), ("phone", "tel:")):
        for link in card.css(f"a[href^='{scheme}']")[:1]:
            address = (link.attributes.get("href") or "").removeprefix(scheme).partition("?")[0]
            if address and node_text(link) not in named.values():
                named.setdefault(name, unquote(address[:200]))
    return named


def _class_name(node: LexborNode) -> str | None:
    get = node.attributes.get
    names = (get("itemprop") or get("data-testid") or get("class") or "").split()[:4]
    for name in sorted(names, key=lambda name: "title" in name):  # `subtitle company`
        if re.fullmatch(r"[A-Za-z][\w-]{2,50}", name) and not is_generated(name):
            if is_layout(name) or _STYLING.search(name):
                continue
            words = name_for(name.partition("--")[0].rpartition("__")[2]).split("_")
            if kept := [word for word in words if word not in _EMPTY_WORDS or name == "views"]:
                return "_".join(kept)
    return None
