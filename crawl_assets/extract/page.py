"""One archived page, decoded and parsed at most once however many readers ask."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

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
        # With events on, a <select> takes time by the square of its options.
        return LexborHTMLParser(self.text, options=LexborDocumentOptions.WO_EVENTS)

    @cached_property
    def base_url(self) -> str:
        for base in self.tree.tags("base"):
            if "href" in base.attributes:
                return join_url(self.url, base.attributes["href"] or "") or self.url
        return self.url
