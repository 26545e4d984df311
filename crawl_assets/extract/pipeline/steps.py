"""The built-in steps. Checking a job imports this module, so polars is imported late."""

import hashlib
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from decimal import Decimal
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from crawl_assets.jobs.fields import ColumnName, fit_decimal
from crawl_assets.jobs.sources import as_list
from crawl_assets.plugins import Settings, Step

if TYPE_CHECKING:
    import polars as pl

Names = Annotated[list[str], BeforeValidator(as_list)]
Needs = dict[str, Collection[str]]
_OF_PAGE = ("url", "fetched_at")
_TEXTS, _NUMBERS = ("text", "text[]"), ("integer", "decimal")
_ORDERED = ("text", "boolean", "date", "datetime", *_NUMBERS)
_LISTS = tuple(f"{kind}[]" for kind in (*_ORDERED, "struct"))
# Soft hyphens, zero-width spaces, direction marks and controls. Joiners carry meaning, and stay.
_INVISIBLE = r"[\x00-\x08\x0e-\x1f\x7f\u00ad\u200b\u200e\u200f\u2060\ufeff]"


def own_fields(records: "pl.DataFrame") -> list[str]:
    return [name for name in records.columns if name[0] != "_" and name not in _OF_PAGE]


def _sorted_by(records: "pl.DataFrame", order: list[str]) -> "pl.DataFrame":
    """A leading minus puts the largest first. Nulls come last, and ties go by URL."""
    columns = [*(name.removeprefix("-") for name in order), "_row"]
    descending = [*(name.startswith("-") for name in order), False]
    return records.sort(columns, descending=descending, nulls_last=True)


def _order_needs(order: list[str]) -> Needs:
    return {name.removeprefix("-"): _ORDERED for name in order}


class Clean(Step):
    """Normalises Unicode, removes invisible characters, collapses white space, and makes empty
    texts null.
    """

    class Options(Settings):
        fields: Names = Field([], description="The text fields to clean. Default: all.")
        nulls: Names = Field([], description="Texts that mean no value, in any letter case.")
        case: Literal["lower", "upper"] | None = Field(None, description="Changes letter case.")
        unicode: Literal["NFC", "NFKC"] = Field("NFC", description="The normal form.")

    def needs(self) -> Needs:
        return dict.fromkeys(self.options.fields, _TEXTS)

    def _cleaned(self, text: "pl.Expr") -> "pl.Expr":
        import polars as pl

        options = self.options
        text = text.str.normalize(options.unicode).str.replace_all(_INVISIBLE, "")
        text = text.str.replace_all(r"\s+", " ").str.strip_chars()
        if options.case:
            text = text.str.to_lowercase() if options.case == "lower" else text.str.to_uppercase()
        nulls = ["", *(unicodedata.normalize(options.unicode, n).lower() for n in options.nulls)]
        return pl.when(~text.str.to_lowercase().is_in(nulls)).then(text)

    def run(self, records: "pl.DataFrame") -> "pl.DataFrame":
        import polars as pl

        changes = {}
        for name in self.options.fields or own_fields(records):
            if records.schema[name] == pl.String:
                changes[name] = self._cleaned(pl.col(name))
            elif records.schema[name] == pl.List(pl.String):
                each = self._cleaned(pl.element())
                changes[name] = pl.col(name).list.eval(each).list.drop_nulls()
        return records.select("_row", *(value.alias(name) for name, value in changes.items()))


def _pattern(text: str) -> str:
    import polars as pl

    try:
        pl.Series([""]).str.contains(text)
    except pl.exceptions.PolarsError as error:
        cause = next((line for line in str(error).split("\n") if line.startswith("error")), error)
        raise ValueError(f"is not a usable regular expression; {cause}") from None
    return text


Bound = Annotated[Decimal, AfterValidator(fit_decimal)]


