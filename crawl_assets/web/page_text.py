"""The words that a page shows in its own right, without the site's frame.

It is rough and quick, since it runs on every page. `extract.content` is the careful one.
"""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

_UNSEEN_OR_FRAME = ["script", "style", "noscript", "template", "svg", "nav", "aside", "footer"]
_FRAME_NAMES = ("menu", "nav", "navbar", "navigation", "sidebar", "header", "footer")
_FRAME = ", ".join(
    [
        *("header", "[hidden]", "[role=navigation]", "[role=banner]", "[role=contentinfo]"),
        *(f"{mark}{name}" for name in _FRAME_NAMES for mark in "#."),
    ]
)
_BLOCKS = "p, div, li, tr, br, dt, dd, pre, h1, h2, h3, h4, h5, h6"
_LINE_END = "\u2029"
_SPACE = re.compile(r"\s+")


def words_of(node: LexborNode | None) -> str:
    return " ".join(node.text(separator=" ").split()) if node else ""


def own_part(tree: LexborHTMLParser) -> LexborNode | None:
    """The frame is cut out of the tree, which is then of no use to another reader."""
    if part := tree.css_first("main, [role=main]"):
        part.strip_tags(_UNSEEN_OR_FRAME)
        return part
    if part := tree.body:
        part.strip_tags(_UNSEEN_OR_FRAME)
        # Innermost first. One that holds the page's heading is the page's own.
        for node in reversed(part.css(_FRAME)):
            if node.tag != "body" and not node.css_first("h1"):
                node.decompose(recursive=False)
    return part


def own_lines(tree: LexborHTMLParser) -> list[str]:
    """A line for each block, under the title."""
    lines = [words_of(tree.css_first("title"))]
    if part := own_part(tree):
        for block in part.css(_BLOCKS):
            if block != part:
                block.insert_after(_LINE_END)
        lines += part.text(separator=" ").split(_LINE_END)
    return [line for line in (_SPACE.sub(" ", line).strip() for line in lines) if line]
