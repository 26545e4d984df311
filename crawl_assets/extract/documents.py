"""A page or a file as a row of `documents` and its rows of `chunks`."""

from dataclasses import replace
from hashlib import sha256
from typing import Any, NamedTuple

from crawl_assets.extract.chunks import chunk_rows
from crawl_assets.extract.content import language_of, main_content
from crawl_assets.extract.content.blocks import Block, join_blocks
from crawl_assets.extract.content.inline import without_links
from crawl_assets.extract.content.language import detect_language
from crawl_assets.extract.content.main import Content
from crawl_assets.extract.content.repeats import edges_of, outline_of
from crawl_assets.extract.files.reader import read_file
from crawl_assets.extract.files.result import FileContent
from crawl_assets.extract.near_duplicates import simhash
from crawl_assets.extract.page import Page
from crawl_assets.extract.templates.article import read_byline
from crawl_assets.extract.text import storable
from crawl_assets.jobs.documents import Documents

_DEFAULTS = Documents()


class Converted(NamedTuple):
    document: dict[str, Any] | None  # None without text
    chunks: list[dict[str, Any]]
    problem: str | None = None
    error: str | None = None


def read_document(
    page: Page, kind: str = "html", settings: Documents = _DEFAULTS, *, hashed: bool = True
) -> Converted:
    """`kind` is html, or what `kind_of_file` gives."""
    content: Content | FileContent
    problem = error = None
    if kind != "html":
        content = read_file(page, kind)
        problem, error = content.problem, content.error
    elif settings.css or settings.drop:
        content = Content(page, settings.css, settings.drop)
    else:
        content = main_content(page)
    if not content.blocks:
        return Converted(None, [], problem, error)
    blocks = _as_asked(content.blocks, settings)
    document, chunks = rows_of(page.url, blocks, settings, hashed=hashed)
    document |= {"title": content.title, "description": content.description, "format": kind}
    if isinstance(content, FileContent):
        language = detect_language(without_links(document["markdown"][:4000]), None)
        author, published = content.author, content.published
    else:
        names, published = read_byline(page, language := language_of(page, content.sample))
        author = storable(", ".join(names)) if names else None
        if not settings.css:
            document |= {"outline": outline_of(blocks), "edges": edges_of(blocks)}
    document |= {"language": language, "published": published, "author": author}
    return Converted(document, chunks, problem, error)


def _as_asked(blocks: list[Block], settings: Documents) -> list[Block]:
    if settings.links:
        return blocks
    bare = (replace(block, text=without_links(block.text).strip()) for block in blocks)
    return [block for block in bare if block.text]


def rows_of(
    url: str, blocks: list[Block], settings: Documents, *, hashed: bool = True
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The columns that follow from a document's blocks, and its chunks."""
    doc_id = sha256(url.encode(errors="replace")).hexdigest()[:32]
    document: dict[str, Any] = {"doc_id": doc_id, "markdown": join_blocks(blocks)}
    if hashed:
        document["simhash"] = simhash(without_links(document["markdown"]))
    return document, chunk_rows(doc_id, blocks, settings.chunk_size)
