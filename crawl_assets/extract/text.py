"""The text of a part of a page, as a reader sees it."""

import re
from collections.abc import Iterator
from typing import Literal

from selectolax.lexbor import LexborNode

from crawl_assets.extract.notation import shifted, tex_of

UNSEEN = frozenset({"script", "style", "template", "noscript", "iframe", "noembed", "noframes"})
BLOCKS = frozenset(
    "address article aside blockquote body br caption center dd details dialog dir div dl dt "  # noqa: SIM905
    "fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 head header hgroup hr legend li "
    "main menu nav ol optgroup option p pre section summary table tbody td tfoot th thead "
    "title tr ul".split()
)
CHIPS = frozenset(["span", "a", "time", "label", "small", "strong", "del", "ins", "s"])
UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
_WRAPPERS = 3  # inline elements around a link
_PLAIN = frozenset({"span", "b", "i", "em", "strong", "code"})
_NOTATION = frozenset({"sup", "sub", "math"})
_SURROGATE = re.compile("[\ud800-\udfff]")
_STAMP = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.]* ?(?:Z|UTC|[+-][\d:]{2,5})?")


class Machine(str):
    """Text that was written for programs, so that 1.299 has a decimal point on any page."""

    __slots__ = ()


class Exact(Machine):
    """A number or a boolean in its source, which not even the field's `locale` changes."""

    __slots__ = ()


def node_text(node: LexborNode, max_elements: int = -1) -> str:
    """One line: a space parts blocks and links that touch, and scripts are left out.

    The node itself always gives its text, so that a selector may pick a script. With
    `max_elements`, those after so many are passed over. Raised and lowered text inside the node
    stays so (`10⁶`, `H₂O`), and a formula is its TeX.
    """
    child = node.child
    if child is None:
        return " ".join((node.text_content or "").split())
    if child.next is None:
        # Most links hold one text, bare or in one inline tag.
        only_text = child.text_content
        if only_text is None and max_elements and child.tag in _PLAIN:
            inner = child.child
            only_text = inner.text_content if inner and inner.next is None else None
        if only_text is not None:
            return " ".join(only_text.split())
    if node.tag == "math":
        return tex_of(node)
    parts: list[str] = []
    # No recursion, since pages nest deeper than Python's stack.
    resume: list[tuple[LexborNode | None, bool]] = []
    shifts: list[tuple[int, int, str]] = []  # each open <sup> or <sub>: depth, first part, tag
    after_formula = 0
    while True:
        while child is not None:
            tag = child.tag
            if tag == "-text":
                parts.append(child.text_content or "")
            elif after_formula and _is_drawn_copy(child, parts, after_formula):
                pass
            elif max_elements and tag not in UNSEEN:
                max_elements -= 1
                is_block = tag in BLOCKS
                if is_block or (tag == "a" and parts and _follows_link(child)):
                    parts.append(" ")
                elif tag in _NOTATION:
                    if tag == "math":
                        parts.append(tex_of(child))
                        after_formula, child = len(parts), child.next
                        continue
                    if len(shifts) < 4:
                        shifts.append((len(resume), len(parts), tag))
                resume.append((child.next, is_block))
                child = child.child
                continue
            child = child.next
        if not resume:
            return " ".join("".join(parts).split())
        child, is_block = resume.pop()
        if is_block:
            parts.append(" ")
        elif shifts and shifts[-1][0] == len(resume):
            _, start, shift = shifts.pop()
            parts[start:] = [shifted("".join(parts[start:]), shift)]


def _is_drawn_copy(node: LexborNode, parts: list[str], formula_end: int) -> bool:
    """Typesetters follow a formula with a second one, for the eye."""
    if len(parts) > formula_end + 2 or "".join(parts[formula_end:]).strip():
        return False
    return node.is_element_node and node.attributes.get("aria-hidden") == "true"


def abuts(node: LexborNode) -> bool:
    """Two labels with no space between them, which only a style sheet sets apart."""
    if node.tag == "a" and _follows_link(node):
        return True
    before = node.prev
    if before is None or before.tag not in CHIPS:
        return False
    left, right = before.text()[-12:], node.text()[:12]
    if len(left) < 2 or len(right) < 2:  # an initial, a sign
        return False
    if left[-1].isdigit() or right[0] in "$€£":
        return right[0].isalnum() or right[0] in "$€£"
    is_start = right[0].isupper() or right[0].isdigit()
    return is_start and (left[-1].islower() or left[-1] in ":)%" or before.tag == node.tag == "a")


def _follows_link(link: LexborNode) -> bool:
    """Links to two places are two words, though nothing parts them."""
    node, before = link, link.prev
    for _ in range(_WRAPPERS):
        if before is None and (parent := node.parent) and parent.tag not in BLOCKS:
            node, before = parent, parent.prev
        elif before and before.is_comment_node:
            before = before.prev
        else:
            break
    for _ in range(_WRAPPERS):
        if before and before.tag != "a":
            before = before.last_child
    if before is None or before.tag != "a" or before.attrs.get("href") == link.attrs.get("href"):
        return False
    left, right = before.text()[-1:], link.text()[:1]
    is_word_end = left.isalnum() or left in (")", "%")
    return is_word_end and right.isalnum() and not UNSPACED.search(left + right)


def stamp_of(node: LexborNode) -> Machine | None:
    """The time that an element states for programs, where readers see a day or an age."""
    get = node.attributes.get
    if node.tag == "time" and (stated := get("datetime")):
        return Machine(stated)
    return Machine(title) if _STAMP.fullmatch(title := get("title") or "") else None


def class_of(node: LexborNode) -> str:
    return (node.attributes.get("class") or "") if node.is_element_node else ""


def lineage(node: LexborNode | None) -> Iterator[LexborNode]:
    """The node, then each one around it."""
    while node is not None:
        yield node
        node = node.parent


def element_beside(node: LexborNode, side: Literal["next", "prev"] = "next") -> LexborNode | None:
    sibling = getattr(node, side)
    while sibling is not None and not sibling.is_element_node:
        sibling = getattr(sibling, side)
    return sibling


def storable(text: str) -> str:
    """Without lone surrogates, which JSON can spell and no table can hold."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)
