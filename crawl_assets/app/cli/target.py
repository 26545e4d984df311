"""`crawl target`: the URLs that the nightly schedule crawls."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crawl_assets.app.cli.output import FormatOption, print_rows
from crawl_assets.app.cli.parser.given import Commands
from crawl_assets.app.cli.parser.options import OpenHome, job_option, open_home
from crawl_assets.app.cli.terminal import warn
from crawl_assets.errors import InputError, refusing
from crawl_assets.jobs.text import counted

if TYPE_CHECKING:
    from crawl_assets.store.ledger.targets import Targets

target = Commands(help="URLs that are crawled every night, at depth 0.")

Urls = Annotated[list[str], typer.Argument(metavar="URL", help="The targets.")]
NewJob = Annotated[
    str | None, job_option("The applied job that crawls them. Default: a built-in one.")
]
OfJob = Annotated[str | None, job_option("Only this job's. Default: every job's.")]


def _canonical(texts: Iterable[str]) -> list[str]:
    from crawl_assets.web.urls import MAX_URL_LENGTH, seed_url

    with refusing():
        urls = list(dict.fromkeys(seed_url(text).partition("#")[0] for text in texts))
    if long := [url for url in urls if len(url) > MAX_URL_LENGTH]:
        raise InputError(f"{long[0][:80]}... is longer than {MAX_URL_LENGTH:,} characters.")
    return urls


def _add(urls: list[str], job: str | None, *, imported: bool = False) -> None:
    from crawl_assets.engine.scheduled import applied_job
    from crawl_assets.store.ledger.targets import BUILT_IN_JOB

    with open_home(create=job in (None, BUILT_IN_JOB)) as home:
        if job is not None:
            applied_job(home.ledger, job)
        added = home.ledger.targets.add(job or BUILT_IN_JOB, urls, imported=imported)
    known = f", and had {len(urls) - added:,} already" if added < len(urls) else ""
    print(f"Added {counted(added, 'target')}{known}.")


@contextmanager
def _holding(urls: list[str], job: str | None) -> Iterator["Targets"]:
    """All of the URLs are changed, or none is."""
    with open_home(create=False) as home, home.ledger.write():
        known = home.ledger.targets.known(urls, job)
        if unknown := [url for url in urls if url not in known]:
            whose = f" of {job}" if job else ""
            raise InputError(
                f"{unknown[0]} is not a target{whose}. `crawl target list` shows them."
            )
        yield home.ledger.targets


@target.command()
def add(urls: Urls, job: NewJob = None) -> None:
    """Add URLs.

    Example: crawl target add https://example.com/prices --job shop
    """
    _add(_canonical(urls), job)


@target.command("import")
def import_(
    file: Annotated[Path, typer.Argument(help="Text, CSV or xlsx, as for a job's start_file.")],
    job: NewJob = None,
) -> None:
    """Add a file's URLs. A bad line is reported, and the rest go in.

    Example: crawl target import urls.csv
    """
    from crawl_assets.frontier.seeds.reader import read_seeds

    if not (urls := _canonical(read_seeds(file, warn))):
        raise InputError(f"{file} holds no usable URL.")
    _add(urls, job, imported=True)


@target.command("list")
def list_targets(home: OpenHome, job: OfJob = None, format: FormatOption = "table") -> None:
    """List the targets.

    Example: crawl target list --job shop
    """
    rows = [(found.url, found.job, found.enabled) for found in home.ledger.targets.all(job)]
    print_rows(["url", "job", "enabled"], rows, format)


@target.command()
def enable(urls: Urls, job: OfJob = None) -> None:
    """Crawl these targets again.

    Example: crawl target enable https://example.com/prices
    """
    with _holding(urls := _canonical(urls), job) as targets:
        print(f"Enabled {counted(targets.set_enabled(urls, job, True), 'target')}.")


@target.command()
def disable(urls: Urls, job: OfJob = None) -> None:
    """Keep these targets, but leave them out of crawls.

    Example: crawl target disable https://example.com/prices
    """
    with _holding(urls := _canonical(urls), job) as targets:
        print(f"Disabled {counted(targets.set_enabled(urls, job, False), 'target')}.")


@target.command()
def remove(urls: Urls, job: OfJob = None) -> None:
    """Forget these targets. What was crawled from them stays.

    Example: crawl target remove https://example.com/prices
    """
    with _holding(urls := _canonical(urls), job) as targets:
        print(f"Removed {counted(targets.remove(urls, job), 'target')}.")
