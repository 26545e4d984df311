"""YAML text to a tree whose nodes know their lines, within limits.

Scalars stay text here. Only the job model knows whether `no` or `007` is meant as a word.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.reader import ReaderError

from crawl_assets.jobs.text import CURLY_QUOTES, brief

MAX_NESTING = 32
MAX_VALUES = 100_000
MAX_CHARACTERS = 16 * 2**20
_HASH_VALUE = re.compile(r" *: +#[^\s#]")
_QUOTE_IT = "put the value in straight quotes"


@dataclass
class Node:
    line: int
    value: "str | list[Node] | dict[str, Node]"
    is_plain: bool = False
    tag: str | None = None
    is_lost_to_comment: bool = False  # as in `css: #main`
    key_lines: dict[str, int] = field(default_factory=dict)
    # What the node amounts to once its aliases are written out.
    values: int = 1
    characters: int = 0
    height: int = 0

    @property
    def is_null(self) -> bool:
        return self.is_plain and not self.tag and self.value in ("", "~", "null", "Null", "NULL")


class Problem(NamedTuple):
    line: int
    key: str
    cause: str


class UnreadableError(Exception):
    """Nothing after this point of the text can be trusted."""

    def __init__(self, line: int, cause: str) -> None:
        self.problem = Problem(line, "", cause)


def parse_tree(text: str) -> tuple[Node, list[Problem]]:
    text = re.sub(r"\r\n?", "\n", text).rstrip("\x1a")
    text = re.sub(r"(?m)^[ \xa0]+|(?<=[:,-])\xa0", lambda gap: " " * len(gap[0]), text)
    # Pasted from a manual along with its Markdown fence. The lines stay, for their numbers.
    if fenced := re.fullmatch(r"(\s*)```\w*(\n.*\n)```\s*", text, re.DOTALL):
        text = fenced[1] + fenced[2]
    try:
        return _parse(text)
    except UnreadableError:
        if "\t" not in text:
            raise
    return _parse(_without_tabs(text))


def _without_tabs(text: str) -> str:
    lines = [line.rstrip(" \t") for line in text.split("\n")]
    content = [(n, line) for n, line in enumerate(lines, 1) if line.lstrip()[:1] not in ("", "#")]
    if any(line[0] == " " for _, line in content):
        for number, line in content:
            if line.lstrip(" ")[0] == "\t":
                cause = "is indented with a tab, and other lines with spaces; use spaces only"
                raise UnreadableError(number, cause)
    gaps = re.compile(r"^[ \t]+|(?<=[:,-])\t+|(?<!\t)\t+(?=#)")
    return "\n".join(gaps.sub(lambda gap: gap[0].replace("\t", "  "), line) for line in lines)


def _parse(text: str) -> tuple[Node, list[Problem]]:
    builder = _Builder(text)
    try:
        return builder.document(), builder.problems
    except MarkedYAMLError as error:
        raise _syntax_error(error, text.split("\n")) from None
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise UnreadableError(line, "has a control character; is this a text file?") from None
    except (YAMLError, AssertionError, ValueError, OverflowError) as error:
        raise UnreadableError(builder.line, f"is not valid YAML: {error}") from None


def _syntax_error(error: MarkedYAMLError, lines: list[str]) -> UnreadableError:
    mark, opening = error.problem_mark, error.context_mark
    cause = f"is not valid YAML: {error.problem}"
    if opening and re.search("flow (seq|map)|quoted|simple key", error.context or ""):
        mark = opening
        cause += f" ({error.context} that starts here)"
    line = lines[min(mark.line, len(lines) - 1)]
    if any(quote in line for quote in CURLY_QUOTES):
        cause += "; replace the curly quotes with straight ones"
    elif "escape" in cause:
        cause += "; put text with backslashes in single quotes"
    elif re.search(r"[:,\[-] *[*@%`]|: .*: |\{\w+\}|\w\[", line):
        cause += f"; {_QUOTE_IT}"
    else:
        cause += "; check the indentation, and that each key ends in a colon and a space"
    return UnreadableError(mark.line + 1, cause)


def _uncurled(text: str) -> str:
    if len(text) > 1 and text[0] in CURLY_QUOTES and text[-1] in CURLY_QUOTES:
        return text[1:-1]
    return text


class _Builder:
    def __init__(self, text: str) -> None:
        self.text = text
        self.stream: Iterator[events.Event] = YAML(typ="safe", pure=True).parse(text)
        self.anchors: dict[str, Node] = {}
        self.problems: list[Problem] = []
        self.line = 1

    def document(self) -> Node:
        root = Node(1, "", is_plain=True)
        for event in self.stream:
            if isinstance(event, events.DocumentStartEvent):
                node = self.node(next(self.stream), ())
                if not root.is_null and not node.is_null:
                    raise UnreadableError(
                        node.line, "starts a second document; keep one job a file"
                    )
                root = root if node.is_null else node
        return root

    def node(self, event: events.Event, path: tuple[str | int, ...]) -> Node:
        self.line = line = event.start_mark.line + 1
        assert isinstance(event, events.NodeEvent)
        if isinstance(event, events.AliasEvent):
            if event.anchor not in self.anchors:
                cause = f"{brief('*' + event.anchor)} names no anchor; if it is a glob, {_QUOTE_IT}"
                raise UnreadableError(line, cause)
            return self.checked(self.anchors[event.anchor], path)
        if isinstance(event, events.ScalarEvent):
            text = event.value if event.style else _uncurled(event.value)
            is_plain = not event.style and text == event.value
            node = Node(line, text, is_plain, event.tag, characters=len(text))
        else:
            assert isinstance(event, events.CollectionStartEvent)
            node = self.checked(Node(line, [], tag=event.tag), path)
            if isinstance(event, events.MappingStartEvent):
                self.fill_mapping(node, path)
            else:
                entries: list[Node] = []
                node.value = entries
                while not isinstance(inner := next(self.stream), events.SequenceEndEvent):
                    entries.append(self.child(node, inner, (*path, len(entries))))
        if event.anchor:
            self.anchors[event.anchor] = node
        return node

    def child(self, parent: Node, event: events.Event, path: tuple[str | int, ...]) -> Node:
        node = self.node(event, path)
        parent.values += node.values
        parent.characters += node.characters
        parent.height = max(parent.height, node.height + 1)
        self.checked(parent, path[:-1])
        return node

    def checked(self, node: Node, path: tuple[str | int, ...]) -> Node:
        if len(path) + node.height > MAX_NESTING:
            raise UnreadableError(self.line, f"is nested more than {MAX_NESTING} deep")
        if node.values > MAX_VALUES or node.characters > MAX_CHARACTERS:
            raise UnreadableError(
                self.line,
                f"the job has over {MAX_VALUES:,} values or {MAX_CHARACTERS:,} characters, "
                "counting each alias in full; a long list of URLs belongs in start_file",
            )
        return node

    def fill_mapping(self, node: Node, path: tuple[str | int, ...]) -> None:
        entries: dict[str, Node] = {}
        bases: list[Node] = []
        while not isinstance(event := next(self.stream), events.MappingEndEvent):
            key = self.child(node, event, (*path, ""))
            if not isinstance(key.value, str):
                raise UnreadableError(key.line, f"has a list or braces as a key; {_QUOTE_IT}")
            name = key.value
            value = self.child(node, next(self.stream), (*path, name))
            if value.is_null and _HASH_VALUE.match(self.text, event.end_mark.index):
                value.is_lost_to_comment = True
            if name == "<<" and key.is_plain:
                bases += value.value if isinstance(value.value, list) else [value]
            elif name in entries:
                cause = f"is given twice, first on line {node.key_lines[name]}; keep one"
                self.problems.append(Problem(key.line, key_name((*path, name)), cause))
            else:
                entries[name] = replace(value, line=key.line) if value.is_null else value
                node.key_lines[name] = key.line
        for base in bases:
            if not isinstance(base.value, dict):
                raise UnreadableError(base.line, "<< can only merge keys and their values")
            entries |= {name: entry for name, entry in base.value.items() if name not in entries}
            node.key_lines = base.key_lines | node.key_lines
        node.value = entries


def key_name(path: tuple[str | int, ...]) -> str:
    """`exports[0].item`, for the path of keys and positions that leads there."""
    name = ""
    for part in path:
        if isinstance(part, int):
            name += f"[{part}]"
        else:
            name += "." + (part if part.isprintable() and len(part) <= 80 else brief(part))
    return name.removeprefix(".")
