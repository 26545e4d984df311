"""What a page's schema.org data says of people, organisations, places, products and itself."""

import re
from collections.abc import Iterator
from typing import Any

from crawl_assets.export.entities.names import (
    ORGANIZATION,
    PERSON,
    PLACE,
    Name,
    identifier_of,
    name_of,
    page_name,
)
from crawl_assets.export.entities.staging import Staging
from crawl_assets.extract.page import Page
from crawl_assets.extract.structured_data import Thing, structured_data_of
from crawl_assets.extract.structured_data.names import ARTICLE_TYPES, PRODUCT_TYPES
from crawl_assets.jobs.graph import PAGE_KIND
from crawl_assets.store.tables.identifiers import REGISTRY
from crawl_assets.web.urls import join_url

MAY_HAVE_DATA = re.compile(r"ld\+json|itemscope|typeof\s*=", re.IGNORECASE)
# Each property, and the kind of a value that does not give its own.
PREDICATES = {"author": PERSON} | dict.fromkeys(("publisher", "brand", "worksFor"), ORGANIZATION)
_TYPES = {
    PERSON: "Person",
    ORGANIZATION: "Organization Corporation Brand NGO LocalBusiness OnlineBusiness OnlineStore "
    "Store Restaurant Airline CollegeOrUniversity School SportsTeam MusicGroup PoliticalParty",
    PLACE: "Place City Country State AdministrativeArea Airport Park TouristAttraction",
    "product": " ".join(PRODUCT_TYPES),
    "work": "Book Movie TVSeries MusicAlbum SoftwareApplication Dataset",
    PAGE_KIND: " ".join(ARTICLE_TYPES) + " CreativeWork Recipe HowTo WebSite PodcastEpisode",
}
_KINDS = {name.lower(): kind for kind, names in _TYPES.items() for name in names.split()}
_ADDRESS = re.compile(r"(?:https?:)?//|[/#]|_:", re.IGNORECASE)
# What a template leaves for an author or brand: a row's number, or the lack of one.
_STAND_IN = re.compile(r"\d+|true|false|null|undefined")


def _kind_of(thing: Thing) -> str | None:
    for name in map(str.lower, thing["@type"]):
        if name.endswith(("organization", "page")):
            return PAGE_KIND if name.endswith("page") else ORGANIZATION
        if name in _KINDS:
            return _KINDS[name]
    return None


class PageData:
    def __init__(self, page: Page, notes: Staging) -> None:
        self._page, self._notes, self._structured_data = page, notes, structured_data_of(page)
        self._things = [(thing, _kind_of(thing)) for thing in self._structured_data.things()]
        self._noted: set[int] = set()  # of things
        self._codes: dict[tuple[str, str], str] = {}  # by name and registry
        articles = self._structured_data.things("Article")
        # One article is this page's own, whichever of the page's addresses it gives.
        self._lists_articles = len({self._address(thing) for thing in articles} - {None}) > 1
        titles = (self._text(thing, "headline") for thing in articles)
        self._title = None if self._lists_articles else next(filter(None, titles), None)

    def _texts(self, thing: Thing, path: str) -> Iterator[str]:
        return (one for one in self._structured_data.values(thing, path) if isinstance(one, str))

    def _text(self, thing: Thing, path: str) -> str | None:
        return next(self._texts(thing, path), None)

    def _address(self, thing: Thing) -> str | None:
        href = self._text(thing, "url") or self._text(thing, "mainEntityOfPage")
        url = href and join_url(self._page.base_url, href)
        return url.partition("#")[0] if url else None

    def _name(self, value: Any, kind: str, is_stated: bool = False) -> Name | None:
        if kind == PAGE_KIND:
            if self._lists_articles and (url := self._address(value)):
                return page_name(url, self._text(value, "headline"))
            return page_name(self._page.url, self._title)
        if isinstance(value, dict):
            parts = self._text(value, "givenName"), self._text(value, "familyName")
            name = self._name(
                self._text(value, "name") or " ".join(filter(None, parts)), kind, True
            )
            return name and self._told_apart(name, value)
        if value and not is_stated and _STAND_IN.fullmatch(value):
            return None
        return self._notes.name(kind, value) if value and not _ADDRESS.match(value) else None

    def _identifiers(self, thing: Thing) -> list[str]:
        same = *self._texts(thing, "sameAs"), *self._texts(thing, "sameAs.@id")
        return list(filter(None, map(identifier_of, same)))

    def _told_apart(self, name: Name, thing: Thing) -> Name:
        """From a namesake on this very page. Those on other pages are parted once all are read."""
        for match in filter(None, (re.match(REGISTRY, one) for one in self._identifiers(thing))):
            code = match[2].lower()
            if self._codes.setdefault((name.id, match[1]), code) != code:
                return name._replace(id=f"{name.id} ({code})")
            break
        return name

    def _mention(self, value: Any, name: Name, field: str) -> None:
        url = self._page.url
        self._notes.mention(url, name, f"schema:{field}", "schema")
        if isinstance(value, dict) and name.kind != PAGE_KIND and id(value) not in self._noted:
            self._noted.add(id(value))
            for identifier in self._identifiers(value):
                self._notes.identifier(url, name, identifier)

    def note(self) -> None:
        # A publisher often signs its own articles, with a bare name that would pass for a person's.
        bodies = {
            name.id
            for thing, kind in self._things
            if kind == ORGANIZATION and (name := name_of(kind, self._text(thing, "name") or ""))
        }
        subjects = []
        for thing, kind in self._things:
            if not kind or not (subject := self._name(thing, kind)):
                continue
            is_related = False
            for predicate, usual in PREDICATES.items():
                for value in self._structured_data.values(thing, predicate):
                    stated = _kind_of(value) if isinstance(value, dict) else None
                    name = self._name(value, stated or usual)
                    if name and not stated:
                        body = name_of(ORGANIZATION, name.text)
                        name = body if body and body.id in bodies else name
                    if name and name.id != subject.id:
                        self._mention(value, name, predicate)
                        self._notes.relation(self._page.url, subject, predicate, name, "schema")
                        is_related = True
            if is_related or kind != PAGE_KIND:
                subjects.append((thing, subject))
        for thing, subject in subjects:
            if id(thing) not in self._noted:
                self._mention(thing, subject, thing["@type"][0][:100])
