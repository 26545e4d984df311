"""What a page's links are to it: its next page, its other pages, its canonical address."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from hashlib import blake2b
from urllib.parse import unquote

from selectolax.lexbor import LexborNode

from crawl_assets.extract.links.pagination import (
    DATED,
    Anchor,
    is_called_previous,
    is_numbered,
    is_pager_text,
    next_link,
)
from crawl_assets.extract.links.resolve import FoundLink, Resolve
from crawl_assets.extract.page import Page
from crawl_assets.web.page_text import own_part
from crawl_assets.web.urls import Link, host_of, target_of

# The others name assets, services, or what is declared to be a copy.
_PAGE_RELS = frozenset(
    "next prev previous first last up start index contents chapter section canonical alternate"  # noqa: SIM905
    .split()
)  # fmt: skip
_MAX_HEAD_LINKS = 500
_DIGITS = re.compile(r"\d+")
_WORD = re.compile(r"[^\W\d_]+")
_INDEX = re.compile(r"/(?:index\.\w+)?$")


@dataclass(slots=True)
class Roles:
    of: dict[str, str] = field(default_factory=dict)  # by a link's key
    canonical: str | None = None  # the key of the other page that this one is a copy of
    gist: int | None = None  # of a page with a next page. Equal when it has nothing new
    dates: dict[str, str] = field(default_factory=dict)  # by key, as a sitemap or feed has them


def head_links(
    page: Page, anchored: set[str], resolve: Resolve, roles: Roles
) -> Iterator[tuple[Link, str, LexborNode]]:
    """The other pages of the site that `<link>` elements name, each with its rel.

    `anchored` has the hrefs of the page's other links.
    """
    for node in page.tree.tags("link")[:_MAX_HEAD_LINKS]:
        attributes = node.attributes
        href, rel = attributes.get("href") or "", (attributes.get("rel") or "").lower()
        if href[:1] in "#":
            continue
        if href in anchored and rel != "canonical" and not (rel == "next" and is_numbered(href)):
            continue
        if not rel or not _PAGE_RELS.issuperset(rel.split()) or "media" in attributes:
            continue
        is_html = "html" in (attributes.get("type") or "html").lower()
        if is_html and (link := resolve(href)) and _is_another_page(page, link):
            if rel == "canonical" and not roles.canonical:
                roles.canonical, roles.of[link.key] = link.key, "canonical"
            yield link, rel, node


def _is_another_page(page: Page, link: Link) -> bool:
    if link.host.removeprefix("www.") != host_of(page.url).removeprefix("www."):
        return False
    return _INDEX.sub("", target_of(link.url)) != _INDEX.sub("", target_of(page.url))


def mark_pages(page: Page, anchors: list[Anchor], resolve: Resolve, roles: Roles) -> None:
    """The next page, and the others in the same row of numbers."""
    found = next_link(page, anchors)
    if found is None or (link := resolve(found.url)) is None:
        return
    form = _DIGITS.sub("#", link.url)
    for anchor in anchors:
        is_in_row = is_pager_text(anchor.text) and _DIGITS.sub("#", anchor.url) == form
        if is_in_row and (other := resolve(anchor.url)):
            roles.of[other.key] = "page"
    roles.of[link.key] = "page" if is_called_previous(found) else "next"


def gist_of(page: Page, links: Iterable[FoundLink], records: Iterable[str]) -> int:
    """A hash of what a page of a series offers: its words, its records and where it leads.

    It leaves out what changes on an empty page too: numbers, the names of months, links to other
    dates, and links that are made from the page's own address.
    """
    from crawl_assets.extract.convert.months import is_month

    own = unquote(target_of(page.url))
    series = _DIGITS.sub("#", own)
    targets = (unquote(target_of(one[0].url)) for one in links if one[3] == "page")
    leads = {
        target
        for target in targets
        if not (own in target or DATED.search(target) or _DIGITS.sub("#", target) == series)
    }
    text = part.text(separator=" ") if (part := own_part(page.parse())) else ""
    words = _WORD.findall(" ".join(set(text.split())))
    parts = sorted({*leads, *records, *(word for word in words if not is_month(word))})
    digest = blake2b("\n".join(parts).encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)
