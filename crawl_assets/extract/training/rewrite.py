"""Changing fields in a job file, and not a byte besides."""

import codecs
import json
import os
import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from crawl_assets.errors import InputError
from crawl_assets.files import file_codec
from crawl_assets.jobs.load import load_job
from crawl_assets.jobs.model import Job
from crawl_assets.jobs.sources import spell_out
from crawl_assets.web.urls import normal_host

# Parsed as others of the same length, so that places in the text stay true.
_STAND_INS = {0x09: " ", 0xA0: " ", 0xFEFF: " ", 0x1A: " "} | dict.fromkeys(
    range(0xDC80, 0xDD00), "?"
)


class Edit(NamedTuple):
    path: tuple[str, ...]  # to a field, an item or the job itself
    keys: dict[str, Any]  # None takes a key away


def as_flow(value: Any, is_json: bool = False) -> str:
    if isinstance(value, dict):
        pairs = [(name, one) for name, one in value.items() if one is not None]
        return "{" + ", ".join(_pair(name, one, is_json) for name, one in pairs) + "}"
    if isinstance(value, list):
        return f"[{', '.join(as_flow(one, is_json) for one in value)}]"
    if isinstance(value, str) and "\\" in value and value.isprintable() and not is_json:
        return "'" + value.replace("'", "''") + "'"
    return json.dumps(value, ensure_ascii=False)


def _key(name: str, is_json: bool = False) -> str:
    is_plain = re.fullmatch(r"\w[\w.-]*", name) and not is_json
    return name if is_plain else json.dumps(name, ensure_ascii=False)


def _pair(name: str, value: Any, is_json: bool) -> str:
    return f"{_key(name, is_json)}: {as_flow(value, is_json)}"


class _Document:
    def __init__(self, text: str) -> None:
        self.text = text
        self._newline = next(iter(re.findall(r"\r\n|\r|\n", text)), "\n")
        self._step = next(iter(re.findall(r"(?m)^([ \t]+)[^\s#-]", text)), "  ")

    def _splice(self, start: int, end: int, new: str) -> None:
        self.text = self.text[:start] + new + self.text[end:]

    def set(self, path: Sequence[str], value: Any) -> None:
        node = YAML(typ="safe", pure=True).compose(self.text.translate(_STAND_INS))
        self._is_json = bool(node.flow_style)
        for depth, name in enumerate(path):
            rest = path[depth + 1 :]
            is_host = depth == 1 and path[0] == "sites"
            names = [normal_host(k.value) if is_host else k.value for k, _ in node.value]
            if name not in names:
                return None if value is None else self._add(node, name, rest, value)
            key, inner = node.value[place := names.index(name)]
            if not rest and value is None:
                return self._remove(node, place)
            if not rest or not isinstance(inner, MappingNode):
                return None if value is None else self._replace(key, inner, rest, value)
            node = inner
        return None

    def _replace(self, key: Node, old: Node, rest: Sequence[str], value: Any) -> None:
        for name in reversed(rest):
            value = {name: value}
        is_null = isinstance(old, ScalarNode) and str(old.tag).endswith(":null")
        if rest and not is_null:  # a bare selector
            value = spell_out(old.value) | value
            value = value["css"] if list(value) == ["css"] else value
        new = as_flow(value, self._is_json)
        if isinstance(old, SequenceNode) and not old.flow_style and isinstance(value, list):
            # The new list starts with the old one's entries, which stay as they are written.
            start, at = old.start_mark, self._line_end(self._end(old))
            indent = self._newline + self.text[start.index - start.column : start.index]
            self._splice(
                at, at, "".join(f"{indent}- {as_flow(v)}" for v in value[len(old.value) :])
            )
        elif is_null and not old.value:
            colon = self.text.index(":", key.end_mark.index) + 1
            self._splice(colon, colon, f" {new}")
        else:
            self._splice(old.start_mark.index, self._end(old), new)

    def _end(self, node: Node) -> int:
        """A block's own end mark lies after the comments that follow it."""
        if isinstance(node, ScalarNode) or getattr(node, "flow_style", False):
            return len(self.text[: node.end_mark.index].rstrip())
        return self._entry_end(node.value[-1])

    def _entry_end(self, entry: Any) -> int:
        if not isinstance(entry, tuple):
            return self._end(entry)
        key, value = entry
        is_empty = isinstance(value, ScalarNode) and not value.value and not value.style
        if is_empty or value.start_mark.index < key.start_mark.index:  # nothing, or an alias
            after = re.compile(r"\s*:?(?: *\*[^\s,}]+)?").match(self.text, key.end_mark.index)
            return after.end() if after else int(key.end_mark.index)
        return self._end(value)

    def _line_end(self, place: int) -> int:
        found = re.compile(r"[\r\n]").search(self.text, place)
        return found.start() if found else len(self.text)

    def _add(self, node: MappingNode, name: str, rest: Sequence[str], value: Any) -> None:
        if node.flow_style:
            for inner in reversed(rest):
                value = {inner: value}
            at = self._entry_end(node.value[-1]) if node.value else node.end_mark.index - 1
            self._splice(at, at, ", " * bool(node.value) + _pair(name, value, self._is_json))
            return
        first = node.value[0][0].start_mark
        indent = self.text[first.index - first.column : first.index]
        # Sections become blocks, and a field's own keys share its line.
        *sections, last = (name, *rest[:-1])
        value = {rest[-1]: value} if rest else value
        lines = [f"{_key(section)}:" for section in sections] + [_pair(last, value, False)]
        at = self._line_end(self._entry_end(node.value[-1]))
        new = (self._newline + indent + self._step * n + line for n, line in enumerate(lines))
        self._splice(at, at, "".join(new))

    def _remove(self, node: MappingNode, place: int) -> None:
        start, end = node.value[place][0].start_mark, self._entry_end(node.value[place])
        if node.flow_style and place:
            self._splice(self._entry_end(node.value[place - 1]), end, "")
        elif node.flow_style:
            self._splice(start.index, node.value[1][0].start_mark.index, "")
        elif self.text[end : self._line_end(end)].strip():  # its comment stays
            self._splice(start.index, self.text.index("#", end), "")
        else:
            self._splice(start.index - start.column - len(self._newline), self._line_end(end), "")


