"""JSON-LD blocks, with the slips that sites commonly make in them."""

import json
import re
from typing import Any

from selectolax.lexbor import LexborHTMLParser

from crawl_assets.extract.structured_data.nodes import MAX_DEPTH, Thing, as_list, clean, short_name

# Numbers stay text, so that a price never passes through a float.
_DECODER = json.JSONDecoder(
    strict=False, parse_float=str, parse_int=str, parse_constant=lambda name: None
)
_STRING = r'"(?:[^"\\]|\\.)*+"?'
_COMMENT = re.compile(
    rf"({_STRING})|/\*.*?(?:\*/|\Z)|//[^\n]*|<!--|-->|<!\[CDATA\[|\]\]>", re.DOTALL
)
_LAST_COMMA = re.compile(rf"({_STRING})|,(?=\s*+[\]}}])", re.DOTALL)
_BAD_ESCAPE = re.compile(r'(\\["\\/bfnrtu])|\\')
_BETWEEN = re.compile(r"[\s;,]*")


def read_json_ld(tree: LexborHTMLParser) -> tuple[list[Thing], int]:
    """Every node, parents before their children, and how many blocks could not be read."""
    broken = 0
    things: list[Thing] = []
    for script in tree.css('script[type*="ld+json" i]'):
        found: list[Thing] = []
        try:
            _normalise(_parse(script.text()), found, 0)
        except (ValueError, RecursionError):
            broken += 1
            continue
        things += found
    return things, broken


def _parse(text: str) -> Any:
    try:
        return _DECODER.decode(text)
    except ValueError:
        pass
    if '"' not in text:
        text = clean(text)
    for slip in (_COMMENT, _LAST_COMMA, _BAD_ESCAPE):
        text = slip.sub(r"\1", text)
    text = text.strip().lstrip("\ufeff")
    documents, position = [], 0
    while position < len(text):
        document, position = _DECODER.raw_decode(text, position)
        documents.append(document)
        between = _BETWEEN.match(text, position)
        position = between.end() if between else position
    return documents


def _normalise(value: Any, things: list[Thing], depth: int) -> Any:
    if isinstance(value, str):
        return clean(value) or None
    if isinstance(value, bool):
        return "true" if value else "false"
    if depth > MAX_DEPTH:
        raise ValueError("nested too deeply")
    if isinstance(value, list):
        return [item for part in value for item in as_list(_normalise(part, things, depth + 1))]
    if not isinstance(value, dict):
        return None
    for wrapper in ("@value", "@list", "@set"):
        if wrapper in value:
            return _normalise(value[wrapper], things, depth + 1)
    types = as_list(value.get("@type") or value.get("type"))
    thing: Thing = {
        "@type": [short_name(name) for name in types if isinstance(name, str)],
        "@source": "json-ld",
    }
    things.append(thing)
    if isinstance(identifier := value.get("@id"), str):
        thing["@id"] = clean(identifier)
    for key, part in value.items():
        if key == "@graph":
            _normalise(part, things, depth + 1)
        elif not key.startswith("@") and (part := _normalise(part, things, depth + 1)):
            name = key if key.isalnum() else short_name(key)
            if not name.startswith("@"):
                thing[name] = part
    return thing
