"""The part of a job that says where its tables are delivered, and the built-in exporters."""

import re
from collections.abc import Iterator
from typing import Any, Literal, Self

from pydantic import Field, ValidationInfo, model_validator

from crawl_assets.errors import InputError
from crawl_assets.jobs.checks import FileName
from crawl_assets.jobs.plugins import Problem, Registry, refuse
from crawl_assets.jobs.text import brief, suggest
from crawl_assets.jobs.values import Section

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
    "graphml": "graph:GraphmlExporter",
    "graph_parquet": "graph:GraphParquetExporter",
    "nats": "jetstream:NatsExporter",
}
EXPORTERS = Registry(
    "format",
    "crawl_assets.exporters",
    "crawl_assets.export.exporter:Exporter",
    {name: f"crawl_assets.export.formats.{place}" for name, place in _BUILT_IN.items()},
)
_OTHER_SUFFIXES = {"ndjson": "jsonl", "sqlite3": "sqlite", "db": "sqlite"}
PLACEHOLDER = re.compile(r"\{([^{}]*)\}")
PLACEHOLDERS = ("date", "crawl")


def find_exporter(name: str) -> Any:
    """An instance of the exporter. Its module is imported only now."""
    found = EXPORTERS.find(name)
    try:
        return found()
    except Exception as error:
        raise InputError(f"the exporter {name} does not load: {error}") from error


class Export(Section):
    """`to` may be a path, or an `s3://` or `gs://` address. `{date}` is the day on which the crawl
    started, in UTC. `where` may read other tables, but no files.

    `rows: changed` gives every row in a job's first crawl, and later also the changes that a failed
    export did not deliver. What has gone is in `table: changes`.

    Where a format lacks a type, dates are ISO 8601 text and lists are JSON text. A number that
    Excel or SQLite would round is written as text.
    """

    item: str | None = Field(None, description="The item whose records are delivered.")
    table: str | None = Field(None, description="Or a table, such as pages or changes.")
    format: str | None = Field(None, description="The exporter. Default: by the suffix of `to`.")
    to: FileName = Field(description="The path or address. {date} and {crawl} are filled in.")
    rows: Literal["current", "crawl", "changed", "latest", "all"] | None = Field(
        None,
        description="The job's dataset, this crawl's rows, those that it added or changed, "
        "the newest for each key, or those of every crawl of the job. "
        "Default: current, or crawl for a stream or a name with a placeholder.",
    )
    where: str | None = Field(None, description="A SQL condition that each row must meet.")
    columns: list[str] | None = Field(
        None, min_length=1, description="The columns to deliver, in order. Default: all."
    )
    join: str | None = Field(None, description="Makes each list one text, with this between.")
    options: dict[str, Any] = Field({}, description="The exporter's own settings.")

    @property
    def format_name(self) -> str:
        """Empty when neither `format` nor `to` tells."""
        if self.format:
            return self.format
        scheme, is_address, _ = self.to.lower().partition("://")
        is_address = is_address if scheme not in ("s3", "gs") else ""
        hint = scheme if is_address else self.to.lower().rpartition(".")[2]
        hint = "nats" if is_address and hint == "tls" else _OTHER_SUFFIXES.get(hint, hint)
        return hint if (is_address or "." in self.to) and EXPORTERS.knows(hint) else ""

    @property
    def chosen_rows(self) -> str:
        if self.rows:
            return self.rows
        replaces = find_exporter(self.format_name).writes_path and not PLACEHOLDER.search(self.to)
        return "current" if replaces else "crawl"

    def problems(self, job_keys: dict[str, Any]) -> Iterator[Problem]:
        for word in PLACEHOLDER.findall(self.to):
            if word not in PLACEHOLDERS:
                yield ("to",), f"{brief(word)} is not a placeholder; {suggest(word, PLACEHOLDERS)}"
        if not self.format_name:
            names = ", ".join(EXPORTERS.names())
            yield ("to",), f"does not show the format, so name one of {names}"
            return
        try:
            exporter = find_exporter(self.format_name)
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
        if problems := list(self.problems(info.data or {})):
            refuse(problems)
        return self