def rewritten(text: str, edits: Sequence[Edit]) -> str:
    document = _Document(text)
    for edit in edits:
        for key, value in edit.keys.items():
            document.set((*edit.path, key), value)
    return document.text


def edited(job: Job, edits: Sequence[Edit]) -> Job:
    data = json.loads(job.to_json())
    for edit in edits:
        place = data
        for name in edit.path:
            place = place.setdefault(name, {})
        place |= edit.keys
    return Job.model_validate_json(json.dumps(data))


def write_edits(path: Path, job: Job, edits: Sequence[Edit]) -> None:
    """In one step, and only if the new file loads as `job` with just these changes."""
    target, raw = path.resolve(), path.read_bytes()
    codec = file_codec(raw).removesuffix("-sig")
    marks = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_BE: "utf-16-be"}
    mark = next((mark for mark in marks if raw.startswith(mark)), b"")
    codec = marks.get(mark, codec)
    draft = None
    try:
        text = rewritten(raw[len(mark) :].decode(codec, "surrogateescape"), edits)
        with tempfile.NamedTemporaryFile(dir=target.parent, prefix=".train-", delete=False) as file:
            draft = Path(file.name)
            file.write(mark + text.encode(codec, "surrogateescape"))
            file.flush()
            os.fsync(file.fileno())
        loaded = load_job(draft).model_copy(update={"folder": job.folder})
        if loaded.model_dump() != edited(job, edits).model_dump():
            raise InputError("more than these fields would change, as when they share an anchor")
        shutil.copymode(target, draft)
        draft.replace(target)
    except (InputError, YAMLError, ValueError, TypeError, OSError) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        cause = cause.replace(str(draft), str(path))
        raise InputError(f"{path} is unchanged, so copy the selectors by hand: {cause}") from None
    finally:
        if draft:
            draft.unlink(missing_ok=True)
