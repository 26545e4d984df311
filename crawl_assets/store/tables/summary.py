"""A crawl in numbers."""

from collections import Counter
from typing import Any

from crawl_assets.store.home import Home
from crawl_assets.store.tables.views import Catalog
from crawl_assets.store.warehouse import Connection

OUTCOMES = ("fetched", "failed", "skipped", "queued")


def summarise(home: Home, db: Connection, crawl: str) -> dict[str, Any]:
    query = f"""
        SELECT outcome, reason, count(*), count(*) FILTER (kind = 'page'), min(error)
        FROM {Catalog(home, crawl).urls()} GROUP BY ALL ORDER BY 3 DESC, 2"""
    summary: dict[str, Any] = dict.fromkeys(("urls", "pages", *OUTCOMES), 0)
    reasons: dict[str, dict[str, int]] = {}
    examples = {}
    for outcome, reason, count, pages, error in db.execute(query).fetchall():
        summary["urls"] += count
        summary[outcome] += count
        summary["pages"] += pages if outcome == "fetched" else 0
        if reason:
            reasons.setdefault(outcome, {})[reason] = count
        if error:
            examples[reason] = error
    cells = home.ledger.cells.of(crawl)
    records: Counter[str] = Counter()
    for cell in cells:
        records.update(cell.extract_counts.get("records", {}))
    return summary | {
        "levels": len({cell.level for cell in cells}),
        "reasons": reasons,
        "examples": examples,
        "records": dict(records),
        **{
            name: sum(cell.extract_counts.get(name, 0) for cell in cells)
            for name in ("rejects", "documents")
        },
    }
