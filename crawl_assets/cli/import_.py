"""`crawl import`: a crawl made from another tool's archive."""

from contextlib import nullcontext, redirect_stderr
from functools import partial
from io import StringIO
from pathlib import Path
from typing import Annotated

import typer

from crawl_assets.cli.crawls import CHECK_FAILED
from crawl_assets.cli.progress import Style
from crawl_assets.cli.reporting import JournalOption, MetricsOption, ProgressOption, reporting
from resources.errors import InputError


def import_(
    job_file: Annotated[Path, typer.Argument(metavar="JOB.yaml", help="What to extract.")],
    files: Annotated[list[Path], typer.Argument(metavar="FILE.warc[.gz]...", show_default=False)],
    salvage: Annotated[
        bool, typer.Option("--salvage", help="Keep the whole records of a damaged file.")
    ] = False,
    progress: ProgressOption = None,
    journal: JournalOption = None,
    metrics_addr: MetricsOption = None,
) -> None:
    """Make a finished crawl from WARC files. It makes no request.

    Example: crawl import news.yaml old/*.warc.gz
    """
    from crawl_assets.cli.summary import print_summary
    from crawl_assets.ingest.spool import check_readable
    from crawl_assets.ingest.stage import import_archives
    from crawl_assets.jobs.load import load_job
    from resources.home import open_home

    if job_file.name.lower().endswith((".warc", ".warc.gz")):
        raise InputError("Name the job file first. It needs only one line, such as `name: old`.")
    job = load_job(job_file)
    for path in files:
        check_readable(path)
    with reporting("import", progress, journal, metrics_addr) as report, open_home() as home:
        on_damage = partial(report.warn, "damage") if salvage else None
        with report.running(home) as lines:
            crawl = import_archives(home, job, files, lines, on_damage)
        if left_out := crawl.options["left_out"]:
            causes = ", ".join(f"{cause} {count:,}" for cause, count in left_out.items())
            print(f"Records left out: {causes}")
        with redirect_stderr(StringIO()) if report.style is Style.json else nullcontext():
            print_summary(crawl, lines.progress)
    if crawl.summary and crawl.summary.get("failed_checks"):
        raise typer.Exit(CHECK_FAILED)
