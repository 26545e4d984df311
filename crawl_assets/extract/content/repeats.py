"""The blocks at a document's ends, which are the site's frame if most of its pages have them."""

import json
from collections.abc import Container
from hashlib import blake2b
from itertools import groupby

from crawl_assets.extract.content.blocks import Block
from crawl_assets.extract.content.hints import PRICE
from crawl_assets.extract.content.inline import without_links

EDGE_BLOCKS = 15


def outline_of(blocks: list[Block]) -> str:
    return json.dumps(
        [[len(b.text), b.kind, b.level, b.words, b.anchor, b.depth, b.group] for b in blocks],
        separators=(",", ":"),
    )


def blocks_in(markdown: str, outline: str) -> list[Block]:
    blocks, at = [], 0
    for size, *rest in json.loads(outline):
        blocks.append(Block(markdown[at : at + size], *rest))
        at += size + 2
    return blocks


def _runs(blocks: list[Block]) -> list[list[Block]]:
    return [list(run) for _, run in groupby(blocks, lambda block: block.group)]


def _key(run: list[Block]) -> str | None:
    """None for what may be a fact about each page that has it: a price, a state, a warning."""
    text = "\n".join(block.text for block in run)
    if len(run) > EDGE_BLOCKS or any(b.kind in ("code", "table", "quote") for b in run):
        return None
    if PRICE.search(text) or (len(text) < 40 and "](" not in text):
        return None
    words = without_links(text).encode(errors="replace")
    return blake2b(words, digest_size=8).hexdigest() if words.strip() else None


def edges_of(blocks: list[Block]) -> list[str]:
    """Whole containers only, so what stands beside a page's own text is never taken."""
    runs = _runs(blocks[1:])
    return sorted({key for run in (*runs[:4], *runs[-8:]) if (key := _key(run))})


def without_frame(blocks: list[Block], frame: Container[str]) -> tuple[list[Block], dict[str, str]]:
    """The blocks that stay, and the text of each part of the frame that went, by its key."""
    runs = _runs(blocks[1:])
    keys = [key if (key := _key(run)) and key in frame else None for run in runs]
    # Between two stretches of the page's own text, a repeated one belongs to them.
    own = [at for at, run in enumerate(runs) if not keys[at] and _size(run) > 150]
    own = own or [at for at in range(len(runs)) if not keys[at]][:1]
    gone = {at for at, key in enumerate(keys) if key and own and not own[0] < at < own[-1]}
    kept = blocks[:1] + [block for at, run in enumerate(runs) if at not in gone for block in run]
    if _size(kept) < _size(blocks) / 4:  # variants of one thing, more likely
        return blocks, {}
    return kept, {str(keys[at]): "\n\n".join(block.text for block in runs[at]) for at in gone}


def _size(blocks: list[Block]) -> int:
    return sum(len(without_links(block.text)) for block in blocks)
