"""`crawl receiver`: inboxes for the URLs that outside workers discover."""

from typing import Annotated

import typer

from crawl_assets.app.cli.output import FormatOption, print_rows, write_lines
from crawl_assets.app.cli.parser.given import Commands
from crawl_assets.app.cli.parser.options import OpenHome, open_home

receiver = Commands(help="Inboxes for URLs that outside workers discover.")

Name = Annotated[str, typer.Argument(help="The receiver.")]


def _set(name: str, *, is_open: bool) -> None:
    from crawl_assets.app.api.workers.receivers import set_receiver
    from crawl_assets.store.ledger.audit import local_actor

    with open_home(create=is_open) as home:
        set_receiver(home.ledger, name, local_actor(), is_open=is_open)


@receiver.command("open")
def open_receiver(name: Name) -> None:
    """Make a receiver, or open a closed one again.

    Example: crawl receiver open outlinks
    """
    _set(name, is_open=True)
    print(f"{name} takes jobs at POST /api/receivers/{name}.")


@receiver.command()
def close(name: Name) -> None:
    """Take no more jobs. Its sources stay.

    Example: crawl receiver close outlinks
    """
    _set(name, is_open=False)
    print(f"{name} is closed.")


@receiver.command("list")
def list_receivers(home: OpenHome, format: FormatOption = "table") -> None:
    """List the receivers, and how much each holds.

    Example: crawl receiver list
    """
    rows = []
    for name, is_open in home.ledger.receivers.all().items():
        jobs = [source.jobs for source in home.ledger.receivers.sources(name)]
        rows.append((name, "open" if is_open else "closed", len(jobs), sum(jobs)))
    print_rows(["name", "state", "sources", "jobs"], rows, format)


@receiver.command()
def sources(home: OpenHome, name: Name, format: FormatOption = "table") -> None:
    """List where its sources are, oldest first. The table is bare paths, for a shell.

    Example: crawl receiver sources outlinks
    """
    from crawl_assets.app.api.workers.receivers import require_receiver

    require_receiver(home.ledger, name)
    lake = home.lake.url.rstrip("/")
    rows = [(f"{lake}/{one.path}", one.jobs) for one in home.ledger.receivers.sources(name)]
    if format == "table":
        write_lines((f"{path}\n" for path, _ in rows), None)
    else:
        print_rows(["path", "jobs"], rows, format)
