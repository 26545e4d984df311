"""A page's title without the site's name, and the heading that shows it."""

import re
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawl_assets.extract.structured_data import Found
from crawl_assets.extract.templates.nearby import ancestors, hints, is_elsewhere
from crawl_assets.extract.text import node_text

MAX_CHARACTERS = 400
MAX_HEADINGS = 60

_SEPARATOR = re.compile(
    r"\s+(?:[-–—|·•»«›‹<>/~*⋆✓]|::|--|//|\|\|)\s+|\s*[|｜]\s*|(?<=[^\0-\u2fff])[_-]"
)
_NOT_LETTERS = re.compile(r"[\W_]+")
_TITLE_HINT = re.compile(
    r"(?:entry|post|article|artikel|news|story|product|page|content|single|blog) +"
    r"(?:title|titel|head(?:line|ing)|name)|headline"
)
_SITE_HINT = re.compile(r"logo|(?:site|blog) ?(?:title|name)|\bbrand(?:ing)?\b")
_KICKER_HINT = re.compile(
    r"kicker|overline|topline|dachzeile|roofline|eyebrow|suptitle|supertitle|pre ?(?:title|head)"
    r"|sub ?(?:title|head|line)|label|badge|category|date|sr only|visually ?hidden|screen reader"
)


class Title(NamedTuple):
    found: Found | None
    heading: LexborNode | None

    @property
    def text(self) -> str:
        return self.found.value if self.found else ""


def plain(text: str) -> str:
    """What two spellings of a name have in common."""
    return _NOT_LETTERS.sub("", text.casefold())


def parts_of(title: str) -> list[str]:
    return _SEPARATOR.split(title)


def is_site(text: str, sites: set[str]) -> bool:
    key = plain(text)
    return any(
        key == site or (len(site) > 3 and site in key and len(key) <= len(site) + 7)
        for site in sites
    )


def read_title(tree: LexborHTMLParser, declared: list[Found], sites: set[str]) -> Title:
    """The heading that agrees best with what the page declares; readers know a page by it."""
    declared = [found for found in declared if len(found.value) <= MAX_CHARACTERS]
    trimmed = [found._replace(value=_without_site(found.value, sites)) for found in declared]
    trimmed = [found for found in trimmed if not is_site(found.value, sites)]
    keys = {plain(found.value) for found in trimmed}
    words = [set(_NOT_LETTERS.split(found.value.casefold())) - {""} for found in trimmed]
    best: tuple[float, LexborNode | None, str] = (0, None, "")
    for selector in (
        "h1",
        "h2",
        "h3, h4",
        "[class*=title i], [class*=headline i], [class*=titel i]",
    ):
        for node in tree.css(selector)[:MAX_HEADINGS]:
            text = node_text(node)
            if 1 < len(text) <= MAX_CHARACTERS and best[0] < 5:
                score = _score(node, text, keys, words, sites)
                best = (score, node, text) if score > best[0] else best
        if best[0] >= (3.5 if selector == "h1" else 1.9):
            break
    score, heading, text = best
    if heading is None or (score < 2 and trimmed):
        first = trimmed[0] if trimmed else next(iter(declared), None)
        return Title(first and first._replace(value=_core(first.value, trimmed)), heading)
    shown = text if plain(text) in keys else _without_kicker(heading, text, keys)
    for found in trimmed:
        if found.source != "structure" and plain(found.value) == plain(shown):
            return Title(found, heading)
    return Title(Found(_without_site(shown, sites), "structure", text), heading)


def _score(
    node: LexborNode, text: str, keys: set[str], words: list[set[str]], sites: set[str]
) -> float:
    key = plain(text)
    if not key or (key not in keys and is_site(text, sites)):
        return 0
    own = set(_NOT_LETTERS.split(text.casefold())) - {""}
    agreement = max(
        [
            *(2 * len(own & other) / (len(own) + len(other)) for other in words),
            *(0.5 + len(key) / len(other) / 2 for other in keys if key in other and len(key) > 12),
            0,
        ]
    )
    is_top = node.tag == "h1"
    is_named = bool(_TITLE_HINT.search(hints(node)))
    if agreement < 0.6 and not is_top and not (is_named and node.tag == "h2"):
        return 0
    score = 3 * agreement + (2 if is_top else 0.3 * (node.tag == "h2")) + 0.5 * is_named
    if key not in keys and any(_SITE_HINT.search(hints(around)) for around in ancestors(node, 2)):
        score -= 2.5
    if any(
        around.tag in ("aside", "footer") or is_elsewhere(around) for around in ancestors(node, 4)
    ):
        score -= 1.2
    if agreement < 0.6 and (node.css_first("a[href]") or (node.parent and node.parent.tag == "a")):
        score -= 1
    if agreement < 0.3 and len(own) < 3 and len(key) < 20:
        score -= 0.8  # the name of a section, such as "Press releases"
    return score


def _without_site(title: str, sites: set[str]) -> str:
    cuts = list(_SEPARATOR.finditer(title))
    for cut, following in zip(cuts, [*cuts[1:], None], strict=False):
        part = title[cut.end() : following.start() if following else None]
        if is_site(part, sites) or is_site(title[cut.end() :], sites):
            return title[: cut.start()]
    for cut in [*cuts, *re.finditer(": ", title)]:
        if is_site(title[: cut.start()], sites):
            return title[cut.end() :]
    return title


def _core(title: str, others: list[Found]) -> str:
    """With no heading to go by, a bar or a short tail sets off a site's name that is not known."""
    for other in others:
        if other.value != title and other.value in parts_of(title)[:1]:
            return other.value
    if "|" in title:
        return max((part.strip() for part in title.split("|")), key=len)
    parts = parts_of(title)
    is_only_in_tab = all(other.source == "structure" for other in others if other.value == title)
    if len(parts) > 1 and is_only_in_tab:
        return max(parts, key=len)
    return title


def _without_kicker(heading: LexborNode, text: str, keys: set[str]) -> str:
    """A heading often holds a line above or below the title proper."""
    kept, pieces = [], []
    for child in heading.iter(include_text=True):
        if child.tag not in ("-comment", "script", "style") and (piece := node_text(child)):
            pieces.append(piece)
            is_kicker = child.tag == "small" or (
                child.is_element_node and _KICKER_HINT.search(hints(child))
            )
            if not is_kicker:
                kept.append(piece)
    for piece in pieces:
        if plain(piece) in keys and len(piece) * 3 > len(text):
            return piece
    if kept and len(kept) < len(pieces):
        return " ".join(kept)
    is_glued = len(pieces) > 1 and min(map(len, pieces)) > 3 and "".join(pieces) == text
    return " ".join(pieces) if is_glued and all(p[0].isupper() for p in pieces) else text
