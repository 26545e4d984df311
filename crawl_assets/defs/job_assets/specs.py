"""What Dagster is told of a job's assets before any run, and how a run finds them again."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from typing import Any

import dagster as dg

from crawl_assets.defs.metadata import column_schema
from crawl_assets.defs.partitions import OF_ALL_CELLS
from crawl_assets.defs.resource import RunContext, repository_of
from crawl_assets.engine import names
from crawl_assets.jobs.model import Job
from crawl_assets.jobs.records import item_fingerprint, record_columns
from crawl_assets.store.tables.columns import Table
from crawl_assets.store.tables.records import record_table
from crawl_assets.store.tables.stored import DOCUMENTS, URLS

# Keys of an asset's metadata.
JOB, TABLE, EXPORT, FILE = "crawl/job", "crawl/table", "crawl/export", "crawl/job_file"


def tables_of(job: Job) -> dict[str, Table]:
    """A job with neither items nor documents still needs an asset, to be started by."""
    tables = {item: record_table(item, record_columns(job, item)) for item in job.items}
    tables |= {DOCUMENTS.name: DOCUMENTS} if job.keeps_documents else {}
    return tables or {URLS.name: URLS}


def asset_job_name(job: str) -> str:
    name = f"crawl_{job.replace('-', '_')}"
    # crawl_cell is a shared job's name.
    return f"{name}_job" if re.fullmatch("crawl_cell(_job)*", name) else name


def _code_version(job: Job, table: str) -> str:
    if table in job.items:
        return item_fingerprint(job, table)
    return hashlib.sha256(job.model_dump_json(include={"documents"}).encode()).hexdigest()[:16]


def table_specs(
    job: Job, prefix: Sequence[str] = (), file: str | None = None, **attributes: Any
) -> Iterator[dg.AssetSpec]:
    for name, table in tables_of(job).items():
        what = f"The {name} records" if name in job.items else f"The {name}"
        metadata = {
            JOB: job.name,
            TABLE: name,
            "dagster/column_schema": column_schema(table.public),
        }
        yield dg.AssetSpec(
            [*prefix, job.name, name],
            deps=[OF_ALL_CELLS],
            description=f"{what} that the job {job.name} has published. Materialising it crawls.",
            metadata=metadata | ({FILE: file} if file else {}),
            code_version=_code_version(job, name),
            kinds={"parquet"},
            skippable=True,
            **attributes,
        )


def export_name(table: str, format_name: str) -> str:
    return re.sub(r"\W", "_", f"{table.rpartition('.')[2]}_{format_name}", flags=re.ASCII)


def export_specs(job: Job, prefix: Sequence[str], group: str) -> Iterator[dg.AssetSpec]:
    """The crawl delivers them, so they have no step of their own."""
    if not job.exports:
        return
    from crawl_assets.export.rows import source_name

    tables = tables_of(job)
    sources = {export_name(source_name(e), e.format_name): source_name(e) for e in job.exports}
    for name, source in sources.items():
        yield dg.AssetSpec(
            [*prefix, job.name, "exports", name],
            deps=[[*prefix, job.name, t] for t in ([source] if source in tables else tables)],
            description=f"The job's export of {source}, as its last crawl delivered it.",
            metadata={JOB: job.name, EXPORT: name},
            group_name=group,
        )


def specs_in(repository: dg.RepositoryDefinition | None, job: str) -> list[dg.AssetSpec]:
    definitions = repository.assets_defs_by_key if repository else {}
    specs = (one.get_asset_spec(key) for key, one in definitions.items())
    return [spec for spec in specs if spec.metadata.get(JOB) == job]


def specs_for(context: RunContext, job: Job) -> list[dg.AssetSpec]:
    """The job's assets in the run's code location, under whatever prefix they have there."""
    if repository := repository_of(context):
        return specs_in(repository, job.name)
    if names.COMMAND_TAG in context.run.tags:  # in the home's own instance, where they have none
        return [*table_specs(job), *export_specs(job, (), job.schema_name)]
    specs = context.assets_def.specs if context.has_assets_def else ()
    return [spec for spec in specs if spec.metadata.get(JOB) == job.name]
