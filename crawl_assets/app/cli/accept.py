"""`crawl accept`: publishing a change that the checks held back, and that is real."""

from typing import TYPE_CHECKING, Annotated

import typer

from crawl_assets.app.cli.live.reporting import (
    JournalOption,
    MetricsOption,
    ProgressOption,
    reporting,
)
from crawl_assets.app.cli.parser.options import JobOrFile, hosts_named, job_named
from crawl_assets.app.cli.terminal import CHECK_FAILED, printable
from crawl_assets.errors import InputError

if TYPE_CHECKING:
    from crawl_assets.app.cli.live.reporting import Report
    from crawl_assets.store.home import Home
    from crawl_assets.store.ledger.crawls import Crawl


def accept(
    job: JobOrFile,
    host: Annotated[list[str] | None, typer.Option(help="Only this host. Default: all.")] = None,
    progress: ProgressOption = None,
    journal: JournalOption = None,
    metrics_addr: MetricsOption = None,
) -> None:
    """Believe what a job's newest crawl found where a check failed, and publish and export it.

    Pages that are gone or unreadable there leave the dataset, and fallen fill rates become normal.

    Example: crawl accept shop
    Example: crawl accept shop --host shop.example.com
    """
    from crawl_assets.export.dataset.results import checks_of
    from crawl_assets.store.home import open_home

    hosts = hosts_named(host)
    with (
        reporting("accept", progress, journal, metrics_addr) as report,
        open_home(create=False) as home,
    ):
        done = home.ledger.crawls.all(job=job_named(job), states=["done"]) or [
            newest_done(home, job)
        ]
        # A partial crawl since then has not looked at what was held back.
        for crawl in done:
            failed = {c.host for c in checks_of(home, crawl.crawl, 10**6) if not c.passed}
            if failed or not crawl.partial:
                break
        if not failed:
            raise InputError(f"No check failed in {crawl.crawl}, so there is nothing to accept.")
        if None not in failed and (passed := set(hosts) - failed):
            raise InputError(f"No check failed on {min(passed)} in {crawl.crawl}.")
        publish_accepted(home, crawl, hosts, report)


def newest_done(home: "Home", job: str) -> "Crawl":
    name = job_named(job)
    if done := home.ledger.crawls.all(job=name, states=["done"]):
        return done[0]
    raise InputError(f"No crawl of a job named {name!r} is done. `crawl status` lists the crawls.")


def publish_accepted(home: "Home", crawl: "Crawl", hosts: list[str], report: "Report") -> None:
    from crawl_assets.app.cli.live.summary import print_lines
    from crawl_assets.engine.backfill import owning
    from crawl_assets.export.dataset import publish, results
    from crawl_assets.export.finish import finish_crawl
    from crawl_assets.store.context import open_context

    with (
        owning(home, crawl.crawl) as owned,
        report.running(home, crawl.crawl) as journal,
        open_context(home, owned, journal) as context,
    ):
        publish.accept(context, hosts)
        crawl = finish_crawl(context)
    exports = (crawl.summary or {}).get("exports", [])
    lines = [("export", f"{export['to']} ({export['rows']:,} rows)") for export in exports]
    title = f"What {crawl.crawl} found on {', '.join(hosts) or 'every host'} is accepted."
    print_lines(title, [*results.dataset_lines(crawl), *lines])
    for line in results.check_lines(crawl):
        print(printable(line))
    if crawl.health != "healthy":
        raise typer.Exit(CHECK_FAILED)
