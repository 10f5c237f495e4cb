"""An option as its caller writes it: ``--cv 10`` in a shell, and ``cv=10`` in Python."""

import difflib
import json
import re
import shlex
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from svmclass.errors import InputError
from svmclass.words import joined

Spelling = Callable[[str, object], str]


class UnknownOptionError(InputError, TypeError):
    """An option that does not exist. It is a `TypeError` too, as a wrong keyword is in Python."""


def flag(name: str, value: object = None) -> str:
    """Return an option as a shell user types it, as in ``--skip-missing`` or ``--exclude s04``."""
    # Python keeps the word "class" for itself.
    dashed = "--class" if name == "classes" else f"--{name.replace('_', '-')}"
    if value is None or value is True:
        return dashed
    values = value if isinstance(value, list) else [value]
    return " ".join(f"{dashed} {shlex.quote(str(one))}" for one in values)


def keyword(name: str, value: object = None) -> str:
    """Return an option as a Python caller types it, as in ``skip_missing=`` or ``cv=10``."""
    if value is None:
        return f"{name}="
    shown = " ".join(repr(value).split())
    return f"{name}={shown if len(shown) < 200 else '...'}"


def toml_key(name: str, value: object = None) -> str:
    """Return an option as a study file has it, as in ``cv = 10`` or ``adjust = true``."""
    if value is None:
        return f"`{name}`"
    return f"{name} = {json.dumps(value, ensure_ascii=False, default=str)}"


# How messages name options. Whatever a Python caller enters by sets it to `keyword`.
_SPELLING: ContextVar[Spelling] = ContextVar("spelling", default=flag)


@contextmanager
def spelled_as(spelling: Spelling) -> Iterator[None]:
    """Make the messages that are written inside the block name options in this way."""
    token = _SPELLING.set(spelling)
    try:
        yield
    finally:
        _SPELLING.reset(token)


def uses_flags() -> bool:
    """Return whether messages are being written for the command line."""
    return _SPELLING.get() is flag


def option(name: str, value: object = None) -> str:
    """Name an option in a message, as whoever will read it would type it.

    A value of True turns a switch on, and a list repeats the option.

    >>> option("cv", 10), option("adjust", True), option("where")
    ('--cv 10', '--adjust', '--where')
    >>> with spelled_as(keyword):
    ...     option("cv", 10), option("adjust", True), option("where")
    ('cv=10', 'adjust=True', 'where=')
    """
    return _SPELLING.get()(name, value)


def advice(name: str, value: object) -> str:
    """Name an option with a value of the user's, which quotes set apart from the sentence."""
    if not uses_flags():
        return option(name, value)
    if isinstance(value, list):
        return " ".join(advice(name, one) for one in value)
    return (
        f"{flag(name)} '{value}'" if re.fullmatch(r"[a-zA-Z]+", str(value)) else flag(name, value)
    )


def unknown_names(
    given: Iterable[str],
    known: Collection[str],
    homes: Mapping[str, Sequence[str]] | None = None,
) -> list[str]:
    """Return a fault for each given name that is not a known option.

    The fault suggests a similar name or, if ``homes`` lists the commands that do take the option,
    those commands.
    """
    faults = []
    for name in given:
        if name not in known:
            near = difflib.get_close_matches(name, list(known), 1)
            hint = f" Did you mean {option(near[0])}?" if near else ""
            if commands := (homes or {}).get(name):
                hint = f" It belongs to {joined(f'`svmclass {one}`' for one in commands)}."
            faults.append(f"There is no option {option(name)} here.{hint}")
    return faults


def check_names(
    given: Iterable[str],
    known: Collection[str],
    homes: Mapping[str, Sequence[str]] | None = None,
) -> None:
    """Refuse any given name that is not a known option, with the faults of `unknown_names`."""
    if faults := unknown_names(given, known, homes):
        raise UnknownOptionError(*faults)


def echoed(name: str, value: str | float) -> str:
    """Return an option with the value that the user gave it, for a message.

    Unlike `option`, this adds no shell quotes, since the text is not advice to be typed.

    >>> echoed("where", "age>=50"), echoed("horizon", 24.0)
    ('--where age>=50', '--horizon 24')
    """
    if isinstance(value, str):
        return f"{option(name)} {value}" if uses_flags() else option(name, value)
    return option(name, int(value) if value == int(value) else value)
