"""The definitions of one job: its assets and their checks, its asset job and its schedule."""

import logging
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import dagster as dg
from pydantic import Field

from crawl_assets.defs.job_assets.events import check_specs, last_checks
from crawl_assets.defs.job_assets.specs import asset_job_name, export_specs, table_specs
from crawl_assets.defs.launching import crawl_to_run, run_and_follow
from crawl_assets.defs.resource import CrawlResource, home_of
from crawl_assets.defs.sensors.schedules import job_schedule
from crawl_assets.defs.stage_runs import plain_failures
from crawl_assets.engine import names
from crawl_assets.engine.scheduled import Skipped, known_job, start_unattended
from crawl_assets.errors import InputError, for_user
from crawl_assets.jobs.load import job_from_mapping, load_job
from crawl_assets.jobs.model import Job
from crawl_assets.store.home import Home
from crawl_assets.store.job_versions import load_version
from crawl_assets.store.ledger.targets import BUILT_IN_JOB

# Gives the job as it is when a run begins.
Loader = Callable[[Home], Job]


class JobConfig(dg.Config):
    crawl: str = Field(default="", description="The name of an unfinished crawl, to continue it.")
    once: str = Field(default="", description="A key that starts only one crawl.")
    accept: bool = Field(
        default=False, description="Do not crawl: publish what the last crawl's checks held back."
    )
    hosts: list[str] = Field(default=[], description="With `accept`: only these hosts.")


def _assets(
    job: Job, load: Loader, specs: list[dg.AssetSpec], pool: str | None
) -> dg.AssetsDefinition:
    @dg.multi_asset(
        name=names.job_op(job.name),
        specs=specs,
        check_specs=[check for spec in specs for check in check_specs(spec.key)],
        can_subset=True,
        pool=pool,
        description=f"Crawls with the job {job.name}, and publishes what passes its checks.",
    )
    def crawl(context: dg.AssetExecutionContext, config: JobConfig) -> Iterator[Any]:
        def present() -> Job:
            if (now := load(home)).name != job.name:
                raise InputError(f"The job {job.name} is now {now.name}. Reload the definitions.")
            return now

        def start() -> str:
            return start_unattended(
                home,
                job.name,
                present,
                from_targets=job.name == BUILT_IN_JOB,
                once="" if context.run.parent_run_id else config.once,
                warn=context.log.warning,
            )

        with plain_failures(), home_of(context) as home:
            if not context.selected_asset_keys:  # only its checks were asked for
                yield from last_checks(context, home, job.name)
                return
            if config.accept:
                # It brings the whole engine, which a run that crawls has in another process.
                from crawl_assets.defs.job_assets.accept import accept_held_back

                yield from accept_held_back(context, home, job.name, config.hosts)
                return
            if config.hosts:
                raise InputError("`hosts` goes with `accept: true`. A crawl takes its job's hosts.")
            try:
                name = crawl_to_run(context, home, config.crawl, start, present, job.name)
            except Skipped as skip:
                if not (config.once or names.STEP_TAG in context.run.tags):
                    raise InputError(str(skip)) from None
                context.log.warning(str(skip))
            else:
                yield from run_and_follow(context, home, name)

    return crawl


def definitions_of(
    job: Job,
    load: Loader,
    *,
    prefix: Sequence[str] = (),
    group: str | None = None,
    pool: str | None = None,
    is_scheduled: bool = True,
    **attributes: Any,
) -> dg.Definitions:
    group = group or job.schema_name
    specs = list(table_specs(job, prefix, group_name=group, **attributes))
    assets = _assets(job, load, specs, pool)
    asset_job = dg.define_asset_job(
        asset_job_name(job.name),
        dg.AssetSelection.assets(*(spec.key for spec in specs)),
        description=f"One crawl of the job {job.name}.",
        tags={names.JOB_TAG: job.name, names.JOB_RUN_TAG: "true"},
    )
    return dg.Definitions(
        assets=[assets, *export_specs(job, prefix, group)],
        jobs=[asset_job],
        schedules=[job_schedule(job, asset_job)] if job.schedule and is_scheduled else [],
    )


def job_definitions(
    job: str | os.PathLike[str] | Mapping[str, Any],
    *,
    key_prefix: str | Sequence[str] | None = None,
    group_name: str | None = None,
    pool: str | None = None,
    freshness_policy: dg.FreshnessPolicy | None = None,
    automation_condition: dg.AutomationCondition | None = None,
) -> dg.Definitions:
    """The assets `[PREFIX/]JOB/ITEM` and `[PREFIX/]JOB/documents`, their checks, the asset job
    `crawl_JOB` and the job's schedule. `job` is the path of a job file, or a job as a dict.
    """
    file = None if isinstance(job, Mapping) else Path(job).expanduser().absolute()
    loaded = job_from_mapping(job) if isinstance(job, Mapping) else load_job(Path(str(file)))
    prefix = key_prefix.split("/") if isinstance(key_prefix, str) else key_prefix or ()
    # The edge from the shared assets is there for lineage. They come of the same crawl, so a
    # condition that waited for them would never hold.
    if ignore := getattr(automation_condition, "ignore", None):
        automation_condition = ignore(dg.AssetSelection.assets(names.EXTRACTED_RECORDS))
    return definitions_of(
        loaded,
        lambda _: load_job(file) if file else loaded,
        prefix=[part for part in prefix if part],
        group=group_name,
        pool=pool,
        file=str(file) if file else None,
        freshness_policy=freshness_policy,
        automation_condition=automation_condition,
    )


def recorded_definitions(job: Job, *, is_applied: bool = False) -> dg.Definitions:
    return definitions_of(
        job, lambda home: known_job(home.ledger, job.name), is_scheduled=is_applied
    )


def job_versions(home: Home) -> dict[str, tuple[str, bool]]:
    """Each job's version, and whether it was applied or only run."""
    applied = home.ledger.jobs.applied()
    versions = home.ledger.jobs.latest() | applied
    return {name: (version, name in applied) for name, version in versions.items()}


def home_job_definitions(crawler: CrawlResource, *, only_applied: bool = False) -> dg.Definitions:
    """Of every job that the home has run or applied. A home that cannot be read has none."""
    found, log = [], logging.getLogger("dagster")
    try:
        with crawler.open(create=False) as home:
            for name, (version, is_applied) in job_versions(home).items():
                if only_applied and not is_applied:
                    continue
                try:
                    job = load_version(home.ledger, version)
                    found.append(recorded_definitions(job, is_applied=is_applied))
                except Exception as error:  # which must not cost the other jobs their schedules
                    log.warning("The job %s has no assets: %s", name, for_user(error))
    except Exception as error:
        log.warning("The home's jobs are left out until it can be read: %s", for_user(error))
    return dg.Definitions.merge(*found)
