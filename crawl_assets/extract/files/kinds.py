"""Which kind of file a body is. Servers often mislabel files, so the bytes come first."""

from posixpath import splitext
from urllib.parse import unquote, urlsplit

from crawl_assets.extract.page import Page

_PACKAGES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"{\\rtf")
_OFFICE = {"doc", "docx", "ppt", "pptx", "xls", "xlsx", "xlsm", "odt", "ods", "odp", "rtf", "epub"}
_BY_ENDING = {
    **{name: name for name in (*_OFFICE, "pdf", "md", "csv", "txt")},
    "markdown": "md",
    "tsv": "csv",
    "text": "txt",
    "rst": "txt",
}
_BY_TYPE = {
    "application/pdf": "pdf",
    "text/markdown": "md",
    "text/x-markdown": "md",
    "text/csv": "csv",
    "application/csv": "csv",
    "text/tab-separated-values": "csv",
}
# Plain text that is written for programs, or is the source of a page beside it.
_NOT_FOR_READERS = (
    "/robots.txt", "/ads.txt", "/app-ads.txt", ".rst.txt", ".md.txt", ".js", ".css", ".map",
    ".json", ".svg", ".xml", ".asc", ".sig", ".md5", ".sha256",
)  # fmt: skip


def file_name(page: Page) -> str:
    return unquote(urlsplit(page.url).path.rpartition("/")[2])


def kind_of_file(page: Page, form: str) -> str | None:
    """None for what is no document. `form` is what `format_of` takes the body for."""
    body = page.body
    if body[:1024].lstrip(b"\xef\xbb\xbf \t\r\n\0").startswith(b"%PDF-"):
        return "pdf"
    media_type = page.content_type.partition(";")[0].strip().lower()
    named = _BY_ENDING.get(splitext(file_name(page))[1][1:].lower())
    if body.startswith(_PACKAGES):
        import anydoc

        return anydoc.format_from_bytes(body) or (named if named in _OFFICE else None)
    is_text = named in ("md", "csv", "txt")
    # A README may open with a tag, and notes with a bracket.
    if form != "other" and not (is_text and "html" not in media_type and "json" not in media_type):
        return None
    if urlsplit(page.url).path.lower().endswith(_NOT_FOR_READERS):
        return None
    return _BY_TYPE.get(media_type) or named or ("txt" if media_type == "text/plain" else None)
