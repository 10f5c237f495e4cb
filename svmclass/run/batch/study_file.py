"""Reading a study file: its analyses, each with its command, arguments and options."""

import re
import tomllib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from svmclass.errors import Faults, InputError
from svmclass.io.paths import unreadable
from svmclass.io.text import decode_text
from svmclass.limits import MAX_ANALYSES, check_limit
from svmclass.options.catalogue import OPTIONS, Options, names_in
from svmclass.options.commands import COMMANDS, Command, Task
from svmclass.options.kinds import SWITCH
from svmclass.options.spelling import option, unknown_names
from svmclass.run.folder import RESULT_NAMES
from svmclass.words import joined, listed

_COMMANDS = {
    name: one
    for name, one in COMMANDS.items()
    if one.task not in (Task.CHECK, Task.BATCH, Task.SHOW)
}
_ALIASES = {entry.alias: name for name, entry in OPTIONS.items() if entry.alias} | {
    "class": "classes"
}
# These are for the whole study, and the flags of the same names take precedence.
_RUNNING = ("jobs", "plugin", "plugin_arg", "work_dir")
_FLAGS_ONLY = ("out", "overwrite", "quiet")
_MAY_NAME_ANALYSES = ("model_file", "results_a", "results_b")
_NAME = re.compile(r"\w[\w-]{0,79}")
_MAX_WORDS_LENGTH = 30  # of a value of `each`, in a name


@dataclass(frozen=True)
class Entry:
    """One analysis of a study file.

    Attributes
    ----------
    name : str
        The name of its results folder: its table's, and then its values of ``each``.
    table : str
        The name of its table in the file.
    variant : dict
        Its values of ``each``.
    command : Command
    options : Options
    paths : dict of str to Path
        Those of its command's arguments that are files or folders.
    earlier : dict of str to str
        Those that name an earlier analysis.
    """

    name: str
    table: str
    variant: Mapping[str, Any]
    command: Command
    options: Options = field(default_factory=Options)
    paths: Mapping[str, Path] = field(default_factory=dict)
    earlier: Mapping[str, str] = field(default_factory=dict)


class StudyFaults:
    """The faults of a study file. One that several analyses have is listed once."""

    def __init__(self) -> None:
        self.at_top = Faults()
        self._entries_with: defaultdict[str, list[Entry]] = defaultdict(list)
        self._names_in: defaultdict[str, set[str]] = defaultdict(set)

    @contextmanager
    def collect(self, entry: Entry) -> Iterator[None]:
        """Add the faults of any `InputError` that the block raises, as those of one analysis."""
        self._names_in[entry.table].add(entry.name)
        try:
            yield
        except InputError as error:
            for fault in error.faults:
                self._entries_with[fault].append(entry)

    def raise_any(self) -> None:
        """Raise an `InputError` with every fault, each after the analyses that have it."""
        located = (
            f"{self._where(entries)}: {text}" for text, entries in self._entries_with.items()
        )
        Faults([*self.at_top, *located]).raise_any()

    def _where(self, entries: Sequence[Entry]) -> str:
        names = {entry.name for entry in entries}
        places = []
        for entry in entries:
            place = f"[analyses.{entry.table}]"
            if not self._names_in[entry.table] <= names:
                place += f" with {joined(option(*pair) for pair in entry.variant.items())}"
            places.append(place)
        return listed(dict.fromkeys(places), 4)


