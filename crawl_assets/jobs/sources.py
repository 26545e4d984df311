"""Where on a page a value lies, and how its text is tidied: shared by fields and follow rules."""

from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from crawl_assets.jobs.plugins import TRANSFORMS, Use
from crawl_assets.jobs.selectors import Css, JsonPath, Regex, XPath
from crawl_assets.jobs.values import Section


def as_list(value: Any) -> Any:
    """One entry may stand without the brackets of a list."""
    return [value] if isinstance(value, str | dict) else value


def spell_out(value: Any) -> Any:
    """A bare string is a selector, in the language that its first characters show."""
    if not isinstance(value, str):
        return value
    start = value.lstrip()
    if start.startswith("$"):
        return {"json": value}
    return {"xpath" if start.startswith(("/", "./", "../", "(")) else "css": value}


class Embedded(Section):
    """JSON that lies inside an HTML page."""

    css: Css = Field("script", description="The elements that hold the JSON.")
    attr: str | None = Field(None, description="The attribute that holds it, if not their text.")
    after: str | None = Field(
        None, min_length=1, description="Text that it follows, such as `window.STATE =`."
    )


class Selector(Section):
    """Ways to a part of a page, tried in order until one finds something."""

    model_config = ConfigDict(serialize_by_alias=True)

    css: Css | None = Field(None, description="A CSS selector.")
    xpath: XPath | None = Field(None, description="An XPath 1.0 expression.")
    json_path: JsonPath | None = Field(
        None, alias="json", description="A JSON path, on a JSON response or JSON in a page."
    )
    embedded: Annotated[Embedded | None, BeforeValidator(spell_out)] = Field(
        None, description="Where a page holds the JSON. Default: its JSON script elements."
    )

    @model_validator(mode="after")
    def _embedded_has_a_path(self) -> Self:
        if self.embedded and not self.json_path:
            raise ValueError("`embedded` says where JSON lies, so it needs a `json` path")
        return self

    @property
    def selects(self) -> bool:
        return bool(self.css or self.xpath or self.json_path)


class Repeated(Selector):
    """Where a page's records are. `auto` alone stands for `{auto: true}`."""

    auto: bool = Field(
        False, description="Finds the records where no selector does, and their fields by name."
    )


def _must_select(value: Any) -> Any:
    if isinstance(value, dict) and not any(map(value.get, ("css", "xpath", "json", "auto"))):
        raise ValueError("`each` needs `auto`, or a selector: css, xpath or json")
    return {"auto": True} if value == "auto" else spell_out(value)


Each = Annotated[Repeated | None, BeforeValidator(_must_select)]


class Transform(Use):
    """One change to a value's text, made before it is converted to the field's type."""

    model_config = ConfigDict(coerce_numbers_to_str=True)
    registry = TRANSFORMS

    do: Literal["lower", "upper", "strip_html"] | None = Field(
        None, description="A change that takes no setting. Its name alone will do."
    )
    regex: Regex | None = Field(None, description="Keeps the first group, or the whole match.")
    replace: tuple[str, str] | None = Field(None, description="[old, new], as plain text.")
    sub: tuple[Regex, str] | None = Field(
        None, description=r"[pattern, new], where \1 is the pattern's first group."
    )
    strip: str | None = Field(None, description="Characters to take off both ends.")
    split: str | None = Field(None, min_length=1, description="Cuts one value into several.")
    map: dict[str, str | bool | None] | None = Field(
        None, description="Replaces whole values. Others pass, and null drops a value."
    )

    @model_validator(mode="before")
    @classmethod
    def _by_name(cls, value: Any) -> Any:
        if value in ("lower", "upper", "strip_html"):
            return {"do": value}
        return {value: None} if isinstance(value, str) else value

    def _built_in(self) -> dict[str, Any]:
        keys = Transform.model_fields.keys() - {"pinned"}
        return {key: getattr(self, key) for key in keys if getattr(self, key) is not None}

    def check(self, folder: str) -> None:
        if self.model_extra:
            super().check(folder)

    @cached_property
    def _plugin(self) -> Any:
        for name, setting in self._built_in().items():
            return TRANSFORMS.find(self.do or name)(setting)
        return self.plugin()

    def change(self, text: str, page: Any) -> str | list[str] | None:
        return self._plugin.change_on_page(text, page)

    @model_validator(mode="after")
    def _is_one_change(self) -> Self:
        if len(self._built_in()) + len(self.model_extra or {}) != 1:
            raise ValueError("a transform makes one change: write several as a list, in order")
        if self.sub:
            _check_replacement(*self.sub)
        return self


def _check_replacement(pattern: str, new: str) -> None:
    import regex

    try:
        regex.sub(f"(?:{pattern}\n)|", new, "")
    except (regex.error, IndexError) as error:
        raise ValueError(f"{new!r} cannot replace {pattern!r}: {error}") from None


class Source(Selector):
    """Ways to a value's text."""

    regex: Regex | None = Field(
        None, description="A regular expression on the source: its first group, or the match."
    )
    attr: str | None = Field(
        None, min_length=1, description="The attribute to take, in place of the element's text."
    )
    transform: Annotated[list[Transform], BeforeValidator(as_list)] = Field(
        [], description="Changes to the text, in order."
    )

    @model_validator(mode="after")
    def _attr_has_an_element(self) -> Self:
        if self.attr and not (self.css or self.xpath):
            raise ValueError("`attr` needs `css` or `xpath` to find the element")
        return self

    @property
    def selects(self) -> bool:
        return bool(self.css or self.xpath or self.json_path or self.regex)
