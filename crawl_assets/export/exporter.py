"""What an exporter is, whether built in or a plugin, and what it is handed."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import BaseModel, ValidationError

from crawl_assets.errors import InputError
from crawl_assets.export.checks import row_problems
from crawl_assets.export.values import Row, stream
from crawl_assets.jobs.exports import Export, Problem
from crawl_assets.jobs.text import suggest
from crawl_assets.jobs.values import SecretRef, Section
from crawl_assets.store.lake import require_bucket_extra
from crawl_assets.web.urls import is_bucket

if TYPE_CHECKING:
    from crawl_assets.store.context import CrawlContext
    from crawl_assets.store.tables.views import Catalog
    from crawl_assets.store.warehouse import Connection


@dataclass
class Delivery:
    """One export of one crawl, ready to be written."""

    context: "CrawlContext"
    catalog: "Catalog"
    db: "Connection"
    query: str  # gives the rows, in `db`
    name: str  # the item or table, without a schema
    options: Any  # an instance of the exporter's `Options`
    to: str  # with its placeholders filled in
    path: Path  # the draft to write, which replaces `to` afterwards. Its folder is for scratch
    bytes_sent: int = 0  # counted by an exporter that writes no file
    warnings: list[str] = field(default_factory=list)
    rows_read: int = 0

    @cached_property
    def columns(self) -> dict[str, str]:
        """Each with its DuckDB type."""
        return {row[0]: row[1] for row in self.db.execute(f"DESCRIBE {self.query}").fetchall()}

    def check(self) -> None:
        """Raises when the work has been asked to stop. `rows` calls it."""
        self.context.journal.progress.check()

    def rows(self, query: str | None = None) -> Iterator[Row]:
        with (
            self.db.cursor() as cursor,
            self.context.journal.progress.interrupting(cursor.interrupt),
        ):
            self.check()
            for row in stream(cursor.execute(query or self.query), self.check):
                self.rows_read += 1
                yield row

    def reveal(self, value: str | SecretRef | None) -> str | None:
        if isinstance(value, SecretRef):
            return self.context.home.vault.reveal(value.secret, self.context.job.name)
        return value


class Exporter:
    """Subclass it, and name the class in the entry-point group crawl_assets.exporters."""

    Options: ClassVar[type[BaseModel]] = Section
    writes_path: ClassVar[bool] = True  # false where `to` is an address
    writes_folder: ClassVar[bool] = False
    holds_many_tables: ClassVar[bool] = False  # then exports with the same `to` share one draft
    default_table: ClassVar[str | None] = None
    needed_columns: ClassVar[tuple[str, ...]] = ()
    # Endings of the logs that a reader may leave beside the file, which do not fit a new one.
    logs: ClassVar[tuple[str, ...]] = ()

    def write(self, delivery: Delivery) -> int:
        """Gives the number of rows that it wrote."""
        raise NotImplementedError

    def problems(self, export: Export, job_keys: dict[str, Any]) -> Iterator[Problem]:
        """What is wrong with the export, as far as can be told before a crawl."""
        if self.writes_path and is_bucket(export.to) and "/" not in export.to[5:].strip("/"):
            yield ("to",), "names a whole bucket; add a name after it"
        elif self.writes_path and "://" in export.to and not is_bucket(export.to):
            yield ("to",), f"must be a path, s3://… or gs://…, since {export.format_name} is a file"
        elif self.writes_path and not self.writes_folder and export.to.endswith("/"):
            yield ("to",), "must name a file, not a folder"
        try:
            require_bucket_extra(export.to)
        except InputError as refusal:
            yield ("to",), str(refusal)
        try:
            self.Options.model_validate(export.options)
        except ValidationError as failure:
            for error in failure.errors():
                cause = error["msg"].removeprefix("Value error, ").replace("Input should", "must")
                if error["type"] == "extra_forbidden":
                    known = self.Options.model_fields
                    cause = f"unknown key; {suggest(str(error['loc'][-1]), known)}"
                yield ("options", *error["loc"]), cause
        yield from row_problems(export, job_keys, self.default_table, self.needed_columns)
