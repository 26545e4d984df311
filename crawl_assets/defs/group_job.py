"""The Dagster job `crawl_group`: one long-lived run for each group of a crawl's shards."""

from collections.abc import Iterator
from typing import Any

import dagster as dg
from pydantic import Field

from crawl_assets.defs.follow import follow
from crawl_assets.defs.launching import engine
from crawl_assets.defs.ownership import claim_run
from crawl_assets.defs.resource import OpJob, home_of
from crawl_assets.defs.stage_runs import plain_failures
from crawl_assets.engine import names


class GroupConfig(dg.Config):
    crawl: str = Field(description="The name of a running crawl whose driver is `sensors`.")


@dg.op(name=names.GROUP_OP, out=dg.Out(dg.Nothing))
def carry_shards(context: dg.OpExecutionContext, config: GroupConfig) -> Iterator[Any]:
    """Plans, fetches and extracts a share of the crawl's shards. The oldest run finishes it."""
    with plain_failures(), home_of(context) as home:
        claim_run(context, home, home.ledger.crawls.get(config.crawl))
        with engine(context, home, "share", config.crawl) as link:
            yield from follow(context, home, config.crawl, link, is_shared=True)
    yield dg.Output(None)


group_job = OpJob(
    names.GROUP_JOB, carry_shards, "Work on a share of a crawl. The sensor `due_work` launches it."
)