class StudyFile:
    """A study file that has been read. Its faults are gathered, and not yet raised.

    Attributes
    ----------
    path : Path
        The file. The paths in it start at its folder.
    running : dict
        Its options on how to run, such as ``jobs``.
    entries : list of Entry
        Its analyses in order, but for those that have faults.
    faults : StudyFaults
    """

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.faults = StudyFaults()
        self.entries: list[Entry] = []
        shared = _with_main_names(_read_toml(path))
        tables = shared.pop("analyses", None)
        if not (isinstance(tables, dict) and tables):
            raise InputError(f"{path} has no analyses. Start each with a line [analyses.NAME].")
        self.running = {name: shared.pop(name) for name in _RUNNING if name in shared}
        self.faults.at_top += _misplaced(shared)
        shared = {key: value for key, value in shared.items() if key not in _FLAGS_ONLY}
        shared_each = {}
        with self.faults.at_top.collect():
            shared_each = _each_in(shared)
        shared.pop("each", None)

        drafts: list[tuple[Entry, dict[str, Any]]] = []
        for name, table in tables.items():
            with self.faults.at_top.collect(f"[analyses.{name}]: "):
                drafts += _variants(name, table, shared, shared_each)
        check_limit(len(drafts), MAX_ANALYSES, "analyses", "Split the study.")
        self._check_names([entry for entry, _ in drafts])
        self._check_shared([*shared, *shared_each], [entry.command for entry, _ in drafts])
        for position, (entry, given) in enumerate(drafts):
            with self.faults.collect(entry):
                self.entries.append(_parsed(entry, given, [one for one, _ in drafts], position))

    def _check_names(self, entries: Sequence[Entry]) -> None:
        """Add a fault for each name that two analyses have, on a disk that ignores case too."""
        counts = Counter(entry.name.casefold() for entry in entries)
        for entry in entries:
            with self.faults.collect(entry):
                if counts[entry.name.casefold()] > 1:
                    raise InputError(
                        f"Two analyses would share the folder {entry.name.casefold()}. Rename one."
                    )

    def _check_shared(self, keys: Iterable[str], commands: Sequence[Command]) -> None:
        """Add a fault for each key at the top of the file that no analysis takes."""
        known = {key for command in _COMMANDS.values() for key in _keys_of(command)}
        used = {key for command in commands for key in _keys_of(command)}
        self.faults.at_top += unknown_names(keys, [*known, *_RUNNING, "analyses", "each"])
        if commands and (unused := [key for key in keys if key in known - used]):
            self.faults.at_top.append(
                f"No analysis takes {joined(map(option, unused))}, at the top of the file."
            )


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(decode_text(path.read_bytes(), path, "Save it as UTF-8."))
    except OSError as error:
        raise unreadable(path, error) from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Text needs straight quotes, as in "
            'label = "dx", a switch is true or false, and a key is given once in a table.'
        ) from error


def _with_main_names(table: Mapping[str, Any]) -> dict[str, Any]:
    """Return a table of the file with each option under its main name, such as ``harmonise``."""
    renamed = {_ALIASES.get(key, key): value for key, value in table.items()}
    if twice := [key for key in table if _ALIASES.get(key) in table]:
        raise InputError(f"{option(twice[0])} and {option(_ALIASES[twice[0]])} are one option.")
    return renamed


def _misplaced(keys: Iterable[str]) -> Iterator[str]:
    """Yield a fault for each of these keys that says how to run, and so belongs elsewhere."""
    for key in keys:
        if key in _FLAGS_ONLY:
            yield f"{option(key)} is not for the file. Give it to `svmclass batch`."
        elif key in _RUNNING:
            yield f"{option(key)} is for the whole study. Put it at the top of the file."


def _keys_of(command: Command) -> set[str]:
    """Return the keys that the table of an analysis with this command may have."""
    names = {*command.names, *(argument.name for argument in command.arguments), "command"}
    return names - set(names_in("running")) | {"no_report"}


def _each_in(table: Mapping[str, Any]) -> dict[str, list[Any]]:
    """Return the values that a table's ``each`` gives for each key."""
    each = table.get("each", {})
    if not (isinstance(each, dict) and all(isinstance(one, list) and one for one in each.values())):
        raise InputError(
            f"{option('each', each)}: give a list of values for each key, as in "
            'each = { measure = ["thickness", "area"] }.'
        )
    each = _with_main_names(each)
    if twice := [key for key in each if key in table]:
        raise InputError(f"{option(twice[0])} is both in {option('each')} and beside it. Drop one.")
    if "command" in each:
        raise InputError(f"{option('each')} cannot vary the command. Give each one its own table.")
    return each


