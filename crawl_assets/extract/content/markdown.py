"""Write chosen parts of a page as CommonMark, with GitHub's tables."""

import re
from collections.abc import Generator, Iterator, Mapping

from selectolax.lexbor import LexborNode

from crawl_assets.extract.content import hints, inline
from crawl_assets.extract.content.blocks import CONTAINERS, Block, Frame, one_line
from crawl_assets.extract.content.code import code_of, language_of_code
from crawl_assets.extract.content.outline import BLOCK_TAGS, HEADINGS, NOTE_TAGS, UNREAD_TAGS
from crawl_assets.extract.content.prepare import FORMULA
from crawl_assets.extract.text import CHIPS, abuts

MAX_NESTING = 16  # of lists, quotes and tables; anything deeper is written at that depth

_EMPHASIS = {"b": "**", "strong": "**", "i": "*", "em": "*", "del": "~~", "s": "~~", "strike": "~~"}
_CODE_TAGS = frozenset(["code", "kbd", "samp", "tt"])
_MEMBER_OF = {"li": ("ul", "ol"), "tr": ("table",), "td": ("tr",), "th": ("tr",)}
_PERMALINKS = frozenset(["#", "¶", "§", "🔗", "\u200b", "↩", "↩︎", "\uf0c1"])
_GROUPING = frozenset(["div", "section", "article", "main", "aside", "header", "footer", "form"])
_NOTE_KIND = re.compile(r"warning|caution|danger|important", re.I)


def write_blocks(
    root: LexborNode, skipped: set[int], base_url: str, muted: Mapping[int, bool] | None = None
) -> list[Block]:
    """`muted` says, by mem_id, whether an element's own text and pictures are left out."""
    writer = _Writer(skipped, muted or {}, base_url)
    writer.write(root)
    return writer.frames[0].blocks


def heading_block(words: str, level: int) -> Block:
    return _heading(inline.escape(words), words, level)


def _heading(text: str, words: str, level: int) -> Block:
    if text.endswith("#") and not text.endswith("\\#"):
        text = text[:-1] + "\\#"
    return Block(f"{'#' * level} {text}", "heading", level, words)


