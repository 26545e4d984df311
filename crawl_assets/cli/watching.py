"""Following, from a terminal, a crawl that a fleet's workers carry."""

import time
import uuid
from contextlib import suppress

from crawl_assets.cli.progress import showing, stopping_on_signals
from crawl_assets.cli.reporting import Report
from crawl_assets.driver.lifecycle import hand_to_workers
from crawl_assets.driver.shards import held_up_by
from crawl_assets.journal.events import Journal
from crawl_assets.journal.progress import Progress, Stopped
from resources.errors import CrawlError
from resources.fleet import live_nodes
from resources.home import Home
from resources.ledger.crawls import Crawl

POLL_SECONDS = 0.5


def _holdup(home: Home, name: str) -> str:
    ready = {node.role for node in live_nodes(home) if not node.fault}
    if missing := sorted({"control", "worker"} - ready):
        return f"Waiting for a {' and a '.join(missing)} node. See `crawl nodes`."
    return held_up_by(home, name)


def _count(home: Home, name: str, progress: Progress) -> None:
    """From committed cells, so the numbers move a cell at a time."""
    cells = home.ledger.cells.of(name)

    def fetched(*outcomes: str) -> int:
        return sum(cell.fetch_counts.get(outcome, 0) for cell in cells for outcome in outcomes)

    progress.level = max((cell.level for cell in cells), default=0)
    progress.done = fetched("fetched", "failed", "skipped")
    progress.total = progress.done + sum(c.planned for c in cells if c.state == "planned")
    progress.counts["fetch_failed"] = fetched("failed")
    progress.counts["rows"] = sum(sum(c.extract_counts.get("records", {}).values()) for c in cells)


def _follow(home: Home, name: str, journal: Journal) -> None:
    ledger, progress, told = home.ledger, journal.progress, None
    _count(home, name, progress)
    progress.phase, progress.done_before = "workers", progress.done
    while (crawl := ledger.crawls.get(name)).state == "running" or crawl.is_waiting_for_space:
        if progress.stop_requested:
            with ledger.write():
                if ledger.crawls.get(name).state == "running":
                    ledger.crawls.update(name, state="paused", stopped_by="interrupt")
            raise Stopped
        _count(home, name, progress)
        progress.waiting = _holdup(home, name)
        if told != (told := (progress.level, progress.done, progress.waiting)):
            journal.emit(
                "tick", level=progress.level, error=progress.waiting or None, **journal.totals()
            )
        time.sleep(POLL_SECONDS)
    _count(home, name, progress)
    progress.waiting, progress.seconds["workers"] = "", progress.elapsed
    if crawl.state == "failed":
        raise CrawlError(crawl.error)


def watch_workers(home: Home, name: str, report: Report) -> Crawl:
    """The workers' runs write the home's journal. This one is only for the terminal."""
    journal = report.journal = Journal(str(uuid.uuid4()), "crawl", home.lake.free_bytes, crawl=name)
    journal.sinks += [report.file] if report.file else []
    with stopping_on_signals(journal.progress), showing(journal, report.style):
        hand_to_workers(home, name)
        with suppress(Stopped), journal.running():
            _follow(home, name, journal)
    return home.ledger.crawls.get(name)