def _variants(
    name: str, table: Any, shared: Mapping[str, Any], shared_each: Mapping[str, list[Any]]
) -> list[tuple[Entry, dict[str, Any]]]:
    """Return the analyses of one table of the file, each with all the keys that apply to it."""
    if not isinstance(table, dict):
        raise InputError("Give it a table of keys. A shared option goes at the top of the file.")
    if not _NAME.fullmatch(name) or name.casefold() in RESULT_NAMES:
        raise InputError(
            "The name is to be a folder's. Use up to 80 letters, digits, _ and -, and none of "
            f"{listed(sorted(filter(_NAME.fullmatch, RESULT_NAMES)))}."
        )
    own = _with_main_names(table)
    own_each = _each_in(own)
    own.pop("each", None)
    command_name = own.get("command", shared.get("command"))
    if not isinstance(command_name, str) or command_name not in _COMMANDS:
        wrong = (
            f"{option('command', command_name)}: choose"
            if command_name
            else f"Give {option('command')}:"
        )
        raise InputError(f"{wrong} one of {listed(_COMMANDS)}.")
    command = _COMMANDS[command_name]

    inherited = _keys_of(command) - own.keys() - own_each.keys()
    given = {key: value for key, value in shared.items() if key in inherited} | own
    given.pop("command")
    each = own_each | {key: values for key, values in shared_each.items() if key in inherited}
    check_limit(prod(map(len, each.values())), MAX_ANALYSES, "analyses", "Split the study.")
    named_values = [list(zip(_words_for(values), values, strict=True)) for values in each.values()]
    variants = []
    for choice in product(*named_values):
        variant = {key: value for key, (_, value) in zip(each, choice, strict=True)}
        entry = Entry("-".join([name, *(words for words, _ in choice)]), name, variant, command)
        variants.append((entry, given | variant))
    return variants


def _words_for(values: Sequence[Any]) -> list[str]:
    """Return the part of a folder's name for each value, or their numbers if any two are alike."""

    def words(value: Any) -> str:
        if isinstance(value, list):
            return "_".join(map(words, value))
        if isinstance(value, str) and "=" not in value and re.search(r"\.[a-z]+$", value):
            value = Path(value).stem
        return "_".join(re.findall(r"\w+", re.sub(r"\{\w+\}", "", str(value))))

    named = [words(value) or "none" for value in values]
    is_usable = (
        len({one.casefold() for one in named}) == len(named)
        and max(map(len, named)) <= _MAX_WORDS_LENGTH
    )
    return named if is_usable else [str(number) for number in range(1, len(values) + 1)]


def _parsed(
    entry: Entry, given: Mapping[str, Any], entries: Sequence[Entry], position: int
) -> Entry:
    """Return an analysis with its keys checked. It is at ``position`` among the ``entries``."""
    command = entry.command
    faults = Faults(_misplaced(given))
    given = {
        key: value
        for key, value in given.items()
        if not (_is_unset(key, value) or key in (*_RUNNING, *_FLAGS_ONLY))
    }
    paths = {}
    earlier = {}
    for argument in command.arguments:
        value = given.pop(argument.name, None)
        with faults.collect():
            if value is None:
                if argument.required and argument.name != "out":
                    raise InputError(f"Give {option(argument.name)}. {argument.help}")
            elif not isinstance(value, str):
                raise InputError(f"{option(argument.name, value)}: give a path, in quotes.")
            elif _names_an_analysis(argument.name, value, entries, position):
                earlier[argument.name] = value
            else:
                paths[argument.name] = Path(value).expanduser()
    for key, value in given.items():  # One at a time, or an unknown key would hide other faults.
        with faults.collect():
            command.parse({key: value})
    faults.raise_any()
    return replace(entry, options=command.parse(given), paths=paths, earlier=earlier)


def _is_unset(key: str, value: Any) -> bool:
    """Return whether a value takes back a shared key. TOML has no None, so ``false`` does that."""
    entry = OPTIONS.get(key)
    if entry is None:
        return value is False and key == "table_file"
    return value is False and entry.kind is not SWITCH and not entry.repeats


def _names_an_analysis(key: str, value: str, entries: Sequence[Entry], position: int) -> bool:
    """Return whether an argument names one earlier analysis. Refuse a later one, or several."""
    if key not in _MAY_NAME_ANALYSES:
        return False
    if value in (entry.name for entry in entries[:position]):
        command = next(entry.command for entry in entries if entry.name == value)
        if key == "model_file" and command.name in ("predict", "compare"):
            raise InputError(f"{option(key, value)}: `svmclass {command.name}` saves no model.")
        return True
    if value in (entry.name for entry in entries):
        raise InputError(f"{option(key, value)}: that analysis must come earlier in the file.")
    if variants := [entry.name for entry in entries if entry.table == value]:
        raise InputError(f"{option(key, value)} is several analyses. Name one: {listed(variants)}.")
    return False
