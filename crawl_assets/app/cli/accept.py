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
    from crawl_assets.engine.accept import crawl_to_accept
    from crawl_assets.store.home import open_home

    hosts = hosts_named(host)
    with (
        reporting("accept", progress, journal, metrics_addr) as report,
        open_home(create=False) as home,
    ):
        publish_accepted(home, crawl_to_accept(home, job_named(job), hosts), hosts, report)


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
