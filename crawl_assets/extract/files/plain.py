"""Markdown, CSV and plain text."""

import csv
import io
import re
from contextlib import suppress

from crawl_assets.extract.content import inline
from crawl_assets.extract.content.blocks import Block, table_block
from crawl_assets.extract.files.result import FileContent, iso_day
from crawl_assets.extract.page import Page

_FRONT_MATTER = re.compile(r"---\n((?:[\w-]+:.*\n)(?:.*\n){0,200}?)(?:---|\.\.\.)\n")
_LAID_OUT = re.compile(r"\S(?: {3,}|\t)\S|\n(?: {2,}|\t)\S")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")


def read_plain(page: Page, kind: str) -> FileContent:
    text = page.text.replace("\r\n", "\n").replace("\r", "\n")
    if len(_CONTROL.findall(text, 0, 2000)) > 20:
        return FileContent(problem="bad_file", error="It is served as text, and is not text.")
    text = _CONTROL.sub("", text)
    if kind == "md":
        return _read_markdown(text, page.url)
    return FileContent((kind == "csv" and _table(text)) or _paragraphs(text))


def _read_markdown(text: str, url: str) -> FileContent:
    from crawl_assets.extract.files.markup import blocks_of

    front = _FRONT_MATTER.match(text)
    pairs = re.findall(r"(?m)^(\w+): +(?![>|])(.+)$", front[1]) if front else []
    said = {key.lower(): value.strip().strip("\"'") for key, value in pairs}
    return FileContent(
        blocks_of(text[front.end() if front else 0 :], url, is_authored=True),
        said.get("title"),
        said.get("author"),
        said.get("description"),
        iso_day(said.get("date")),
    )


def _paragraphs(text: str) -> list[Block]:
    """Where spaces set out columns or indent, only a code block keeps them."""
    blocks = []
    for part in re.split(r"\n[^\S\n]*\n", text):
        if not (part := part.strip("\n").rstrip()).strip():
            continue
        if _LAID_OUT.search(part):
            fence = inline.fence_for(part, 3)
            blocks.append(Block(f"{fence}\n{part}\n{fence}", "code"))
        else:
            lines = inline.finish_lines(inline.escape(part).replace("\n", inline.BREAK))
            blocks.append(Block("  \n".join(lines)))
    return blocks


def _table(text: str) -> list[Block]:
    """Every value stays as it is written: 007 is not 7."""
    declared = re.match(r"sep=(.)\n", text)
    text = text[declared.end() if declared else 0 :]
    delimiter = declared[1] if declared else max("\t;,|", key=lambda one: _fit(text[:20_000], one))
    with suppress(csv.Error):
        rows = csv.reader(io.StringIO(text), delimiter=delimiter, strict=True)
        grid = [[_cell(value) for value in row] for row in rows if any(row)]
        return [table_block(grid)] if grid else []
    return []


def _fit(sample: str, delimiter: str) -> int:
    """How many rows it cuts into as many cells as most others."""
    widths: list[int] = []
    with suppress(csv.Error):
        widths.extend(len(row) for row in csv.reader(io.StringIO(sample), delimiter=delimiter))
    return max((widths.count(width) for width in set(widths) if width > 1), default=0)


def _cell(value: str) -> str:
    return value if value.isalnum() else inline.escape(" ".join(value.split())).replace("|", "\\|")
