"""Cut a document's Markdown into pieces for retrieval."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from hashlib import sha256
from typing import Any
from urllib.parse import quote

from crawl_assets.extract.content.blocks import Block
from crawl_assets.extract.content.inline import LINK, without_links

# A list or a table of so many links, with little else, is an index.
INDEX_LINKS = 10
INDEX_SHARE = 0.75
_TITLES = ("heading", "entry")
_LONGEST_ENTRY = 120


def chunk_rows(doc_id: str, blocks: list[Block], limit: int) -> list[dict[str, Any]]:
    """A chunk's id comes from its headings, so an edit in one section changes none in another."""
    rows: list[dict[str, Any]] = []
    counted: Counter[str] = Counter()
    for path, section in _sections(_without_indexes(blocks)):
        anchor = next((title.anchor for title in reversed(path) if title.anchor), None)
        place = "\n".join(_name(title) for title in path if title is not blocks[0])
        for first, text in _pieces(section, limit):
            own = first.anchor if first.kind != "heading" and first.anchor else anchor
            counted[place] += 1
            key = f"{doc_id}\n{place}\n{counted[place]}".encode(errors="replace")
            rows.append(
                {
                    "doc_id": doc_id,
                    "chunk": len(rows),
                    "chunk_id": sha256(key).hexdigest()[:32],
                    "heading": " > ".join(map(_name, path)),
                    "anchor": own and quote(own[:500], safe="!$&'*+,/:;=?@%", errors="replace"),
                    "text": text,
                }
            )
    return rows


def _name(title: Block) -> str:
    return title.words[: 300 if title.kind == "heading" else _LONGEST_ENTRY]


def _links_in(block: Block) -> tuple[int, int, int]:
    """How many links it has, the letters in them, and all its letters."""
    links = LINK.finditer(block.text) if block.kind != "code" and "](" in block.text else ()
    texts = [link["text"] for link in links if link["text"] and link[0][0] != "!"]
    if not texts:
        return 0, 0, len(block.text)
    return len(texts), _letters("".join(texts)), _letters(without_links(block.text))


def _letters(text: str) -> int:
    return sum(map(str.isalpha, text))


def _without_indexes(blocks: list[Block]) -> list[Block]:
    """A table of contents matches every query and answers none. Its heading goes with it."""
    blocks = [*blocks, Block("", "heading", level=0)]  # which ends the last section
    counts = [_links_in(block) for block in blocks]
    links, linked, size = map(sum, zip(*counts, strict=True))
    is_index = links >= 3 * INDEX_LINKS and linked > INDEX_SHARE * size
    kept: list[Block] = []
    follows_index = False
    for block, (links, linked, size) in zip(blocks, counts, strict=True):
        if follows_index and block.kind == "heading":
            while kept and kept[-1].kind == "heading" and kept[-1].level >= block.level:
                kept.pop()
        is_list = is_index or (links >= INDEX_LINKS and block.kind in ("list", "table"))
        follows_index = is_list and block.kind not in _TITLES and linked > INDEX_SHARE * size
        if not follows_index and block.kind != "rule":
            kept.append(block)
    return kept[:-1]


def _sections(blocks: list[Block]) -> Iterator[tuple[list[Block], list[Block]]]:
    """Each run of blocks, with the headings and the entries that it lies under."""
    path: list[Block] = []
    section: list[Block] = []
    for block in blocks:
        # An entry ends with its definition.
        around = [title for title in path if title.kind == "heading" or title.depth < block.depth]
        if block.kind == "heading":
            around = [t for t in around if t.kind != "heading" or t.level < block.level]
        last = section[-1] if section else None
        if block.kind == "entry" and last and last.kind == "entry" and last.depth == block.depth:
            section.append(block)  # another signature of the same thing
            continue
        if block.kind in _TITLES or len(around) < len(path):
            # A title with nothing under it but a lesser one opens that one's chunk.
            if last and not (last.kind in _TITLES and len(around) == len(path)):
                yield path, section
                section = []
            path = [*around, block] if block.kind in _TITLES else around
        section.append(block)
    if section:
        yield path, section


def _pieces(section: list[Block], limit: int) -> Iterator[tuple[Block, str]]:
    """Each chunk's first block, and its text."""
    first = section[0]
    parts: list[str] = []
    size = 0
    for number, block in enumerate(section):
        if block.kind != "code" and "](" in block.text:
            block = replace(block, text=without_links(block.text).strip())
        # The first block leaves room for its title, which is no use alone.
        follows_title = number > 0 and section[number - 1].kind in (*_TITLES, "term")
        room = limit - size if follows_title and size < limit // 2 else limit
        for piece in _split(block, room):
            if parts and size + len(piece) > limit:
                yield first, "\n\n".join(parts)
                first, parts, size = block, [], 0
            parts.append(piece)
            size += len(piece) + 2
    if parts:
        yield first, "\n\n".join(parts)


def _split(block: Block, limit: int) -> Iterator[str]:
    """Pieces that each stand alone: code keeps its fences, and a table its header."""
    text, opening, closing = block.text, "", ""
    if len(text) > limit and block.kind in ("code", "table"):
        lines = text.split("\n")
        head, tail = (lines[:1], lines[-1:]) if block.kind == "code" else (lines[:2], [])
        if sum(map(len, head + tail)) < limit // 2:
            opening, closing = "\n".join([*head, ""]), "\n".join(["", *tail])
            text = text[len(opening) : len(text) - len(closing)]
    room = limit - len(opening) - len(closing)
    at = 0
    while len(text) - at > room:
        end, resume = _cut_point(text, at, at + room)
        yield opening + text[at:end] + closing
        at = resume
    if at < len(text):
        yield opening + text[at:] + closing


def _cut_point(text: str, start: int, stop: int) -> tuple[int, int]:
    """Where a piece ends and the next begins: at an item, line, sentence or word."""
    for separator, kept, least in (
        ("\n- ", 0, 4), ("\n", 0, 50), (". ", 1, 4), ("。", 1, 4), (" ", 0, 4),
    ):  # fmt: skip
        found = text.rfind(separator, start + 1 + (stop - start) // least, stop)
        if found >= 0:
            return found + kept, found + kept + (separator != "。")
    return stop, stop
