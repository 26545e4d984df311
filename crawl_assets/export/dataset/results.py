"""What a finished crawl did to its job's dataset, for summaries, alerts and orchestrators."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from crawl_assets.jobs.text import counted
from crawl_assets.store.home import Home
from crawl_assets.store.ledger.crawls import Crawl
from crawl_assets.store.tables.store import CrawlStore
from crawl_assets.store.tables.stored import CHECKS, FILL_RATES

CHECK_NAMES = ("unreadable", "removed", "drift")


@dataclass(frozen=True)
class Check:
    name: str  # one of CHECK_NAMES
    host: str | None  # None for a loss that is spread over many hosts
    passed: bool
    message: str
    drifted_items: Sequence[str] = ()  # on its host


def checks_of(home: Home, crawl: str, limit: int = 1000) -> list[Check]:
    """Failures first. In a broad crawl a few may fail, and `Crawl.health` still be healthy."""
    with home.duckdb() as db:
        store = CrawlStore(home, crawl, db)
        query = f"""
            SELECT name, host, passed, message, coalesce(items, []) FROM {store.source(CHECKS)}
            LEFT JOIN (
                SELECT host, list(DISTINCT item) AS items FROM {store.source(FILL_RATES)}
                WHERE drift NOT NULL GROUP BY host
            ) USING (host) ORDER BY passed, name, host"""
        return [Check(*row) for row in db.execute(f"{query} LIMIT {limit}").fetchall()]


def _account(crawl: Crawl) -> dict[str, Any]:
    return dict((crawl.summary or {}).get("dataset", {}))


def published_rows(crawl: Crawl) -> dict[str, int]:
    """The dataset's rows of each item, and of documents, to which it gave something that passed."""
    account = _account(crawl)
    tables = {**account.get("records", {}), "documents": account.get("documents")}
    return {name: one["rows"] for name, one in tables.items() if one and one["published"]}


def dataset_tables(crawl: Crawl) -> dict[str, int]:
    """The dataset's tables as SQL names them, with their rows, the fullest item first."""
    account, schema = _account(crawl), crawl.job.replace("-", "_")
    items = sorted(account.get("records", {}).items(), key=lambda pair: -pair[1]["rows"])
    tables = {f"{schema}.{item}_current": one["rows"] for item, one in items}
    if documents := account.get("documents"):
        tables["documents_current"] = documents["rows"]
    return tables


def dataset_lines(crawl: Crawl) -> Iterator[tuple[str, str]]:
    """Labelled lines for a summary: changes, the dataset and health."""
    if not (account := _account(crawl)):
        return
    if "changes" in account:
        parts = (
            f"{what or 'pages'}: {', '.join(f'{n:,} {kind}' for kind, n in counts.items())}"
            for what, counts in account["changes"].items()
        )
        yield "changes", "; ".join(parts) or "none"
    held = [f"{name} ({counted(rows, 'row')})" for name, rows in dataset_tables(crawl).items()]
    line = ", ".join(held) or counted(account["pages"], "page")
    if account["kept"]:
        line += f"; keeps the last good copy of {counted(account['kept'], 'unreadable page')}"
    yield "dataset", line
    yield "health", f"{crawl.health}{', partial' if crawl.partial else ''}"


def check_lines(crawl: Crawl) -> Iterator[str]:
    summary = crawl.summary or {}
    if walls := sum(reasons.get("challenge", 0) for reasons in summary.get("reasons", {}).values()):
        yield (
            f"BOT CHECK: {counted(walls, 'URL')} gave a bot check or another wall in place of "
            "the page. Slow the job down or ask the site for access."
        )
    yield from (f"Held back: {message}" for message in summary.get("held_back", []))
    yield from (f"CHECK FAILED: {message}" for message in summary.get("failed_checks", []))
