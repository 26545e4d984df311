"""The part of a job that says where its tables are delivered, and the registry of exporters."""

import re
from collections.abc import Iterator
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any, Literal, Protocol, Self

from pydantic import Field, ValidationError, ValidationInfo, model_validator
from pydantic_core import InitErrorDetails

from crawl_assets.jobs.checks import FileName
from crawl_assets.jobs.text import brief, suggest
from crawl_assets.jobs.values import Section
from resources.errors import InputError

ENTRY_POINT_GROUP = "crawl_assets.exporters"
_BUILT_IN = {
    "csv": "text:CsvExporter",
    "json": "text:JsonExporter",
    "jsonl": "text:JsonLinesExporter",
    "parquet": "parquet:ParquetExporter",
    "xlsx": "xlsx:XlsxExporter",
    "sqlite": "databases:SqliteExporter",
    "duckdb": "databases:DuckdbExporter",
    "markdown": "markdown:MarkdownExporter",
    "wacz": "wacz:WaczExporter",
    "nats": "jetstream:NatsExporter",
}
_OTHER_SUFFIXES = {"ndjson": "jsonl", "sqlite3": "sqlite", "db": "sqlite"}
PLACEHOLDER = re.compile(r"\{([^{}]*)\}")
PLACEHOLDERS = ("date", "crawl")
Problem = tuple[tuple[str | int, ...], str]  # the keys that lead to it, and its cause


class Registered(Protocol):
    """What a job asks of an exporter. crawl_assets.export.exporter.Exporter is the whole of it."""

    def problems(self, export: "Export", job_keys: dict[str, Any]) -> Iterator[Problem]: ...


@cache
def _plugins() -> dict[str, EntryPoint]:
    return {point.name: point for point in entry_points(group=ENTRY_POINT_GROUP)}


def exporter_names() -> list[str]:
    return [*_BUILT_IN, *sorted(_plugins().keys() - _BUILT_IN.keys())]


def _entry_point(name: str) -> EntryPoint | None:
    # Installed packages are scanned only for a name that is not built in.
    if name in _BUILT_IN:
        return EntryPoint(name, f"crawl_assets.export.formats.{_BUILT_IN[name]}", ENTRY_POINT_GROUP)
    return _plugins().get(name)


def find_exporter(name: str) -> Any:
    """An instance of the exporter. Its module is imported only now."""
    point = _entry_point(name)
    if point is None:
        raise InputError(f"{brief(name)} is not a format; {suggest(name, exporter_names())}")
    try:
        exporter = point.load()()
    except Exception as error:
        raise InputError(f"the exporter {name} ({point.value}) does not load: {error}") from error
    if not hasattr(exporter, "problems"):
        raise InputError(f"the exporter {name} ({point.value}) is not a subclass of Exporter")
    return exporter


class Export(Section):
    item: str | None = Field(None, description="The item whose records are delivered.")
    table: str | None = Field(None, description="Or a table, such as pages or changes.")
    format: str | None = Field(None, description="The exporter. Default: by the suffix of `to`.")
    to: FileName = Field(description="The path or address. {date} and {crawl} are filled in.")
    rows: Literal["crawl", "changed", "latest", "all"] = Field(
        "crawl",
        description="This crawl's rows, those that it added or changed, "
        "the newest for each key, or those of every crawl of the job.",
    )
    where: str | None = Field(None, description="A SQL condition that each row must meet.")
    options: dict[str, Any] = Field({}, description="The exporter's own settings.")

    @property
    def format_name(self) -> str:
        """Empty when neither `format` nor `to` tells."""
        if self.format:
            return self.format
        scheme, is_address, _ = self.to.lower().partition("://")
        hint = scheme if is_address else self.to.lower().rpartition(".")[2]
        hint = _OTHER_SUFFIXES.get(hint, hint)
        return hint if (is_address or "." in self.to) and _entry_point(hint) else ""

    def problems(self, job_keys: dict[str, Any]) -> Iterator[Problem]:
        for word in PLACEHOLDER.findall(self.to):
            if word not in PLACEHOLDERS:
                yield ("to",), f"{brief(word)} is not a placeholder; {suggest(word, PLACEHOLDERS)}"
        if not self.format_name:
            names = ", ".join(exporter_names())
            yield ("format",), f"is needed, since `to` does not show it; choose from {names}"
            return
        try:
            exporter: Registered = find_exporter(self.format_name)
        except InputError as error:
            yield ("format",), str(error)
        else:
            yield from exporter.problems(self, job_keys)

    @model_validator(mode="after")
    def _can_be_delivered(self, info: ValidationInfo) -> Self:
        # A kept version, which is JSON, must load even when its plugin has gone.
        if info.mode == "json":
            return self
        # Inside a job, `info.data` holds those of its earlier keys that are valid.
        errors = [
            InitErrorDetails(type="value_error", loc=place, input=None, ctx={"error": cause})
            for place, cause in self.problems(info.data or {})
        ]
        if errors:
            raise ValidationError.from_exception_data("Export", errors)
        return self
