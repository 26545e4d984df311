"""The Dagster job `crawl_group`: one long-lived run for each group of a crawl's shards."""

from collections.abc import Iterator
from typing import Any

import dagster as dg
from pydantic import Field

from crawl_assets.defs.launching import share_and_follow
from crawl_assets.defs.resource import OpJob, home_of
from crawl_assets.defs.stage_runs import plain_failures
from crawl_assets.engine import names


class GroupConfig(dg.Config):
    crawl: str = Field(description="The name of a running crawl whose driver is `sensors`.")


@dg.op(out=dg.Out(dg.Nothing))
def carry_shards(context: dg.OpExecutionContext, config: GroupConfig) -> Iterator[Any]:
    """Plans, fetches and extracts a share of the crawl's shards. The oldest run finishes it."""
    with plain_failures(), home_of(context) as home:
        yield from share_and_follow(context, home, config.crawl)
    yield dg.Output(None)


group_job = OpJob(
    names.GROUP_JOB, carry_shards, "Work on a share of a crawl. The sensor `due_work` launches it."
)
