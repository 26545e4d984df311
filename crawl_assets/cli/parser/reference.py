"""The reference of commands, from the parser itself.

`python -m crawl_assets.cli.parser.reference docs/commands.md` brings the page up to date.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer

from crawl_assets.cli.main import app
from crawl_assets.cli.parser import help
from crawl_assets.cli.parser.tasks import TASKS

MARK = (
    "<!-- The rest is generated: python -m crawl_assets.cli.parser.reference docs/commands.md -->\n"
)


def every_command(command: Any = None, name: str = "crawl") -> Iterator[tuple[str, Any]]:
    """Groups too, each before its subcommands. By default from `crawl` itself."""
    yield name, (command := command or typer.main.get_command(app))
    for word, inner in help.subcommands(command).items():
        yield from every_command(inner, f"{name} {word}")


def _row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _section(name: str, command: Any) -> Iterator[str]:
    yield from ("", f"{'#' * (name.count(' ') + 2)} {name}")
    for paragraph in help.paragraphs(command):
        yield from ("", paragraph)
    if help.subcommands(command):
        return
    yield from ("", f"Usage: `{' '.join([name, *help.usage(command)])}`")
    if rows := help.argument_rows(command) + help.option_rows(command):
        yield from ("", _row("Takes", "Meaning"), _row("---", "---"))
        yield from (_row(f"`{spelling}`", meaning) for spelling, meaning in rows)
    yield from ("", "```sh", *help.examples(command), "```")


def reference() -> str:
    commands = dict(every_command())
    lines = ["", "## All commands", "", _row("Task", "Commands"), _row("---", "---")]
    for task in TASKS:
        lines.append(_row(task.title, ", ".join(f"[{n}](#crawl-{n})" for n in task.commands)))
    for task in TASKS:
        lines += ["", f"## {task.title}"]
        for top in (f"crawl {word}" for word in task.commands):
            for name, command in every_command(commands[top], top):
                lines += _section(name, command)
    return "\n".join(lines) + "\n"


def brought_up_to_date(page: str) -> str:
    return page.partition(MARK)[0] + MARK + reference()


if __name__ == "__main__":
    path = Path(sys.argv[1])
    path.write_text(brought_up_to_date(path.read_text("utf-8")), "utf-8")
