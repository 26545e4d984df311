"""Refusing the links that would change something, or end a login."""

import re
from collections.abc import Collection
from functools import lru_cache

from crawl_assets.extract.links.resolve import MAX_REMEMBERED, FoundLink
from crawl_assets.jobs.items import FollowRule
from crawl_assets.jobs.model import Job
from crawl_assets.web.globs import Globs
from crawl_assets.web.logout import is_logout_link
from crawl_assets.web.preferences import changes_account
from crawl_assets.web.unsafe import is_plain, names_an_action, naming_globs, unsafe_sign

# A selector that ends so takes whatever links it finds.
_ANY_LINK = re.compile(r"(?:^|[\s>+~,/])(?:a|area|\*)(?:\[@?href\])?(?:/@href)?\s*(?:,|$)")


class UnsafeLinks:
    def __init__(self, job: Job) -> None:
        self._named = naming_globs(job.url_globs)
        self._logouts = {
            host: Globs(site.login.logout) for host, site in job.sites.items() if site.login
        }
        self._logs_in = any(map(job.has_credentials_for, ("", *job.sites)))
        self._has_credentials = lru_cache(1024)(job.has_credentials_for)
        self._signs: dict[tuple[str, str], bool] = {}

    def refuse(
        self,
        links: list[FoundLink],
        picked: Collection[tuple[FollowRule, set[str]]] = (),
        page_url: str = "",
    ) -> list[FoundLink]:
        """`picked` has the keys that each follow rule picked on the page.

        A link that comes refused as unsafe is one whose markup says so.
        """
        if len(self._signs) > MAX_REMEMBERED:
            self._signs.clear()
        unsafe = {
            (one[0].key, one[1])
            for one in links
            if one[5] == "unsafe"
            or ((self._logs_in or not is_plain(one[0].url)) and self._has_sign(one))
        }
        if self._logs_in and page_url:
            unsafe.update(
                (link.key, text)
                for link, text, *_ in links
                if self._has_credentials(link.host) and changes_account(link.url, page_url)
            )
        if unsafe:
            links = self._marked(links, unsafe, picked)
        return self._without_logouts(links) if self._logs_in else links

    def _has_sign(self, found: FoundLink) -> bool:
        link, text = found[:2]
        if (known := self._signs.get((link.url, text))) is None:
            logged_in = self._has_credentials(link.host)
            known = bool(unsafe_sign(link.url, text, logged_in=logged_in))
            if len(link.url) < 1000:
                self._signs[link.url, text] = known
        return known

    def _marked(
        self,
        links: list[FoundLink],
        unsafe: set[tuple[str, str]],
        picked: Collection[tuple[FollowRule, set[str]]],
    ) -> list[FoundLink]:
        keys = {key for key, _ in unsafe}
        named = {key for rule, own in picked if _names(rule, own <= keys) for key in own}
        marked = []
        for one in links:
            link, text, refusal = one[0], one[1], one[5]
            if link.key in named or (link.key in keys and self._named.matches(link.url)):
                refusal = None if refusal == "unsafe" else refusal
            # An icon beside the link does the same. A link with a title of its own is a page's.
            elif (link.key, text) in unsafe or (
                link.key in keys and not any(map(str.isalnum, text))
            ):
                refusal = "unsafe"
            marked.append((*one[:5], refusal, *one[6:]))
        return marked

    def _without_logouts(self, links: list[FoundLink]) -> list[FoundLink]:
        # A second link to the same address, such as an icon, ends the session just as well.
        logouts = {
            link.key
            for link, text, *_ in links
            if ((globs := self._logouts.get(link.host)) and globs.matches(link.url))
            or (self._has_credentials(link.host) and is_logout_link(link.url, text))
        }
        return [(*one[:5], "logout", *one[6:]) if one[0].key in logouts else one for one in links]


def _names(rule: FollowRule, picks_only_unsafe: bool) -> bool:
    """Whether the rule means the unsafe links that it picked, or only happens to cover them."""
    selector = rule.css or rule.xpath or rule.json_path or ""
    if rule.makes_requests or (rule.pagination and picks_only_unsafe):
        return True
    # What a selector leaves out, it does not name.
    if names_an_action(re.sub(r"not\(.*\)", "", selector)):
        return True
    is_link_itself = not rule.css or re.search(r"(?:^|[\s>+~])a[.#\[][^\s>+~]*$", selector)
    return picks_only_unsafe and bool(is_link_itself) and not _ANY_LINK.search(selector)
