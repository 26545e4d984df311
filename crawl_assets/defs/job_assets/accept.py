"""`crawl accept` as a run of a job's assets, so that a real change needs no terminal."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from crawl_assets.defs.reports import Reporter, require_healthy
from crawl_assets.defs.stage_runs import asset_context
from crawl_assets.engine.accept import crawl_to_accept
from crawl_assets.engine.backfill import owning
from crawl_assets.errors import refusing
from crawl_assets.export.dataset.publish import accept
from crawl_assets.export.finish import finish_crawl
from crawl_assets.store.home import Home
from crawl_assets.web.urls import normal_host


def accept_held_back(
    context: dg.AssetExecutionContext, home: Home, job: str, names: list[str]
) -> Iterator[Any]:
    with refusing("hosts: "):
        hosts = [normal_host(name) for name in names]
    name = crawl_to_accept(home, job, hosts).crawl
    with asset_context(context, name) as work, owning(work.home, name):
        accept(work, hosts)
        crawl = finish_crawl(work)
        context.log.info(f"What {name} found on {', '.join(hosts) or 'every host'} is accepted.")
        events = list(Reporter(context, work.store).report_end(crawl))
    yield from events  # only now that crawl.duckdb has the rows too
    require_healthy(crawl)
