"""`crawl job`: the jobs that a home knows."""

from typing import Annotated

import typer

from crawl_assets.app.cli.output import FormatOption, moment, print_rows
from crawl_assets.app.cli.parser.completion import job_names
from crawl_assets.app.cli.parser.given import Commands
from crawl_assets.app.cli.parser.options import HomeWithRoom, OpenHome, Yes
from crawl_assets.app.cli.terminal import confirm, printable
from crawl_assets.errors import InputError
from crawl_assets.jobs.text import brief, counted, readable, suggest

job = Commands(help="List, show and delete the jobs that were applied or run.")
Name = Annotated[str, typer.Argument(metavar="JOB", help="A job's name.", autocompletion=job_names)]
_COLUMNS = ("job", "applied", "latest", "versions", "schedule", "crawls", "last_crawl", "state")


@job.command("list")
def list_(home: OpenHome, format: FormatOption = "table") -> None:
    """List every job, with its registered and latest versions and its last crawl.

    Example: crawl job list
    """
    from crawl_assets.store.job_versions import load_version

    rows = []
    with home.ledger.read():
        ledger = home.ledger
        applied = ledger.jobs.applied()
        for name, latest in sorted(ledger.jobs.latest().items()):
            schedule = load_version(ledger, applied[name]).schedule if name in applied else None
            cron = schedule and f"{schedule.cron} {schedule.timezone}"
            crawls = ledger.crawls.all(job=name)
            last = (crawls[0].crawl, crawls[0].state) if crawls else (None, None)
            versions = len(ledger.jobs.versions(name))
            rows.append((name, applied.get(name), latest, versions, cron, len(crawls), *last))
    print_rows(_COLUMNS, rows, format)


@job.command()
def show(
    home: OpenHome,
    name: Name,
    version: Annotated[
        str | None, typer.Option(help="Which. Default: the registered one, or else the latest.")
    ] = None,
) -> None:
    """Print a version of a job as YAML, under a list of all its versions.

    Example: crawl job show news
    """
    from crawl_assets.jobs.show import show_job
    from crawl_assets.store.job_versions import load_version

    with home.ledger.read():
        home.ledger.jobs.require(name)
        jobs = home.ledger.jobs
        versions, applied = jobs.versions(name), jobs.applied().get(name)
        version = version or applied or jobs.latest()[name]
        if version not in versions:
            raise InputError(
                f"{name} has no version {brief(version)}; {suggest(version, versions)}"
            )
        shown = load_version(home.ledger, version)
    for known, seconds in versions.items():
        marks = "  registered" * (known == applied) + "  shown below" * (known == version)
        print(f"# {known}  {moment(seconds):%Y-%m-%d %H:%M} UTC{marks}")
    print(printable(f"# Paths start from {shown.folder!r}"))
    print(show_job(shown), end="")


@job.command()
def delete(home: HomeWithRoom, name: Name, yes: Yes = False) -> None:
    """Delete a job with its crawls, archives, tables, schedule, targets and own secrets.

    Its job file and the files that it exported stay.

    Example: crawl job delete news --yes
    """
    from crawl_assets.defs.history import forget_in_own_instance
    from crawl_assets.engine.apply.delete import delete_job, job_files, require_deletable

    require_deletable(home, name)
    crawls = len(home.ledger.crawls.all(job=name))
    what = f"the job {name} and its {counted(crawls, 'crawl')}"
    if not yes:
        size = readable(sum(file.bytes for file in job_files(home, name)))
        confirm(f"Delete {what} ({size})?", "deleted")
    freed = delete_job(home, name)
    forget_in_own_instance(home)
    print(f"Deleted {what}, and freed {readable(freed)}.")
