"""A private copy of a page, rewritten so that its plain text says what a reader can see."""

import re
from collections.abc import Sequence

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawl_assets.extract.content.code import code_of, remove_line_numbers
from crawl_assets.extract.content.dialogs import settle_dialogs
from crawl_assets.extract.content.folds import unfold
from crawl_assets.extract.notation import shifted, tex_of
from crawl_assets.extract.page import Page
from crawl_assets.extract.text import BLOCKS, class_of
from crawl_assets.web.teasers import remove_teasers

FORMULA = "x-tex"  # an element whose text is TeX between dollar signs
_LONGEST_SHIFT = 200
_MOST_CELLS = 2000
_STYLED = "sup, sub, span[style*=vertical-align], span[style*=line-through], code[style*=pre]"
_SHIFT = re.compile(r"vertical-align: ?(sup|sub)")
_ICONS = re.compile(r"[-_](?:(check|tick)(?:mark)?|times|xmark|close|cross|x)(?![a-z])")
_DELIMITED = re.compile(r"\\\((.+)\\\)|\\\[(.+)\\\]|\$\$(.+)\$\$|(\\begin\{.+\})")
_ABOUT_SCRIPTS = re.compile(r"javascript|\bjs\b|browser|navigateur|navegador", re.I)


def prepared(page: Page, drop: Sequence[str] = ()) -> LexborHTMLParser:
    tree = page.parse()
    if (body := tree.body) is None:
        return tree
    for selector in drop:
        for node in body.css(selector):
            if node.tag != "body":
                node.decompose(recursive=False)
    _write_formulas(tree, body)
    _write_icons(body)
    for node in body.css("script, style, svg"):
        if tree.head and node.tag == "script" and "ld+json" in (node.attrs.get("type") or ""):
            tree.head.insert_child(node)
        node.decompose(recursive=False)
    settle_dialogs(body)
    remove_teasers(tree)
    _show_noscript(body)
    for node in reversed(body.css(_STYLED)):
        _restyle(tree, node)
    remove_line_numbers(tree, body)
    unfold(tree, body)
    return tree


def _write_icons(body: LexborNode) -> None:
    """In a table, an icon that is alone in its cell is the value."""
    for cell in body.css("td")[:_MOST_CELLS]:
        if (icon := cell.css_first("svg, i")) and not cell.css_first("a, button"):
            title = icon.css_first("title")
            own = title.text().strip() if title else ""
            if cell.text(strip=True) == own:
                get = icon.attributes.get
                found = _ICONS.search(get("class") or "")
                sign = found and ("✓" if found[1] else "✗")
                icon.replace_with(get("aria-label") or own or get("title") or sign or "")


def _restyle(tree: LexborHTMLParser, node: LexborNode) -> None:
    """Word processors and editors say with a style what others say with a tag."""
    if node.tag in ("sup", "sub"):
        _shift(node, node.tag)
    elif node.tag == "code":
        if "\n" in (code := code_of(node)):
            _replace(tree, node, "pre", code)
    elif found := _SHIFT.search(style := node.attrs.get("style") or ""):
        _shift(node, found[1])
    elif "line-through" in style and not node.css_first("a, br, div, p"):
        _replace(tree, node, "del", node.text())


def _replace(tree: LexborHTMLParser, node: LexborNode, tag: str, text: str) -> None:
    own = tree.create_node(tag)
    own.attrs["class"] = class_of(node)
    own.insert_child(text)
    node.replace_with(own)


def _shift(node: LexborNode, tag: str) -> None:
    inner = node
    while (only := inner.first_child) and only.next is None:  # a footnote's link stays
        inner = only
    text = node.text()
    if len(text) < _LONGEST_SHIFT and (written := shifted(text, tag)) != text:
        (inner if inner.is_text_node else node).replace_with(written)


def _write_formulas(tree: LexborHTMLParser, body: LexborNode) -> None:
    def write(node: LexborNode, tex: str, is_display: bool) -> None:
        formula, mark = tree.create_node(FORMULA), "$$" if is_display else "$"
        if tex := " ".join(tex.split()):
            formula.insert_child(f"{mark}{tex}{mark}")
        node.replace_with(formula)

    for node in reversed(body.css('math, script[type^="math/tex"], .math, .arithmatex')):
        attributes = node.attributes
        if node.tag == "math":
            write(_typeset(node), tex_of(node), attributes.get("display") == "block")
        elif node.tag == "script":
            while (drawn := node.prev) and "MathJax" in class_of(drawn):
                drawn.decompose(recursive=False)
            write(node, node.text(), "display" in (attributes.get("type") or ""))
        elif node.tag == "img":
            write(node, attributes.get("alt") or "", False)
        else:
            for text in list(node.iter(include_text=True)):
                if found := _DELIMITED.fullmatch(" ".join((text.text_content or "").split())):
                    write(text, found[found.lastindex or 0], not found[1])


def _typeset(math: LexborNode) -> LexborNode:
    """The formula with its wrappers, which hold another copy of it for the eye."""
    node = math
    while (parent := node.parent) and parent.tag not in BLOCKS:
        for other in parent.iter(include_text=True, skip_empty=True):
            is_copy = other.is_element_node and other.attributes.get("aria-hidden") == "true"
            if other.mem_id != node.mem_id and not is_copy:
                return node
        node = parent
    return node


def _show_noscript(body: LexborNode) -> None:
    """The version for readers without scripts is the page, when it has most of the text."""
    nodes = body.css("noscript")[:200]
    sizes = [len(node.text(strip=True)) for node in nodes]
    if max(sizes, default=0) < 40 or 2 * sum(sizes) < len(body.text(strip=True)):
        return
    for node, size in zip(nodes, sizes, strict=True):
        if size > 400 or not _ABOUT_SCRIPTS.search(node.text()):
            node.unwrap()
