"""Commands that do a crawl's work again: `crawl backfill` and `crawl extract`."""

from typing import TYPE_CHECKING, Annotated

import typer

from crawl_assets.app.cli.live.reporting import Report, reported_as
from crawl_assets.app.cli.output import print_lines
from crawl_assets.app.cli.parser.options import (
    JobFile,
    OpenHome,
    crawl_argument,
    crawl_option,
    load_job,
)
from crawl_assets.app.cli.terminal import CHECK_FAILED
from crawl_assets.errors import InputError
from crawl_assets.jobs.text import counted

if TYPE_CHECKING:
    from crawl_assets.engine.backfill import Backfill


def backfill(
    report: Annotated[Report, reported_as("backfill")],
    home: OpenHome,
    crawl: Annotated[str, crawl_argument()],
    shard: Annotated[list[int] | None, typer.Option(metavar="N", help="Only this shard.")] = None,
    level: Annotated[list[int] | None, typer.Option(metavar="N", help="Only this level.")] = None,
    refetch: Annotated[bool, typer.Option("--refetch", help="Request every URL again.")] = False,
    failed: Annotated[
        bool, typer.Option("--failed", help="Request the failed ones again.")
    ] = False,
) -> None:
    """Do some of a crawl's cells again. Without --refetch or --failed, it makes no request.

    A page that answers replaces its records and links, and one that fails keeps its earlier
    capture. A link that the crawl never saw is skipped as `late`. After a kill, run it again.

    Example: crawl backfill news.20261225T040000Z --shard 3 --failed
    """
    from crawl_assets.engine.backfill import choose_cells
    from crawl_assets.fetch.backlog import Again

    if refetch and failed:
        raise InputError("Give either --refetch or --failed. --refetch includes the failed URLs.")
    again: Again | None = "all" if refetch else "failed" if failed else None
    crawl = home.ledger.crawls.named_or_newest(crawl).crawl
    chosen = choose_cells(home, crawl, shard or (), level or (), again)
    if not chosen.cells:
        used = sorted({cell.shard for cell in home.ledger.cells.of(crawl)})
        lack = "failed URL" if failed else "URL"
        report.warn("cells", f"The chosen cells hold no {lack}. The crawl's shards are {used}.")
    _run_backfill(home, chosen, report)


def extract(
    report: Annotated[Report, reported_as("extract")],
    home: OpenHome,
    job_file: JobFile,
    crawl: Annotated[
        str | None, crawl_option("Which crawl of the job. Default: its newest.")
    ] = None,
) -> None:
    """Extract a crawl again from its archive, under a changed job. It makes no request.

    The crawl is checked and exported again. Schedules and the API keep their version of the job
    until `crawl apply`.

    Example: crawl extract news.yaml
    """
    from crawl_assets.engine.backfill import choose_crawl

    job = load_job(job_file)
    _run_backfill(home, choose_crawl(home, job, crawl), report)


def _run_backfill(home: OpenHome, chosen: "Backfill", report: Report) -> None:
    from crawl_assets.app.cli.live.summary import count_lines
    from crawl_assets.engine.backfill import clashing_types, run_backfill

    with report.running(home, chosen.crawl.crawl) as journal:
        crawl = run_backfill(home, chosen, journal)
        for field, crawls in clashing_types(home, chosen.job).items() if chosen.job else ():
            report.warn(
                field,
                f"{field} has another type in {len(crawls):,} other crawl(s), so its column has a "
                f"type that holds both. Extract those too, as with --crawl {crawls[-1]}",
            )
    progress = journal.progress
    cells = progress.counts["committed"]
    how = f"{progress.done:,} URLs fetched again" if chosen.again else "extracted with no request"
    title = f"{crawl.crawl} is {crawl.state}: {counted(cells, 'cell')}, {how}"
    summary = crawl.summary or {}
    lines = list(count_lines(summary)) if summary else []
    lines += [("check", f"FAILED: {check}") for check in summary.get("failed_checks", [])]
    print_lines(f"{title}, {progress.elapsed:.1f} s", lines)
    if summary.get("failed_checks"):
        raise typer.Exit(CHECK_FAILED)
