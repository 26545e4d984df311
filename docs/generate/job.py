"""The keys of a job file, from its models and those of the built-in plugins."""

import json
from collections.abc import Iterator
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from crawl_assets.jobs.exports import EXPORTERS
from crawl_assets.jobs.model import Job
from crawl_assets.jobs.plugins import HOOKS, STEPS, TRANSFORMS
from crawl_assets.jobs.shape import alternatives, is_section, keys_of
from crawl_assets.jobs.values import parse_bytes, parse_seconds, show_bytes, show_seconds
from crawl_assets.web.urls import DEFAULT_DROP_PARAMS
from docs.generate.markdown import code, link, prose, table

_UNITS: dict[Any, Any] = {
    parse_seconds: ("duration", show_seconds),
    parse_bytes: ("size", show_bytes),
}
_WORDS = {"str": "text", "int": "integer", "float": "number", "Decimal": "number"}
_WORDS |= {"bool": "boolean", "SecretRef": "secret", "Path": "path"}
_BOUNDS = {"ge": "from", "gt": "above", "le": "up to"}


def _unit(field: FieldInfo) -> Any:
    inner = (kind for kind in get_args(field.annotation) if get_origin(kind) is Annotated)
    rules = [*field.metadata, *(rule for kind in inner for rule in kind.__metadata__)]
    return next(filter(None, (_UNITS.get(getattr(rule, "func", None)) for rule in rules)), None)


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    if value is None or isinstance(value, BaseModel) or value in ("", [], (), {}):
        return ""
    value = unit[1](value) if (unit := _unit(field)) else value
    return code(value if isinstance(value, str) else json.dumps(value))


class _Sections:
    """Each model is described once, under the first path that leads to it."""

    def __init__(self) -> None:
        self.paths: dict[type[BaseModel], str] = {}

    def kind(self, annotation: Any, path: str) -> str:
        words: list[str] = []
        for kind in alternatives(annotation):
            origin, inner = get_origin(kind), get_args(kind)
            if origin is Literal:
                words += (code(json.dumps(one).strip('"')) for one in inner)  # a tab as \t
            elif origin in (list, tuple):
                words.append(f"list of {self.kind(inner[0], f'{path}[]')}")
            elif origin is dict:
                name = "HOST" if path == "sites" else "NAME"
                words.append(f"map of {self.kind(inner[1], f'{path}.{name}')}")
            elif is_section(kind):
                words.append(link(self.paths.setdefault(kind, path)))
            elif kind is not type(None):
                words.append(_WORDS.get(getattr(kind, "__name__", ""), "any"))
        return " or ".join(dict.fromkeys(words))

    def keys(self, model: type[BaseModel], path: str) -> str:
        rows = []
        for name, field in model.model_fields.items():
            if (key := field.alias or name) not in keys_of(model):
                continue
            assert field.description, f"{model.__qualname__}.{name} needs a description"
            whole = f"{path}.{key}".lstrip(".")
            kind = unit[0] if (unit := _unit(field)) else self.kind(field.annotation, whole)
            for rule in [] if unit else field.metadata:
                bounds = ((word, getattr(rule, name, None)) for name, word in _BOUNDS.items())
                kind += "".join(f" {w} {n:,}" for w, n in bounds if n is not None and n < 10**12)
            shown = key if any(mark in path for mark in ("[]", "NAME", " ")) else whole
            rows.append((code(shown), kind, _default(field), prose(field.description)))
        return table(("Key", "Type", "Default", "Meaning"), rows)

    def describe(self, model: type[BaseModel], path: str, rank: str) -> Iterator[str]:
        known = len(self.paths)
        yield self.keys(model, path)
        found = list(self.paths.items())[known:]
        # Items first, so that a field is named by its place there, and not under a site.
        for inner, below in sorted(found, key=lambda entry: entry[1] != "items.NAME"):
            yield from (f"{rank} {below}", prose(inner.__doc__))
            yield from self.describe(inner, below, "###")


def page() -> Iterator[str]:
    sections = _Sections()
    yield from ("# Job keys", prose(Job.__doc__))
    yield "[job.schema.json](job.schema.json) gives the same keys to an editor."
    yield from sections.describe(Job, "", "##")
    for registry in (STEPS, EXPORTERS, HOOKS, TRANSFORMS):
        yield f"## Built-in {registry.noun}s"
        if registry is TRANSFORMS:  # whose options are the keys of a transform
            yield ", ".join(map(code, registry.built_in))
            continue
        for name in registry.built_in:
            plugin, title = registry.find(name), f"The {name} {registry.noun}"
            plugin.Options.model_rebuild()
            yield from (f"### {title}", prose(plugin.__doc__))
            yield from sections.describe(plugin.Options, title, "####")
    yield "## Dropped parameters"
    yield "These are taken out of every URL, as are session ids with a long, random value."
    yield ", ".join(map(code, DEFAULT_DROP_PARAMS))
