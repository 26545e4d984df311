"""Read a file of a known kind, within a limit of memory."""

import resource
from collections.abc import Iterator
from contextlib import contextmanager

from crawl_assets.extract.content.blocks import Block
from crawl_assets.extract.files.kinds import file_name
from crawl_assets.extract.files.result import FileContent
from crawl_assets.extract.page import Page

# What reading one file may add to a process. Past it the reader fails, or its process ends.
FILE_MEMORY_BYTES = 4 * 2**30


def read_file(page: Page, kind: str) -> FileContent:
    if not page.body:
        return FileContent()
    with _memory_limit():
        if kind == "pdf":
            from crawl_assets.extract.files.pdf import read_pdf

            content = read_pdf(page)
        elif kind in ("md", "csv", "txt"):
            from crawl_assets.extract.files.plain import read_plain

            content = read_plain(page, kind)
        else:
            from crawl_assets.extract.files.office import read_office

            content = read_office(page, kind)
    content.title = content.title or _opening_title(content.blocks, kind) or file_name(page) or None
    return content


def _opening_title(blocks: list[Block], kind: str) -> str | None:
    if kind.startswith("xls") or kind == "ods":  # its headings are the names of sheets
        return None
    return next((block.words for block in blocks[:3] if block.kind == "heading"), None)


@contextmanager
def _memory_limit() -> Iterator[None]:
    """A small file can unpack to any size."""
    import psutil

    before = soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    limit = psutil.Process().memory_info().vms + FILE_MEMORY_BYTES
    if soft == resource.RLIM_INFINITY or limit < soft:
        resource.setrlimit(resource.RLIMIT_DATA, (limit, hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)
