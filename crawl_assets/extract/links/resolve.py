"""Hrefs to links, remembered: most of a page's links stand on its neighbours too."""

import re
from collections.abc import Callable
from typing import TypeAlias

from crawl_assets.web.urls import Link, UrlRules, origin_of

MAX_PAGE_URL_CHARS = 100_000_000
MAX_REMEMBERED = 50_000
_MAX_REMEMBERED_CHARS = 400
# These mean the base's own file, so its folder alone does not decide where they lead.
_ON_SAME_FILE = re.compile(r"[\x00-\x20]*+(?:[A-Za-z\t\r\n]++:[\x00-\x20]*+)?(?:\?|\Z)")
_PLAIN_PATH = re.compile(r"/?(?:[\w-][\w.-]*+/?)++", re.ASCII)

# link, text, rel, kind, step, refusal, post, carry
FoundLink: TypeAlias = tuple[Link, str, str, str, int, str | None, str | None, str | None]
Resolve: TypeAlias = Callable[[str], Link | None]


class Resolver:
    def __init__(self, rules: UrlRules) -> None:
        self._rules = rules
        self._known: dict[str, dict[str, Link]] = {}  # by folder, origin or nothing, then by href
        self._count = 0
        self._page_chars = 0

    def start_page(self) -> None:
        self._page_chars = 0

    @property
    def is_spent(self) -> bool:
        return self._page_chars > MAX_PAGE_URL_CHARS

    def fresh(self, href: str, base: str) -> Link | None:
        # A long base goes into every link, so they can add up to far more than the page.
        if self._page_chars > MAX_PAGE_URL_CHARS:
            return None
        self._page_chars += len(href) + len(base)
        return self._rules.link(href, base)

    def known_beside(self, base: str) -> dict[str, Link]:
        """Links already resolved in the base's folder, by href without its fragment."""
        if self._count > MAX_REMEMBERED:
            self._known, self._count = {}, 0
        path = base.partition("#")[0].partition("?")[0]
        folder = path[: path.rfind("/") + 1]
        if len(folder) >= _MAX_REMEMBERED_CHARS:
            return {}
        self._count += folder not in self._known
        return self._known.setdefault(folder, {})

    def _unknown(self, bare: str, base: str, beside: dict[str, Link]) -> Link | None:
        """A plain path is added to the base's folder or root without the URL parser."""
        if len(base) > _MAX_REMEMBERED_CHARS or ";" in base or not _PLAIN_PATH.fullmatch(bare):
            return self.fresh(bare, base)
        start, path = ("/", bare[1:]) if bare[0] == "/" else ("./", bare)
        if (folder := beside.get(start) or self.resolve(start, base, beside)) is None:
            return None
        url = folder.url + path
        key = url if folder.key == folder.url else folder.key + path
        return Link(url, key, folder.host, folder.domain)

    def resolve(self, href: str, base: str, beside: dict[str, Link]) -> Link | None:
        """`beside` is what `known_beside` gave for this base."""
        bare = href.partition("#")[0]
        if link := beside.get(bare):
            return link
        # A space before # is part of the URL, and one at the very end is not.
        if bare[-1:] <= " " or len(bare) > _MAX_REMEMBERED_CHARS or _ON_SAME_FILE.match(bare):
            return self.fresh(href, base)
        if len(base) <= _MAX_REMEMBERED_CHARS and bare.startswith(("/", "http://", "https://")):
            on_site = self._known.setdefault(origin_of(base) if bare[0] == "/" else "", {})
            link = on_site.get(bare) or self._unknown(bare, base, beside)
            if link:
                on_site[bare] = link
        else:
            link = self._unknown(bare, base, beside)
        if link:
            beside[bare] = link
            self._count += 1
        return link
