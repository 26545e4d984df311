"""Code as it was written, from the many ways in which highlighters lay it out."""

import re
from itertools import pairwise

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawl_assets.extract.text import BLOCKS, UNSEEN, element_beside

_GUTTER = re.compile(
    r"(?:^|[\s_-])(?:ln[tr]?|line?[-_]?n(?:os?|um\w*|r)|gutter|blob-num|select-none)(?:$|[\s_-])"
    r"|user-select: ?none",
    re.I,
)
_IS_CODE = re.compile(r"(?<![a-z])(?:code|highlight|hljs|syntax)", re.I)
_LANGUAGE = re.compile(
    r"(?:^|\s)(?:(?:[\w-]*-)?lang(?:uage)?[-:]|highlight-(?:source-)?|brush: ?|sourceCode |src-"
    r"|syntaxhighlighter +(?:nogutter +)?)([\w+#-]{1,30})"
)
_NO_LANGUAGE = ("default", "none", "plaintext", "undefined", "notranslate")
_NOT_CODE = UNSEEN | {"-comment", "button", "select", "textarea"}


def code_of(pre: LexborNode) -> str:
    """The text of a <pre>, whose lines highlighters also mark with <br> or an element each."""
    parts: list[str] = []
    stack = [pre.first_child]
    while stack:
        node = stack.pop()
        if node is None:
            continue
        stack.append(node.next)
        tag = node.tag
        if tag == "-text":
            parts.append(node.text_content or "")
        elif tag == "br":
            parts.append("\n")
        elif tag not in _NOT_CODE:
            if parts and not parts[-1].endswith("\n") and (tag in BLOCKS or _is_next_line(node)):
                parts.append("\n")
            stack.append(node.first_child)
    return "".join(parts).replace("\r", "\n").replace("\xa0", " ").strip("\n").rstrip()


def _is_next_line(node: LexborNode) -> bool:
    """Only a style sheet parts it from the line before."""
    return all(one and one.tag == "span" and _is_line(one) for one in (node.prev, node))


def _is_line(node: LexborNode) -> bool:
    return (node.attributes.get("class") or "").partition(" ")[0] in ("line", "code-line")


def language_of_code(pre: LexborNode) -> str:
    """Highlighters name it on the <pre>, the <code> in it or a wrapper around it."""
    nodes = [child for child in pre.iter() if child.tag == "code"][:1]
    around: LexborNode | None = pre
    while around and len(nodes) < 5 and around.tag not in ("body", "main", "article", "section"):
        nodes.append(around)
        around = around.parent
    for node in nodes:
        get = node.attributes.get
        named = _LANGUAGE.search((get("class") or "")[:500])
        name = get("data-language") or get("data-lang") or (named and named[1])
        if name and re.fullmatch(r"[\w+#-]{1,30}", name):
            return "" if name in _NO_LANGUAGE else name
    return ""


def remove_line_numbers(tree: LexborHTMLParser, body: LexborNode) -> None:
    for table in body.css("table"):
        _unpack_table(tree, table)
    for pre in body.css("pre"):
        if _stands_beside_code(pre) or (pre.parent and _stands_beside_code(pre.parent)):
            pre.decompose(recursive=False)
        elif re.match(r"\s*\d", pre.text()):
            for node in pre.css("span, a, div"):
                if _is_gutter(node):
                    node.decompose(recursive=False)


def _is_gutter(node: LexborNode) -> bool:
    get = node.attributes.get
    names = f"{get('class')} {get('style')}"[:500]
    is_named = get("aria-hidden") == "true" or _GUTTER.search(names)
    return bool(is_named) and _counts(node.text(separator=" ").split())


def _stands_beside_code(node: LexborNode) -> bool:
    """A block may also be named for having line numbers, and hold nothing but a number."""
    if not _is_gutter(node):
        return False
    after = element_beside(node)
    code = after and after.css_first("pre")
    return code is not None and code_of(code).count("\n") + 1 == len(node.text().split())


def _counts(words: list[str]) -> bool:
    numbers = [word.rstrip(".:") for word in words]
    if not numbers or not all(number.isdecimal() and len(number) < 8 for number in numbers):
        return False
    return all(int(b) == int(a) + 1 for a, b in pairwise(numbers))


def _unpack_table(tree: LexborHTMLParser, table: LexborNode) -> None:
    """Numbers in one column and code in the other: in one row, or in a row for each line."""
    first = table.css_first("td")
    if first is None or first.parent is None or first.parent.parent is None:
        return
    rows = [[c for c in row.iter() if c.is_element_node] for row in first.parent.parent.iter()]
    rows = [row for row in rows if row]
    titles = [rows.pop(0)[0]] if len(rows[0]) == 1 else []  # the file's name
    if not rows or any(len(row) != 2 or row[0].tag == "th" for row in rows):
        return
    numbers = [word for row in rows for word in row[0].text(separator=" ").split()]
    is_named = bool(_GUTTER.search(first.attributes.get("class") or ""))
    if not (_counts(numbers) or (is_named and not numbers)):
        return
    code = rows[0][1]
    if sum(child.tag in ("tbody", "tfoot") for child in table.iter()) > 1:
        return
    if len(rows) == 1 and code.css_first("pre"):
        block = tree.create_node("div")
        for child in list(code.iter(include_text=True)):
            block.insert_child(child)
    elif is_named or (
        _IS_CODE.search(code.attributes.get("class") or "") and not table.css_first("th")
    ):
        block = tree.create_node("pre")
        block.insert_child("\n".join(code_of(row[1]) for row in rows))
    else:
        return
    block.attrs["class"] = table.attributes.get("class") or ""
    for title in [*titles, *(child for child in table.iter() if child.tag in ("caption", "thead"))]:
        line = tree.create_node("p")
        line.insert_child(title.text())
        table.insert_before(line)
    table.replace_with(block)
