"""Reads the URLs out of sitemaps, sitemap indexes, and RSS and Atom feeds."""

import re
from dataclasses import dataclass, field
from xml.parsers import expat

from crawl_assets.web.charset import decode_text
from crawl_assets.web.codings import GZIP_MAGIC, BodyError, decode_body, decode_start
from crawl_assets.web.urls import join_url

# The sitemap protocol allows 50 MiB and 50,000 entries; real sites overshoot both.
MAX_LISTING_BYTES = 64 * 1024 * 1024
MAX_LISTING_ENTRIES = 500_000
MAX_LISTING_MARKUP = 5_000_000
MAX_LISTING_DEPTH = 256
MAX_BASE_LENGTH = 1024

_SNIFF_BYTES = 4096
_ROOTS = ("urlset", "sitemapindex", "rss", "rdf", "feed")
_ENTRIES = ("url", "sitemap", "item", "entry")
_DATES = ("lastmod", "updated")  # not a date of publication, which an edit leaves as it is
_MAX_DATE_CHARS = 64
_ROOT = re.compile(r"(?:\s|<\?.*?\?>|<!--.*?-->|<![^>]*>|\]>)*+<(?:[\w.-]+:)?([\w.-]+)", re.DOTALL)
_TEXT_URL = re.compile(r"(?:^|[\r\n])[ \t]*+(https?://[^\r\n]*)", re.IGNORECASE)
_CDATA_OR_BARE_AMPERSAND = re.compile(
    r"<!(?:\[CDATA\[(?:.*?\]\]>|.*)|--(?:.*?-->|.*))"
    r"|&(?!(?:amp|lt|gt|quot|apos|#[0-9]+|#x[0-9a-fA-F]+);)",
    re.DOTALL,
)
_NOT_IN_XML = dict.fromkeys({*range(0x20), 0xFFFE, 0xFFFF} - set(b"\t\r\n"))


@dataclass
class Listing:
    """The pages and further sitemaps that a document lists, as written and in its order."""

    pages: list[str] = field(default_factory=list)
    sitemaps: list[str] = field(default_factory=list)
    dates: dict[str, str] = field(default_factory=dict)  # of pages' last changes, as written


def read_listing(body: bytes, content_type: str, url: str) -> Listing:
    """Read a sitemap or feed fetched from `url`. Raises BodyError: too_large or bad_sitemap."""
    try:
        body = decode_body(body, "gzip" if body.startswith(GZIP_MAGIC) else "", MAX_LISTING_BYTES)
    except BodyError as error:
        reason = "too_large" if error.reason == "too_large" else "bad_sitemap"
        raise BodyError(reason, error.detail) from error
    text = _text_of(body, content_type).lstrip("\ufeff \t\r\n")
    del body
    if text.startswith("<"):
        return _XmlReader(url).read(text)
    listing = Listing()
    for line in _TEXT_URL.finditer(text):
        _add(listing.pages, line[1].strip())
    if not listing.pages:
        raise BodyError("bad_sitemap", "it is neither XML nor a list of URLs")
    return listing


def looks_like_listing(body: bytes, content_type: str) -> bool:
    """Whether the body starts as an XML sitemap or feed does, gzipped or not."""
    head = body[:_SNIFF_BYTES]
    if head.startswith(GZIP_MAGIC):
        head = decode_start(head, "gzip", _SNIFF_BYTES)
    is_utf16 = b"\0" in head[:4]
    text = decode_text(head, content_type) if is_utf16 else head.decode(errors="replace")
    root = _ROOT.match(text.lstrip("\ufeff"))
    if root is None or root[1].lower() not in _ROOTS:
        return False
    return root[1].lower() != "rdf" or "purl.org/rss/" in text


def _text_of(body: bytes, content_type: str) -> str:
    # Sitemaps are UTF-8 by their protocol, whatever charset a server adds to every response.
    if b"\0" not in body[:4]:
        try:
            return body.decode()
        except UnicodeDecodeError:
            pass
    return decode_text(body, "application/xml;" + content_type.partition(";")[2])


def _add(urls: list[str], url: str) -> None:
    if len(urls) >= MAX_LISTING_ENTRIES:
        raise BodyError("too_large", f"it lists more than {MAX_LISTING_ENTRIES:,} URLs")
    urls.append(url)


