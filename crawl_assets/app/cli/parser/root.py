"""The top of the parser, which imports a command only when it is called for."""

from collections.abc import Iterator, Mapping
from functools import cache
from importlib import import_module
from typing import Any

import typer
from typer.core import TyperGroup

from crawl_assets.app.cli.parser.given import Commands
from crawl_assets.app.cli.parser.tasks import ENTRIES, TASKS

CONVENTIONS = (
    "`crawl COMMAND --help` gives a command's options and examples. Results go to standard output, "
    "and progress to standard error. Every command that lists something takes `--format json`.",
    "The exit status is 0 when the work is done, 1 when it failed or no page could be read, 2 for "
    "bad input (nothing is changed), 3 when it is done but a check failed, and 130 after Ctrl-C.",
)
_ANY_TEXT = {"ignore_unknown_options": True, "help_option_names": ["--help"]}


@cache
def _load(name: str) -> Any:
    module = vars(import_module(f"crawl_assets.app.cli.{ENTRIES[name].module}"))
    found = module.get(f"{name}_") or module[name]  # `try_` and `import_`
    holder = Commands(rich_markup_mode=None)
    if isinstance(found, typer.Typer):
        holder.add_typer(found, name=name, no_args_is_help=True)
    else:
        settings = _ANY_TEXT if ENTRIES[name].takes_any_text else None
        holder.command(name, context_settings=settings)(found)
    return _with_examples(typer.main.get_group(holder).commands[name])


def _with_examples(command: Any) -> Any:
    """A docstring's `Example: ` lines go last, where \\b keeps them from being wrapped."""
    command.help, *examples = (part.strip() for part in command.help.split("\nExample: "))
    command.short_help = " ".join(command.help.partition("\n\n")[0].split())
    command.epilog = "\n  ".join(["\b\nExamples:", *examples]) if examples else None
    for inner in getattr(command, "commands", {}).values():
        _with_examples(inner)
    return command


class _Commands(Mapping[str, Any]):
    def __getitem__(self, name: str) -> Any:
        return _load(name)

    def __iter__(self) -> Iterator[str]:
        return iter(ENTRIES)

    def __len__(self) -> int:
        return len(ENTRIES)


class Root(TyperGroup):
    def __init__(self, **settings: Any) -> None:
        settings["commands"] = _Commands()
        super().__init__(**settings)

    def list_commands(self, ctx: Any) -> list[str]:
        return list(ENTRIES)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """The commands come before the options, which are seldom wanted."""
        self.format_commands(ctx, formatter)
        with formatter.section("Options"):
            formatter.write_dl([one.get_help_record(ctx) for one in self.get_params(ctx)])
        for paragraph in CONVENTIONS:
            formatter.write_paragraph()
            formatter.write_text(paragraph)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, ENTRIES))
        for task in TASKS:
            with formatter.section(task.title):
                formatter.write_dl([(n.ljust(width), e.summary) for n, e in task.commands.items()])
                formatter.write(f"  Example: {task.example}\n")
