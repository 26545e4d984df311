"""`crawl shard`: taking a shard out of service, and putting it back."""

import re
from typing import TYPE_CHECKING, Annotated

import typer

from crawl_assets.app.cli.output import FormatOption, moment, print_rows
from crawl_assets.app.cli.parser.given import Commands
from crawl_assets.app.cli.parser.options import OpenHome, Reason, open_home
from crawl_assets.errors import InputError

if TYPE_CHECKING:
    from crawl_assets.engine.shards import Change

shard = Commands(help="Take a shard out of service, and put it back.")

Name = Annotated[str, typer.Argument(metavar="SHARD", help="Its number: 3, or s03.")]
Generation = Annotated[
    int,
    typer.Option(help="As `crawl shard list` shows it. Refused if the shard has changed since."),
]


@shard.command("list")
def list_(home: OpenHome, format: FormatOption = "table") -> None:
    """List each shard's state and generation, and how many of its cells work or wait.

    Example: crawl shard list
    """
    from crawl_assets.engine.shards import ShardStatus, list_shards

    rows = [(*one[:-1], moment(one.changed_at)) for one in list_shards(home)]
    print_rows(ShardStatus._fields, rows, format)


def _change(name: str, change: "Change", reason: str, generation: int) -> None:
    from crawl_assets.engine.shards import change_shard
    from crawl_assets.store.ledger.audit import local_actor
    from crawl_assets.store.tables.snapshot import publish_snapshot

    if not (number := re.fullmatch(r"s?([0-9]{1,4})", name)):
        raise InputError(f"{name[:40]!r} is not a shard. Give its number, as in 3 or s03.")
    with open_home() as home:
        new = change_shard(
            home, int(number[1]), change, actor=local_actor(), reason=reason, expected=generation
        )
        publish_snapshot(home)
    print(f"Shard {new.shard} is {new.state}, at generation {new.generation}.")


@shard.command()
def drain(name: Name, reason: Reason, generation: Generation) -> None:
    """Give an active shard no new work, and let its present work commit.

    Example: crawl shard drain 3 --generation 0 --reason 'a site asked for a break'
    """
    _change(name, "drain", reason, generation)


@shard.command()
def pause(name: Name, reason: Reason, generation: Generation) -> None:
    """Stop all work on a shard that has drained.

    Example: crawl shard pause 3 --generation 1 --reason 'until Monday'
    """
    _change(name, "pause", reason, generation)


@shard.command()
def resume(name: Name, reason: Reason, generation: Generation) -> None:
    """Make a draining or paused shard active. The crawls that waited for it go on.

    Example: crawl shard resume 3 --generation 2 --reason 'it is Monday'
    """
    _change(name, "resume", reason, generation)
