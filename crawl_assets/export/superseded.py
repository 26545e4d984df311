"""Rebuilding a crawl that is no longer its job's newest."""

from datetime import UTC, datetime

from crawl_assets.store.context import CrawlContext


def spare_newer_exports(context: CrawlContext) -> None:
    """An old crawl's rows must not replace those that a newer crawl has delivered."""
    crawls = context.home.ledger.crawls.all(job=context.job.name, states=["done"])
    newer = [crawl for crawl in crawls if crawl.started_at > context.crawl.started_at]
    if not newer:
        return
    days = {datetime.fromtimestamp(c.started_at, UTC).date() for c in (context.crawl, newer[-1])}
    kept = []
    for export in context.job.exports:
        if "{crawl}" in export.to or ("{date}" in export.to and len(days) == 2):
            kept.append(export)
        else:
            context.journal.warn(export.to, f"{export.to} is kept as a newer crawl wrote it.")
    context.job = context.job.model_copy(update={"exports": kept})
