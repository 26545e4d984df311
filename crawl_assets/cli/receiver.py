"""`crawl receiver`: inboxes for the URLs that outside workers discover."""

from typing import Annotated

import typer

from crawl_assets.cli.output import Format, FormatOption, print_rows

receiver = typer.Typer(name="receiver", help="Inboxes for URLs that outside workers discover.")

Name = Annotated[str, typer.Argument(help="The receiver.")]


def _set(name: str, *, is_open: bool) -> None:
    from crawl_assets.volunteers.receivers import set_receiver
    from resources.home import open_home
    from resources.ledger.audit import local_actor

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
def list_receivers(format: FormatOption = Format.table) -> None:
    """Show the receivers, and how much each holds.

    Example: crawl receiver list
    """
    from resources.home import open_home

    rows = []
    with open_home(create=False) as home:
        for name, is_open in home.ledger.receivers.all().items():
            jobs = [source.jobs for source in home.ledger.receivers.sources(name)]
            rows.append((name, "open" if is_open else "closed", len(jobs), sum(jobs)))
    print_rows(["name", "state", "sources", "jobs"], rows, format)


@receiver.command()
def sources(name: Name) -> None:
    """Print where each of its sources is, oldest first.

    Example: crawl source merge --input $(crawl receiver sources outlinks) --output-prefix next
    """
    from crawl_assets.volunteers.receivers import require_receiver
    from resources.home import open_home

    with open_home(create=False) as home:
        require_receiver(home.ledger, name)
        for source in home.ledger.receivers.sources(name):
            print(f"{home.lake.url.rstrip('/')}/{source.path}")
