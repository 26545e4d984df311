"""One field of an item: its ways to a value, its type and the columns that it gives."""

import re
from collections.abc import Mapping
from datetime import UTC, date, datetime
from decimal import Context, Decimal
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from crawl_assets.cron import check_timezone
from crawl_assets.jobs.graph import EntityKind
from crawl_assets.jobs.sources import Source, spell_out

BUILT_IN_COLUMNS = ("crawl", "url", "fetched_at", "level", "shard")
MAX_FIELD_NESTING = 8
FieldType = Literal[
    "text", "integer", "decimal", "boolean", "date", "datetime", "url", "money", "entity"
]


Zone = Annotated[str, AfterValidator(check_timezone)]
# Replaced as a group when a site or a job says otherwise how a value is found.
WAY_KEYS = ("css", "xpath", "json_path", "regex", "semantic", "carried")
_DECIMAL_STEP = Decimal("1e-10")
_DECIMAL_CONTEXT = Context(prec=30)


def fit_integer(number: int) -> int:
    if not -(2**63) <= number < 2**63:
        raise ValueError("it does not fit in a 64-bit integer")
    return number


def fit_decimal(number: Decimal) -> Decimal:
    """Rounded to the column's ten places."""
    try:
        if number.is_finite():
            return number.quantize(_DECIMAL_STEP, context=_DECIMAL_CONTEXT)
    except ArithmeticError:
        pass
    raise ValueError("it has more than 20 digits before the point")


def _check_field_name(name: str) -> str:
    if not name.strip() or name != name.strip() or not name.isprintable() or len(name) > 100:
        raise ValueError(f"{name!r} cannot name a column: use 1 to 100 visible characters")
    if name.startswith("_"):
        raise ValueError(f"{name!r} starts with _, which is kept for built-in columns")
    return name


def check_column_name(name: str) -> str:
    if name.lower() in BUILT_IN_COLUMNS:
        other = "link" if name.lower() == "url" else f"page_{name}"
        raise ValueError(f"{name!r} is a built-in column. Choose another name, such as {other}")
    return _check_field_name(name)


def _spell_out_field(value: Any) -> Any:
    return {} if value is None else spell_out(value)


def _as_text(default: Any) -> Any:
    """As text it survives the job's trip through JSON, whatever YAML took it for."""
    if isinstance(default, list):
        return [_as_text(one) for one in default]
    if isinstance(default, bool):
        return str(default).lower()
    return str(default) if isinstance(default, int | float | date) else default


def _in_capitals(value: Any) -> Any:
    return value.upper() if isinstance(value, str) else value


def _check_currency(code: str) -> str:
    if not re.fullmatch("[A-Z]{3}", code):
        raise ValueError(f"{code!r} is not a currency code such as EUR")
    return code


def _check_locale(tag: str) -> str:
    from babel import Locale, UnknownLocaleError

    try:
        Locale.parse(tag.replace("-", "_"))
    except (ValueError, UnknownLocaleError):
        raise ValueError(f"{tag!r} is not a locale such as de or en-GB") from None
    return tag.replace("_", "-")


Default = Annotated[str | list[str] | None, BeforeValidator(_as_text)]
Currency = Annotated[str, AfterValidator(_check_currency)]
_ANY_CASE = BeforeValidator(_in_capitals)


def check_no_clash(fields: Mapping[str, "ItemField"]) -> None:
    """SQL ignores letter case, and a money field takes a second column."""
    owners: dict[str, str] = {}
    for name, field in fields.items():
        for column in (name, f"{name}_currency") if field.type == "money" else (name,):
            if (owner := owners.setdefault(column.lower(), name)) != name:
                raise ValueError(
                    f"the fields {owner!r} and {name!r} would both fill the column "
                    f"{column.lower()}. Rename one"
                )


