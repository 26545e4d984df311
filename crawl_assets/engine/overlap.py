"""A scheduled crawl that is still running is not started again."""

from crawl_assets.store.home import Home
from crawl_assets.store.ledger import Ledger


def skip_reason(ledger: Ledger, job: str, from_targets: bool) -> str | None:
    """A crawl of a job's targets and one of its own seeds do not hold each other up."""
    for crawl in ledger.crawls.all(job=job, states=["running", "paused"]):
        if crawl.state == "paused" and not crawl.is_waiting_for_space:
            continue
        if crawl.driver != "caller" and crawl.options.from_targets == from_targets:
            return f"Skipped {job}: {crawl.crawl} is still running."
    return None


def abandoned_crawl(home: Home, job: str) -> str | None:
    """One of the job's own seeds whose process has gone. A project may have no sensor to see it."""
    for crawl in home.ledger.crawls.all(job=job, states=["running", "paused"]):
        is_plain = crawl.driver == "run" and not (
            crawl.options.from_targets or crawl.options.own_seeds
        )
        if is_plain and crawl.is_active and crawl.owner not in home.liveness.living():
            return crawl.crawl
    return None
