"""A look at a few of a site's pages, to learn what job suits it."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from crawl_assets.errors import CrawlError
from crawl_assets.extract.convert import Locale
from crawl_assets.extract.formats import is_html
from crawl_assets.extract.items.finding import root_of
from crawl_assets.extract.items.json_data import parse_json
from crawl_assets.extract.items.records import places_of
from crawl_assets.extract.links.directives import Policy, read_directives
from crawl_assets.extract.lists.entry import ROLE_OF, Entry
from crawl_assets.extract.lists.find import next_of_list
from crawl_assets.extract.lists.repeats import layout_of
from crawl_assets.extract.lists.sections import lead_of
from crawl_assets.extract.page import Page
from crawl_assets.extract.templates import kinds
from crawl_assets.extract.templates.article import read_article
from crawl_assets.extract.templates.product import read_product
from crawl_assets.extract.templates.view import view_of
from crawl_assets.extract.text import node_text
from crawl_assets.extract.training.each import Wanted, each_selector
from crawl_assets.extract.trial.columns import IDS, fields_of, key_of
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
_NO_LIST = re.compile(
    r"\b(?:about|contact|kontakt|cart|basket|checkout|account|log ?in|sign ?(?:in|up)|register"
    r"|search|help|faq|terms|privacy|impressum|wishlist|feed|rss)\b|\.(?:pdf|xml|jpe?g|png|zip)$",
    re.I,
)
_OF_A_POST = re.compile(r"tag|categor|comment|read|meta|time|date|topic|term|excerpt|view|share")
_NEXT_MEMBER = re.compile(r"next[_-]?(?:page)?[_-]?(?:url|link)?", re.I)


@dataclass
class Survey:
    start: str
    template: str | None = None  # that of the pages that hold one record each
    lists: list[Page] = field(default_factory=list)  # a listing, and its next page
    details: list[Page] = field(default_factory=list)
    is_whole_site: bool = False  # the listing does not lead to every record
    is_listed: bool = False  # the template's records are in lists, and have no pages
    each: Any = "auto"
    next_path: str | None = None  # where a JSON response names its next page
    fields: dict[str, dict[str, Any]] = field(default_factory=dict)
    key: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    pages_read: int = 1


def entries_on(page: Page) -> list[Entry]:
    try:
        root = root_of(page) if is_html(page) else root_of(page, parse_json(page.text))
    except (ValueError, RecursionError):
        return []
    return [scope.entry for scope in places_of(Repeated(auto=True), root) if scope.entry]


def _template_of(page: Page) -> str | None:
    """An undated page of prose is as likely a job, a course or an "About us"."""
    if not is_html(page):
        return None
    if read_product(page):
        return "product"
    return "article" if "published_on" in (read_article(page) or {}) else None


def _says_more(entries: list[Entry], details: list[Page]) -> bool:
    """Jobs and events have dated pages too, but their list has columns that no article has."""
    if any(view_of(page).structured_data.things("Article") for page in details if is_html(page)):
        return False
    names = (name for name in fields_of(entries, Locale()) if name not in ROLE_OF)
    return sum(not _OF_A_POST.search(name) for name in names) >= 2


def _selector(wanted: Wanted) -> str | None:
    css = each_selector(wanted, "item")
    # A bare <div> may be anything on another page.
    return css if css and ":" not in css and css.split()[-1] != "div" else None


def _json_next(page: Page) -> Iterator[tuple[str, str]]:
    """The path and the address of each member, at the top or just below, for a next page."""
    top = parse_json(page.text)
    holders = {"$": top} if isinstance(top, dict) else {}
    holders |= {f"$[{json.dumps(name)}]": one for name, one in holders.get("$", {}).items()}
    for path, holder in holders.items():
        for name, value in holder.items() if isinstance(holder, dict) else ():
            is_address = isinstance(value, str) and value.startswith(("http", "/", "?"))
            if is_address and _NEXT_MEMBER.fullmatch(name) and (url := join_url(page.url, value)):
                yield f"{path}[{json.dumps(name)}]", url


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
        if found.lists and not found.is_whole_site:
            self._choose_each()
        if found.lists and not found.template:
            self._choose_fields()
        self._note_doubts()
        return found

    @property
    def _next(self) -> str | None:
        lists = self._found.lists
        if lists and not is_html(lists[0]):
            return next((url for _, url in _json_next(lists[0])), None)
        return next_of_list(lists[0]) if lists else None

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
        if found.template == "article" and _says_more(entries, details):
            found.template, found.details = None, []
        below = [(one, own) for one in details if is_html(one) and (own := entries_on(one))]
        is_bare = not any(entry.roles.keys() & {"price", "date"} for entry in entries)
        if may_descend and is_bare and not found.template and len(below) > len(details) / 2:
            # Perhaps a list of categories.
            self._read_listing(*below[0], may_descend=False)
            self._take_priced_list(below[0][1])
            found.is_whole_site = bool(found.template)
            found.lists = found.lists if found.template else [page]
        if not found.is_whole_site and may_descend and (following := self._page(self._next)):
            found.lists.append(following)

    def _take_priced_list(self, entries: list[Entry]) -> None:
        """One of a shop's several lists, whose products have no pages of their own."""
        found = self._found
        if not found.template and sum("price" in one.roles for one in entries) > len(entries) / 2:
            found.template, found.details, found.is_listed = "product", found.lists, True

    def _look_further(self) -> None:
        """From a page with no list of its own, by way of its menu."""
        found, first = self._found, self._first
        had = replace(found)
        is_likely: dict[str, bool] = {}
        for node in first.tree.css("a[href]")[:500]:
            href = node.attributes.get("href") or ""
            url, words = join_url(first.base_url, href), f"{node_text(node)[:40]} {href}"
            if url and url not in self._seen and self._is_own(url) and not _NO_LIST.search(words):
                is_likely[url] = is_likely.get(url, False) or bool(_LEADS_TO_A_LIST.search(words))
        for url in sorted(is_likely, key=lambda url: not is_likely[url])[:3]:
            if not (page := self._page(url)):
                continue
            template, entries = _template_of(page), entries_on(page)
            is_shop = template == "product" or any("price" in one.roles for one in entries)
            if not is_likely[url] and not is_shop:
                continue  # a manual's chapter, with its date or its table of contents
            if template:
                found.template, found.details = template, [page]
            elif entries:
                self._read_listing(page, entries)
                if not is_likely[url]:
                    self._take_priced_list(entries)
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
        found.key = key_of(entries, found.fields, has_more=bool(self._next))

    def _choose_each(self) -> None:
        """A selector still finds the records of a last page that has too few to tell."""
        found = self._found
        first = found.lists[0]
        if not is_html(first):
            found.next_path = next((path for path, _ in _json_next(first)), None)
        elif (repeat := layout_of(first.tree).repeat) and not any(n[1:] for n in repeat.records):
            # It must not match the other products that a product's page recommends.
            pages = [*found.lists, *found.details]
            wanted = [(p, [e.node for e in entries_on(p) if e.node]) for p in pages if is_html(p)]
            css = _selector(wanted)
            if not css and (lead := lead_of(repeat)):
                own = lead.node.mem_id
                rest = [(p, [n for n in nodes if n.mem_id != own]) for p, nodes in wanted]
                alone = [(p, [n for n in nodes if n.mem_id == own]) for p, nodes in wanted]
                both = _selector(alone), _selector(rest)
                css = ", ".join(filter(None, both)) if all(both) else None
            if css:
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
        if found.lists and not found.template and not set(found.key) & set(IDS):
            known_by = f"its {' and '.join(found.key)}" if found.key else "its place on its page"
            doubts.append(f"A record has no link of its own, so it is known by {known_by}.")
        if is_html(self._first) and read_directives(self._first, Policy(), True).noindex:
            doubts.append("The page says noindex. To read it anyway, set `fetch.meta_robots`.")
