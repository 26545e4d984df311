"""A scheduled crawl that is still running is not started again."""

from crawl_assets.store.ledger import Ledger


def skip_reason(ledger: Ledger, job: str, from_targets: bool) -> str | None:
    """A crawl of a job's targets and one of its own seeds do not hold each other up."""
    for crawl in ledger.crawls.all(job=job, states=["running", "paused"]):
        if crawl.state == "paused" and not crawl.is_waiting_for_space:
            continue
        if crawl.driver != "caller" and crawl.options.from_targets == from_targets:
            return f"Skipped {job}: {crawl.crawl} is still running."
    return None
