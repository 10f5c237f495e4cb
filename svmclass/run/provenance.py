"""What a run was asked to do, and ``run.json``, from which it can be asked again."""

import os
import platform
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from svmclass import __version__
from svmclass.analyses.inputs.read import Inputs
from svmclass.errors import InputError
from svmclass.io.codec import from_tree
from svmclass.io.imaging.files import files_of
from svmclass.io.paths import unreadable
from svmclass.io.result_files import RECORD, plain, read_json
from svmclass.io.stamps import sha256_of
from svmclass.io.tables.frames import read_copy
from svmclass.io.tables.table import Table
from svmclass.options.catalogue import OPTIONS, Options, names_in
from svmclass.options.commands import COMMANDS, Command, Task
from svmclass.options.spelling import check_names
from svmclass.run.folder import COPIES
from svmclass.threads import in_threads

_LIBRARIES = ("nibabel", "nipype", "numba", "numpy", "pandas", "scikit-learn", "scipy")


@dataclass(frozen=True)
class Request:
    """A command with its arguments and options, from the terminal, Python or a ``run.json``."""

    command: str
    options: Options
    table_file: Path | None = None
    model_file: Path | None = None
    directory: Path = field(default_factory=Path.cwd)  # where the inputs' relative paths start
    copies: tuple[Path, ...] = ()  # inputs that exist nowhere else, and are kept with the results
    repeats: "Record | None" = None
    compared: tuple[Path, ...] = ()  # the predictions and metrics of one run, then of another
    frames: tuple[Table, ...] = ()  # data frames, each standing for one of the copies

    @property
    def kept(self) -> dict[str, Path]:
        """The inputs that exist nowhere else, by the names that they get in the results folder."""
        return {f"{COPIES}/{path.name}": path for path in self.copies}

    def recorded(self, value: Any) -> Any:
        """Return an option's value as it is to be written in ``run.json``.

        An input that was given in memory is copied into the results folder, so its temporary path
        is replaced by the name of that copy, such as ``frames/cohort.tsv``.
        """
        if isinstance(value, tuple):
            return [self.recorded(item) for item in value]
        return _substituted(value, {str(path): name for name, path in self.kept.items()})


def _substituted(value: Any, new_paths: Mapping[str, str]) -> Any:
    """Return an option's value with any listed path replaced, even one that follows ``NAME=``."""
    if not isinstance(value, str | Path):
        return value
    name, _, path = str(value).partition("=")
    if path in new_paths:
        return f"{name}={new_paths[path]}"
    return new_paths.get(str(value), value)


@dataclass(frozen=True)
class Record:
    """The part of ``run.json`` that describes the request. The folder adds the key ``outputs``."""

    command: str
    directory: str
    simulated: bool
    seed: int | None
    options: dict[str, Any]
    versions: dict[str, str]
    inputs: dict[str, str]  # each file's SHA-256
    changed_inputs: list[str] | None = None  # of a rerun
    frames: list[str] | None = None  # the inputs that are exact copies of data frames
    study: str | None = None  # the name of the study file that it is part of


def result_files(folder: Path) -> tuple[Path, Path]:
    """Return the paths of the predictions and the metrics in a results folder, or beside a file."""
    folder = folder.parent if folder.is_file() else folder
    return folder / "predictions.tsv", folder / "metrics.json"


def make_request(command: Command, options: Options, **paths: Path | None) -> Request:
    """Return what a command was asked to do, given a path for each of its arguments."""
    if run_json := paths.get("run_json"):
        return request_again(run_json, options)
    runs = filter(None, (paths.get("results_a"), paths.get("results_b")))
    compared = tuple(file for run in runs for file in result_files(run))
    return Request(
        command.name, options, paths.get("table_file"), paths.get("model_file"), compared=compared
    )


def input_files(inputs: Inputs, model_file: Path | None) -> list[Path]:
    """Return the absolute path of every file that a run reads."""
    scans = inputs.scans
    files = [
        *([model_file] if model_file else []),
        *inputs.read_files,
        *(file for files in scans.in_files for file in files),
        *scans.stack_files,
        *scans.mask_files,
        *inputs.atlas_files,
        *inputs.mesh_files,
        *map(Path, inputs.layout.side_files),
    ]
    return [part.absolute() for file in files for part in files_of(file) if part.is_file()]