class ItemField(Source):
    """With no way given, a field is looked up by its own name in the page's semantics.

    A bare string is a selector: a JSON path if it starts with `$`, XPath if it starts with `/`,
    `./`, `../` or `(`, and otherwise CSS. The ways are tried in the order css, xpath, json, regex,
    semantic, carried and default, until one gives a value of the field's type. CSS has `:has()` and
    `:lexbor-contains("text")`, and JSON paths follow RFC 9535.

    A typed field prefers what an element states for programs: `href`, `src`, `datetime` or
    `content`. Decimals have 10 places. `money` adds the column `FIELD_currency`. A date such as `2
    days ago` is counted from the fetch, and a time with no zone is read on the clocks of the page's
    region, or refused if that has several.

    A field's name is not crawl, url, fetched_at, level or shard, and does not start with `_`.
    """

    semantic: bool | str = Field(
        False,
        description="A name in the page's structured data, such as Product.offers.price or "
        "og:title. True: the template's value, or else the field's own name. "
        "Default: true for a template's fields.",
    )
    carried: str | None = Field(None, description="A value that a follow rule's `carry` names.")
    html: bool = Field(False, description="Takes the element's HTML in place of its text.")
    join: str | None = Field(None, description="Joins all matches into one text, with this.")
    type: FieldType = Field("text", description="The column's type.")
    entity: EntityKind | None = Field(
        None, description="The kind of an entity: person, organization, place or any other word."
    )
    many: bool = Field(False, description="A list of every match, in place of the first.")
    required: bool = Field(False, description="Without a value, the record goes to `rejects`.")
    default: Default = Field(None, description="The value when no way finds one.")
    fields: dict[Annotated[str, AfterValidator(_check_field_name)], "FieldEntry"] = Field(
        {}, description="Fields within each match, which make this one a struct."
    )
    locale: Annotated[str, AfterValidator(_check_locale)] | None = Field(
        None, description="How numbers and dates are written, such as de-CH. Default: the page's."
    )
    date_order: Annotated[Literal["DMY", "MDY", "YMD"] | None, _ANY_CASE] = Field(
        None, description="How to read a date such as 03/04/2024."
    )
    timezone: Zone | None = Field(None, description="The zone of a time that states none.")
    currency: Annotated[Currency | None, _ANY_CASE] = Field(
        None, description="The currency of a price that names none."
    )
    min_fill: float | None = Field(
        None, ge=0, le=1, description="The least share of a host's records that must have it."
    )

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if self.html and (self.attr or not (self.css or self.xpath)):
            raise ValueError("`html` takes an element that `css` or `xpath` finds, without `attr`")
        if self.join is not None and self.many:
            raise ValueError("`join` makes one text and `many` a list: choose one")
        if self.fields:
            for key in (
                *("regex", "semantic", "carried", "attr", "html", "join", "transform"),
                *("type", "entity", "default", "locale", "date_order", "timezone", "currency"),
            ):
                if getattr(self, key) != ItemField.model_fields[key].default:
                    raise ValueError(f"`{key}` does not apply to a field that has `fields`")
            if any(field.min_fill is not None for field in self.fields.values()):
                raise ValueError("`min_fill` applies only to an item's own fields")
            if self.nesting > MAX_FIELD_NESTING:
                raise ValueError(f"fields are nested more than {MAX_FIELD_NESTING} deep")
            check_no_clash(self.fields)
        if "type" in self.model_fields_set:  # else the type may yet be inherited
            self.typed_default()
        return self

    @property
    def nesting(self) -> int:
        return 1 + max((field.nesting for field in self.fields.values()), default=0)

    @property
    def plain_css(self) -> str | None:
        """The selector, if the text of its first match is the whole value."""
        does_more = self.many or self.transform or self.fields or self.join is not None
        return None if does_more or self.type != "text" else self.css

    @property
    def has_way(self) -> bool:
        return any(getattr(self, key) for key in WAY_KEYS)

    def typed_default(self) -> list[Any]:
        """The default as values of the field's type: none, one, or several under `many`."""
        if self.default is None:
            return []
        if isinstance(self.default, str):
            return [_typed(self.default, self.type)]
        if not self.many:
            raise ValueError("the default is a list, so the field needs `many: true`")
        return [_typed(text, self.type) for text in self.default]


def _typed(text: str, kind: FieldType) -> Any:
    try:
        if kind == "integer":
            return fit_integer(int(text))
        if kind in ("decimal", "money"):
            return fit_decimal(Decimal(text))
        if kind == "boolean":
            return {"true": True, "false": False}[text.lower()]
        if kind == "date":
            return date.fromisoformat(text)
        if kind == "datetime":
            moment = datetime.fromisoformat(text)
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
        text.encode()
    except (ValueError, ArithmeticError, KeyError):
        example = {"boolean": "true", "date": "2024-03-01", "datetime": "2024-03-01T09:00:00Z"}
        raise ValueError(
            f"the default {text!r} is not of type {kind}: write it like {example.get(kind, 12)}"
        ) from None
    return text


FieldEntry = Annotated[ItemField, BeforeValidator(_spell_out_field)]
ColumnName = Annotated[str, AfterValidator(check_column_name)]
ItemField.model_rebuild()


def fields_of_type(kind: str, fields: Mapping[str, ItemField]) -> dict[str, ItemField]:
    """By path: a nested one is `outer.inner`."""
    found: dict[str, ItemField] = {}
    for name, field in fields.items():
        found |= {f"{name}.{path}": one for path, one in fields_of_type(kind, field.fields).items()}
        if field.type == kind and not field.fields:
            found[name] = field
    return found
