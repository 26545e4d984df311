"""The HTTP API, from its OpenAPI document and each route's rule."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from crawl_assets.app.api.app import create_app
from crawl_assets.app.api.rules import routes_of, rule_of
from crawl_assets.store.home import open_home
from docs.generate.markdown import code, link, prose, table

_FASTAPIS_OWN = ("HTTPValidationError", "ValidationError")  # every refusal is a Refusal instead


def _kind(schema: dict[str, Any]) -> str:
    if "$ref" in schema:
        return link(schema["$ref"].rpartition("/")[2])
    if "anyOf" in schema:
        return " or ".join(map(_kind, schema["anyOf"]))
    if "enum" in schema:
        return " or ".join(map(code, schema["enum"]))
    kind = f"list of {_kind(schema['items'])}" if "items" in schema else schema.get("type", "any")
    most = schema.get("maximum") or schema.get("maxItems")
    return f"{kind} (up to {most:,.0f})" if most and most < 10**9 else kind


def _default(schema: dict[str, Any], is_required: bool) -> str:
    if is_required:
        return "required"
    return code(json.dumps(schema["default"])) if "default" in schema else ""


def _body(part: dict[str, Any]) -> str:
    schema = part.get("content", {}).get("application/json", {}).get("schema")
    return _kind(schema) if schema else ""


def _route(operation: dict[str, Any], rule: Any) -> Iterator[str]:
    yield prose(operation.get("description"))
    status, answer = next(iter(operation["responses"].items()))
    rate = f"{rule.per_second:,}" if rule.per_second else "any"
    yield table(
        ("Least role", "Calls a second", "Body", "Answer"),
        [(rule.role, rate, _body(operation.get("requestBody", {})), f"{status} {_body(answer)}")],
    )
    yield table(
        ("Parameter", "In", "Type", "Default"),
        (
            (code(p["name"]), p["in"], _kind(p["schema"]), _default(p["schema"], p["required"]))
            for p in operation.get("parameters", ())
        ),
    )


def page() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder, open_home(Path(folder)) as home:
        app = create_app(home, print, lambda: True)
        document = app.openapi()
    rules = {(verb, r.path): rule_of(r) for r in routes_of(app) for verb in r.methods or ()}
    yield from ("# HTTP API", "`GET /openapi.json` gives this page as data.", "## Routes")
    for path, verbs in sorted(document["paths"].items()):
        for verb, operation in verbs.items():
            yield f"### `{verb.upper()} {path}`"
            yield from _route(operation, rules[verb.upper(), path])
    yield "## Bodies"
    for name, schema in document["components"]["schemas"].items():
        if name not in _FASTAPIS_OWN:
            yield from (f"### {name}", prose(schema.get("description")))
            required = schema.get("required", ())
            rows = (
                (code(key), _kind(one), _default(one, key in required), one.get("description", ""))
                for key, one in schema["properties"].items()
            )
            yield table(("Field", "Type", "Default", "Meaning"), rows)
