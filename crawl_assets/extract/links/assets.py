"""The files that a page or a style sheet needs in order to show as it did."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser

_ATTRIBUTES = {
    "img": ("src", "data-src"),
    "script": ("src",),
    "video": ("poster",),
    "input": ("src",),
    "track": ("src",),
    "image": ("href", "xlink:href"),
    "use": ("href", "xlink:href"),
}
_LINK_RELS = re.compile(r"stylesheet|icon|preload|manifest", re.IGNORECASE)
_HOLDERS = f"{','.join(_ATTRIBUTES)},source,link[href],style,[style],[background]"
# A candidate's URL runs to the next space, so it may hold commas.
_SRCSET = re.compile(r"([^\s,]\S*+)(?:(?<=,)|[^,]*+)")
_STRING = r"""(?:"((?:[^"\\\n]|\\.)*+)"?|'((?:[^'\\\n]|\\.)*+)'?)"""
# Comments and other strings are matched too, so that what they hold is passed over.
_CSS = re.compile(
    rf"""(?:\burl\(\s*+|@import\s*+|image-set\(\s*+){_STRING}|\burl\(\s*+((?:[^)\s\\]|\\.)*+)"""
    rf"""|/\*(?:.*?\*/|.*)|@namespace[^;]*+|{_STRING}""",
    re.IGNORECASE | re.DOTALL,
)
_CSS_ESCAPE = re.compile(r"\\(?:([0-9a-fA-F]{1,6})\s?|\n|(.))")


def page_assets(tree: LexborHTMLParser) -> Iterator[tuple[str, str]]:
    """Each asset's href and rel."""
    for node in dict.fromkeys(tree.css(_HOLDERS)):
        tag, attributes = node.tag or "", node.attributes
        hrefs = [attributes.get(name) for name in (*_ATTRIBUTES.get(tag, ()), "background")]
        for name in ("srcset", "data-srcset", "imagesrcset"):
            hrefs += (url.rstrip(",") for url in _SRCSET.findall(attributes.get(name) or ""))
        if style := attributes.get("style"):
            hrefs += css_assets(style)
        rel = attributes.get("rel") or ""
        if tag == "style":
            hrefs += css_assets(node.text())
        elif tag == "link" and _LINK_RELS.search(rel):
            hrefs.append(attributes["href"])
        yield from ((href, rel) for href in hrefs if href)


def css_assets(css: str) -> Iterator[str]:
    for match in _CSS.finditer(css):
        if href := match[1] or match[2] or match[3]:
            yield _CSS_ESCAPE.sub(_unescaped, href) if "\\" in href else href


def _unescaped(escape: re.Match[str]) -> str:
    if not escape[1]:
        return escape[2] or ""
    code = int(escape[1], 16)
    return chr(code) if 0 < code < 0xD800 or 0xDFFF < code < 0x110000 else "\ufffd"
