"""XPath over the same tree that CSS sees, by way of a copy in lxml.

Parsing the page again with lxml would be quicker, but it builds another tree from loose HTML,
and an `each` in one language could not hold fields in the other.
"""

import re
from typing import Any

from lxml import etree
from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawl_assets.jobs.selectors import compile_xpath

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_NOT_IN_NAME = re.compile(r"[^\w:.-]", re.ASCII)


class XPathView:
    def __init__(self, tree: LexborHTMLParser) -> None:
        assert tree.root is not None
        root = etree.HTMLParser().makeelement("html")  # an HTML document allows names like og:x
        self._copies: dict[int, Any] = {}
        self._originals: dict[Any, LexborNode] = {}
        waiting = [(tree.root, root)]
        while waiting:
            waiting += self._copy_into(*waiting.pop())

    def _copy_into(self, node: LexborNode, copy: Any) -> list[tuple[LexborNode, Any]]:
        self._copies[node.mem_id] = copy
        self._originals[copy] = node
        for name, value in node.attributes.items():
            try:
                copy.set(name, value or "")
            except ValueError:
                copy.set(_NOT_IN_NAME.sub("_", name) or "_", _NOT_IN_XML.sub(" ", value or ""))
        children: list[tuple[LexborNode, Any]] = []
        runs: list[list[str]] = [[]]  # the text before the first child, and after each
        for child in node.iter(include_text=True):
            if child.is_text_node:
                runs[-1].append(child.text_content or "")
            elif child.is_element_node:
                name = _NOT_IN_NAME.sub("_", child.tag or "_")
                children.append((child, etree.SubElement(copy, name)))
                runs.append([])
        copy.text, *tails = (_NOT_IN_XML.sub(" ", "".join(run)) or None for run in runs)
        for (_, element), tail in zip(children, tails, strict=True):
            element.tail = tail
        return children

    def find(self, path: str, node: LexborNode) -> list[Any]:
        """Elements as the page's own nodes; texts, numbers and booleans as they are."""
        try:
            result = compile_xpath(path)(self._copies[node.mem_id])
        except etree.XPathError:  # a wrong argument inside a predicate shows only now
            return []
        if isinstance(result, float):
            return [] if result != result else [int(result) if result.is_integer() else result]
        hits = result if isinstance(result, list) else [result]
        return [
            str(hit) if isinstance(hit, str) else self._originals.get(hit, hit)
            for hit in hits
            if not isinstance(hit, tuple)  # a namespace
        ]
