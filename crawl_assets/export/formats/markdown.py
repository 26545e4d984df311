"""A corpus of documents: a folder of .md files, or of one Parquet file for each shard."""

import hashlib
import itertools
import re
from pathlib import Path
from typing import Literal
from urllib.parse import unquote

from pydantic import Field

from crawl_assets.errors import InputError
from crawl_assets.export.exporter import Delivery, Exporter
from crawl_assets.export.formats.parquet import write_parquet
from crawl_assets.export.values import as_json, as_text
from crawl_assets.jobs.values import Section

MAX_SLUG_LENGTH = 80


class MarkdownOptions(Section):
    layout: Literal["files", "parquet"] = Field(
        "files", description="A .md file for each page, or a Parquet file for each shard."
    )


def _slug(text: str, otherwise: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower())[:MAX_SLUG_LENGTH].strip("-") or otherwise


def file_stem(url: str) -> Path:
    """HOST/PATH-HASH, of letters, digits and hyphens only. The same for a URL in every crawl."""
    host, _, path = url.split("://", 1)[-1].partition("/")
    digest = hashlib.sha256(url.encode()).hexdigest()[:12]
    return Path(_slug(host, "host"), f"{_slug(unquote(path), 'index')}-{digest}")


def _yaml(value: object) -> str:
    """JSON is YAML too, but for the two non-characters that YAML wants escaped."""
    return as_json(value).replace("\ufffe", "\\ufffe").replace("\uffff", "\\uffff")


class MarkdownExporter(Exporter):
    Options = MarkdownOptions
    writes_folder = True
    default_table = "documents"
    needed_columns = ("url", "markdown")

    def write(self, delivery: Delivery) -> int:
        if delivery.name == "documents" and not delivery.context.job.keeps_documents:
            delivery.warnings.append("The job keeps no documents: set `documents: true`.")
        return (_write_files if delivery.options.layout == "files" else _write_shards)(delivery)


def _write_files(delivery: Delivery) -> int:
    names = list(delivery.columns)
    for row in delivery.rows():
        document = dict(zip(names, row, strict=True))
        stem = delivery.path / file_stem(as_text(document["url"]))
        stem.parent.mkdir(exist_ok=True)
        paths = (Path(f"{stem}{f'-{n}' * (n > 1)}.md") for n in itertools.count(1))
        text = as_text(document.pop("markdown"))
        front = "".join(
            f"{name if name.isidentifier() else _yaml(name)}: {_yaml(value)}\n"
            for name, value in document.items()
        )
        path = next(path for path in paths if not path.exists())
        path.write_bytes(f"---\n{front}---\n\n{text}\n".encode())
    return delivery.rows_read


def _write_shards(delivery: Delivery) -> int:
    if "shard" not in delivery.columns:
        raise InputError("the parquet layout needs a column named shard")
    query = f"SELECT DISTINCT coalesce(shard::INTEGER, 0) FROM ({delivery.query})"
    shards = [shard for (shard,) in delivery.db.execute(query).fetchall()]
    # An empty corpus still has one file, so that a reader finds its columns.
    return sum(
        write_parquet(
            delivery,
            delivery.path / f"shard-{shard:02}.parquet",
            f"coalesce(shard::INTEGER, 0) = {shard}",
        )
        for shard in shards or [0]
    )
