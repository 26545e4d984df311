"""Reads a YAML tree as the job model expects it, and words the model's complaints by line."""

import re
import types
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from functools import cache
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from crawl_assets.errors import InputError
from crawl_assets.jobs.checks import KeyPath
from crawl_assets.jobs.model import Job
from crawl_assets.jobs.plugins import Use
from crawl_assets.jobs.text import CURLY_QUOTES, NOT_UTF8, UNREADABLE, brief, nearest, suggest
from crawl_assets.jobs.tree import Node, Problem, key_name
from crawl_assets.jobs.values import SecretRef

_LISTS = (list, tuple, set, frozenset)
_INTEGER = re.compile(r"[-+]?[0-9]{1,18}")
_GROUPED_INTEGER = re.compile(r"[0-9]{1,3}([,_ '’\xa0\u202f][0-9]{3}){1,5}")
_FLOAT = re.compile(r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))([eE][-+]?[0-9]+)?")
_EXPECTED = {
    "string": "text",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "list": "a list",
    "tuple": "a list",
    "dict": "keys with values, as in `key: value`",
    "model": "keys with values, as in `key: value`",
}


def alternatives(annotation: Any) -> list[Any]:
    """The types that an annotation allows, with unions and metadata taken off."""
    origin = get_origin(annotation)
    if origin is Annotated:
        return alternatives(get_args(annotation)[0])
    if origin in (Union, types.UnionType):
        return [kind for member in get_args(annotation) for kind in alternatives(member)]
    return [annotation]


def is_section(kind: Any) -> bool:
    is_class = isinstance(kind, type) and get_origin(kind) is None
    return is_class and issubclass(kind, BaseModel) and kind is not SecretRef


@cache
def keys_of(model: type[BaseModel]) -> dict[str, Any]:
    """A section's keys as a document spells them, each with its annotation."""
    return {
        field.alias or name: field.annotation
        for name, field in model.model_fields.items()
        if (model, name) != (Job, "folder") and not (name == "pinned" and issubclass(model, Use))
    }


def _of(kinds: list[Any], origins: tuple[type, ...]) -> list[Any]:
    return [kind for kind in kinds if (get_origin(kind) or kind) in origins]


