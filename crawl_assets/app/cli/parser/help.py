"""Help as plain text. Typer's own takes longer to import and draw than all the rest of a start.

A command's docstring is its help, and each line that starts with `Example: ` is an example.
An option's first long name is shown. Any other is a second spelling, which works unseen.
"""

import inspect
from enum import Enum
from pathlib import Path
from typing import Any, get_args, get_type_hints

from typer.core import TyperCommand, TyperGroup

Rows = list[tuple[str, str]]
_EXAMPLE = "Example: "
_PLACEHOLDERS = {int: "N", Path: "FILE"}


def subcommands(command: Any) -> dict[str, Any]:
    return dict(getattr(command, "commands", {}))


def paragraphs(command: Any) -> list[str]:
    text = inspect.cleandoc(command.help or "").partition(_EXAMPLE)[0]
    return [" ".join(part.split()) for part in text.split("\n\n") if part.strip()]


def examples(command: Any) -> list[str]:
    lines = inspect.cleandoc(command.help or "").splitlines()
    return [line.removeprefix(_EXAMPLE) for line in lines if line.startswith(_EXAMPLE)]


def parameters(command: Any, kind: str) -> list[Any]:
    return [one for one in command.params if one.param_type_name == kind]


def shown_names(option: Any) -> list[str]:
    long = [name for name in option.opts if name.startswith("--")]
    return [*(name for name in option.opts if name not in long), long[0]]


def value_type(command: Any, parameter: Any) -> type:
    """Of one value: `int` for `list[int] | None`."""
    kind = get_type_hints(command.callback).get(parameter.name, bool)
    while get_args(kind):
        kind = get_args(kind)[0]
    return kind


def choices(command: Any, parameter: Any) -> list[str]:
    kind = value_type(command, parameter)
    return [member.value for member in kind] if issubclass(kind, Enum) else []


def _argument(parameter: Any) -> str:
    name = parameter.metavar or parameter.name.upper()
    if name.startswith("["):
        return name
    name += "..." if parameter.nargs != 1 and not name.endswith("...") else ""
    return name if parameter.required else f"[{name}]"


def _option(command: Any, option: Any, names: list[str]) -> str:
    if option.is_flag:
        return ", ".join(names)
    placeholder = _PLACEHOLDERS.get(value_type(command, option), names[-1][2:].upper())
    return f"{', '.join(names)} {option.metavar or placeholder}"


def _meaning(command: Any, parameter: Any) -> str:
    sentences = [parameter.help]
    if words := choices(command, parameter):
        sentences.append(f"One of: {', '.join(words)}.")
    if parameter.multiple:
        sentences.append("May be repeated.")
    if parameter.default not in (None, "") and parameter.default is not False:
        sentences.append(f"Default: {parameter.default}.")
    return " ".join(filter(None, sentences))


def argument_rows(command: Any) -> Rows:
    return [(_argument(one), _meaning(command, one)) for one in parameters(command, "argument")]


def option_rows(command: Any) -> Rows:
    return [
        (_option(command, one, shown_names(one)), _meaning(command, one))
        for one in parameters(command, "option")
    ]


def usage(command: Any) -> list[str]:
    """What follows the command's name."""
    if isinstance(command, TyperGroup):
        return ["COMMAND", "..."]
    options = parameters(command, "option")
    return [
        *map(_argument, parameters(command, "argument")),
        *(_option(command, one, shown_names(one)[-1:]) for one in options if one.required),
        *["[OPTIONS]"] * any(not one.required for one in options),
    ]


def write_rows(formatter: Any, title: str, rows: Rows) -> None:
    if rows:
        with formatter.section(title):
            formatter.write_dl(rows)


def _write_examples(formatter: Any, lines: list[str]) -> None:
    """Never wrapped, so that one can be copied."""
    with formatter.section("Examples" if len(lines) > 1 else "Example"):
        formatter.write("".join(f"  {line}\n" for line in lines))


class Helpful:
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return usage(self)

    def format_help_text(self, ctx: Any, formatter: Any) -> None:
        formatter.write_paragraph()
        formatter.write_text("\n\n".join(paragraphs(self)))


class Command(Helpful, TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        write_rows(formatter, "Arguments", argument_rows(self))
        write_rows(formatter, "Options", option_rows(self))
        _write_examples(formatter, examples(self))

    def shell_complete(self, ctx: Any, incomplete: str) -> list[Any]:
        options = parameters(self, "option")
        unseen = {name for one in options for name in one.opts if name not in shown_names(one)}
        return [one for one in super().shell_complete(ctx, incomplete) if one.value not in unseen]


class Group(Helpful, TyperGroup):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        commands = subcommands(self)
        rows = [(name, paragraphs(one)[0]) for name, one in commands.items()]
        write_rows(formatter, "Commands", rows)
        _write_examples(formatter, [examples(one)[0] for one in commands.values()])
