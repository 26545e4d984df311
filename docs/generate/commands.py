"""The commands, from the parser."""

import re
from collections.abc import Iterator
from typing import Any

import typer

from crawl_assets.app.cli.main import app
from crawl_assets.app.cli.parser.root import CONVENTIONS
from crawl_assets.app.cli.parser.tasks import TASKS
from docs.generate.markdown import code, fenced, prose, table


def every_command(command: Any = None, name: str = "crawl") -> Iterator[tuple[str, Any]]:
    """Groups too, each before its subcommands. By default from `crawl` itself."""
    yield name, (command := command or typer.main.get_command(app))
    for word, inner in getattr(command, "commands", {}).items():
        yield from every_command(inner, f"{name} {word}")


def examples(command: Any) -> list[str]:
    return (command.epilog or "").split("\n  ")[1:]


def _parameters(command: Any) -> str:
    records = (one.get_help_record(typer.Context(command)) for one in command.params)
    # A choice between bars would show its escapes on the site, since it stands in code.
    rows = [(code(re.sub(r" ?\| ?", " / ", spelling)), prose(text)) for spelling, text in records]
    return table(("Takes", "Meaning"), rows)


def _section(name: str, command: Any) -> Iterator[str]:
    yield f"{'#' * (name.count(' ') + 2)} {name}"
    yield prose(command.help)
    if not hasattr(command, "commands"):
        usage = " ".join([name, *command.collect_usage_pieces(typer.Context(command))])
        yield from (f"Usage: `{usage}`", _parameters(command), fenced("sh", *examples(command)))


def page() -> Iterator[str]:
    commands = dict(every_command())
    yield from ("# Commands", *CONVENTIONS, _parameters(commands["crawl"]))
    yield table(
        ("Group", "Commands"),
        ((one.title, ", ".join(f"[{n}](#crawl-{n})" for n in one.commands)) for one in TASKS),
    )
    for task in TASKS:
        yield f"## {task.title}"
        for top in (f"crawl {word}" for word in task.commands):
            for name, command in every_command(commands[top], top):
                yield from _section(name, command)
