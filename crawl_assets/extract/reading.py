"""All that is read from one page."""

from dataclasses import dataclass, field
from typing import Any

from crawl_assets.extract.items.fields import Origin
from crawl_assets.extract.items.records import Record
from crawl_assets.extract.links.resolve import FoundLink
from crawl_assets.extract.links.roles import Roles
from crawl_assets.web.page_text import OwnText


@dataclass(slots=True)
class Reading:
    links: list[FoundLink] = field(default_factory=list)
    roles: Roles = field(default_factory=Roles)
    records: list[tuple[str, dict[str, Any]]] = field(default_factory=list)  # item, row
    rejects: list[Record] = field(default_factory=list)
    document: dict[str, Any] | None = None
    chunks: list[dict[str, Any]] = field(default_factory=list)
    problem: str | None = None  # one word, when the page could not be read in whole
    error: str | None = None  # the same in words
    noindex: bool = False
    is_html: bool = field(default=False, compare=False)  # and parsed
    own_text: OwnText | None = field(default=None, compare=False)  # of a real HTML page
    convert_seconds: float = field(default=0, compare=False)  # spent making Markdown
    origins: list[dict[str, Origin]] = field(default_factory=list)  # for each of `records`
    rows: dict[str, list[dict[str, Any]]] = field(default_factory=dict)  # of further tables

    def values(self) -> list[str]:
        """Each record's fields, as a text."""
        return [repr([row[name] for name in row if name[0] != "_"]) for _, row in self.records]
