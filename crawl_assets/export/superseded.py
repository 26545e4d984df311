"""Rebuilding a crawl that is no longer its job's newest."""

from datetime import UTC, datetime

from crawl_assets.store.context import Work


def spare_newer_exports(work: Work) -> None:
    """An old crawl's rows must not replace those that a newer crawl has delivered."""
    crawls = work.home.ledger.crawls.all(job=work.job.name, states=["done"])
    newer = [crawl for crawl in crawls if crawl.started_at > work.crawl.started_at]
    if not newer:
        return
    days = {datetime.fromtimestamp(c.started_at, UTC).date() for c in (work.crawl, newer[-1])}
    kept = []
    for export in work.job.exports:
        if "{crawl}" in export.to or ("{date}" in export.to and len(days) == 2):
            kept.append(export)
        else:
            work.journal.warn(export.to, f"{export.to} is kept as a newer crawl wrote it.")
    work.job = work.job.model_copy(update={"exports": kept})
