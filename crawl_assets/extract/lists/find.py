"""A page's records: its repeated elements, or else the list in its JSON."""

from dataclasses import replace

from selectolax.lexbor import LexborNode

from crawl_assets.extract.convert import Locale
from crawl_assets.extract.items.finding import Scope
from crawl_assets.extract.items.json_data import NO_DATA, embedded_json
from crawl_assets.extract.links.pagination import next_page
from crawl_assets.extract.lists.cards import read_cards
from crawl_assets.extract.lists.entry import Entry
from crawl_assets.extract.lists.repeats import layout_of
from crawl_assets.extract.lists.scripts import read_json_list
from crawl_assets.extract.lists.sections import sections_of
from crawl_assets.extract.lists.streamed import streamed_json
from crawl_assets.extract.page import Page, once_a_page
from crawl_assets.extract.templates import kinds
from crawl_assets.extract.templates.product import is_product
from crawl_assets.extract.templates.view import View, view_of
from crawl_assets.jobs.sources import Embedded
from crawl_assets.web.urls import join_url

# A page with more text than this is drawn by the server, and its scripts' lists are extras.
MAX_SHELL_CHARS = 1500


def with_entries(scopes: list[Scope], root: Scope) -> list[Scope]:
    """The places that a selector gave, or else those that are found, each with what it says."""
    if scopes and scopes[0].data is not NO_DATA:
        entries = read_json_list([[scope.data for scope in scopes]], is_embedded=False)
    elif scopes:
        entries = _read(root.page, [[scope.node] for scope in scopes if scope.node])
    elif root.shared.is_html:
        entries = entries_of(root.page)
    else:
        entries = read_json_list([root.data], is_embedded=False)
    for entry in entries:
        if link := entry.roles.get("link"):
            entry.roles["link"] = join_url(root.shared.base_url, link)
    return [
        Scope(root.shared, entry.node, entry.data, entry=entry)
        for entry in root.shared.capped(entries)
    ]


@once_a_page
def entries_of(page: Page) -> list[Entry]:
    """None on the page of one product or article, whose lists are about other pages."""
    view = view_of(page)
    layout = layout_of(page.tree, is_listing=kinds.is_later_page(view))
    if repeat := layout.repeat:
        is_beside_text = repeat.share < 0.6 and not repeat.is_table and _is_article(view)
        if is_beside_text or is_product(view):
            return []
        if repeat.is_table:
            return _read(page, repeat.records)
        lists = sections_of(repeat, layout.candidates)
        return _once_each([entry for one in lists for entry in _read(page, one.records)])
    documents = embedded_json(page.tree.root, Embedded()) if page.tree.root else []
    entries = read_json_list(documents + streamed_json(page.tree), is_embedded=True)
    if not entries or (layout.chars > MAX_SHELL_CHARS and "price" not in entries[0].roles):
        return []
    return [] if is_product(view) or _is_article(view) else _once_each(entries)


def next_of_list(page: Page) -> str | None:
    """Where a page with a list declares its next one, the address may have any form."""
    if url := next_page(page):
        return url
    link = page.tree.css_first(":is(a, link)[rel~=next i][href]")
    if link is None or not entries_of(page):
        return None
    return join_url(page.base_url, page.as_sent(link.attributes.get("href") or ""))


def _is_article(view: View) -> bool:
    if kinds.is_declared_listing(view) or kinds.is_at_home(view):
        return False
    dates = view.texts(view.structured_data.things("Article"), "datePublished")
    is_dated = 0 < len(dates) <= 2 or bool(view.meta("article:published_time"))
    return is_dated or bool(view.body_classes & {"single-post", "single"})


def _read(page: Page, records: list[list[LexborNode]]) -> list[Entry]:
    locale: Locale = replace(view_of(page).locale, now=page.fetched_at)
    entries = read_cards(records, locale)
    for entry in entries:
        if link := entry.roles.get("link"):
            entry.roles["link"] = page.as_sent(link)
    return entries


def _once_each(entries: list[Entry]) -> list[Entry]:
    """Carousels, and layouts for two sizes of screen, hold a record twice."""
    kept: dict[object, Entry] = {}
    for entry in entries:
        link = entry.roles.get("link")
        said = tuple(map(entry.roles.get, ("link", "title", "price", "date")))
        kept.setdefault(said if link else id(entry), entry)
    return list(kept.values())
