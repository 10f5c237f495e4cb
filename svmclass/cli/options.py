"""Flags, made from the options."""

from collections.abc import Callable
from typing import Any

import click

from svmclass.options import COMMANDS, OPTIONS
from svmclass.options.spelling import flag
from svmclass.words import joined


def _only_one(_: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> str | None:
    """Click would keep the last value, and so drop the others in silence."""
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
            takes_value = bool(option.kind.metavar)
            shown = f" Default: {default}." if default not in (None, ()) and takes_value else ""
            function = click.option(
                *map(flag, filter(None, (name, option.alias))),
                name,
                metavar=option.kind.metavar or None,
                help=option.help + " Repeatable." * option.repeats + shown,
                is_flag=None if takes_value else True,  # False makes the value optional
                multiple=takes_value,
                callback=_only_one if takes_value and not option.repeats else None,
                required=name == "out",
            )(function)
        return function

    return add_flags
