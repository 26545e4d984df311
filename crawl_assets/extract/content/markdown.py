"""Write chosen parts of a page as CommonMark, with GitHub's tables."""

import re
from collections.abc import Generator, Iterator

from selectolax.lexbor import LexborNode

from crawl_assets.extract.content import inline
from crawl_assets.extract.content.blocks import CONTAINERS, Block, Frame, one_line
from crawl_assets.extract.content.outline import BLOCK_TAGS, HEADINGS, UNREAD_TAGS, code_of

MAX_NESTING = 16  # of lists, quotes and tables; anything deeper is written at that depth

_EMPHASIS = {"b": "**", "strong": "**", "i": "*", "em": "*", "del": "~~", "s": "~~"}
_CODE_TAGS = frozenset(["code", "kbd", "samp", "tt"])
_MEMBER_OF = {"li": ("ul", "ol"), "tr": ("table",), "td": ("tr",), "th": ("tr",)}
_LANGUAGE = re.compile(r"(?:^|\s)(?:language|lang|highlight(?:-source)?)-([\w+#-]{1,30})")
_PERMALINKS = frozenset(["#", "¶", "§", "🔗", "\u200b"])


def write_blocks(root: LexborNode, skipped: set[int], base_url: str) -> list[Block]:
    writer = _Writer(skipped, base_url)
    writer.write(root)
    return writer.frames[0].blocks


def heading_block(words: str, level: int) -> Block:
    return _heading(inline.escape(words), words, level)


def _heading(text: str, words: str, level: int) -> Block:
    if text.endswith("#") and not text.endswith("\\#"):
        text = text[:-1] + "\\#"
    return Block(f"{'#' * level} {text}", "heading", level, words)


class _Writer:
    def __init__(self, skipped: set[int], base_url: str) -> None:
        self.skipped = skipped
        self.base_url = base_url
        self.frames = [Frame("")]
        self.line = inline.LineWriter()
        self.nesting = 0
        self.languages: dict[int, str | None] = {}  # by mem_id, as many blocks share a wrapper
        self.heading_words: list[str] | None = None

    def write(self, root: LexborNode) -> None:
        # Each open element is a suspended generator, so that depth costs no recursion.
        stack = [self._element(root, root.tag or "")]
        while stack:
            node = next(stack[-1], None)
            if node is None:
                stack.pop()
            elif (tag := node.tag) == "-text":
                text = node.text_content or ""
                self._add(inline.escape(text), text)
            elif tag and tag not in UNREAD_TAGS and node.mem_id not in self.skipped:
                stack.append(self._element(node, tag))
            elif tag in BLOCK_TAGS:
                self._end_paragraph()
        self._end_paragraph()

    def _add(self, markdown: str, words: str = "") -> None:
        self.line.add(markdown)
        if self.heading_words is not None:
            self.heading_words.append(words)

    def _element(self, node: LexborNode, tag: str) -> Iterator[LexborNode]:
        children = node.iter(include_text=True)
        if tag in BLOCK_TAGS:
            return self._block(node, tag, children)
        if tag == "br":
            self._add(inline.BREAK, " ")
        elif tag == "img":
            self._add(inline.image(self.base_url, node.attributes))
        elif tag == "a":
            href = node.attributes.get("href") or ""
            first = node.first_child
            if "#" in href and first and first.next is None and first.text_content in _PERMALINKS:
                return iter(())
            is_anchor = self.heading_words is not None and href.startswith("#")
            if not is_anchor and (url := inline.destination(self.base_url, href)):
                return self._marked("[", f"]({url})", children)
        elif tag in _EMPHASIS:
            return self._marked(_EMPHASIS[tag], _EMPHASIS[tag], children)
        elif tag in _CODE_TAGS and not _holds_structure(node):
            code = code_of(node) if node.first_child else ""
            self.line.code.append(code)
            if self.heading_words is not None:
                self.heading_words.append(code)
            return iter(())
        return children

    def _marked(
        self, opening: str, closing: str, children: Iterator[LexborNode]
    ) -> Iterator[LexborNode]:
        is_open = self.line.open(opening, closing)
        yield from children
        if is_open:
            self.line.close()

    def _end_paragraph(self) -> None:
        text = self.line.finish()
        for paragraph in text.split("\n\n"):
            if paragraph := paragraph.strip("\n"):
                self.frames[-1].blocks.append(Block(paragraph.replace("\n", "  \n")))

    def _block(
        self, node: LexborNode, tag: str, children: Iterator[LexborNode]
    ) -> Iterator[LexborNode]:
        self._end_paragraph()
        outer = self.frames[-1]
        if self.heading_words is not None:
            self.heading_words.append(" ")
            yield from children
        elif tag == "pre":
            if (code := code_of(node)).strip():
                fence = inline.fence_for(code, 3)
                language = _language(node, self.languages)
                outer.blocks.append(Block(f"{fence}{language}\n{code}\n{fence}", "code"))
        elif tag == "hr":
            if outer.blocks and outer.blocks[-1].kind != "rule":
                outer.blocks.append(Block("___", "rule"))
        elif tag in HEADINGS:
            self.heading_words = []
            frame = yield from self._gather(node, tag, children)
            words, self.heading_words = " ".join("".join(self.heading_words).split()), None
            if words:
                outer.blocks.append(_heading(one_line(frame.blocks), words, int(tag[1])))
            else:
                outer.blocks += frame.blocks
        elif tag in CONTAINERS and self.nesting < MAX_NESTING:
            self.nesting += 1
            frame = yield from self._gather(node, tag, children)
            self.nesting -= 1
            outer.blocks += CONTAINERS[tag](frame)
        elif outer.tag in _MEMBER_OF.get(tag, ()):
            if outer.members and tag == "li":  # a list put straight inside a list
                outer.members[-1].blocks += outer.blocks
                outer.blocks.clear()
            outer.members.append((yield from self._gather(node, tag, children)))
        else:
            yield from children
        self._end_paragraph()

    def _gather(
        self, node: LexborNode, tag: str, children: Iterator[LexborNode]
    ) -> Generator[LexborNode, None, Frame]:
        self.frames.append(Frame(tag, node))
        yield from children
        self._end_paragraph()
        return self.frames.pop()


def _holds_structure(code: LexborNode) -> bool:
    return any(child.tag in BLOCK_TAGS or child.tag == "a" for child in code.iter())


def _language(pre: LexborNode, known: dict[int, str | None]) -> str:
    """Highlighters name it on the <pre>, the <code> in it or a wrapper around it."""
    parent = pre.parent
    for node in filter(None, (next(pre.iter(), None), pre, parent, parent and parent.parent)):
        if node.mem_id not in known:
            match = _LANGUAGE.search(node.attributes.get("class") or "")
            known[node.mem_id] = match[1] if match else None
        if name := known[node.mem_id]:
            return "" if name in ("default", "none") else name
    return ""
