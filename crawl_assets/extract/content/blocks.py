"""Markdown blocks, and the lists, quotes and tables that are built from other blocks."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from selectolax.lexbor import LexborNode

from crawl_assets.extract.content import inline

MAX_SPAN = 50  # of one table cell, in rows or columns
MAX_COLUMNS = 200  # a wider table is written as paragraphs
_PICTURES = re.compile(r"(?:\[?!\[(?:\\.|[^\]\\])*+(?:\]\([^\s()]*+\)\s*+){1,2})++")


@dataclass(slots=True)
class Block:
    text: str
    kind: str = "paragraph"  # or heading, entry, term, code, list, quote, table, rule
    level: int = 0  # of a heading
    words: str = ""  # a heading, or an entry of a reference, as plain text
    anchor: str | None = None  # the id that leads to a heading or an entry
    depth: int = 0  # how many definitions it lies in
    group: int = 0  # the same for the blocks of one container


@dataclass(slots=True)
class Frame:
    """An open element that gathers blocks: a list, item, quote, table, row, cell or heading."""

    tag: str
    node: LexborNode | None = None
    blocks: list[Block] = field(default_factory=list)
    members: list["Frame"] = field(default_factory=list)

    def number(self, attribute: str, default: int = 1) -> int:
        value = (self.node and self.node.attributes.get(attribute)) or ""
        return int(value) if value.isdecimal() and len(value) < 9 else default


def join_blocks(blocks: list[Block]) -> str:
    return "\n\n".join(block.text for block in blocks)


def one_line(blocks: list[Block]) -> str:
    texts = []
    for block in blocks:
        if block.kind == "code":
            texts.append(inline.code_span(" ".join(block.text.split("\n")[1:-1])))
        elif block.kind == "quote":
            texts += [line[2:] for line in block.text.split("\n")]
        elif block.kind != "rule":
            texts.append(inline.within_line(block.text[block.level :]))
    return " ".join(" ".join(texts).split())


def _heading_first(card: list[Block]) -> list[Block]:
    """Or a card's picture would lie under the heading of the card before."""
    for at, block in enumerate(card):
        if block.kind == "heading":
            return [block, *card[:at], *card[at + 1 :]]
        if not _PICTURES.fullmatch(block.text):
            break
    return card


def _list(frame: Frame) -> list[Block]:
    if not frame.members:
        return frame.blocks
    frame.members[-1].blocks += frame.blocks
    members = [member for member in frame.members if member.blocks]
    contents = [member.blocks for member in members]
    cards = list(map(_heading_first, contents))
    if any(blocks[0].kind == "heading" for blocks in cards):  # cards laid out as a list
        return [block for blocks in cards for block in blocks]
    items = []
    step = -1 if frame.node and "reversed" in frame.node.attributes else 1
    number = frame.number("start", len(members) if step < 0 else 1) - step
    for member, blocks in zip(members, contents, strict=True):
        if frame.tag == "ol":
            number = member.number("value", max(number + step, 0))
        marker = f"{number}. " if frame.tag == "ol" else "- "
        parts = [blocks[0].text]
        for block in blocks[1:]:
            is_tight = block.kind == "list" and block.text.startswith(("- ", "1. "))
            parts += ["\n" if is_tight else "\n\n", block.text]
        first, *rest = "".join(parts).split("\n")
        indent = " " * len(marker)
        items.append("\n".join([marker + first, *(line and indent + line for line in rest)]))
    return [Block("\n".join(items), "list")] if items else []


def _quote(frame: Frame) -> list[Block]:
    lines = join_blocks(frame.blocks).split("\n")
    text = "\n".join(f"> {line}" if line else ">" for line in lines)
    return [Block(text, "quote")] if frame.blocks else []


def _table(frame: Frame) -> list[Block]:
    rows = [row.members for row in frame.members if any(cell.blocks for cell in row.members)]
    inside = [block for row in rows for cell in row for block in cell.blocks]
    has_header = bool(rows) and all(cell.tag == "th" or not cell.blocks for cell in rows[0])
    is_layout = any(block.kind == "table" for block in inside) or (
        not has_header and (len(rows) < 2 or any(block.kind == "heading" for block in inside))
    )
    # A cell is one line, which would spoil code of several.
    is_layout = is_layout or any(b.kind == "code" and b.text.count("\n") > 2 for b in inside)
    grid = None if is_layout else _grid(rows)
    if not grid or max(map(len, grid)) < 2:
        return frame.blocks + inside
    return [*frame.blocks, table_block(grid)]


def table_block(grid: list[list[str]]) -> Block:
    width = max(map(len, grid))
    header = grid[0] + [""] * (width - len(grid[0]))  # readers pad the other rows themselves
    rows = [header, ["---"] * width, *grid[1:]]
    return Block("\n".join(f"| {' | '.join(row)} |" for row in rows), "table")


def _grid(rows: list[list[Frame]]) -> list[list[str]] | None:
    """Cells by position: one that spans leaves the others that it covers empty."""
    grid = []
    taken_until: dict[int, int] = {}
    for number, cells in enumerate(rows):
        row: list[str] = []
        for cell in cells:
            while taken_until.get(len(row), 0) > number:
                row.append("")
            text = one_line(cell.blocks)
            for _ in range(max(1, min(cell.number("colspan"), MAX_SPAN))):
                taken_until[len(row)] = number + min(cell.number("rowspan"), MAX_SPAN)
                row.append(text.replace("|", "\\|"))
                text = ""
            if len(row) > MAX_COLUMNS:
                return None
        grid.append(row)
    return grid


def _note(frame: Frame) -> list[Block]:
    """A quote, so that it shows where the box ends. One with sections is no mere box."""
    blocks = frame.blocks
    if any(block.kind in ("heading", "entry") for block in blocks[1:]):
        return blocks
    if blocks and blocks[0].kind == "heading":
        blocks[0] = Block(f"**{inline.escape(blocks[0].words)}**")
    return _quote(frame)


CONTAINERS: dict[str, Callable[[Frame], list[Block]]] = {
    "ul": _list,
    "ol": _list,
    "blockquote": _quote,
    "table": _table,
    "note": _note,
}
