"""What other people's programs depend on, as one fact on each line of snapshots/*.txt.

    python -m tests.compat.surfaces           # adds the new facts
    python -m tests.compat.surfaces --break   # also drops those that no longer hold

What a caller must give is a single fact, so that asking for more is a change and not an addition.
"""

import dataclasses
import inspect
import json
import sys
import tempfile
from pathlib import Path

import crawl_assets
from crawl_assets import plugins, sdk
from crawl_assets.app.api.app import create_app
from crawl_assets.jobs.schema import job_schema
from crawl_assets.store.home import open_home
from crawl_assets.store.tables.outcomes import REASONS
from crawl_assets.store.tables.records import record_table
from crawl_assets.store.tables.reference import fixed_tables
from docs.generate.commands import every_command
from tests.support import parser

SNAPSHOTS = Path(__file__).with_name("snapshots")
_LIMITS = ("minimum", "exclusiveMinimum", "maximum", "minLength", "maxLength", "maxItems")


def _needs(place, names):
    return f"{place} needs {', '.join(names) or 'nothing'}"


def commands():
    for name, command in every_command():
        arguments = parser.parameters(command, "argument")
        spellings = {one: [f"argument {n}"] for n, one in enumerate(arguments, 1)}
        spellings |= {one: one.opts for one in parser.parameters(command, "option")}
        yield _needs(name, [spelt[0] for one, spelt in spellings.items() if one.required])
        for one, spelt in spellings.items():
            kinds = one.type_descriptor.choices or [parser.value_type(command, one).__name__]
            for spelling in spelt:
                for takes in kinds:
                    yield f"{name} {spelling} takes {takes}"
            if one.multiple or one.nargs != 1:
                yield f"{name} {spelt[0]} may be repeated"
            if one.default not in (None, "") and one.default is not False:
                yield f"{name} {spelt[0]} defaults to {one.default}"


def schema_facts(place, schema, root, *, is_input=True, within=()):
    """By the path of each value, so that the names of definitions may change."""

    def inner(place, schema, within=within):
        return schema_facts(place, schema, root, is_input=is_input, within=within)

    if (reference := schema.get("$ref")) and reference not in within:
        target = root
        for part in reference.split("/")[1:]:
            target = target[part]
        yield from inner(place, target, (*within, reference))
    members = schema.get("anyOf", []) + schema.get("oneOf", [])
    entries = [member["items"] for member in members if "items" in member]
    for member in members:
        if member in entries:
            yield f"{place} may be a lone entry"
        else:
            yield from inner(place, member)
    kinds = schema.get("type", [])
    if words := schema.get("enum", [schema["const"]] if "const" in schema else []):
        kinds = map(json.dumps, words)
    elif kinds == ["string", "number", "boolean"]:
        kinds = "text"
    kinds = [kinds] if isinstance(kinds, str) else kinds
    yield from (f"{place} may be {kind}" for kind in kinds if kind != "null")
    if is_input:
        for key in ("default", *_LIMITS):
            if schema.get(key) is not None:
                yield f"{place} has {key} {schema[key]}"
        if "properties" in schema:
            yield _needs(place, sorted(schema.get("required", [])))
    for key, one in schema.get("properties", {}).items():
        yield from list(inner(f"{place}.{key}", one)) or [f"{place}.{key} may be anything"]
    for suffix, key in (("[]", "items"), (".*", "additionalProperties")):
        if isinstance(schema.get(key), dict):
            yield from inner(place + suffix, schema[key])


def job():
    schema = job_schema()
    return schema_facts("job", schema, schema)


def tables():
    for name, table in (fixed_tables() | {"JOB.ITEM": record_table("", {})}).items():
        yield from (f"{name}.{column.name} is {column.type}" for column in table.public)
    yield from (f"a reason may be {word}" for word in REASONS)


def _signature(place, function):
    parameters = inspect.signature(function).parameters.values()
    named = [one for one in parameters if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)]
    is_async = inspect.iscoroutinefunction(function)
    yield _needs(place + " (async)" * is_async, [p.name for p in named if p.default is p.empty])
    for number, one in enumerate(named, 1):
        yield f"{place} takes {one.name}" + f" in place {number}" * (one.kind != one.KEYWORD_ONLY)
        if isinstance(one.default, str | int | float):
            yield f"{place} has {one.name}={one.default!r}"


def _members(place, kind):
    if dataclasses.is_dataclass(kind):
        yield from (f"{place}.{f.name}" for f in dataclasses.fields(kind) if f.name[0] != "_")
    for base in kind.__mro__:
        if base.__module__.startswith(("crawl_assets", "resources")):
            for name in {*vars(base), *vars(base).get("__annotations__", ())}:
                if not name.startswith(("_", "model_")) or name == "__init__":
                    yield f"{place}.{name}"
                    if inspect.isfunction(member := getattr(kind, name, None)):
                        yield from _signature(f"{place}.{name}", member)


def python():
    for module in (crawl_assets, plugins, sdk):
        for name in module.__all__:
            place, found = f"{module.__name__}.{name}", getattr(module, name)
            yield place
            if inspect.isclass(found):
                yield from _members(place, found)
            elif inspect.isfunction(found):
                yield from _signature(place, found)


def openapi():
    with tempfile.TemporaryDirectory() as folder, open_home(Path(folder)) as home:
        document = create_app(home, print, lambda: True).openapi()
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            route, parameters = f"{method.upper()} {path}", operation.get("parameters", [])
            body = operation.get("requestBody", {})
            needed = [one["name"] for one in parameters if one.get("required")]
            yield _needs(route, needed + ["a body"] * body.get("required", False))
            for one in parameters:
                place = f"{route} {one['in']} {one['name']}"
                yield from schema_facts(place, one["schema"], document)
            for part, about in (("body", body), *operation["responses"].items()):
                for media, content in about.get("content", {}).items():
                    place, schema = f"{route} {part}", content.get("schema", {})
                    yield f"{place} is {media}"
                    yield from schema_facts(place, schema, document, is_input=about is body)


SURFACES = {surface.__name__: surface for surface in (commands, job, tables, python, openapi)}


def promised(name):
    path = SNAPSHOTS / f"{name}.txt"
    return set(path.read_text().splitlines()) if path.exists() else set()


if __name__ == "__main__":
    for name, surface in SURFACES.items():
        before, now = promised(name), set(surface())
        kept = now if sys.argv[1:] == ["--break"] else now | before
        (SNAPSHOTS / f"{name}.txt").write_text("".join(f"{fact}\n" for fact in sorted(kept)))
        print(f"{name}: {len(now - before):,} new, {len(before - now):,} no longer true")
