"""Cut a document's Markdown into pieces for retrieval."""

from collections.abc import Iterator

from crawl_assets.extract.content.blocks import Block

MAX_CHUNK_CHARACTERS = 2000


def cut_chunks(blocks: list[Block], limit: int = MAX_CHUNK_CHARACTERS) -> Iterator[tuple[str, str]]:
    """Each chunk's path of headings and its Markdown, which is at most `limit` characters."""
    for heading, section in _sections(blocks):
        parts: list[str] = []
        size = 0
        for number, block in enumerate(section):
            # The first block leaves room for its heading, which is no use alone.
            follows_heading = number > 0 and section[number - 1].kind == "heading"
            room = limit - size if follows_heading and size < limit // 2 else limit
            for piece in _split(block, room):
                if parts and size + len(piece) > limit:
                    yield heading, "\n\n".join(parts)
                    parts, size = [], 0
                parts.append(piece)
                size += len(piece) + 2
        if parts:
            yield heading, "\n\n".join(parts)


def _sections(blocks: list[Block]) -> Iterator[tuple[str, list[Block]]]:
    path: list[Block] = []
    section: list[Block] = []
    for block in blocks:
        if block.kind == "heading":
            # A heading with nothing under it but a subheading opens that one's chunk.
            if section and not (section[-1].kind == "heading" and section[-1].level < block.level):
                yield _joined(path), section
                section = []
            path = [*(outer for outer in path if outer.level < block.level), block]
        if block.kind != "rule":
            section.append(block)
    if section:
        yield _joined(path), section


def _joined(path: list[Block]) -> str:
    return " > ".join(heading.words[:300] for heading in path)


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
