"""Every reference of a crawl's pages, with its fragment, and every place that one may name."""

from collections.abc import Iterator
from itertools import islice
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from crawl_assets.extract.archived import Fetched, load_page
from crawl_assets.extract.formats import format_of
from crawl_assets.extract.links.assets import page_assets
from crawl_assets.extract.links.finder import MAX_LINKS
from crawl_assets.extract.links.resolve import Resolver
from crawl_assets.extract.page import Page
from crawl_assets.store.home import Home
from crawl_assets.store.tables.outcomes import results
from crawl_assets.store.tables.stored import ATTEMPTS
from crawl_assets.store.tables.views import Catalog
from crawl_assets.store.warehouse import Connection
from crawl_assets.web.html_limits import html_problem
from crawl_assets.web.urls import UrlRules

_BATCH_PAGES = 200
_REFERENCES = pa.schema((name, pa.string()) for name in "src url key host kind fragment".split())  # noqa: SIM905
_PLACES = pa.schema([("key", pa.string()), ("names", pa.list_(pa.string()))])


class References:
    """Fills the tables `refs` and `places`."""

    def __init__(self, home: Home, db: Connection, rules: UrlRules) -> None:
        self._home, self._db, self._resolver = home, db, Resolver(rules)
        for name, schema in (("refs", _REFERENCES), ("places", _PLACES)):
            db.from_arrow(schema.empty_table()).create(name)

    def read(self, crawl: str, *, places_only: bool = False) -> None:
        columns = ", ".join(Fetched._fields).replace("finished_at", "epoch_us(finished_at)")
        attempts = results(Catalog(self._home, crawl).rows(ATTEMPTS))
        with self._db.cursor() as cursor:
            found = cursor.execute(f"""
                SELECT {columns} FROM {attempts} WHERE outcome = 'fetched' AND kind = 'page'
                    AND coalesce(content_type ILIKE '%html%', true)""")
            while batch := found.fetchmany(_BATCH_PAGES):
                self._read_batch(list(map(Fetched._make, batch)), places_only)

    def _read_batch(self, batch: list[Fetched], places_only: bool) -> None:
        refs: list[dict[str, Any]] = []
        places = []
        for fetched in (one for one in batch if one.has_content):
            page = load_page(self._home.lake, fetched)
            if format_of(page.body, page.content_type) != "html" or html_problem(page.text):
                continue
            named = (node.attributes for node in page.tree.css("[id], a[name]"))
            names = {one.get(name) for one in named for name in ("id", "name")}
            places.append({"key": fetched.key, "names": list(names - {None})})
            if not places_only:
                refs += islice(self._references(page), MAX_LINKS)
        self._db.from_arrow(pa.Table.from_pylist(refs, _REFERENCES)).insert_into("refs")
        self._db.from_arrow(pa.Table.from_pylist(places, _PLACES)).insert_into("places")

    def _references(self, page: Page) -> Iterator[dict[str, Any]]:
        self._resolver.start_page()
        beside = self._resolver.known_beside(page.base_url)
        for href, kind in dict.fromkeys(_hrefs(page)):
            if link := self._resolver.resolve(page.as_sent(href), page.base_url, beside):
                fragment = _place_in(href) if kind == "link" else None
                row = (page.url, link.url, link.key, link.host, kind, fragment)
                yield dict(zip(_REFERENCES.names, row, strict=True))


def _hrefs(page: Page) -> Iterator[tuple[str, str]]:
    for node in page.tree.css("a[href], area[href], frame[src], iframe[src]"):
        yield node.attributes.get("href") or node.attributes.get("src") or "", "link"
    code = page.tree.css("script[src], link[href]")
    files = {node.attributes.get("src") or node.attributes.get("href") for node in code}
    for href, rel in page_assets(page.tree):
        if not href.startswith("#"):
            yield href, "file" if href in files and "icon" not in rel.lower() else "picture"


def _place_in(href: str) -> str | None:
    """None for what a browser or a script reads itself: the top, a route, a text fragment."""
    name = unquote(href.strip().partition("#")[2].partition(":~:")[0])
    return None if name.lower() in ("", "top") or name[0] in "/!" or "=" in name else name