class _Writer:
    def __init__(self, skipped: set[int], muted: Mapping[int, bool], base_url: str) -> None:
        self.skipped, self.muted = skipped, muted
        self.base_url = base_url
        self.frames = [Frame("")]
        self.line = inline.LineWriter()
        self.nesting = 0
        self.depth = 0  # of definitions
        self.group = self.groups = 0
        self.opening = ""  # what the next paragraph starts with
        self.heading_words: list[str] | None = None

    def write(self, root: LexborNode) -> None:
        # Each open element is a suspended generator, so that depth costs no recursion.
        is_muted = self.muted.get(root.mem_id, False)
        stack = [(self._element(root, root.tag or ""), is_muted)]
        while stack:
            children, is_muted = stack[-1]
            node = next(children, None)
            if node is None:
                stack.pop()
            elif (tag := node.tag) == "-text":
                if not is_muted:
                    text = node.text_content or ""
                    if not text.isspace():
                        self._add(inline.escape(text), text)
                    elif self.line.is_begun() or self.heading_words:
                        self._add(" ", text)
            elif tag and tag not in UNREAD_TAGS and (key := node.mem_id) not in self.skipped:
                if not (is_muted := self.muted.get(key, is_muted)):
                    if tag in CHIPS and self.line.is_begun() and abuts(node):
                        self._add(" ", " ")
                    stack.append((self._element(node, tag), False))
                elif tag not in _CODE_TAGS and tag not in ("img", "hr", "pre", FORMULA):
                    stack.append((self._element(node, tag), True))
            elif tag in BLOCK_TAGS:
                self._end_paragraph()
            elif tag == "input" and self.frames[-1].tag == "li" and not is_muted:
                self._tick(node)
        self._end_paragraph()

    def _tick(self, box: LexborNode) -> None:
        attributes = box.attributes
        if attributes.get("type") == "checkbox" and not self.frames[-1].blocks:
            self.opening = "[x] " if "checked" in attributes else "[ ] "

    def _keep(self, *blocks: Block) -> None:
        for block in blocks:
            block.depth, block.group = self.depth, block.group or self.group
        self.frames[-1].blocks += blocks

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
        elif tag == FORMULA:
            self._add(inline.formula(node.text()), node.text())
            return iter(())
        elif tag == "q":
            return self._quoted(children)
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

    def _quoted(self, children: Iterator[LexborNode]) -> Iterator[LexborNode]:
        self._add("“", "“")
        yield from children
        self._add("”", "”")

    def _end_paragraph(self) -> None:
        if not (text := self.line.finish()):
            return
        for paragraph in text.split("\n\n"):
            if paragraph := paragraph.strip("\n"):
                self._keep(Block(self.opening + paragraph.replace("\n", "  \n")))
                self.opening = ""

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
                self._keep(Block(f"{fence}{language_of_code(node)}\n{code}\n{fence}", "code"))
        elif tag == "hr":
            if outer.blocks and outer.blocks[-1].kind != "rule":
                self._keep(Block("___", "rule"))
        elif tag in HEADINGS or tag == "dt":
            yield from self._title(node, tag, children)
        elif tag == "dd":
            self.opening = ": " if outer.blocks and outer.blocks[-1].kind == "term" else ""
            self.depth += 1
            yield from children
            self._end_paragraph()
            self.depth, self.opening = self.depth - 1, ""
        elif tag == "summary" or (tag == "p" and outer.tag == "note" and _is_title(node)):
            yield from self._marked("**", "**", children)
        elif self.nesting < MAX_NESTING and (tag in CONTAINERS or _is_note(node, tag)):
            self.nesting += 1
            frame = yield from self._gather(node, tag if tag in CONTAINERS else "note", children)
            self.nesting -= 1
            if frame.tag == "note":
                _name_note(frame, node)
            self._keep(*CONTAINERS[frame.tag](frame))
        elif tag in _GROUPING:
            around, self.group = self.group, self.groups + 1
            self.groups += 1
            before = len(outer.blocks)
            yield from children
            self._end_paragraph()
            if len(outer.blocks) == before + 1 and outer.blocks[-1].kind != "paragraph":
                outer.blocks[-1].group = around  # a mere wrapper, as around code or a table
            self.group = around
        elif outer.tag in _MEMBER_OF.get(tag, ()):
            if outer.members and tag == "li":  # a list put straight inside a list
                outer.members[-1].blocks += outer.blocks
                outer.blocks.clear()
            outer.members.append((yield from self._gather(node, tag, children)))
            self.opening = ""
        else:
            yield from children
        self._end_paragraph()

    def _title(
        self, node: LexborNode, tag: str, children: Iterator[LexborNode]
    ) -> Iterator[LexborNode]:
        """A heading, or a term. A term that can be linked to is an entry of a reference."""
        self.heading_words, self.opening = [], ""
        frame = yield from self._gather(node, tag, children)
        words, self.heading_words = " ".join("".join(self.heading_words).split()), None
        if not words:
            self._keep(*frame.blocks)
            return
        text, anchor = one_line(frame.blocks), _anchor(node, climbs=tag != "dt")
        if tag != "dt":
            block = _heading(text, words, int(tag[1]))
        elif "sig" in (node.attributes.get("class") or "").split():
            words = words.removesuffix("[source]")
            block = Block(inline.code_span(words), "entry", 0, words)
        else:
            text = inline.finish_lines(text)[0] if "*" in text else f"**{text}**"
            block = Block(text, "entry" if anchor and not self.nesting else "term", 0, words)
        block.anchor = anchor
        self._keep(block)

    def _gather(
        self, node: LexborNode, tag: str, children: Iterator[LexborNode]
    ) -> Generator[LexborNode, None, Frame]:
        self.frames.append(Frame(tag, node))
        yield from children
        self._end_paragraph()
        return self.frames.pop()


def _holds_structure(code: LexborNode) -> bool:
    return any(child.tag in BLOCK_TAGS or child.tag == "a" for child in code.iter())


def _is_note(node: LexborNode, tag: str) -> bool:
    if tag not in NOTE_TAGS or not (attributes := node.attributes):
        return False
    names = attributes.get("class") or ""
    is_note = hints.hint_of_names(names[: hints.LONGEST_NAMES]) & hints.NOTE or (
        "role" in attributes and hints.ROLE_HINTS.get(attributes["role"] or "") == hints.NOTE
    )
    return bool(is_note) and "footnote" not in names


def _is_title(node: LexborNode) -> bool:
    return "title" in (node.attributes.get("class") or "")


def _name_note(frame: Frame, node: LexborNode) -> None:
    """A box may show that it warns by its colour alone."""
    kind = _NOTE_KIND.search(node.attributes.get("class") or "")
    if kind and frame.blocks:
        first = frame.blocks[0]
        is_titled = first.text.startswith(("**", "#")) or _NOTE_KIND.search(first.text[:30])
        if not is_titled:
            frame.blocks.insert(0, Block(f"**{kind[0].capitalize()}**"))


def _anchor(title: LexborNode, *, climbs: bool) -> str | None:
    """Its own id, one inside it, or that of a section which it opens."""
    if title.id:
        return title.id
    if link := title.css_first('a[href^="#"][class]'):  # a permalink
        target = (link.attributes.get("href") or "")[1:]
        if target and link.text().strip() in _PERMALINKS:
            return target
    if inner := title.css_first("[id], a[name]"):
        return inner.id or inner.attributes.get("name")
    node = title
    for _ in range(4 if climbs else 0):
        if (parent := node.parent) is None or parent.tag in ("body", "main"):
            break
        before = node.prev
        for _ in range(4):
            if before is None or before.text().strip():
                break
            if before.is_element_node and (name := before.id or before.attributes.get("name")):
                return name
            before = before.prev
        if before is not None:
            break
        if parent.id:
            return parent.id
        node = parent
    return None
