"""Hrefs to links, remembered: most of a page's links stand on its neighbours too."""

import re
from typing import TypeAlias

from crawl_assets.web.urls import Link, UrlRules, origin_of

MAX_PAGE_URL_CHARS = 100_000_000
MAX_REMEMBERED = 50_000
_MAX_REMEMBERED_CHARS = 400
# These mean the base's own file, so its folder alone does not decide where they lead.
_ON_SAME_FILE = re.compile(r"[\x00-\x20]*+(?:[A-Za-z\t\r\n]++:[\x00-\x20]*+)?(?:\?|\Z)")
_PLAIN_NAME = re.compile(r"[A-Za-z0-9_-][A-Za-z0-9._-]*")

# link, text, rel, kind, step, refusal, post, carry
FoundLink: TypeAlias = tuple[Link, str, str, str, int, str | None, str | None, str | None]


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
        self._count += 1
        folder = path[: path.rfind("/") + 1]
        return self._known.setdefault(folder, {}) if len(folder) < _MAX_REMEMBERED_CHARS else {}

    def _plain_folder(self, base: str, beside: dict[str, Link]) -> Link | None:
        """The base's folder, to which a plain name can be added without the URL parser."""
        if len(base) > _MAX_REMEMBERED_CHARS or ";" in base:
            return None
        return beside.get("./") or self.resolve("./", base, beside)

    def resolve(self, href: str, base: str, beside: dict[str, Link]) -> Link | None:
        """`beside` is what `known_beside` gave for this base."""
        bare = href.partition("#")[0]
        if link := beside.get(bare):
            return link
        # A space before # is part of the URL, and one at the very end is not.
        if bare[-1:] <= " " or len(bare) > _MAX_REMEMBERED_CHARS or _ON_SAME_FILE.match(bare):
            return self.fresh(href, base)
        if _PLAIN_NAME.fullmatch(bare) and (folder := self._plain_folder(base, beside)):
            url = folder.url + bare
            key = url if folder.key == folder.url else folder.key + bare
            link = Link(url, key, folder.host, folder.domain)
        elif len(base) <= _MAX_REMEMBERED_CHARS and bare.startswith(("/", "http://", "https://")):
            on_site = self._known.setdefault(origin_of(base) if bare[0] == "/" else "", {})
            link = on_site.get(bare) or self.fresh(bare, base)
            if link:
                on_site[bare] = link
        else:
            link = self.fresh(bare, base)
        if link:
            beside[bare] = link
            self._count += 1
        return link