def describe_run(request: Request, files: list[Path], simulated: bool) -> Record:
    """Return a request's record, with the hash of each input file and the libraries' versions."""
    given = {name: getattr(request.options, name) for name in COMMANDS[request.command].names}
    if request.compared:
        given["compared"] = request.compared
    elif COMMANDS[request.command].task not in (Task.BATCH, Task.SHOW):
        given["table_file"] = request.table_file
    if request.model_file:
        given["model_file"] = request.model_file
    for side in ("positive", "negative"):  # a list only for a class that pools several values
        if side in given and len(given[side]) < 2:
            given[side] = next(iter(given[side]), None)
    names = (str(request.recorded(file)) for file in files)
    record = Record(
        command=request.command,
        directory=str(request.directory),
        simulated=simulated,
        seed=given.get("seed"),
        options={name: request.recorded(given[name]) for name in sorted(given)},
        versions={"svmclass": __version__, "python": platform.python_version()}
        | {library: version(library) for library in _LIBRARIES},
        inputs=dict(zip(names, in_threads(sha256_of, files, request.options.jobs), strict=True)),
        frames=[request.recorded(table.path) for table in request.frames] or None,
    )
    if request.repeats is None:
        return record
    return replace(record, changed_inputs=_changes(request.repeats, record))


def finished(record: Record) -> dict[str, Any]:
    """Return the content of ``run.json``: the record, and the present time as ``finished``."""
    return {**plain(record), "finished": datetime.now(UTC).isoformat(timespec="seconds")}


def _changes(earlier: Record, now: Record) -> list[str]:
    """Return the inputs whose content differs between two runs, or that only one of them read."""
    if earlier.simulated:
        return []
    before = _relative_inputs(earlier)
    after = _relative_inputs(now)
    changes = []
    for name in before | after:
        if name not in before:
            changes.append(f"{name} (new)")
        elif name not in after:
            changes.append(f"{name} (no longer read)")
        elif before[name] != after[name]:
            changes.append(name)
    return changes


def _relative_inputs(record: Record) -> dict[str, str]:
    """Return the inputs' hashes by their places in the study's folder, which may have moved."""
    prefix = record.directory + os.sep
    return {name.removeprefix(prefix): digest for name, digest in record.inputs.items()}


def read_record(path: Path) -> Record:
    """Read the ``run.json`` of this or any earlier version."""
    try:
        record: Record = from_tree(read_json(path), Record)
        COMMANDS[record.command]
    except OSError as error:
        raise unreadable(path, error) from error
    except (ValueError, TypeError, LookupError, AttributeError) as error:
        raise InputError(f"{path} is not a run.json that this svmclass can repeat.") from error
    return record


def request_again(path: Path, running: Options) -> Request:
    """Return the request that a ``run.json`` records.

    The options on how to run, such as ``out`` and ``jobs``, are taken from ``running``.
    """
    path = (path / RECORD if path.is_dir() else path).absolute()
    record = read_record(path)
    if COMMANDS[record.command].task is Task.BATCH:
        raise InputError(
            f"{path} is of a whole study. Give {record.study} to `svmclass batch`, or repeat one "
            "analysis from its own folder."
        )
    if COMMANDS[record.command].task is Task.SHOW:
        raise InputError(f"{path} is of a report alone. Give the folder of the run itself.")
    copies = {name: path.parent / name for name in record.inputs if not Path(name).is_absolute()}

    def with_copies(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(with_copies, value))
        return _substituted(value, {name: str(path) for name, path in copies.items()})

    given = {name: with_copies(value) for name, value in record.options.items()}
    files = [
        Path(file) if (file := given.pop(name, None)) else None
        for name in ("table_file", "model_file")
    ]
    compared = tuple(map(Path, given.pop("compared", ())))
    given |= {name: getattr(running, name) for name in names_in("running")}
    # An option that this version lacks must not be dropped. The demo recorded some that it sets.
    check_names(given, OPTIONS)
    command = COMMANDS[record.command]
    # A record of version 0.1.0 has neither of these options, so they are set as that version ran.
    is_rebuilt = given.get("kernel") == "rbf" and (given.get("adjust") or given.get("harmonise"))
    given = {"class_weight": "none", "inner": "auto" if is_rebuilt else "loo"} | given
    options = command.parse({name: given[name] for name in command.names if name in given})
    directory = Path(record.directory) if Path(record.directory).is_dir() else Path.cwd()
    return Request(
        record.command,
        options,
        files[0],
        files[1],
        directory,
        (*copies.values(),),
        record,
        compared,
        tuple(read_copy(path.parent / name, options.na) for name in record.frames or ()),
    )
