"""What the commands' parameters take."""

from typing import get_args, get_type_hints


def parameters(command, kind):
    return [one for one in command.params if one.param_type_name == kind]


def value_type(command, parameter):
    """Of one value: `int` for `list[int] | None`."""
    kind = get_type_hints(command.callback).get(parameter.name, bool)
    while get_args(kind):
        kind = get_args(kind)[0]
    return kind
