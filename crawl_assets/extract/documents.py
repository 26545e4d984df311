"""A page as a row of `documents` and its rows of `chunks`."""

from hashlib import sha256
from typing import Any

from crawl_assets.extract.chunks import cut_chunks
from crawl_assets.extract.content import language_of, main_content
from crawl_assets.extract.page import Page


def read_document(
    page: Page, *, hashed: bool = True
) -> tuple[dict[str, Any], list[dict[str, Any]]] | None:
    """The document and its chunks, or None for a page without text."""
    content = main_content(page)
    if not content.markdown:
        return None
    doc_id = sha256(page.url.encode(errors="replace")).hexdigest()[:32]
    document: dict[str, Any] = {
        "doc_id": doc_id,
        "title": content.title,
        "language": language_of(page),
        "markdown": content.markdown,
    }
    if hashed:  # numpy takes a tenth of a second to import, which `crawl try` is spared
        from crawl_assets.extract.near_duplicates import simhash

        document["simhash"] = simhash(content.document_text)
    chunks = [
        {"doc_id": doc_id, "chunk": number, "heading": heading, "text": text}
        for number, (heading, text) in enumerate(cut_chunks(content.blocks))
    ]
    return document, chunks
