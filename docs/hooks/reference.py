"""A MkDocs hook that fills in the reference from svmclass's options and docstrings.

It replaces each of these comments in a page:

``<!-- generate: commands -->``
    Every command.
``<!-- generate: options GROUP ... -->``
    The options in those groups of the catalogue.
``<!-- generate: python MODULE [NAME ...] -->``
    Those names of a module or, by default, all in its ``__all__``.

The modules are imported, because many docstrings and signatures are only complete at run time.
"""

import inspect
import re
import textwrap
from functools import cached_property
from importlib import import_module
from itertools import groupby

from docstring_parser import DocstringParam, DocstringRaises, DocstringReturns
from docstring_parser.numpydoc import NumpydocParser, Section

from svmclass.options.catalogue import OPTIONS, names_in
from svmclass.options.commands import COMMANDS, Task
from svmclass.options.spelling import flag

MARKER = re.compile(r"^<!-- generate: (.+) -->$", re.MULTILINE)
LINE_LENGTH = 80
SECTION_TITLES = {"param": "Parameters", "attribute": "Attributes"}

PARSER = NumpydocParser()
PARSER.add_section(Section("Examples", "examples"))  # kept whole, and not split at each prompt


def on_page_markdown(markdown, **_):
    """Return a page's Markdown with each marker replaced by the entries that it asks for."""
    generators = {"commands": command_entries, "options": option_entries, "python": python_entries}

    def generate(marker):
        kind, *arguments = marker[1].split()
        return "\n\n".join(generators[kind](*arguments))

    return MARKER.sub(generate, markdown)


def command_entries():
    """Yield the paragraphs that describe every command."""
    for command in COMMANDS.values():
        positional = [argument.name for argument in command.arguments]
        options = [name for name in command.names if name not in positional]
        usage = ["svmclass", command.name, *(argument.metavar for argument in command.arguments)]
        is_showing = command.task is Task.SHOW
        usage.append("[options] --out DIR" if "out" in options and not is_showing else "[options]")

        yield f"## {command.name}"
        yield _code(" ".join(usage), "text")
        yield _escaped(f"{command.summary} {command.details}")
        yield "\n".join(
            f"- `{argument.metavar}`: {_escaped(argument.help)}" for argument in command.arguments
        )
        if command.example:
            yield _code(command.example, "sh")
        links = (f"[`{flag(name)}`](options.md#option-{name})" for name in options)
        yield f"**Options:** {', '.join(links)}"
        name = f"Results.{command.name}" if is_showing else command.name
        yield f"**In Python:** [`{'' if is_showing else 'svmclass.'}{name}`](python.md#{name})"


def option_entries(*groups):
    """Yield the paragraphs that describe the options in these groups."""
    for name in names_in(*groups):
        option = OPTIONS[name]
        commands = [command for command in COMMANDS.values() if name in command.names]
        spellings = [name, option.alias] if option.alias else [name]
        flags = (f"{flag(spelling)} {option.kind.metavar}".strip() for spelling in spellings)
        links = (f"[{command.name}](commands.md#{command.name})" for command in commands)
        facts = {
            "Flag": " or ".join(f"`{text}`" for text in flags),
            "Keyword": " or ".join(f"`{spelling}`" for spelling in spellings),
            "Type": option.wanted + (" (repeat the flag)" if option.repeats else ""),
            "Default": _defaults(name, commands),
            "Commands": ", ".join(links),
        }
        yield f"### `{flag(name)}` {{#option-{name}}}"
        yield _escaped(option.help)
        yield "\n".join(f"- **{title}:** {fact}" for title, fact in facts.items() if fact)


def _defaults(name, commands):
    """Return an option's default, with the commands named if they differ in it.

    The text is empty if the option is unset by default. Its help then says what happens.
    """
    commands_with = {}
    for command in commands:
        if command.default(name) not in (None, ()):
            commands_with.setdefault(f"`{command.default(name)}`", []).append(command.name)
    if len(commands_with) == 1:
        return next(iter(commands_with))
    return "; ".join(f"{value} for {', '.join(names)}" for value, names in commands_with.items())


def python_entries(module_name, *names):
    """Yield the paragraphs that describe some names of a module, or else all its public ones.

    A class that is asked for by name is one that users are given and never construct, so its
    constructor is not shown. Nor is a node's, whose inputs are in its docstring.
    """
    module = import_module(module_name)
    shows_signature = not names and module_name != "svmclass.interfaces"
    for name in names or sorted(module.__all__, key=lambda name: (name[0].isupper(), name)):
        value = getattr(module, name)
        yield f"### `{name}` {{#{name}}}"
        if shows_signature:
            yield _signature(name, value)
        yield from _docstring(value)
        if inspect.isclass(value) and module_name != "svmclass.interfaces":
            for member_name, member in _members(value).items():
                yield f"#### `{name}.{member_name}` {{#{name}.{member_name}}}"
                if inspect.isfunction(member):
                    yield _signature(member_name, member)
                yield from _docstring(member)


def _members(cls):
    """Return by name the public methods and properties that svmclass itself gives a class."""
    return {
        name: getattr(cls, name)
        for base in reversed(cls.__mro__)
        if base.__module__.startswith("svmclass.")
        for name, member in vars(base).items()
        if not name.startswith("_")
        and (inspect.isfunction(member) or isinstance(member, property | cached_property))
    }


def _signature(name, value):
    """Return a code block that shows how to call something. Its docstring gives the types."""
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(value).parameters.values()
        if parameter.name != "self"
    ]
    call = f"{name}{inspect.Signature(parameters)}"
    return _code(textwrap.fill(call, LINE_LENGTH, subsequent_indent="    "), "python")


def _docstring(value):
    """Yield the paragraphs of something's NumPy-style docstring, as Markdown."""
    parsed = PARSER.parse(inspect.getdoc(value))
    yield _prose(parsed.description or "")
    for section, entries in groupby(parsed.meta, key=lambda entry: entry.args[0]):
        yield f"**{SECTION_TITLES.get(section, section.replace('_', ' ').capitalize())}**"
        yield "\n".join(map(_section_entry, entries))


def _section_entry(entry):
    """Return a parameter, result or exception as a list item, and any other section as prose."""
    description = _prose(entry.description or "")
    if not isinstance(entry, DocstringParam | DocstringReturns | DocstringRaises):
        return description
    name = getattr(entry, "arg_name", None) or getattr(entry, "return_name", None)
    type_name = _escaped(entry.type_name or "")
    if name and type_name:
        heading = f"`{name}` ({type_name})"
    else:
        heading = f"`{name}`" if name else type_name
    if not description:
        return f"- {heading}"
    return f"- {heading}: {textwrap.indent(description, '    ').lstrip()}"


def _prose(text):
    """Return a docstring's text as Markdown, with its doctests and literal blocks as code."""
    paragraphs = []
    for paragraph in text.strip("\n").split("\n\n"):
        if paragraph.startswith(">>>"):
            paragraphs.append(_code(paragraph, "pycon"))
        elif paragraph.startswith("    "):
            paragraphs.append(_code(textwrap.dedent(paragraph), "text"))
        elif paragraph != "::":
            paragraphs.append(_escaped(re.sub(r"::$", ":", paragraph)))
    return "\n\n".join(paragraphs)


def _escaped(text):
    """Return text in which, outside backticks, ``*`` and ``<`` are not read as markup."""
    pieces = re.split(r"(`+[^`]+`+)", text)
    pieces[::2] = [piece.replace("*", r"\*").replace("<", "&lt;") for piece in pieces[::2]]
    return "".join(pieces)


def _code(text, language):
    return f"```{language}\n{text}\n```"
