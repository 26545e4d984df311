"""What is opened for a command and closed after it, as FastAPI's `Depends` does for a route."""

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Any, NamedTuple, get_args

import typer


class Given(NamedTuple):
    """Marks a parameter. The options that `opener` takes become the command's last."""

    opener: Callable[..., AbstractContextManager[Any]]


def _giving(command: Callable[..., Any]) -> Callable[..., Any]:
    own, openers = [], {}
    for parameter in signature(command).parameters.values():
        if marks := [one for one in get_args(parameter.annotation) if isinstance(one, Given)]:
            openers[parameter.name] = marks[0].opener
        else:
            own.append(parameter)
    added = {name: signature(opener).parameters for name, opener in openers.items()}

    @wraps(command)
    def run(**values: Any) -> Any:
        with ExitStack() as stack:
            for name, opener in openers.items():
                options = {option: values.pop(option) for option in added[name]}
                values[name] = stack.enter_context(opener(**options))
            return command(**values)

    own += (option for options in added.values() for option in options.values())
    run.__annotations__ = {one.name: one.annotation for one in own}
    vars(run)["__signature__"] = Signature([p.replace(kind=Parameter.KEYWORD_ONLY) for p in own])
    return run


class Commands(typer.Typer):
    def command(self, *arguments: Any, **settings: Any) -> Any:
        register = super().command(*arguments, **settings)
        return lambda command: register(_giving(command))
