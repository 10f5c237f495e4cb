"""Flags, made from the options."""

from pathlib import Path

import click

from svmclass.options.catalogue import OPTIONS
from svmclass.options.commands import Command, Task
from svmclass.options.spelling import flag
from svmclass.words import joined


def _only_one(_: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> str | None:
    """Refuse two values for a flag that takes one. Click would keep the last in silence."""
    if len(set(values)) > 1:
        raise click.BadParameter(f"give one, not {joined(values)}.", param=parameter)
    return values[0] if values else None


def parameters_of(command: Command) -> list[click.Parameter]:
    """Return a command's arguments, then a flag for each option. Click passes their text on."""
    arguments = [
        click.Argument(
            [argument.name],
            metavar=argument.metavar,
            type=click.Path(path_type=Path),
            required=argument.required,
        )
        for argument in command.arguments
    ]
    positional = {argument.name for argument in command.arguments}
    flags = [_flag_of(command, name) for name in command.names if name not in positional]
    return [*flags, *arguments]


def _flag_of(command: Command, name: str) -> click.Option:
    option = OPTIONS[name]
    default = command.default(name)
    takes_value = bool(option.kind.metavar)
    help_text = option.help
    if option.repeats:
        help_text += " Repeatable."
    if takes_value and default not in (None, ()):
        help_text += f" Default: {default}."
    spellings = [flag(spelling) for spelling in (name, option.alias) if spelling]
    return click.Option(
        [*spellings, name],
        metavar=option.kind.metavar or None,
        help=help_text,
        is_flag=None if takes_value else True,  # False would make the value optional
        multiple=takes_value,
        callback=_only_one if takes_value and not option.repeats else None,
        required=name == "out" and command.task is not Task.SHOW,
    )
