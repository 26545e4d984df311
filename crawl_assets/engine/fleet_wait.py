"""Waiting for a crawl that a fleet's workers carry."""

import time
from collections.abc import Iterator
from contextlib import suppress

from crawl_assets.engine.lifecycle import submit_to_fleet
from crawl_assets.engine.shards import held_up_by
from crawl_assets.errors import CrawlError
from crawl_assets.store.fleet import is_fleet, live_nodes
from crawl_assets.store.home import Home
from crawl_assets.store.job_versions import load_version
from crawl_assets.store.journal.cells import urls_done
from crawl_assets.store.journal.events import Journal
from crawl_assets.store.journal.progress import Progress, Stopped
from crawl_assets.store.ledger.crawls import Crawl

POLL_SECONDS = 0.25


def _holdup(home: Home, name: str) -> str:
    ready = {node.role for node in live_nodes(home) if not node.fault}
    missing = sorted({"control", "worker"} - ready)
    if missing and not home.settings.groups:  # with that set, the launcher needs no nodes
        return f"Waiting for a {' and a '.join(missing)} node. See `crawl nodes`."
    return held_up_by(home, name)


def _count(home: Home, name: str, progress: Progress) -> None:
    """From committed cells, and from what the runs that are fetching last said."""
    with home.ledger.read():
        cells, writers = home.ledger.cells.of(name), home.ledger.journal.writers()
    fetching = {cell.owner for cell in cells if cell.state == "planned"}
    live = [writer.state for writer in writers if writer.owner in fetching]
    progress.level = max((cell.level for cell in cells), default=0)
    committed = sum(map(urls_done, cells))
    progress.done = committed + sum(state.get("uncommitted", 0) for state in live)
    progress.total = committed + sum(cell.planned for cell in cells if cell.state == "planned")
    progress.inflight = sum(state.get("inflight", 0) for state in live)
    progress.counts["fetch_failed"] = sum(cell.fetch_counts.get("failed", 0) for cell in cells)
    progress.counts["rows"] = sum(sum(c.extract_counts.get("records", {}).values()) for c in cells)


def _poll(home: Home, name: str, journal: Journal) -> None:
    ledger, progress, told = home.ledger, journal.progress, None
    _count(home, name, progress)
    progress.phase, progress.done_before = "workers", progress.done
    while (crawl := ledger.crawls.get(name)).state == "running" or crawl.is_waiting_for_space:
        if progress.stop_requested:
            ledger.crawls.pause(name, "interrupt")
            raise Stopped
        _count(home, name, progress)
        progress.waiting = _holdup(home, name)
        if told != (told := (progress.level, progress.total, progress.waiting)):
            journal.emit(
                "tick", level=progress.level, error=progress.waiting or None, **journal.totals()
            )
        time.sleep(POLL_SECONDS)
    _count(home, name, progress)
    progress.waiting, progress.seconds["workers"] = "", progress.elapsed
    if crawl.state == "failed":
        raise CrawlError(crawl.error)


def misplaced(home: Home, name: str) -> Iterator[str]:
    """What the job would leave on the disk of whichever worker finishes it."""
    if not is_fleet(home):
        return
    job = load_version(home.ledger, home.ledger.crawls.get(name).version)
    for export in job.exports:
        if "://" not in export.to:
            yield f"{export.to} will be written on a worker's disk. Export to a bucket instead."
    indexes = [node.setup["search"] for node in live_nodes(home)] or [home.settings.search_url]
    if job.search and not all(indexes):
        yield "The search index will be on a worker's disk. Give the nodes a CRAWL_SEARCH_URL."


def wait_for_workers(home: Home, name: str, journal: Journal) -> Crawl:
    submit_to_fleet(home, name)
    with suppress(Stopped), journal.running():
        _poll(home, name, journal)
    return home.ledger.crawls.get(name)
