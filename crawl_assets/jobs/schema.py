"""The job's JSON Schema, for editors: the model's own, widened to what a person may write.

`shape.py` and the model's validators read shorthand. Checks across keys are beyond a schema.
"""

import json
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from crawl_assets.jobs.model import Job
from crawl_assets.jobs.plugins import Use
from crawl_assets.jobs.shape import keys_of
from crawl_assets.jobs.values import BYTES, SECONDS, SecretRef

Schema = dict[str, Any]


def _quantity(units: dict[str, Any]) -> Schema:
    # A schema's patterns have no flag for letter case.
    words = "|".join("".join(f"[{c}{c.upper()}]" for c in unit) for unit in units)
    return {"type": "string", "pattern": rf"^\s*(\d+\.?\d*|\.\d+)\s*({words})?\s*$"}


_TEXT = {"type": "string"}
# What each validator that runs before the type takes as well, by its function's name.
_ALSO: dict[str, Schema] = {
    "parse_seconds": _quantity(SECONDS),
    "parse_bytes": _quantity(BYTES),
    "spell_out": _TEXT,
    "_spell_out_field": _TEXT,
    "_must_select": _TEXT,
    "_from_selector": _TEXT,
    "_by_name": _TEXT,
    "_spell_out": {"type": "boolean"},
    "_spelt_out": {"type": ["string", "boolean"]},
    "_in_capitals": _TEXT,
}


def _either(*schemas: Schema) -> Schema:
    return {"anyOf": [inner for one in schemas for inner in _members(one)]}


def _members(schema: Schema) -> list[Schema]:
    return schema["anyOf"] if schema.keys() == {"anyOf"} else [schema]


class _AsWritten(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def str_schema(self, schema: Any) -> Schema:
        """Where text is wanted, `2024` and `true` are read as text."""
        return super().str_schema(schema) | {"type": ["string", "number", "boolean"]}

    def int_schema(self, schema: Any) -> Schema:
        grouped = {"type": ["integer", "string"], "pattern": r"^[-+]?\d[\d,_ ']*$"}
        return super().int_schema(schema) | grouped

    def list_schema(self, schema: Any) -> Schema:
        """A lone entry needs no brackets, and a key with no value is an empty list."""
        found: Schema = super().list_schema(schema) | {"type": ["array", "null"]}
        return _either(found, found["items"]) if found.get("items") else found

    def dict_schema(self, schema: Any) -> Schema:
        return super().dict_schema(schema) | {"type": ["object", "null"]}

    def default_schema(self, schema: Any) -> Schema:
        is_telling = isinstance(schema.get("default"), str | int | float)
        return (
            super().default_schema(schema) if is_telling else self.generate_inner(schema["schema"])
        )

    def function_before_schema(self, schema: Any) -> Schema:
        found = super().function_before_schema(schema)
        also = _ALSO.get(schema["function"]["function"].__name__)
        if also and found.get("type") == ["object", "null"]:
            return found | {"type": ["object", "null", also["type"]]}
        return _either(found, also) if also else found

    def model_schema(self, schema: Any) -> Schema:
        found, model = super().model_schema(schema), schema["cls"]
        found.pop("title", None)
        if model is SecretRef:  # to an editor, `!secret NAME` is text with a tag
            return found
        keys = {key: one for key, one in found["properties"].items() if key in keys_of(model)}
        if issubclass(model, Use):
            for name in sorted(model.registry.built_in.keys() - keys.keys()):
                options = model.registry.find(name).Options
                options.model_rebuild()
                keys[name] = self.generate_inner(options.__pydantic_core_schema__)
        return found | {"properties": keys}

    def model_fields_schema(self, schema: Any) -> Schema:
        found = super().model_fields_schema(schema)
        return found if found.get("required") else found | {"type": ["object", "null"]}


def job_schema() -> Schema:
    found = Job.model_json_schema(schema_generator=_AsWritten)
    return {"$schema": _AsWritten.schema_dialect, "title": "A crawl-assets job"} | found


def schema_text() -> str:
    return json.dumps(job_schema(), indent=1) + "\n"
