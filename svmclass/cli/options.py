"""Flags, made from the options."""

from collections.abc import Callable
from typing import Any

import click

from svmclass.options import COMMANDS, OPTIONS
from svmclass.options.spelling import flag
from svmclass.words import joined

# Elsewhere the last value wins, as is usual. These look as if they might repeat.
_ONCE = ("harmonise", "horizon", "reference", "target")


def _only_one(_: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> str | None:
    if len(set(values)) > 1:
        raise click.BadParameter(f"give one, not {joined(values)}.", param=parameter)
    return values[0] if values else None


def flags_of(name: str) -> Callable[[Any], Any]:
    """Gives a command a flag for each of its options. Click passes their text on unchecked."""
    command = COMMANDS[name]

    def add_flags(function: Any) -> Any:
        taken = {parameter.name for parameter in getattr(function, "__click_params__", ())}
        for name in reversed([name for name in command.names if name not in taken]):
            option, default = OPTIONS[name], command.default(name)
            shown = (
                f" Default: {default}." if default not in (None, ()) and option.kind.metavar else ""
            )
            function = click.option(
                *map(flag, filter(None, (name, option.alias))),
                name,
                metavar=option.kind.metavar or None,
                help=option.help + " Repeatable." * option.repeats + shown,
                is_flag=None if option.kind.metavar else True,  # False makes the value optional
                multiple=option.repeats or name in _ONCE,
                callback=_only_one if name in _ONCE else None,
                required=name == "out",
            )(function)
        return function

    return add_flags
