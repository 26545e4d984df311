"""`crawl import`: a crawl made from another tool's archive."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from crawl_assets.app.cli.live.reporting import Report, reported_as
from crawl_assets.app.cli.parser.options import JobFile, load_job, open_home
from crawl_assets.errors import InputError


def import_(
    report: Annotated[Report, reported_as("import")],
    job_file: JobFile,
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE", help="WARC files, gzipped or not.")
    ],
    salvage: Annotated[
        bool, typer.Option("--salvage", help="Keep the whole records of a damaged file.")
    ] = False,
) -> None:
    """Make a finished crawl from WARC files. It makes no request.

    It reads WARC 1.0 and 1.1, with their revisits, but not ARC, zstd or WACZ. The newest whole
    capture of a URL gives its records. Scope applies, while budgets and depth do not. The crawl is
    partial, so it adds to the dataset and never replaces a newer capture.

    Responses are copied into the lake, without requests or Set-Cookie headers, so the files can be
    deleted afterwards. A damaged file is refused before anything is stored.

    Example: crawl import news.yaml old/*.warc.gz
    """
    from crawl_assets.app.cli.live.summary import conclude
    from crawl_assets.engine.warc_import.spool import check_readable
    from crawl_assets.engine.warc_import.stage import import_archives

    if job_file.name.lower().endswith((".warc", ".warc.gz")):
        raise InputError("Name the job file first. It needs only one line, such as `name: old`.")
    job = load_job(job_file)
    for path in files:
        check_readable(path)
    with open_home() as home:
        on_damage = partial(report.warn, "damage") if salvage else None
        with report.running(home) as lines:
            crawl = import_archives(home, job, files, lines, on_damage)
        if left_out := crawl.options.left_out:
            causes = ", ".join(f"{cause} {count:,}" for cause, count in left_out.items())
            print(f"Records left out: {causes}")
    conclude(home, crawl, report)