class Shaper:
    def __init__(self) -> None:
        self.problems: list[Problem] = []
        self.lines: dict[KeyPath, int] = {}
        self.choices: dict[KeyPath, list[str]] = {}
        # Places already reported, about which the model would only say the same again.
        self.reported: set[KeyPath] = set()

    def report(self, path: KeyPath, cause: str) -> None:
        known = next(path[:n] for n in range(len(path), -1, -1) if path[:n] in self.lines)
        self.problems.append(Problem(self.lines[known], key_name(path), cause))
        self.reported.add(path)

    def shape(self, node: Node, kinds: list[Any], path: KeyPath = ()) -> Any:
        self.lines.setdefault(path, node.line)
        lists, mappings = _of(kinds, _LISTS), _of(kinds, (dict, Mapping))
        sections = [kind for kind in kinds if is_section(kind)]
        if node.is_lost_to_comment:
            return self.report(path, "has no value, since # starts a comment; quote the value")
        if node.is_null:
            if type(None) in kinds or Any in kinds:
                return None
            if lists or mappings or sections:
                return [] if lists else {}
            return self.report(path, "has no value; give it one, or remove the key")
        if isinstance(node.value, list):
            inner = [kind for found in lists for kind in alternatives((*get_args(found), Any)[0])]
            entries = [entry for entry in node.value if not (entry.is_null and not entry.value)]
            return [self.shape(e, inner or [Any], (*path, n)) for n, e in enumerate(entries)]
        if lists and all(kind in lists or kind is type(None) for kind in kinds):
            return self.shape(Node(node.line, [node]), kinds, path)
        if node.tag == "!secret":
            return self.secret(node, kinds, path)
        if node.tag and not node.tag.startswith("tag:yaml.org,2002:"):
            cause = f"{brief(node.tag)} is not a tag; write !secret NAME, or quote the value"
            return self.report(path, cause)
        if isinstance(node.value, dict):
            return self.mapping(node, sections, mappings, path)
        return self.scalar(node.value, node.is_plain and not node.tag, kinds, path)

    def secret(self, node: Node, kinds: list[Any], path: KeyPath) -> Any:
        if SecretRef not in kinds and Any not in kinds:
            return self.report(path, "cannot be a !secret")
        try:
            return SecretRef.model_validate({"secret": node.value})
        except ValidationError:
            return self.report(path, "!secret needs a name of letters, digits, _, . and -")

    def mapping(self, node: Node, sections: list[Any], mappings: list[Any], path: KeyPath) -> Any:
        assert isinstance(node.value, dict)
        keys: dict[str, list[Any]] = {}
        for section in sections:
            for key, annotation in keys_of(section).items():
                keys.setdefault(key, []).extend(alternatives(annotation))
        others = [kind for found in mappings for kind in alternatives((Any, *get_args(found))[-1])]
        is_closed = bool(sections) and not mappings
        is_closed &= all(section.model_config.get("extra") == "forbid" for section in sections)
        use = next((section for section in sections if issubclass(section, Use)), None)
        result = {}
        for key, entry in node.value.items():
            place = (*path, key)
            self.lines[place] = node.key_lines[key]
            if UNREADABLE in key:
                self.report(place, NOT_UTF8)
            elif use and key not in keys:
                result[key] = self.plugin_options(entry, use, place, keys)
            elif is_closed and key not in keys:
                self.unknown_key(place, keys, node.value)
            else:
                result[key] = self.shape(entry, keys.get(key) or others or [Any], place)
        return result

    def plugin_options(self, node: Node, use: type[Use], path: KeyPath, keys: Iterable[str]) -> Any:
        name = str(path[-1])
        if not use.registry.knows(name):
            choices = dict.fromkeys([*use.registry.names(), *keys])
            self.report(path, f"unknown {use.registry.noun} or key; {suggest(name, choices)}")
        else:
            try:
                return self.shape(node, [use.registry.find(name).Options], path)
            except InputError as error:
                self.report(path, str(error))
        self.reported.add(path[:-1])
        return None

    def unknown_key(self, path: KeyPath, keys: dict[str, list[Any]], given: dict[str, Any]) -> None:
        key = str(path[-1])
        homes = [
            name
            for name, kinds in keys.items()
            if any(is_section(kind) and key in keys_of(kind) for kind in kinds)
        ]
        if homes:
            self.report(path, f"unknown key; it belongs under {' or '.join(homes)}")
            return
        self.report(path, f"unknown key; {suggest(key, keys)}")
        if (meant := nearest(key, keys)) and meant not in given:
            self.reported.add((*path[:-1], meant))

    def scalar(self, text: str, is_plain: bool, kinds: list[Any], path: KeyPath) -> Any:
        if UNREADABLE in text or re.search("[\ud800-\udfff]", text):
            return self.report(path, NOT_UTF8)
        if is_plain and text[0] in CURLY_QUOTES:
            return self.report(path, "starts with a curly quote; use straight quotes")
        literals = [
            word for kind in kinds if get_origin(kind) is Literal for word in get_args(kind)
        ]
        if literals:
            self.choices[path] = words = [str(word) for word in literals]
            if str not in kinds and text not in words:
                text = next((word for word in words if word.lower() == text.lower()), text)
        allowed = {*(kind for kind in kinds if isinstance(kind, type)), *map(type, literals)}
        if Any in kinds:
            allowed |= {bool, int, float}
        if not is_plain:
            return text
        if bool in allowed and text.lower() in ("true", "false"):
            return text.lower() == "true"
        if allowed & {int, float, Decimal} and _INTEGER.fullmatch(text):
            return int(text)
        if int in allowed and str not in allowed and Any not in kinds:
            if _GROUPED_INTEGER.fullmatch(text):
                return int(re.sub(r"\D", "", text))
            if re.fullmatch(r"[0-9]{1,3}\.[0-9]{3}", text) and float not in allowed:
                return self.report(path, f"{text} is ambiguous; write the number with no dot")
        return float(text) if float in allowed and _FLOAT.fullmatch(text) else text

    def explain(self, failure: ValidationError) -> None:
        errors = [(self.place(error), error) for error in failure.errors(include_url=False)]
        errors = [(path, error) for path, error in errors if not self.is_reported(path)]
        # Each member of a union complains. One that got past the type knows best.
        telling = [path for path, error in errors if not error["type"].endswith("_type")]
        told = {prefix for path in telling for prefix in _prefixes(path)}
        for path, error in errors:
            if error["type"].endswith("_type"):
                if path in told:
                    continue
                told.add(path)
            self.report(path, self.cause(path, error))

    def is_reported(self, path: KeyPath) -> bool:
        return any(prefix in self.reported for prefix in _prefixes(path))

    def place(self, error: ErrorDetails) -> KeyPath:
        """The error's location without the names that pydantic gives to a union's members."""
        path: KeyPath = ()
        for part in error["loc"]:
            if (*path, part) in self.lines:
                path = (*path, part)
        return (*path, *error["loc"][-1:]) if error["type"] == "missing" else path

    def cause(self, path: KeyPath, error: ErrorDetails) -> str:
        kind, given = error["type"], error["input"]
        if kind == "missing":
            return "is required"
        if kind == "extra_forbidden":
            return "is not a key that goes with the others here"
        if kind == "literal_error" and path in self.choices:
            return f"{brief(str(given))} is not a choice; {suggest(str(given), self.choices[path])}"
        expected = _EXPECTED.get(kind.partition("_")[0])
        if expected and kind.endswith(("_type", "_parsing", "_from_float")):
            if isinstance(given, list | dict):
                found = "a list" if isinstance(given, list) else "keys with values"
                hint = "; quote text that has brackets or a colon" if expected == "text" else ""
                return f"must be {expected}, not {found}{hint}"
            # Text in a section's place may be a password, so it is not repeated.
            if kind.startswith(("dict", "model")):
                return f"must be {expected}"
            return f"must be {expected}, not {brief(str(given))}"
        message = error["msg"].removeprefix("Value error, ").replace("Input should", "must")
        return message if len(message) <= 600 else f"{message[:300]} ... {message[-200:]}"


def _prefixes(path: KeyPath) -> Iterator[KeyPath]:
    return (path[:length] for length in range(len(path) + 1))
