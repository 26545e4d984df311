"""`crawl accept`: publishing a change that the checks held back, and that is real."""

from typing import TYPE_CHECKING, Annotated

import typer

from crawl_assets.app.cli.live.reporting import Report, reported_as
from crawl_assets.app.cli.output import print_lines
from crawl_assets.app.cli.parser.options import JobOrFile, OpenHome, hosts_named, job_named
from crawl_assets.app.cli.terminal import CHECK_FAILED, printable

if TYPE_CHECKING:
    from crawl_assets.store.ledger.crawls import Crawl


def accept(
    report: Annotated[Report, reported_as("accept")],
    home: OpenHome,
    job: JobOrFile,
    host: Annotated[list[str] | None, typer.Option(help="Only this host. Default: all.")] = None,
) -> None:
    """Believe what a job's newest crawl found where a check failed, and publish and export it.

    Pages that are gone or unreadable there leave the dataset, and fallen fill rates become normal.

    Example: crawl accept shop
    Example: crawl accept shop --host shop.example.com
    """
    from crawl_assets.engine.accept import crawl_to_accept

    hosts = hosts_named(host)
    publish_accepted(home, crawl_to_accept(home, job_named(job), hosts), hosts, report)


def publish_accepted(home: OpenHome, crawl: "Crawl", hosts: list[str], report: Report) -> None:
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
