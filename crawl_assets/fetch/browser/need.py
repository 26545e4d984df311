"""`render: auto`: whether a page needs a browser, by its looks and by what its host has shown.

The patterns take linear time, where a parser can be made to take far longer.
"""

import re
from dataclasses import dataclass
from typing import NamedTuple

LITTLE_TEXT, HARDLY_ANY_TEXT = 500, 20  # characters
GAINED_TEXT = 40
MAX_USELESS_RENDERS = 3  # renders in a row that add nothing, before a host is taken to be static
RECHECK_EVERY = 20

_FLAGS = re.IGNORECASE | re.DOTALL
_UNSEEN = re.compile(
    rb"<!--.*?(?:-->|\Z)|<(script|style|noscript|template|title)\b.*?(?:</\1[^<>]*+>|\Z)", _FLAGS
)
_TAG_OR_SPACE = re.compile(rb"<[^<>]*+>|\s++")
_LINK = re.compile(rb"<a\s[^<>]{0,2000}?href", _FLAGS)
_CODE = re.compile(rb"<script\b(?![^<>]{0,200}?type=[\"']?application/(?:ld\+)?json)", _FLAGS)
_EMPTY = re.compile(
    rb"<(div|main|section|article|ul|ol|table|tbody|p|span|[a-z]++-[a-z-]++)\b([^<>]*+)>"
    rb"\s*+(?:loading[^<>]{0,40}+)?</\1>",
    _FLAGS,
)
_MOUNT = re.compile(rb"""\bid=["']?(?:root|app|__next|__nuxt|___gatsby|svelte)(?![\w-])""", _FLAGS)
_PLEA = re.compile(rb"<noscript\b.{0,300}?javascript", _FLAGS)


class Content(NamedTuple):
    text: int
    links: int


def _content(visible: bytes) -> Content:
    return Content(len(_TAG_OR_SPACE.sub(b"", visible)), len(_LINK.findall(visible)))


def has_code(html: bytes) -> bool:
    return _CODE.search(html) is not None


def looks_unfinished(html: bytes) -> bool:
    """Whether it seems to leave its content to its scripts."""
    if not has_code(html):
        return False
    visible = _UNSEEN.sub(b"", html)
    content, empty = _content(visible), _EMPTY.findall(visible)
    if any(name.lower() == b"app-root" or _MOUNT.search(rest) for name, rest in empty):
        return True
    if content.text < HARDLY_ANY_TEXT and not content.links:
        return True
    return content.text < LITTLE_TEXT and bool(empty or _PLEA.search(html))


def has_gained(html: bytes, dom: bytes) -> bool:
    """Whether rendering gave it more links, or clearly more text."""
    before, after = (_content(_UNSEEN.sub(b"", each)) for each in (html, dom))
    enough = min(before.text // 2, max(GAINED_TEXT, before.text // 10))
    return after.links > before.links or after.text - before.text > enough


@dataclass
class HostNeed:
    """What one host's renders have shown."""

    has_needed: bool = False
    in_vain: int = 0
    passed_over: int = 0

    def wants(self, html: bytes) -> bool:
        if self.in_vain < MAX_USELESS_RENDERS:
            return has_code(html) if self.has_needed else looks_unfinished(html)
        if not looks_unfinished(html):
            return False
        self.passed_over += 1
        return self.has_needed or self.passed_over % RECHECK_EVERY == 0

    def learn(self, gained: bool) -> None:
        self.has_needed |= gained
        self.in_vain = 0 if gained else self.in_vain + 1
