"""`crawl volunteers`: what outside workers have delivered, and taking it back."""

from dataclasses import astuple, fields
from typing import Annotated

import typer

from crawl_assets.app.cli.output import FormatOption, moment, print_rows
from crawl_assets.app.cli.parser.given import Commands
from crawl_assets.app.cli.parser.options import OpenHome, Reason

volunteers = Commands(help="What outside workers have delivered.")


@volunteers.command("list")
def list_workers(home: OpenHome, format: FormatOption = "table") -> None:
    """List each worker's contribution.

    Example: crawl volunteers list
    """
    from crawl_assets.store.ledger.workers import Contribution

    rows = [astuple(worker) for worker in home.ledger.workers.all()]
    shown = [(*row, moment(seen)) for *row, seen in rows]
    print_rows([field.name for field in fields(Contribution)], shown, format)


@volunteers.command()
def withdraw(
    home: OpenHome,
    worker: Annotated[str, typer.Argument(help="The name of its token or user.")],
    reason: Reason,
) -> None:
    """Take back a worker's pages, with their records and links, and what it sent to receivers.

    Suspend the worker and pause its crawls first. Its pages fail as `withdrawn`, and `crawl
    backfill CRAWL --failed` fetches them again. Its bytes stay in the archive until evicted.

    Example: crawl volunteers withdraw laptop-7 --reason "Its network rewrites pages"
    """
    from crawl_assets.app.api.workers.withdraw import withdraw
    from crawl_assets.store.ledger.audit import local_actor

    done = withdraw(home, worker, local_actor(), reason)
    print(f"Withdrawn from {worker}: {done.results:,} result(s) and {done.sources:,} source(s).")
    for crawl in done.crawls:
        print(f"To fetch them again: crawl backfill {crawl} --failed")
    for crawl, error in done.failed.items():
        print(f"{crawl} is now failed, and its exports are as they were. {error}")
    for crawl in done.evicted:
        print(f"{crawl} keeps its results: its bodies are evicted, so it cannot be read again.")
