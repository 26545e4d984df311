"""Whether a redirect may be followed at once: the plan's own rules, asked between plans."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from crawl_assets.frontier.admit import Admission
from crawl_assets.jobs.model import Job
from crawl_assets.store.ledger.crawls import Crawl
from crawl_assets.store.tables.columns import Table
from crawl_assets.store.tables.store import CrawlStore
from crawl_assets.store.tables.stored import TARGET

_TARGETS = Table("targets", "A redirect's target.", TARGET)


def followable(
    store: CrawlStore, crawl: Crawl, job: Job, level: int, targets: Sequence[dict[str, Any]]
) -> set[str]:
    """The keys of the targets that the rules admit, and that no plan has admitted before."""
    admission = Admission(store, crawl, job, level)
    store.db.register("targets", pa.Table.from_pylist(list(targets), _TARGETS.arrow))
    rows = store.db.execute(f"""
        SELECT key FROM (
            SELECT *, false AS paged, NULL::VARCHAR AS refusal
            FROM {admission.with_known("targets")} WHERE old_depth IS NULL OR old_reason IS NOT NULL
        ) WHERE ({admission.verdict()}) IS NULL""").fetchall()
    store.db.unregister("targets")
    return {key for (key,) in rows}
