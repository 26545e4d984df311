"""The main content of one page, worked out only as far as it is asked for."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

from crawl_assets.extract.content.blocks import Block, join_blocks
from crawl_assets.extract.content.markdown import heading_block, write_blocks
from crawl_assets.extract.content.outline import Line
from crawl_assets.extract.content.selection import Selection, Selector
from crawl_assets.extract.page import Page, base_url_of, once_a_page


class Content:
    def __init__(
        self,
        page: Page,
        css: str | None = None,
        drop: Sequence[str] = (),
    ) -> None:
        """`css` picks the document's content, where it matches. `drop` is left out of the page."""
        # A copy, since the page keeps its content, and a circle would outlive them both.
        self._page = copy(page)
        self._css, self._drop = css, drop

    @cached_property
    def _selector(self) -> Selector:
        return Selector(self._page, self._drop)

    @cached_property
    def _chosen(self) -> Selection:
        named = self._selector.named(self._css) if self._css else None
        return named or self._selector.for_document

    @cached_property
    def text(self) -> str:
        """An article's body, without its title, byline or captions; else all the main content."""
        lines = self._selector.for_text.lines
        rest = [_separator(previous, line) + line.text for previous, line in pairwise(lines)]
        return lines[0].text + "".join(rest) if lines else ""

    @cached_property
    def document_text(self) -> str:
        """The words of `markdown`, without marks or URLs."""
        return "\n".join(line.text for line in self._chosen.lines)

    @cached_property
    def sample(self) -> str:
        """The opening of the document, as plain text and without code."""
        return "\n".join(line.text for line in self._chosen.lines[:200] if line.box.tag != "pre")

    @property
    def description(self) -> str | None:
        return self._selector.survey.description[:2000] or None

    @cached_property
    def link_density(self) -> float:
        """The share of `text` that is inside links, from 0 to 1."""
        lines = self._selector.for_text.lines
        return sum(line.linked for line in lines) / (sum(line.size for line in lines) or 1)

    @cached_property
    def title(self) -> str | None:
        """The content's own heading, else the title that the page declares."""
        declared = next(filter(None, self._selector.survey.titles), None)
        return self._chosen.title or declared

    @cached_property
    def blocks(self) -> list[Block]:
        chosen = self._chosen
        if not chosen.lines or chosen.root is None:
            return []
        base_url = base_url_of(self._selector.tree, self._page.url)
        blocks = write_blocks(chosen.root, chosen.skipped, base_url, chosen.muted)
        first = next((at for at, block in enumerate(blocks) if block.kind == "heading"), None)
        if chosen.title and not chosen.is_title_inside:
            blocks.insert(0, heading_block(chosen.title, 1))
        elif first is not None and blocks[first].words == chosen.title:
            title = blocks[first]  # whatever its level, the sections lie under it
            blocks[first] = replace(title, text="#" + title.text[title.level :], level=1)
        while blocks and blocks[-1].kind == "rule":
            blocks.pop()
        return blocks

    @cached_property
    def markdown(self) -> str:
        return join_blocks(self.blocks)


@once_a_page
def main_content(page: Page) -> Content:
    return Content(page)


def _separator(previous: Line, line: Line) -> str:
    before, box = previous.box, line.box
    if box.tag in ("td", "th") and before.tag in ("td", "th") and box is not before:
        return "\t" if box.parent is before.parent else "\n"
    return "\n" if line.after_break or box.tag == before.tag == "li" else "\n\n"
