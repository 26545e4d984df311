"""A look at a few of a site's pages, to learn what job suits it."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from crawl_assets.errors import CrawlError
from crawl_assets.extract.convert import Locale
from crawl_assets.extract.formats import is_html
from crawl_assets.extract.items.finding import Scope, Shared
from crawl_assets.extract.items.json_data import parse_json
from crawl_assets.extract.items.records import places_of, template_values
from crawl_assets.extract.links.directives import read_directives
from crawl_assets.extract.links.pagination import next_page
from crawl_assets.extract.lists.entry import Entry
from crawl_assets.extract.lists.repeats import layout_of
from crawl_assets.extract.page import Page
from crawl_assets.extract.templates import kinds
from crawl_assets.extract.templates.view import view_of
from crawl_assets.extract.text import node_text
from crawl_assets.extract.training.each import selector_of
from crawl_assets.extract.trial.columns import fields_of
from crawl_assets.jobs.sources import Repeated
from crawl_assets.web.unsafe import unsafe_sign
from crawl_assets.web.urls import host_of, join_url

MAX_PAGES = 10
DETAILS = 3
_LEADS_TO_A_LIST = re.compile(
    r"\b(?:shop|store|all|products?|catalog\w*|collections?|categor\w+|blog|news|articles|posts|jobs"
    r"|events|listings|directory|archive|produkte|produits|productos|boutique|tienda|aktuelles)\b",
    re.I,
)


@dataclass
class Survey:
    start: str
    template: str | None = None  # that of the pages that hold one record each
    lists: list[Page] = field(default_factory=list)  # a listing, and its next page
    details: list[Page] = field(default_factory=list)
    is_whole_site: bool = False  # the listing does not lead to every record
    each: Any = "auto"
    fields: dict[str, dict[str, Any]] = field(default_factory=dict)
    key: str | None = None
    doubts: list[str] = field(default_factory=list)
    pages_read: int = 1


def entries_on(page: Page) -> list[Entry]:
    if is_html(page):
        root = Scope(Shared(page, is_html=True), page.tree.root, is_whole=True)
    else:
        try:
            root = Scope(Shared(page, is_html=False), None, parse_json(page.text), is_whole=True)
        except (ValueError, RecursionError):
            return []
    return [scope.entry for scope in places_of(Repeated(auto=True), root) if scope.entry]


def _template_of(page: Page) -> str | None:
    """An undated page of prose is as likely a job, a course or an "About us"."""
    if not is_html(page):
        return None
    if template_values("product", page):
        return "product"
    return "article" if "published_on" in (template_values("article", page) or {}) else None


class Surveyor:
    def __init__(self, first: Page, start: str, fetch: Callable[[str], Page]) -> None:
        self._first, self._fetch = first, fetch
        self._seen = {first.url, start}
        self._found = Survey(start)

    def survey(self) -> Survey:
        found, first = self._found, self._first
        entries = entries_on(first)
        is_home = is_html(first) and kinds.is_at_home(view_of(first))
        if not entries and (template := _template_of(first)):
            found.template, found.details, found.is_whole_site = template, [first], True
            found.doubts.append(f"This is one {template}'s page, so the whole site is searched.")
            return found
        if entries:
            self._read_listing(first, entries)
        if is_html(first) and (not entries or (is_home and not found.template and not self._next)):
            self._look_further()
        elif is_home and found.template and not self._next:
            found.is_whole_site = True
        if found.lists and not found.template:
            self._choose_fields()
        self._note_doubts()
        return found

    @property
    def _next(self) -> str | None:
        lists = self._found.lists
        return next_page(lists[0]) if lists and is_html(lists[0]) else None

    def _page(self, url: str | None) -> Page | None:
        found = self._found
        if not url or url in self._seen or found.pages_read >= MAX_PAGES or not self._is_own(url):
            return None
        self._seen.add(url)
        found.pages_read += 1
        try:
            return self._fetch(url)
        except CrawlError as error:
            found.doubts.append(str(error))
            return None

    def _is_own(self, url: str) -> bool:
        return host_of(url) == host_of(self._first.url) and not unsafe_sign(url, "")

    def _read_listing(self, page: Page, entries: list[Entry], *, may_descend: bool = True) -> None:
        found = self._found
        found.lists = [page]
        links = [link for entry in entries if (link := entry.roles.get("link"))]
        links = list(filter(self._is_own, links)) if len(links) >= len(entries) / 2 else []
        chosen = links[:: max(1, (len(links) - 1) // (DETAILS - 1))][:DETAILS]
        details = list(filter(None, map(self._page, chosen)))
        templates = list(map(_template_of, details))
        for template in ("product", "article"):
            if templates.count(template) > len(details) / 2:
                found.template, found.details = template, details
        below = [(one, own) for one in details if is_html(one) and (own := entries_on(one))]
        is_bare = not any(entry.roles.keys() & {"price", "date"} for entry in entries)
        if may_descend and is_bare and not found.template and len(below) > len(details) / 2:
            # Perhaps a list of categories.
            self._read_listing(*below[0], may_descend=False)
            found.is_whole_site = bool(found.template)
            found.lists = found.lists if found.template else [page]
        if not found.is_whole_site and may_descend and (following := self._page(self._next)):
            found.lists.append(following)

    def _look_further(self) -> None:
        """From a page with no list of its own, by way of its menu."""
        found, first = self._found, self._first
        had = replace(found)
        hrefs = (
            node.attributes.get("href") or ""
            for node in first.tree.css("a[href]")[:500]
            if _LEADS_TO_A_LIST.search(f"{node_text(node)[:40]} {node.attributes.get('href')}")
        )
        urls = dict.fromkeys(filter(None, (join_url(first.base_url, href) for href in hrefs)))
        urls_left = [url for url in urls if url not in self._seen and self._is_own(url)]
        for page in filter(None, map(self._page, urls_left[:3])):
            if template := _template_of(page):
                found.template, found.details = template, [page]
            elif entries := entries_on(page):
                self._read_listing(page, entries)
            if found.template:
                found.is_whole_site = True
                return
            if found.lists and not had.lists:
                found.start = found.lists[0].url
                found.doubts.append(
                    f"{had.start} has no list, so the job starts at one it links to."
                )
                return
            found.lists = had.lists

    def _choose_fields(self) -> None:
        found = self._found
        first = found.lists[0]
        entries = [entry for page in found.lists for entry in entries_on(page)]
        locale = view_of(first).locale if is_html(first) else Locale()
        found.fields = fields_of(entries, replace(locale, now=first.fetched_at))
        rank = {"link": 0, "id": 1, "sku": 2}
        for name in sorted(found.fields, key=lambda name: rank.get(name, 3)):
            values = [entry.lookup(name, "text") for entry in entries]
            may_name = name in rank or found.fields[name].get("type", "text") == "text"
            if may_name and all(values) and len(set(values)) == len(values):
                found.key = name
                break
        repeat = layout_of(first.tree).repeat if entries[0].node else None
        if repeat and all(len(nodes) == 1 for nodes in repeat.records):
            wanted = [(p, [e.node for e in entries_on(p) if e.node]) for p in found.lists]
            if (css := selector_of(wanted, "item")) and ":nth-" not in css:
                found.each = {"css": css, "auto": True}

    def _note_doubts(self) -> None:
        found, doubts = self._found, self._found.doubts
        if not found.lists and not found.template:
            doubts.append("No list, product or article was found, so it keeps each page's text.")
            if is_html(self._first) and layout_of(self._first.tree).chars < 200:
                doubts.append("The page is nearly empty. If scripts fill it, set `fetch.render`.")
        elif found.is_whole_site:
            doubts.append(f"No one listing has every {found.template}, so it searches the site.")
        elif not self._next:
            doubts.append("No next page was found. If there is one, add a `follow` rule for it.")
        if found.lists and not found.template and found.key not in ("link", "id", "sku"):
            known_by = f"its {found.key}" if found.key else "its place on its page"
            doubts.append(f"A record has no link of its own, so it is known by {known_by}.")
        if is_html(self._first) and read_directives(self._first, "robots", True).noindex:
            doubts.append("The page says noindex. To read it anyway, set `fetch.meta_robots`.")
