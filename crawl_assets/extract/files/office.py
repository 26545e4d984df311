"""Word, PowerPoint, Excel, OpenDocument, RTF and EPUB files."""

import io
import re
import zipfile
from contextlib import suppress
from typing import Any

import anydoc
from lxml import etree

from crawl_assets.extract.content.blocks import Block
from crawl_assets.extract.files.markup import blocks_of
from crawl_assets.extract.files.raised import with_raised_text
from crawl_assets.extract.files.result import FileContent, iso_day
from crawl_assets.extract.page import Page

# The converter escapes its cells, so a sheet need not be parsed again, at seconds a megabyte.
_LONG_TABLE = re.compile(r"((?:^\|.*\|(?:\n|\Z)){200,})", re.MULTILINE)
_PROPERTIES = re.compile(r"docProps/core\.xml|meta\.xml|.*\.opf")
_MAX_PROPERTIES_BYTES = 2**20
_PROBLEMS = {anydoc.EncryptedError: "encrypted", anydoc.ResourceLimitError: "too_large"}
# What programs write when the author has said nothing.
PLACEHOLDER = re.compile(
    r"(?:untitled|unknown|anonymous|unspecified|user|admin(?:istrator)?|owner|slide|document"
    r"|powerpoint presentation|word document|openpyxl|(?:generated (?:by|using) )?python-\w+)"
    r"[\s\d]*|microsoft (?:word|office|powerpoint)\b.*"
    r"|.*\.(?:docx?|pdf|indd|dvi|tex|qxd|pptx?|xlsx?)",
    re.I,
)


def stated(value: str | None) -> str | None:
    value = " ".join((value or "").replace("\0", "").split())[:1000]
    return value if value and not PLACEHOLDER.fullmatch(value) else None


def read_office(page: Page, kind: str) -> FileContent:
    fallback: Any = anydoc.format_from_extension(kind)
    try:
        markdown = anydoc.to_markdown_bytes(with_raised_text(page.body), fallback)
    except anydoc.ConvertError as error:
        return FileContent(problem=_PROBLEMS.get(type(error), "bad_file"), error=str(error))
    blocks = []
    for number, part in enumerate(_LONG_TABLE.split(markdown)):
        part = part.replace("<br>", " ") if number % 2 else part
        if number % 2 and "](" not in part and "<" not in part:
            blocks.append(Block(part.rstrip("\n"), "table"))
        else:
            blocks += blocks_of(part, page.url)
    said = _properties(page.body)
    # Only a book states when it was published. The others say when their template was made.
    published = iso_day(said.get("date")) if kind == "epub" else None
    author = said.get("initial-creator") or said.get("creator")
    return FileContent(blocks, said.get("title"), author, said.get("description"), published)


def _properties(body: bytes) -> dict[str, str | None]:
    """All the packages state them in Dublin Core."""
    with suppress(zipfile.BadZipFile, etree.XMLSyntaxError, RuntimeError, StopIteration):
        package = zipfile.ZipFile(io.BytesIO(body))
        with package.open(next(filter(_PROPERTIES.fullmatch, package.namelist()))) as part:
            parser = etree.XMLParser(resolve_entities=False)
            root = etree.fromstring(part.read(_MAX_PROPERTIES_BYTES), parser)
        nodes = reversed(list(root.iter("{*}*")))
        return {etree.QName(node).localname: stated(node.text) for node in nodes}
    return {}
