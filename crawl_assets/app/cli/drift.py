"""`crawl drift`: where fill rates have fallen, and accepting a change that is real."""

from typing import TYPE_CHECKING, Annotated

import typer

from crawl_assets.app.cli.live.reporting import (
    JournalOption,
    MetricsOption,
    ProgressOption,
    reporting,
)
from crawl_assets.app.cli.output import Format, FormatOption, print_rows
from crawl_assets.app.cli.parser.options import JobOrFile, hosts_named, job_named
from crawl_assets.app.cli.terminal import CHECK_FAILED, printable, say
from crawl_assets.errors import InputError

if TYPE_CHECKING:
    from crawl_assets.app.cli.live.reporting import Report
    from crawl_assets.store.home import Home
    from crawl_assets.store.ledger.crawls import Crawl


def drift(
    job: JobOrFile,
    accept: Annotated[
        bool, typer.Option("--accept", help="Take the new rates as right, and export again.")
    ] = False,
    host: Annotated[list[str] | None, typer.Option(help="Only this host. Default: all.")] = None,
    every_rate: Annotated[bool, typer.Option("--all", help="Also the rates that passed.")] = False,
    format: FormatOption = Format.table,
    progress: ProgressOption = None,
    journal: JournalOption = None,
    metrics_addr: MetricsOption = None,
) -> None:
    """List the fill rates that failed in a job's newest finished crawl, or accept them.

    Example: crawl drift shop
    Example: crawl drift shop --accept --host shop.example.com
    """
    from crawl_assets.export.queries import stream
    from crawl_assets.store.context import open_context
    from crawl_assets.store.home import open_home
    from crawl_assets.store.journal.events import Journal
    from crawl_assets.store.tables.stored import FILL_RATES
    from crawl_assets.store.warehouse import literal_list, scalar

    hosts = hosts_named(host)
    with (
        reporting("drift", progress, journal, metrics_addr) as report,
        open_home(create=False) as home,
    ):
        crawl = _newest_done(home, job)
        crawl.require_tables()
        unrecorded = Journal("drift", "drift", home.lake.free_bytes, crawl=crawl.crawl)
        with open_context(home, crawl, unrecorded) as context:
            db = context.store.db
            rows = f"{context.store.source(FILL_RATES)} WHERE "
            rows += f"list_contains({literal_list(hosts)}, host)" if hosts else "true"
            if accept:
                if not scalar(db, f"SELECT count(*) FROM {rows} AND drift = 'fall'"):
                    raise InputError(
                        f"No rate fell {'there ' if hosts else ''}in {crawl.crawl}, so there is "
                        "nothing to accept. To change a floor, edit its min_fill in the job."
                    )
                _accept(home, crawl, hosts, report)
                return
            failures = scalar(db, f"SELECT count(drift) FROM {rows}")
            if not failures:
                say(f"No drift in {crawl.crawl}.")
            if failures or every_rate or format != Format.table:
                names = [column.name for column in FILL_RATES.public if column.name != "crawl"]
                shown = rows if every_rate else f"{rows} AND drift NOT NULL"
                columns = ", ".join(f"round({n}, 3)" if n.endswith("rate") else n for n in names)
                query = f"SELECT {columns} FROM {shown} ORDER BY host, item, field NULLS FIRST"
                print_rows(names, stream(db.execute(query)), format)
    if failures:
        raise typer.Exit(CHECK_FAILED)


def _newest_done(home: "Home", job: str) -> "Crawl":
    name = job_named(job)
    if done := home.ledger.crawls.all(job=name, states=["done"]):
        return done[0]
    raise InputError(f"No crawl of a job named {name!r} is done. `crawl status` lists the crawls.")


def _accept(home: "Home", crawl: "Crawl", hosts: list[str], report: "Report") -> None:
    from crawl_assets.export.drift.check import accept_drift
    from crawl_assets.export.finish import finish_crawl
    from crawl_assets.store.context import open_context

    with report.running(home, crawl.crawl) as lines, open_context(home, crawl, lines) as context:
        accept_drift(context, hosts)
        summary = finish_crawl(context).summary or {}
    print(f"The rates of {', '.join(hosts) or 'every host'} in {crawl.crawl} are accepted.")
    for export in summary.get("exports", []):
        print(printable(f"{export['to']}: {export['rows']:,} rows"))
    for check in summary.get("failed_checks", []):
        print(printable(f"CHECK FAILED: {check}"))
    if summary.get("failed_checks"):
        raise typer.Exit(CHECK_FAILED)
