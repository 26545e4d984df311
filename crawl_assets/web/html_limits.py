"""Whether markup is safe to hand to the HTML parser, which cannot be interrupted."""

import re
from collections import Counter
from collections.abc import Iterator
from math import isqrt

MAX_NESTING = 20_000
MAX_ATTRIBUTES = 10_000
MAX_ELEMENTS = 1_000_000
# The parser walks the open elements for most tags, so its time follows the sum of their depths.
MAX_NESTING_SUM = 250_000_000
_REOPENING_COST = 500  # making an element takes memory, where passing one takes only time
# At worst half of a page's tags are formatting, which each of the others makes again.
_FEW_TAGS = 2 * isqrt(MAX_NESTING_SUM // _REOPENING_COST)
_USUAL_STYLES = 3  # that a sound page may have open around its blocks
_LONG_TAG_CHARS = 2 * MAX_ATTRIBUTES

# Each alternative runs to the end of the text when unclosed, which keeps the scan linear.
_NOT_TAGS = (
    r"!--(?:-?>|.*?--!?>|.*)"
    r"|(?:script|style|textarea)[\s>].*?(?:</(?:script|style|textarea)|\Z)"
)
_FLAGS = re.DOTALL | re.IGNORECASE | re.ASCII
_MARKUP = re.compile(rf"<(?:{_NOT_TAGS}|(/?)([a-z][^\s/>]*+)([^>]*+))", _FLAGS)
_TAG_START = re.compile("<[a-zA-Z]")
# Formatting with attributes, unless it holds only text.
_STYLED = re.compile(
    r"(<(?=[bcefinstu])([bisu]|big|code|em|font|nobr|small|strike|strong|tt)[\s/][^<>]*+)"
    r"(?!>[^<]*+</\2>)",
    _FLAGS,
)
_ATTRIBUTE = re.compile(r"""[^\s/=]++(?:\s*+=\s*+(?:"[^"]*+"?|'[^']*+'?|\S*+))?+""", re.ASCII)


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_NEVER_OPEN = _names(
    "area base basefont bgsound body br col embed frame head hr html image img input keygen link "
    "meta param source track wbr"
)
_FORMATTING = _names("a b big code em font i nobr s small strike strong tt u")
# Opening one of these ends the last of its kind, unless one of the named holders lies between.
_ENDS_ITS_LIKE = {
    **dict.fromkeys(("p", "a", "nobr", "option", "optgroup", "form"), ("table", "object")),
    **dict.fromkeys(("td", "th", "tr", "tbody", "colgroup"), ("table",)),
    **dict.fromkeys(("li", "dd", "dt"), ("ul", "ol", "dl", "table")),
    **dict.fromkeys(("rt", "rp"), ("ruby",)),
}


def html_problem(html: str | bytes, brackets: int | None = None) -> str | None:
    """too_large or too_deep, when parsing would take too much memory or time.

    `brackets` is the number of its `<`, if they have been counted.
    """
    text = html if isinstance(html, str) else html.decode("latin-1")  # only ASCII matters
    if any(map(_has_too_many_attributes, _long_tags(text))):
        # It may have been no tag, but a comparison in a script.
        tags = (markup[3] for markup in _MARKUP.finditer(text) if markup[2])
        if any(map(_has_too_many_attributes, tags)):
            return "too_large"
    if brackets is None:
        brackets = text.count("<")
    if brackets <= _FEW_TAGS:  # end tags count, since each may walk the open elements
        return None
    start_tags = brackets - text.count("</") if brackets > MAX_NESTING else brackets  # at most
    if start_tags > MAX_ELEMENTS:
        return "too_large"
    stray_ends = brackets - 2 * start_tags
    if start_tags <= MAX_NESTING and start_tags * stray_ends <= MAX_NESTING_SUM:
        most_reopened = len(set(_STYLED.findall(text))) * start_tags
        if most_reopened * _REOPENING_COST <= MAX_NESTING_SUM:
            return None
    return "too_deep" if _nests_too_deep(text) else None


def _long_tags(text: str) -> Iterator[str]:
    """What looks like a long tag, found without looking at most of the text."""
    position = 0
    while position + _LONG_TAG_CHARS < len(text):
        last_end = text.rfind(">", position, position + _LONG_TAG_CHARS)
        if last_end < 0:
            last_end = text.find(">", position) % (len(text) + 1)  # the end, if there is none
            if tag := _TAG_START.search(text, position, last_end):
                yield text[tag.start() : last_end]
        position = last_end + 1


def _has_too_many_attributes(tag: str) -> bool:
    """The parser compares each attribute with all before it."""
    return _ATTRIBUTE.subn("", tag, count=MAX_ATTRIBUTES + 1)[1] > MAX_ATTRIBUTES


def _nests_too_deep(text: str) -> bool:
    """Follows the parser's stack of open elements, roughly and in linear time."""
    stack: list[tuple[str, str]] = []
    places: dict[str, list[int]] = {}
    # Formatting left open in a closed block is made again in each later one.
    reopened: dict[tuple[str, str], None] = {}
    # So is what a tag closes by one of the many rules that are not followed here.
    styles: Counter[tuple[str, str]] = Counter()
    work = 0

    def close_down_to(place: int) -> None:
        while len(stack) > place:
            element = stack.pop()
            places[element[0]].pop()
            if element in styles:
                styles[element] -= 1
                if not styles[element]:
                    del styles[element]
                if len(stack) > place:
                    reopened[element] = None
            elif element[0] in ("td", "th") and reopened:
                reopened.clear()

    for markup in _MARKUP.finditer(text):
        slash, name, attributes = markup.groups()
        if not name or (name := name.lower()) in _NEVER_OPEN:
            continue
        same = places.setdefault(name, [])
        if slash:
            if same and (name in _ENDS_ITS_LIKE or not _is_shielded(name, same[-1], places)):
                close_down_to(same[-1])
            elif reopened and (late := next((one for one in reopened if one[0] == name), None)):
                del reopened[late]
        elif not (attributes.endswith("/") and (places.get("svg") or places.get("math"))):
            holders = _ENDS_ITS_LIKE.get(name)
            if same and holders and not _any_above(holders, same[-1], places):
                close_down_to(same[-1])
            same.append(len(stack))
            stack.append((name, attributes))
            if name in _FORMATTING and name != "a":
                styles[name, attributes] += 1
        at_risk = 0 if name in _FORMATTING else max(len(styles) - _USUAL_STYLES, 0)
        work += len(stack) + _REOPENING_COST * (len(reopened) + at_risk)
        if len(stack) > MAX_NESTING or work > MAX_NESTING_SUM:
            return True
    return False


def _is_shielded(name: str, place: int, places: dict[str, list[int]]) -> bool:
    """An inline end tag does not close a block that was opened after it."""
    return (name == "span" or name in _FORMATTING) and _any_above(("div", "table"), place, places)


def _any_above(names: tuple[str, ...], place: int, places: dict[str, list[int]]) -> bool:
    return any((found := places.get(name)) and found[-1] > place for name in names)
