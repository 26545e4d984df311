"""The account of a crawl that a person reads."""

import os
import shlex
import sys
from collections.abc import Iterator
from typing import Any

import typer

from crawl_assets.app.cli.live.account import Account
from crawl_assets.app.cli.live.reporting import Report
from crawl_assets.app.cli.output import print_lines
from crawl_assets.app.cli.terminal import CHECK_FAILED, printable, say
from crawl_assets.export.dataset.results import check_lines, dataset_lines, dataset_tables
from crawl_assets.jobs.text import counted
from crawl_assets.store.home import Home
from crawl_assets.store.ledger.crawls import Crawl

_ADVICE = {
    "max_pages": ("budget", "Raise frontier.max_pages, or --max-pages, to fetch them."),
    "max_pages_per_host": ("budget", "Raise frontier.max_pages_per_host to fetch them."),
    "domain_budget": ("budget", "See `crawl budget list`."),
    "max_depth": ("depth", "Raise frontier.max_depth, or --depth, to fetch them."),
}


def _by_name(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.items())


def count_lines(summary: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for outcome in ("fetched", "failed", "skipped", "queued"):
        reasons = summary["reasons"].get(outcome)
        if summary[outcome] or outcome != "queued":
            yield outcome, f"{summary[outcome]:,}" + (f" ({_by_name(reasons)})" if reasons else "")
    if summary["records"]:
        yield "records", _by_name(summary["records"])
    for name in ("rejects", "documents"):
        if summary[name]:
            yield name, f"{summary[name]:,}"
    for export in summary.get("exports", []):
        yield "export", f"{export['to']} ({export['rows']:,} rows)"


def cut_short(crawl: Crawl) -> Iterator[str]:
    summary = crawl.summary or {}
    if crawl.stopped_by in _ADVICE:
        reason, advice = _ADVICE[crawl.stopped_by]
        left = summary["reasons"]["skipped"][reason]
        yield f"CUT SHORT by {crawl.stopped_by}: {left:,} URLs were not fetched. {advice}"


def advice_on(home: Home, crawl: Crawl) -> list[str]:
    return [*cut_short(crawl), *Account(home, crawl).advice()]


def warnings_of(crawl: Crawl) -> Iterator[str]:
    summary = crawl.summary or {}
    yield from cut_short(crawl)
    for export in summary.get("exports", []):
        if "warning" in export:
            yield f"Warning: {export['to']}: {export['warning']}"
    yield from check_lines(crawl)


def _next_query(crawl: Crawl) -> str:
    if table := next((name for name, rows in dataset_tables(crawl).items() if rows), None):
        return f"SELECT {'*' if '.' in table else 'url, title'} FROM {table} LIMIT 10"
    return "SELECT url, outcome, reason FROM urls LIMIT 10"


def _is_one_stream() -> bool:
    try:
        return os.path.sameopenfile(sys.stdout.fileno(), sys.stderr.fileno())
    except (OSError, ValueError):
        return False


def conclude(home: Home, crawl: Crawl, report: Report) -> None:
    """Prints a finished crawl's summary, and exits with 3 if a check failed."""
    assert report.journal
    summary, progress = crawl.summary or {}, report.journal.progress
    seconds = sum(progress.seconds.values())
    rate = (progress.done - progress.done_before) / max(seconds, 1e-3)
    phases = ", ".join(f"{phase} {spent:.1f} s" for phase, spent in progress.seconds.items())
    title = (
        f"{crawl.crawl} is done: {counted(summary['pages'], 'page')} "
        f"in {counted(summary['levels'], 'level')}, {seconds:.1f} s, {rate:,.1f} pages a second"
    )
    account = Account(home, crawl)
    lines = [*account.lines(), *count_lines(summary), *dataset_lines(crawl), ("time", phases)]
    lines += [("results", f"{home.path}. For a page about this crawl: crawl report {crawl.crawl}")]
    if summary["documents"] and not summary.get("exports"):
        command = f"crawl export {crawl.job} --table documents --format markdown --to FOLDER"
        lines += [("markdown", command)]
    print_lines(title, lines)
    for warning in (*warnings_of(crawl), *account.advice()):
        print(printable(warning))
        # Whoever has sent the summary to a file should still see this. JSON progress has said it.
        if report.style != "json" and not _is_one_stream():
            say(warning)
    print(f"Try: crawl sql {shlex.quote(_next_query(crawl))}")
    if summary.get("failed_checks"):
        raise typer.Exit(CHECK_FAILED)
