"""A corpus of documents: a folder of .md files, or of one Parquet file for each shard."""

import hashlib
import itertools
import re
from pathlib import Path
from typing import Literal, Self
from urllib.parse import unquote

from pydantic import Field, model_validator

from crawl_assets.errors import InputError
from crawl_assets.export.exporter import Delivery, Exporter
from crawl_assets.export.formats.parquet import write_parquet
from crawl_assets.export.formats.site_tree import Listed, SiteTree, llms_txt
from crawl_assets.export.values import as_json, as_text
from crawl_assets.jobs.values import Section

MAX_SLUG_LENGTH = 80


class MarkdownOptions(Section):
    layout: Literal["files", "site", "parquet"] = Field(
        "files",
        description="A .md file for each page, the same in the site's own folders, "
        "or a Parquet file for each shard.",
    )
    llms_txt: bool = Field(False, description="Also writes llms.txt and llms-full.txt.")

    @model_validator(mode="after")
    def _lists_files(self) -> Self:
        if self.llms_txt and self.layout == "parquet":
            raise ValueError("llms_txt lists Markdown files, and the parquet layout has none")
        return self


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
    """A folder of the job's documents, each with its other columns as YAML front matter.

    Under `layout: files` a page is `HOST/PATH-HASH.md`, and under `site` it follows the site's
    folders. The folder is replaced whole, so one that holds files of your own is refused.
    """

    Options = MarkdownOptions
    writes_folder = True
    default_table = "documents"
    needed_columns = ("url", "markdown")

    def write(self, delivery: Delivery) -> int:
        if delivery.name == "documents" and not delivery.context.job.keeps_documents:
            delivery.warnings.append("The job keeps no documents: set `documents: true`.")
        return (_write_shards if delivery.options.layout == "parquet" else _write_files)(delivery)


def _write_files(delivery: Delivery) -> int:
    names = list(delivery.columns)
    tree = SiteTree() if delivery.options.layout == "site" else None
    listed = []
    # In order, so that a name goes to the same URL every time.
    for row in delivery.rows(f"FROM ({delivery.query}) ORDER BY url" if tree else None):
        document = dict(zip(names, row, strict=True))
        stem = delivery.path / (tree.stem if tree else file_stem)(as_text(document["url"]))
        stem.parent.mkdir(parents=True, exist_ok=True)
        paths = (Path(f"{stem}{f'-{n}' * (n > 1)}.md") for n in itertools.count(1))
        text = as_text(document.pop("markdown"))
        front = "".join(
            f"{name if name.isidentifier() else _yaml(name)}: {_yaml(value)}\n"
            for name, value in document.items()
        )
        path = next(path for path in paths if not path.exists())
        path.write_bytes(f"---\n{front}---\n\n{text}\n".encode())
        if delivery.options.llms_txt and not document.get("near_duplicate_of"):
            title, summary = (as_text(document.get(key) or "") for key in ("title", "description"))
            listed.append(Listed(path.relative_to(delivery.path), title, summary))
            with (delivery.path / "llms-full.txt").open("ab") as whole:
                whole.write(f"Source: {as_text(document['url'])}\n\n{text}\n\n".encode())
    if delivery.options.llms_txt:
        (delivery.path / "llms.txt").write_bytes(
            llms_txt(delivery.context.job.name, listed).encode()
        )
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
