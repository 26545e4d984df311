"""`crawl drift`: where fill rates have fallen, and accepting a change that is real."""

from typing import Annotated

import typer

from crawl_assets.app.cli.accept import publish_accepted
from crawl_assets.app.cli.live.reporting import Report, reported_as
from crawl_assets.app.cli.output import FormatOption, print_query
from crawl_assets.app.cli.parser.options import JobOrFile, OpenHome, hosts_named, job_named
from crawl_assets.app.cli.terminal import CHECK_FAILED, say
from crawl_assets.errors import InputError


def drift(
    report: Annotated[Report, reported_as("drift")],
    home: OpenHome,
    job: JobOrFile,
    accept: Annotated[
        bool, typer.Option("--accept", help="If a rate fell, do as `crawl accept` does.")
    ] = False,
    host: Annotated[list[str] | None, typer.Option(help="Only this host. Default: all.")] = None,
    every_rate: Annotated[bool, typer.Option("--all", help="Also the rates that passed.")] = False,
    format: FormatOption = "table",
) -> None:
    """List the fill rates that failed in a job's newest finished crawl, or accept them.

    A rate fails when it is below the field's `min_fill`, or at most 70% of the job's earlier rate
    on that host with enough records to show that the fall is no accident. A floor cannot be
    accepted. A value that is present but wrong is not noticed.

    Example: crawl drift shop
    Example: crawl drift shop --accept --host shop.example.com
    """
    from crawl_assets.engine.accept import done_crawls
    from crawl_assets.store.tables.store import CrawlStore
    from crawl_assets.store.tables.stored import FILL_RATES
    from crawl_assets.store.warehouse import literal_list, scalar

    hosts = hosts_named(host)
    crawl = done_crawls(home, job_named(job))[0]
    crawl.require_tables()
    with home.duckdb() as db:
        rows = f"{CrawlStore(home, crawl.crawl, db).source(FILL_RATES)} WHERE "
        rows += f"list_contains({literal_list(hosts)}, host)" if hosts else "true"
        if accept:
            if not scalar(db, f"SELECT count(*) FROM {rows} AND drift = 'fall'"):
                raise InputError(
                    f"No rate fell {'there ' if hosts else ''}in {crawl.crawl}, so there is "
                    "nothing to accept. To change a floor, edit its min_fill in the job."
                )
            publish_accepted(home, crawl, hosts, report)
            return
        failures = scalar(db, f"SELECT count(drift) FROM {rows}")
        if not failures:
            say(f"No drift in {crawl.crawl}.")
        if failures or every_rate or format != "table":
            names = [column.name for column in FILL_RATES.public if column.name != "crawl"]
            shown = rows if every_rate else f"{rows} AND drift NOT NULL"
            columns = ", ".join(f"{n}: round({n}, 3)" if n.endswith("rate") else n for n in names)
            query = f"SELECT {columns} FROM {shown} ORDER BY host, item, field NULLS FIRST"
            print_query(db.execute(query), format)
    if failures:
        raise typer.Exit(CHECK_FAILED)
