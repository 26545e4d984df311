"""One page's statements about itself. Each syntax is read when first needed, and once."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from crawl_assets.extract.page import Page, once_a_page
from crawl_assets.extract.structured_data import names
from crawl_assets.extract.structured_data.attributes import MICRODATA, RDFA, read_attributes
from crawl_assets.extract.structured_data.jsonld import read_json_ld
from crawl_assets.extract.structured_data.nodes import Found, Thing, as_list, clean, short_name
from crawl_assets.extract.text import node_text

_OPENGRAPH = ("og:", "article:", "product:", "book:", "profile:", "music:", "video:")
_ENUMERATED = {"availability", "itemcondition", "eventstatus", "eventattendancemode"}


@once_a_page
def structured_data_of(page: Page) -> "StructuredData":
    return StructuredData(page)


class StructuredData:
    def __init__(self, page: Page) -> None:
        # Not the page itself: a cycle would keep its tree alive until the next collection.
        self._tree = page.tree
        self._base_url = page.base_url
        self.broken_blocks = 0  # of JSON-LD, once it has been read

    def things(self, *types: str) -> list[Thing]:
        """The nodes of these types or their subtypes, nested ones too; with no type, every node."""
        return _of_types(self._all, types)

    def lookup(self, name: str) -> list[Found]:
        """The values for `Type.path`, a meta tag or a plain name, from the best place with any."""
        key = name.lower().replace("_", "").replace("-", "")
        if key in names.PLACES:
            places = names.PLACES[key]
        elif ":" in name:
            places = [name]
        else:
            places = [name] if name[:1].isupper() and "." in name else []
            places += [f"*.{name}", f"meta:{name}", f"og:{name}", f"Thing.{name}"]
        paths = [place.split(".") for place in places if ":" not in place]
        for syntax in self._syntaxes() if paths else []:
            for kind, *path in paths:
                for_kind = _subjects(syntax) if kind == "*" else _of_types(syntax, (kind,))
                # A plain name asks about the page's subject; a type asks about all of that type.
                found = []
                for thing in for_kind:
                    found += self.texts(thing, ".".join(path))
                    if found and kind == "*":
                        break
                if found:
                    return found
        for place in places:
            if ":" in place and (found := self.meta(place.removeprefix("meta:"))):
                return found
        return self._from_structure(key)

    def meta(self, *tag_names: str) -> list[Found]:
        """The contents of the meta tags with these names, in the order of the names."""
        return [
            Found(content, "opengraph" if name.lower().startswith(_OPENGRAPH) else "meta", content)
            for name in tag_names
            for content in self.meta_tags.get(name.lower(), ())
        ]

    def values(self, thing: Thing, path: str) -> list[Any]:
        """The texts and things at a dotted path, following references and ignoring case."""
        values: list[Any] = [thing]
        for step in path.split("."):
            # By identity, or references that fan out and meet again would multiply at each step.
            parents = {id(value): value for value in values if isinstance(value, dict)}
            values = [
                self._resolve(value)
                for parent in parents.values()
                for value in as_list(_property(parent, step))
            ]
        return values

    def texts(self, thing: Thing, *paths: str) -> list[Found]:
        """The same as text: a thing stands for its name, or else its address."""
        found = []
        for path in paths:
            last = path.rpartition(".")[2].lower()
            for value in self.values(thing, path):
                if raw := _text_of(value, is_image=last in ("image", "logo", "thumbnail")):
                    text = short_name(raw) if last in _ENUMERATED else str(raw)
                    found.append(Found(text, thing["@source"], raw))
        return found

    @cached_property
    def meta_tags(self) -> dict[str, list[str]]:
        """Contents by lower-case name."""
        tags: dict[str, dict[str, None]] = {}
        for node in self._tree.css("meta[content]"):
            attributes = node.attributes
            if content := clean(attributes["content"] or ""):
                for name in (attributes.get("property"), attributes.get("name")):
                    if name:
                        tags.setdefault(name.strip().lower(), {})[content] = None
        return {name: list(contents) for name, contents in tags.items()}

    def _syntaxes(self) -> Iterator[list[Thing]]:
        yield self._json_ld
        yield self._microdata
        yield self._rdfa

    @cached_property
    def _all(self) -> list[Thing]:
        return [thing for syntax in self._syntaxes() for thing in syntax]

    @cached_property
    def _json_ld(self) -> list[Thing]:
        things, self.broken_blocks = read_json_ld(self._tree)
        return things

    @cached_property
    def _microdata(self) -> list[Thing]:
        return read_attributes(self._tree, MICRODATA, self._base_url)

    @cached_property
    def _rdfa(self) -> list[Thing]:
        return read_attributes(self._tree, RDFA, self._base_url)

    @cached_property
    def _by_id(self) -> dict[str, Thing]:
        """The fullest node of each identifier."""
        named = (thing for thing in self._json_ld if "@id" in thing)
        return {thing["@id"]: thing for thing in sorted(named, key=len)}

    def _resolve(self, value: Any) -> Any:
        if isinstance(value, dict) and len(value) == 3 and "@id" in value:
            return self._by_id.get(value["@id"], value)
        return value

    def _from_structure(self, key: str) -> list[Found]:
        for selector, attribute in names.STRUCTURE.get(key, ()):
            if node := self._tree.css_first(selector):
                raw = node.attributes.get(attribute) if attribute else node_text(node)
                if text := " ".join((raw or "").split()):
                    return [Found(text, "structure", text)]
        return []


def _of_types(things: list[Thing], types: tuple[str, ...]) -> list[Thing]:
    if not types or "Thing" in types:
        return list(things)
    wanted = {name.lower() for kind in types for name in names.SUBTYPES.get(kind, (kind,))}
    return [thing for thing in things if not wanted.isdisjoint(map(str.lower, thing["@type"]))]


def _subjects(things: list[Thing]) -> list[Thing]:
    """Things that the page may be about. A node for the page as a whole comes last."""
    subjects = [
        thing
        for thing in things
        if not (thing["@type"] and names.INCIDENTAL_TYPES.issuperset(thing["@type"]))
    ]
    return sorted(subjects, key=lambda thing: all(name.endswith("Page") for name in thing["@type"]))


def _property(thing: Thing, name: str) -> Any:
    if name in thing:
        return thing[name]
    wanted = name.lower().replace("_", "")
    return next((value for key, value in thing.items() if key.lower() == wanted), None)


def _text_of(value: Any, *, is_image: bool) -> str | None:
    if isinstance(value, str):
        return value
    for key in ("url", "contentUrl") if is_image else ("name", "value", "text", "url"):
        for text in as_list(value.get(key)):
            if isinstance(text, str):
                return text
    parts = [value.get("givenName"), value.get("familyName")]
    return " ".join(part for part in parts if isinstance(part, str)) or None
