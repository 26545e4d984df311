"""The top of the parser, which imports a command only when it is called for."""

from collections.abc import Iterator, Mapping
from functools import cache
from importlib import import_module
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from crawl_assets.app.cli.parser.help import Command, Group, Helpful, option_rows, write_rows
from crawl_assets.app.cli.parser.tasks import ENTRIES, TASKS

_ANY_TEXT = {"ignore_unknown_options": True, "help_option_names": ["--help"]}


@cache
def _load(name: str) -> Any:
    module = vars(import_module(f"crawl_assets.app.cli.{ENTRIES[name].module}"))
    found = module.get(f"{name}_") or module[name]  # `try_` and `import_`
    holder = typer.Typer(rich_markup_mode=None)
    if isinstance(found, typer.Typer):
        for subcommand in found.registered_commands:
            if subcommand.cls is TyperCommand:
                subcommand.cls = Command
        holder.add_typer(found, name=name, cls=Group, no_args_is_help=True)
    else:
        settings = _ANY_TEXT if ENTRIES[name].takes_any_text else None
        holder.command(name, cls=Command, context_settings=settings)(found)
    return typer.main.get_group(holder).commands[name]


class _Commands(Mapping[str, Any]):
    def __getitem__(self, name: str) -> Any:
        return _load(name)

    def __iter__(self) -> Iterator[str]:
        return iter(ENTRIES)

    def __len__(self) -> int:
        return len(ENTRIES)


class Root(Helpful, TyperGroup):
    def __init__(self, **settings: Any) -> None:
        settings["commands"] = _Commands()
        super().__init__(**settings)

    def list_commands(self, ctx: Any) -> list[str]:
        return list(ENTRIES)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, ENTRIES))
        for task in TASKS:
            rows = [(name.ljust(width), entry.summary) for name, entry in task.commands.items()]
            write_rows(formatter, task.title, rows)
            formatter.write(f"  Example: {task.example}\n")
        write_rows(formatter, "Options", option_rows(self))
        formatter.write("\n`crawl COMMAND --help` gives a command's options and examples.\n")
