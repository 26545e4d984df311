"""The words that a page shows in its own right, without the site's frame.

It is rough and quick, since it runs on every page. `extract.content` is the careful one.
"""

from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawl_assets.web.teasers import remove_teasers

# The parser keeps what a <template> holds out of the tree.
_UNSEEN_OR_FRAME = ("script", "style", "noscript", "svg", "nav", "aside", "footer")
_FRAME_ROLES = ("navigation", "banner", "contentinfo")
_FRAME_NAMES = ("menu", "nav", "navbar", "navigation", "sidebar", "header", "footer")
_MARKS = ",".join(["[role]", "[hidden]", *(f"#{name},.{name}" for name in _FRAME_NAMES)])
# A selector costs time at every element that it is tried on, so marks are sought on these alone.
_MARKED = f"div:is({_MARKS}), ul:is({_MARKS})"
_BLOCKS = "p, div, li, tr, br, dt, dd, pre, h1, h2, h3, h4, h5, h6"
_LINE_END = "\u2029"


def words_of(node: LexborNode | None) -> str:
    return " ".join(node.text(separator=" ").split()) if node else ""


def _is_frame(attributes: dict[str, str | None]) -> bool:
    names = [attributes.get("id"), *(attributes.get("class") or "").split()]
    is_named = any(name and name.lower() in _FRAME_NAMES for name in names)
    return is_named or "hidden" in attributes or attributes.get("role") in _FRAME_ROLES


def own_part(tree: LexborHTMLParser) -> LexborNode | None:
    """The frame is cut out of the tree, which is then of no use to another reader."""
    mains = tree.tags("main")
    marked = [] if mains else [(node, node.attributes) for node in tree.css(_MARKED)]
    mains = mains or [node for node, attributes in marked if attributes.get("role") == "main"]
    part = mains[0] if mains else tree.body
    if part is None:
        return None
    frame = [node for tag in _UNSEEN_OR_FRAME for node in tree.tags(tag)]
    if not mains:
        named = tree.tags("header") + [node for node, own in marked if _is_frame(own)]
        # One that holds the page's heading is the page's own.
        frame += (node for node in named if not node.css_first("h1"))
    for node in frame:
        if node.mem_id != part.mem_id:  # == would compare their HTML
            node.decompose(recursive=False)
    remove_teasers(tree)
    return part


class OwnText(NamedTuple):
    title: str
    heading: str
    text: str  # with its spaces as they came


def own_text(tree: LexborHTMLParser) -> OwnText:
    """It spoils the tree."""
    title, part = words_of(tree.css_first("title")), own_part(tree)
    if part is None:
        return OwnText(title, "", "")
    heading = words_of(part.css_first("h1")) if tree.tags("h1") else ""
    return OwnText(title, heading, part.text(separator=" ", skip_empty=True))


def own_lines(tree: LexborHTMLParser) -> list[str]:
    """A line for each block, under the title."""
    lines = [words_of(tree.css_first("title"))]
    if part := own_part(tree):
        for block in part.css(_BLOCKS):
            if block.mem_id != part.mem_id:
                block.insert_after(_LINE_END)
        lines += part.text(separator=" ").split(_LINE_END)
    return [" ".join(words) for line in lines if (words := line.split())]