class Rule(Settings):
    required: bool = Field(False, description="It must have a value. Other rules let null pass.")
    min: Bound | None = Field(None, description="The least that a number may be.")
    max: Bound | None = Field(None, description="The most that a number may be.")
    min_length: int | None = Field(None, ge=0, description="Of a text, or a list.")
    max_length: int | None = Field(None, ge=0, description="Of a text, or a list.")
    pattern: Annotated[str, AfterValidator(_pattern)] | None = Field(
        None, description="A regular expression that must be found in a text."
    )
    one_of: Names = Field([], description="The texts that are allowed.")

    @model_validator(mode="after")
    def _fits_a_type(self) -> Self:
        if not self.types:
            raise ValueError("mixes rules for numbers with rules for text")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("`min` is above `max`, so no value can pass")
        return self

    @property
    def types(self) -> list[str]:
        types = [*_ORDERED, "struct", *_LISTS]
        for is_used, allowed in (
            (self.min is not None or self.max is not None, _NUMBERS),
            (self.min_length is not None or self.max_length is not None, ("text", *_LISTS)),
            (self.pattern is not None or self.one_of, ("text",)),
        ):
            types = [kind for kind in types if kind in allowed or not is_used]
        return types

    def breaches(self, value: "pl.Expr", is_list: bool) -> Iterator[tuple["pl.Expr", str]]:
        import polars as pl

        length = value.list.len() if is_list else value.str.len_chars()
        if self.required:
            yield value.is_null() | (length == 0 if is_list else False), "has no value"
        if self.min is not None:
            yield value.cast(pl.Decimal(30, 10)) < self.min, f"is below {self.min.normalize():f}"
        if self.max is not None:
            yield value.cast(pl.Decimal(30, 10)) > self.max, f"is above {self.max.normalize():f}"
        if self.min_length is not None:
            yield length < self.min_length, f"is shorter than {self.min_length}"
        if self.max_length is not None:
            yield length > self.max_length, f"is longer than {self.max_length}"
        if self.pattern is not None:
            yield ~value.str.contains(self.pattern), f"does not match {self.pattern}"
        if self.one_of:
            yield ~value.is_in(self.one_of), f"is not one of {', '.join(self.one_of)}"


def _condition(text: str) -> str:
    import polars as pl

    try:
        pl.sql_expr(text)
    except pl.exceptions.PolarsError as error:
        raise ValueError(f"is not a SQL condition: {error}") from None
    return text


class Validate(Step):
    """Rejects a record that breaks a rule, as `invalid`. `where` is in polars' SQL."""

    class Options(Settings):
        fields: dict[str, Rule] = Field({}, description="The rules for each field.")
        where: Annotated[str, AfterValidator(_condition)] | None = Field(
            None, description="A SQL condition. A record for which it is false is rejected."
        )

        @model_validator(mode="after")
        def _checks_something(self) -> Self:
            if not self.fields and self.where is None:
                raise ValueError("needs `fields` or `where`")
            return self

    def needs(self) -> Needs:
        needs: Needs = {}
        if self.options.where:
            import polars as pl

            needs = dict.fromkeys(pl.sql_expr(self.options.where).meta.root_names(), ())
        return needs | {name: rule.types for name, rule in self.options.fields.items()}

    def check(self, types: Mapping[str, str]) -> None:
        if not self.options.where:
            return
        import polars as pl

        single: dict[str, Any] = {
            "text": pl.String,
            "integer": pl.Int64,
            "decimal": pl.Decimal(30, 10),
            "boolean": pl.Boolean,
            "date": pl.Date,
            "datetime": pl.Datetime("us", "UTC"),
        }
        known = single | {f"{name}[]": pl.List(kind) for name, kind in single.items()}
        if all(types[name] in known for name in self.needs()):
            blank = pl.DataFrame(schema={n: known[types[n]] for n in self.needs()}).clear(1)
            try:
                (kind,) = blank.select(pl.sql_expr(self.options.where)).dtypes
            except pl.exceptions.PolarsError as error:
                raise ValueError(f"`where` cannot be used: {str(error).splitlines()[0]}") from None
            if kind != pl.Boolean:
                raise ValueError("`where` must be true or false, as in price > 0")

    def run(self, records: "pl.DataFrame") -> "pl.DataFrame":
        import polars as pl

        causes = [
            pl.when(breach).then(pl.lit(f"{name} {words}"))
            for name, rule in sorted(self.options.fields.items())
            for breach, words in rule.breaches(pl.col(name), records.schema[name] == pl.List)
        ]
        if where := self.options.where:
            causes.append(pl.when(pl.sql_expr(where).eq(False)).then(pl.lit(f"not true: {where}")))
        cause = pl.concat_str(causes or [pl.lit("")], separator="; ", ignore_nulls=True)
        return records.select(
            "_row", _cause=cause, _reject=pl.when(cause != "").then(pl.lit("invalid"))
        )


