"""One archived page, decoded and parsed at most once however many readers ask."""

import re
from codecs import BOM_UTF8
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import wraps
from typing import TYPE_CHECKING, Any, Generic, TypeVar
from urllib.parse import quote

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from crawl_assets.web.charset import decode_as, output_codec, sniff_encoding
from crawl_assets.web.urls import join_url

if TYPE_CHECKING:
    from crawl_assets.extract.census import Census

_XML_TYPE = re.compile(r"[^;]*[/+]xml\s*(?:;|$)", re.IGNORECASE)
_EMPTY_ELEMENT = re.compile(
    r"<(?!(?:area|base|br|col|embed|frame|hr|img|input|link|meta|param|source|track|wbr)[\s/])"
    r"""([a-z][\w:.-]*+)((?:[^<>"'/]++|"[^"<]*+"|'[^'<]*+')*+)/>"""
)
_OPEN_FRAME = re.compile(r"<iframe\b[^<>]*+>(?=\s*+</noscript)", re.IGNORECASE)
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
# With events on, a <select> takes time by the square of its options.
_WITHOUT_EVENTS = int(LexborDocumentOptions.WO_EVENTS)

T = TypeVar("T")


class _kept(Generic[T]):
    """`cached_property` without the lock that Python 3.11 takes at each first use."""

    def __init__(self, read: Callable[[Any], T]) -> None:
        self._read = read

    def __get__(self, page: object, _: object = None) -> T:
        value = vars(page)[self._read.__name__] = self._read(page)
        return value


class _Tree(LexborHTMLParser):
    __slots__ = ("absent",)
    absent: frozenset[str]

    def tags(self, name: str) -> list[LexborNode]:
        return [] if name in self.absent else LexborHTMLParser.tags(self, name)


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
    # Of its markup, if one was taken. No tree is then searched for a tag that is absent.
    census: "Census | None" = field(default=None, init=False, compare=False, repr=False)

    @_kept
    def text(self) -> str:
        text = decode_as(self.body, self._encoding)
        if _XML_TYPE.match(self.content_type):
            # To an HTML parser, XHTML's <script/> would stay open and swallow the page.
            return _EMPTY_ELEMENT.sub(r"<\1\2></\1>", text)
        return text

    @_kept
    def markup(self) -> bytes:
        """For the parser, as UTF-8. It reads a stray byte as U+FFFD, just as `text` has it."""
        is_ready = self._encoding == "UTF-8" and not _XML_TYPE.match(self.content_type)
        return self.body if is_ready and not self.body.startswith(BOM_UTF8) else self.text.encode()

    @_kept
    def _encoding(self) -> str:
        return sniff_encoding(self.body, self.content_type)

    def as_sent(self, href: str) -> str:
        """A browser escapes a link's query in the page's encoding, and the site expects that."""
        if href.isascii() or "?" not in href or (codec := output_codec(self._encoding)) == "utf-8":
            return href
        rest, hash_mark, fragment = href.partition("#")
        path, mark, query = rest.partition("?")

        def escape(run: re.Match[str]) -> str:
            return quote(run[0].encode(codec, "xmlcharrefreplace"), safe="")

        return path + mark + _NOT_ASCII.sub(escape, query) + hash_mark + fragment

    @_kept
    def tree(self) -> LexborHTMLParser:
        """Shared by every reader of the page, so none may change it."""
        return self.parse()

    def parse(self) -> LexborHTMLParser:
        """A tree of the caller's own. Cloning one fails on some pages, and is no quicker."""
        tree = self._tree_of(self.markup)
        # A browser that runs scripts reads no tag in <noscript>, so none can swallow its page.
        if (frames := tree.tags("iframe")) and "</noscript" in frames[-1].text():
            return self._tree_of(_OPEN_FRAME.sub(r"\g<0></iframe>", self.text))
        return tree

    def _tree_of(self, html: bytes | str) -> LexborHTMLParser:
        tree = _Tree(html, options=_WITHOUT_EVENTS)
        tree.absent = self.census.absent if self.census else frozenset()
        return tree

    @_kept
    def base_url(self) -> str:
        return base_url_of(self.tree, self.url)


def base_url_of(tree: LexborHTMLParser, url: str) -> str:
    for base in tree.tags("base"):
        if "href" in base.attributes:
            return join_url(url, base.attributes["href"] or "") or url
    return url


def once_a_page(read: Callable[[Page], T]) -> Callable[[Page], T]:
    """The result is kept on the page, as its own kept values are, and so dies with it."""
    name = f"_{read.__name__}"

    @wraps(read)
    def kept(page: Page) -> T:
        if name not in vars(page):
            vars(page)[name] = read(page)
        return vars(page)[name]

    return kept
