"""Others' Markdown becomes ours by way of HTML, so that one writer makes every document."""

import re
from functools import cache
from html import escape

from markdown_it import MarkdownIt

from crawl_assets.extract.content.blocks import Block
from crawl_assets.extract.content.markdown import write_blocks
from crawl_assets.extract.content.prepare import FORMULA, prepared
from crawl_assets.extract.page import Page
from crawl_assets.web.html_limits import html_problem

_TASK = re.compile(r"(<li>\s*(?:<p>)?)\[([ xX])\] ")
# Converters write these, and no other tag, among text that they do not escape.
_CONVERTERS_TAGS = re.compile(r"&lt;(/?(?:su[bp]|u|br|s))&gt;|&lt;a id=&quot;.*?&lt;/a&gt;")
_CODE_OR_FORMULA = re.compile(
    r"(?s:(`++).*?\1)|^(?: {4}|\t).*"
    r"|(?P<tex>\$\$[^$]{1,2000}\$\$|\$(?=\S)[^$\n]*[\\^_{][^$\n]*(?<=\S)\$(?!\d))",
    re.MULTILINE,
)
# These stand for what the Markdown reader would misread, until it has finished.
_HELD = re.compile("\ufdd0(\\d+)\ufdd1")


@cache
def _reader(has_html: bool) -> MarkdownIt:
    options = {"html": has_html, "maxNesting": 100}
    # A footnote's definition would be taken for a link's, and vanish.
    reader = MarkdownIt("commonmark", options).enable(["table", "strikethrough"])
    return reader if has_html else reader.disable("reference")


def blocks_of(markdown: str, url: str, *, is_authored: bool = False) -> list[Block]:
    """An author's Markdown may hold any HTML, and TeX between dollar signs."""
    formulas: list[str] = []

    def hold(found: re.Match[str]) -> str:
        if not found["tex"]:
            return found[0]
        formulas.append(" ".join(found[0].split()))
        return f"\ufdd0{len(formulas) - 1}\ufdd1"

    if is_authored:
        markdown = _CODE_OR_FORMULA.sub(hold, markdown.replace("\ufdd0", ""))
        markdown = re.sub(r"(?m)^(\[\^[^\]\n]+\]):", r"\1&#58;", markdown)
    html = _reader(is_authored).render(markdown)
    if is_authored:
        html = _HELD.sub(lambda m: f"<{FORMULA}>{escape(formulas[int(m[1])])}</{FORMULA}>", html)
        if html_problem(html):
            raise RecursionError
    else:
        html = _CONVERTERS_TAGS.sub(lambda m: f"<{m[1]}>" if m[1] else "", html)
    html = _TASK.sub(lambda m: f"{m[1]}<input type=checkbox{' checked' * (m[2] != ' ')}>", html)
    page = Page(url, f"<body>{html}".encode(errors="replace"), "text/html; charset=utf-8")
    tree = prepared(page)
    return write_blocks(tree.body, set(), url) if tree.body else []