class Dedupe(Step):
    """Keeps one record of each group, and rejects the rest as `duplicate` or `near_duplicate`. Ties
    go by URL, so the order of arrival never matters.
    """

    class Options(Settings):
        by: Names = Field([], description="Fields that agree. Default: the item's key, or all.")
        near: str | None = Field(None, description="Or a text field that is nearly the same.")
        distance: int = Field(4, ge=0, le=8, description="Most bits by which near texts differ.")
        prefer: Names = Field([], description="The first in this order stays. -price: highest.")

        @model_validator(mode="after")
        def _has_one_way(self) -> Self:
            if self.by and self.near:
                raise ValueError("takes either `by` or `near`; write a step for each")
            if self.distance != 4 and not self.near:
                raise ValueError("`distance` needs `near`")
            return self

    whole_crawl = True

    def needs(self) -> Needs:
        near: Needs = {self.options.near: ("text",)} if self.options.near else {}
        return dict.fromkeys(self.options.by, ()) | _order_needs(self.options.prefer) | near

    def narrow(self, records: "pl.DataFrame") -> "pl.DataFrame":
        """A digest stands for the values. Records with none are nobody's duplicates."""
        import polars as pl

        from crawl_assets.extract.near_duplicates import simhash

        if near := self.options.near:
            hashes = [simhash(text or "") or None for text in records[near]]
            marks = pl.Series("_mark", hashes, pl.UInt64)
        else:
            rows = records.select(sorted({*(self.options.by or self.key or own_fields(records))}))
            marks = pl.Series("_mark", list(map(_digest, rows.iter_rows())), pl.Binary)
        kept = {"_row", "url", *_order_needs(self.options.prefer)}
        return records.select(sorted(kept)).with_columns(marks)

    def run(self, records: "pl.DataFrame") -> "pl.DataFrame":
        import polars as pl

        from crawl_assets.extract.near_duplicates import group_near_duplicates

        marked = _sorted_by(records.drop_nulls("_mark"), self.options.prefer)
        if self.options.near and len(marked):
            groups = group_near_duplicates(marked["_mark"].to_list(), self.options.distance)
            marked = marked.with_columns(_mark=pl.Series(groups))
        copies = marked.select(
            "_row",
            _cause="repeats a record of " + pl.col("url").first().over("_mark"),
            _reject=pl.lit("near_duplicate" if self.options.near else "duplicate"),
        ).filter(~marked["_mark"].is_first_distinct())
        return records.select("_row").join(copies, on="_row", how="left")


def _digest(values: tuple[Any, ...]) -> bytes | None:
    if all(value is None or value == [] for value in values):
        return None
    return hashlib.blake2b(repr(values).encode(), digest_size=16).digest()


class Rank(Step):
    """Numbers the crawl's records in an order. Nulls come last, and ties go by URL."""

    class Options(Settings):
        by: Names = Field(min_length=1, description="The order. -price puts the highest first.")
        within: Names = Field([], description="Ranks each group of these fields on its own.")
        into: ColumnName = Field("rank", description="The column that it adds, counted from 1.")
        top: int | None = Field(None, ge=1, description="Rejects the records ranked after this.")

    whole_crawl = True

    def needs(self) -> Needs:
        return dict.fromkeys(self.options.within, _ORDERED) | _order_needs(self.options.by)

    def adds(self) -> dict[str, str]:
        return {self.options.into: "integer"}

    def narrow(self, records: "pl.DataFrame") -> "pl.DataFrame":
        return records.select("_row", *self.needs())

    def run(self, records: "pl.DataFrame") -> "pl.DataFrame":
        import polars as pl

        options = self.options
        place = pl.int_range(1, pl.len() + 1, dtype=pl.Int64)
        place = place.over(options.within) if options.within else place
        ranked = _sorted_by(records, options.by).select("_row", place.alias(options.into))
        if options.top is None:
            return ranked
        rank = pl.col(options.into)
        return ranked.with_columns(
            _reject=pl.when(rank > options.top).then(pl.lit("rank")),
            _cause=pl.format(f"ranked {{}}, after the top {options.top}", rank),
        )