class _XmlReader:
    """Streams the document, keeping only the open elements and the current entry."""

    def __init__(self, url: str) -> None:
        self._listing = Listing()
        self._url = url
        self._is_complete = False
        self._bases: list[str] = []  # the xml:base of each open element; "" when there is none
        self._entry_depth = 0
        self._entry_prefix = ""
        self._found: dict[str, str] = {}
        self._field = ""
        self._text: list[str] = []

    def read(self, text: str) -> Listing:
        # Each of these costs a Python call or object, so their number bounds time and memory.
        if sum(map(text.count, "<&=")) > MAX_LISTING_MARKUP:
            raise BodyError("too_large", f"it has over {MAX_LISTING_MARKUP:,} pieces of markup")
        if any(chr(code) in text for code in _NOT_IN_XML):
            text = text.translate(_NOT_IN_XML)
        # Generators often leave & bare. Escaping it also means that no entity is ever referenced.
        text = _CDATA_OR_BARE_AMPERSAND.sub(lambda m: "&amp;" if m[0] == "&" else m[0], text)
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.specified_attributes = True
        parser.StartElementHandler = self._start
        parser.EndElementHandler = self._end
        parser.CharacterDataHandler = self._characters
        parser.EntityDeclHandler = self._refuse_entity
        try:
            parser.Parse(text, True)
        except expat.ExpatError as error:
            # Caches and PHP warnings add text after the root, which costs no entry.
            if not self._is_complete:
                raise BodyError("bad_sitemap", f"its XML is broken: {error}") from error
        return self._listing

    def _refuse_entity(self, *_: object) -> None:
        raise BodyError("bad_sitemap", "it declares XML entities, which are never expanded")

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        prefix, _, name = tag.lower().rpartition(":")
        base = self._bases[-1] if self._bases else ""
        if "xml:base" in attributes:
            base = join_url(base or self._url, attributes["xml:base"]) or base
            # A base is copied into every link below it, so a long one would multiply the size.
            if len(base) > MAX_BASE_LENGTH:
                raise BodyError("too_large", f"an xml:base is over {MAX_BASE_LENGTH} characters")
        self._bases.append(base)
        depth = len(self._bases)
        if depth > MAX_LISTING_DEPTH:
            raise BodyError("too_large", f"its XML nests more than {MAX_LISTING_DEPTH} deep")
        if depth == 1:
            if name not in _ROOTS:
                raise BodyError("bad_sitemap", f"its root <{tag[:40]}> is not a sitemap or feed")
        elif not self._entry_depth:
            if name in _ENTRIES and depth <= 3:
                self._entry_depth, self._entry_prefix, self._found = depth, prefix, {}
        # An extension such as <image:loc> has another prefix than its entry.
        elif depth == self._entry_depth + 1 and (prefix == self._entry_prefix or name in _DATES):
            self._start_field(name, attributes)

    def _start_field(self, name: str, attributes: dict[str, str]) -> None:
        if name == "link" and "href" in attributes:
            if attributes.get("rel", "alternate") == "alternate":
                self._keep(name, attributes["href"])
        elif name in ("loc", "link", *_DATES) or (
            name == "guid" and attributes.get("isPermaLink", "true") == "true"
        ):
            self._field, self._text = name, []

    def _characters(self, text: str) -> None:
        if self._field:
            self._text.append(text)

    def _keep(self, name: str, written: str) -> None:
        url = written.strip()
        if name in _DATES:
            self._found["date"] = url[:_MAX_DATE_CHARS]
        elif url and (name != "guid" or url.startswith(("http://", "https://"))):
            base = self._bases[-1]
            self._found.setdefault(name, (join_url(base, url) or url) if base else url)

    def _end(self, tag: str) -> None:
        depth = len(self._bases)
        if self._field and depth == self._entry_depth + 1:
            self._keep(self._field, "".join(self._text))
            self._field = ""
        elif depth == self._entry_depth:
            self._entry_depth = 0
            found = self._found
            if url := found.get("loc") or found.get("link") or found.get("guid"):
                is_sitemap = tag.lower().endswith("sitemap")
                _add(self._listing.sitemaps if is_sitemap else self._listing.pages, url)
                if found.get("date") and not is_sitemap:
                    self._listing.dates[url] = found["date"]
        self._bases.pop()
        self._is_complete = depth == 1
