"""What kind of document a body is."""

import re

from crawl_assets.extract.page import Page
from crawl_assets.web.html_limits import html_problem

_GENERIC_TYPES = frozenset(
    {"", "application/octet-stream", "binary/octet-stream", "application/unknown", "*/*"}
    | {"unknown/unknown", "application/binary"}
)
_JSON_START = re.compile(rb"""\s*(?:\{\s*["}]|\[\s*(?:[\[\]{"\d-]|true|false|null))""")
_HTML_START = re.compile(
    rb"\s*(?:<\?xml[^>]*>\s*(?:<!--.*?-->\s*)?<(?:!doctype\s+)?html|<!--|<(?:!doctype\s+html|html"
    rb"|head|body|meta|link|base|title|script|style|iframe|frameset|h[1-6]|div|span|font|table"
    rb"|center|main|nav|header|section|article|form|img|pre|ul|ol|a|b|br|p)[\s/>])",
    re.IGNORECASE | re.DOTALL,
)
_XML_START = re.compile(rb"\s*<(?:\?xml|urlset|sitemapindex|rss|feed|rdf:)")


def format_of(body: bytes, content_type: str) -> str:
    """One of html, json, css, xml and other. The bytes decide when the header says little."""
    media_type = content_type.partition(";")[0].partition(",")[0].strip().lower()
    if media_type in ("text/html", "application/xhtml+xml"):
        return "html"
    if media_type.endswith(("/json", "+json")):
        return "json"
    if media_type == "text/css":
        return "css"
    if media_type.endswith(("/xml", "+xml")):
        return "html" if _HTML_START.match(body, 0, 1024) and b"<html" in body[:1024] else "xml"
    start = body[:1024]
    if start.startswith((b"\xff\xfe", b"\xfe\xff")):
        start = start.decode("utf-16", "replace").encode()
    start = start.removeprefix(b"\xef\xbb\xbf")
    if media_type in _GENERIC_TYPES or "/" not in media_type:
        if _HTML_START.match(start):
            return "html"
        if _XML_START.match(start):
            return "xml"
    elif media_type != "text/plain" and not media_type.endswith("javascript"):
        return "other"
    return "json" if _JSON_START.match(start) else "other"


def looks_like_json(body: bytes) -> bool:
    """Many APIs answer with their server's default type, text/html."""
    return _JSON_START.match(body, 0, 64) is not None and body[-64:].rstrip()[-1:] in (b"}", b"]")


def is_html(page: Page) -> bool:
    is_markup = format_of(page.body, page.content_type) == "html" and not looks_like_json(page.body)
    return is_markup and not html_problem(page.markup)
