"""One archived page, decoded and parsed at most once however many readers ask."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property

from selectolax.lexbor import LexborHTMLParser

from crawl_assets.web.charset import decode_text
from crawl_assets.web.urls import join_url


@dataclass
class Page:
    url: str
    body: bytes  # with its content codings undone
    content_type: str = "text/html"  # the whole header, charset included
    status: int = 200
    headers: list[tuple[str, str]] = field(default_factory=list)  # names in lower case
    fetched_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    kind: str = "page"  # or asset, sitemap
    post: str | None = None  # the request's body, if it was a POST
    carry: str | None = None  # JSON: values handed on by the page that linked here

    @cached_property
    def text(self) -> str:
        return decode_text(self.body, self.content_type)

    @cached_property
    def tree(self) -> LexborHTMLParser:
        """Shared by every reader of the page, so none may change it."""
        return LexborHTMLParser(self.text)

    @cached_property
    def base_url(self) -> str:
        base = self.tree.css_first("base[href]")
        href = base.attributes["href"] if base else None
        return (href and join_url(self.url, href)) or self.url
