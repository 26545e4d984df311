"""Which runs are a home's. The instance may be shared with other projects, and other homes."""

import dagster as dg

from crawl_assets.defs.resource import RunContext
from crawl_assets.engine import names
from crawl_assets.store.home import Home
from crawl_assets.store.ledger.crawls import Crawl

_ASSETS = {"frontier_level", "fetched_bodies", "extracted_records", "exports"}
_ASSETS |= {"entity_graph", "link_graph", "search_index"}
_JOBS = {"crawl", "plan_level", "crawl_cell", "finish_crawl", "evict", "checkpoint"}
_JOBS.add(names.GROUP_JOB)
_COMMANDS = {f"crawl_{name}" for name in ("backfill", "drift", "export", "extract", "import")}


def run_tags(home: Home, crawl: Crawl | None = None) -> dict[str, str]:
    of_crawl = {names.CRAWL_TAG: crawl.crawl, names.JOB_TAG: crawl.job} if crawl else {}
    return {names.HOME_TAG: home.id, **of_crawl}


def claim_run(context: RunContext, home: Home, crawl: Crawl | None = None) -> None:
    """A run that holds other steps too stays its project's, whatever it crawls."""
    steps = {node.name for node in context.job_def.nodes}
    if len(steps) == 1 or steps <= _ASSETS:
        tags = run_tags(home, crawl) | {names.OWNER_TAG: home.liveness.owner}
    else:
        tags = {names.GUEST_TAG + crawl.job: crawl.crawl} if crawl else {}
    if tags:
        context.instance.add_run_tags(context.run.run_id, tags)


def crawl_of(run: dg.DagsterRun, job: str | None) -> str | None:
    own = run.tags.get(names.CRAWL_TAG) if names.OWNER_TAG in run.tags else None
    return run.tags.get(f"{names.GUEST_TAG}{job}", own)


def own_tag(instance: dg.DagsterInstance, run: dg.DagsterRun, tag: str) -> str | None:
    """Leaves out what a re-executed run has only inherited."""
    value = run.tags.get(tag)
    parent = instance.get_run_by_id(run.parent_run_id) if value and run.parent_run_id else None
    return None if parent and parent.tags.get(tag) == value else value


def _is_named_like_ours(run: dg.DagsterRun) -> bool:
    if run.job_name == "__ASSET_JOB":
        chosen = {key.to_user_string() for key in run.asset_selection or ()}
        return bool(chosen) and chosen <= _ASSETS
    return run.job_name in _JOBS


def is_ours(run: dg.DagsterRun, home: Home, location: str | None = None) -> bool:
    """`location` is the code location that has this home's definitions."""
    tags = run.tags
    if names.HOME_TAG in tags:
        return tags[names.HOME_TAG] == home.id
    if names.OWNER_TAG in tags or names.STEP_TAG in tags:
        # The first release's runs name no home, but their crawl is in the ledger.
        crawl, ledger = tags.get(names.CRAWL_TAG, ""), home.ledger
        is_known = bool(ledger.crawls.find(crawl) or ledger.space.removed([crawl]))
        return is_known and (_is_named_like_ours(run) or run.job_name in _COMMANDS)
    # One that was launched by hand has no tags until its op begins.
    origin = run.remote_job_origin
    is_here = origin is not None and origin.location_name == location
    return is_here and (_is_named_like_ours(run) or names.JOB_RUN_TAG in tags)


def is_another_homes(run: dg.DagsterRun, home: Home) -> bool:
    return run.tags.get(names.HOME_TAG, home.id) != home.id
