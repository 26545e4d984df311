"""Commands that start, continue and cancel a crawl."""

from typing import Annotated

import typer

from crawl_assets.app.cli import url_jobs
from crawl_assets.app.cli.live.reporting import Report, reported_as
from crawl_assets.app.cli.parser.options import OpenHome, crawl_argument, open_home
from crawl_assets.app.cli.terminal import INTERRUPTED, say
from crawl_assets.errors import CrawlError, InputError

CrawlArgument = Annotated[str | None, crawl_argument("Default: the newest unfinished one.")]


def run(
    report: Annotated[Report, reported_as("crawl")],
    targets: Annotated[
        list[str], typer.Argument(metavar="JOB.yaml | URL", help="A job file, or URLs.")
    ],
    delay: url_jobs.DelayOption = None,
    max_pages: url_jobs.MaxPagesOption = None,
    depth: url_jobs.DepthOption = None,
    include: url_jobs.IncludeOption = None,
    exclude: url_jobs.ExcludeOption = None,
    meta_robots: url_jobs.MetaRobotsOption = None,
    to: url_jobs.ToOption = None,
) -> None:
    """Start a new crawl, and stay until it ends.

    Bare URLs are each crawled within their own folder, and kept as Markdown documents.

    Example: crawl run news.yaml
    Example: crawl run https://example.com/docs/ --max-pages 200 --to docs-md
    """
    from crawl_assets.engine.lifecycle import gather_seeds, request_crawl

    flags = url_jobs.Flags(delay, max_pages, depth, include, exclude, meta_robots, to)
    job = url_jobs.job_named_by(targets, flags)
    seeds = gather_seeds(job, lambda line: report.warn("seeds", line))
    with open_home() as home:
        name = request_crawl(home, job, seeds, owned=True).crawl
        del seeds
        run_and_report(home, name, report)


def resume(
    report: Annotated[Report, reported_as("crawl")], home: OpenHome, crawl: CrawlArgument = None
) -> None:
    """Continue a crawl that was paused, killed or stopped by an error.

    Example: crawl resume
    """
    from crawl_assets.engine.lifecycle import newest_unfinished
    from crawl_assets.store.tables.snapshot import publish_snapshot

    found = (
        home.ledger.crawls.named_or_newest(crawl)
        if crawl
        else newest_unfinished(home, idle_first=True)
    )
    found = found or next(iter(home.ledger.crawls.all()), None)
    if found is None or (not crawl and found.state != "done" and found.finished_at):
        raise InputError("There is no unfinished crawl. Start one with `crawl run`.")
    if found.state == "done":
        publish_snapshot(home)  # a kill may have come between the last commit and this
        print(f"{found.crawl} is done. There is nothing to resume.")
    else:
        run_and_report(home, found.crawl, report)


def cancel(home: OpenHome, crawl: CrawlArgument = None) -> None:
    """End a crawl for good, keeping what it has stored.

    Example: crawl cancel news.20261225T040000Z
    """
    from crawl_assets.engine.lifecycle import cancel_crawl, newest_unfinished
    from crawl_assets.store.tables.snapshot import publish_snapshot

    found = home.ledger.crawls.named_or_newest(crawl) if crawl else newest_unfinished(home)
    if found is None:
        raise InputError("There is no unfinished crawl to cancel.")
    cancel_crawl(home, found.crawl)
    publish_snapshot(home)
    print(f"{found.crawl} is cancelled.")


def run_and_report(home: OpenHome, name: str, report: Report) -> None:
    from crawl_assets.engine.fleet_wait import misplaced

    again = f"Continue it with: crawl resume {name}"
    epoch = home.ledger.crawls.get(name).epoch
    try:
        with report.attached(home, name) as work:
            for text in misplaced(home, name):
                report.warn("fleet", text)
            crawl = work.execute()
    except CrawlError as error:
        now = home.ledger.crawls.get(name)
        # One that was refused at the door is as it was, and the refusal says what to do.
        was_refused = isinstance(error, InputError) and now.epoch == epoch
        if now.is_unfinished and not was_refused:
            raise CrawlError(f"{error}\n{again}") from error
        raise
    if crawl.state == "cancelled":
        raise CrawlError(f"{name} was cancelled.")
    if crawl.state != "done":
        say(f"{name} is {crawl.state}. {again}")
        raise typer.Exit(INTERRUPTED if crawl.stopped_by == "interrupt" else 1)
    from crawl_assets.app.cli.live.summary import conclude

    conclude(home, crawl, report)
