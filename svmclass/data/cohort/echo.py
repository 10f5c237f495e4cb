"""Repeating an option that the user gave, to say which one a message is about."""

from svmclass.options.spelling import option, uses_flags


def echoed(name: str, value: str | float) -> str:
    """Return an option with the value that the user gave it, for a message.

    Unlike `option`, this adds no shell quotes, since the text is not advice to be typed.

    >>> echoed("where", "age>=50"), echoed("horizon", 24.0)
    ('--where age>=50', '--horizon 24')
    """
    if isinstance(value, str):
        return f"{option(name)} {value}" if uses_flags() else option(name, value)
    separator = " " if uses_flags() else ""
    return f"{option(name)}{separator}{value:g}"
