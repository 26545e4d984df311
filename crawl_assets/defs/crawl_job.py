"""The Dagster job `crawl`, for any job file or URL."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import dagster as dg
from pydantic import Field

from crawl_assets.defs.launching import crawl_to_run, run_and_follow
from crawl_assets.defs.resource import OpJob, home_of
from crawl_assets.defs.stage_runs import plain_failures
from crawl_assets.engine import names
from crawl_assets.engine.lifecycle import gather_seeds, request_crawl
from crawl_assets.engine.scheduled import Skipped, applied_job, start_unattended
from crawl_assets.errors import InputError
from crawl_assets.jobs.load import job_for_urls, load_job
from crawl_assets.jobs.model import Job
from crawl_assets.store.home import Home


class CrawlConfig(dg.Config):
    """Give one of `job`, `urls`, `crawl` and `applied`."""

    job: str = Field(default="", description="The path of a job file, to start a new crawl.")
    urls: list[str] = Field(default=[], description="URLs to crawl under the default job.")
    crawl: str = Field(default="", description="The name of an unfinished crawl, to continue it.")
    applied: str = Field(default="", description="The name of an applied job, to start a crawl.")
    from_targets: bool = Field(
        default=False, description="With `applied`: crawl the job's targets, at depth 0."
    )
    once: str = Field(default="", description="With `applied`: a key that starts only one crawl.")


def _present(home: Home, config: CrawlConfig) -> Job | None:
    if config.applied:
        return applied_job(home.ledger, config.applied)
    return load_job(Path(config.job)) if config.job else None


def _start(context: dg.OpExecutionContext, home: Home, config: CrawlConfig) -> str:
    warn = context.log.warning
    if config.applied:
        once = "" if context.run.parent_run_id else config.once
        return start_unattended(
            home, config.applied, from_targets=config.from_targets, once=once, warn=warn
        )
    job = _present(home, config) or job_for_urls(config.urls)
    return request_crawl(home, job, gather_seeds(job, warn), owned=True).crawl


@dg.op(name=names.CRAWL_OP, out=dg.Out(dg.Nothing))
def carry_levels(context: dg.OpExecutionContext, config: CrawlConfig) -> Iterator[Any]:
    """Plans, fetches and extracts each level in turn, then publishes the exports."""
    with plain_failures(), home_of(context) as home:
        if sum(map(bool, (config.job, config.urls, config.crawl, config.applied))) != 1:
            raise InputError("Set one of `job`, `urls`, `crawl` and `applied` in the run's config.")
        try:
            start = partial(_start, context, home, config)
            name = crawl_to_run(context, home, config.crawl, start, partial(_present, home, config))
        except Skipped as skip:
            context.log.warning(str(skip))
        else:
            yield from run_and_follow(context, home, name)
    yield dg.Output(None)


crawl_job = OpJob(
    names.CRAWL_JOB,
    carry_levels,
    "Run a whole crawl. In the Launchpad, set `job` to the path of a job file.",
)
