"""A request from what a Python caller gives: data frames, loaded models and earlier results."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from svmclass.errors import InputError
from svmclass.model.file import read_model
from svmclass.model.loaded import Model
from svmclass.model.provenance import MODEL_PROVENANCE
from svmclass.options.commands import Command, Task
from svmclass.run.frames import category_columns, cohort_table, joined_table
from svmclass.run.images import as_patterns
from svmclass.run.provenance import Request, request_again, result_files
from svmclass.run.results import Results


def python_request(
    command: Command, given: dict[str, Any], arguments: Mapping[str, Any], scratch: Path
) -> Request:
    """Return what a command's function was asked to do.

    The workflow reads files, so whatever was given in memory gets a file's name in ``scratch``.
    """
    if "run_json" in arguments:
        return request_again(as_path("run_json", arguments["run_json"]), command.parse(given))
    compared = [
        file
        for letter in "ab"
        if f"results_{letter}" in arguments
        for file in _files_of_run(letter, arguments[f"results_{letter}"], scratch)
    ]
    model_file = (
        _model_file(arguments["model_file"], scratch) if "model_file" in arguments else None
    )

    tables = []
    frames = {}
    for position, (name, table) in enumerate(_named_tables(given.get("table")), 1):
        file = table
        if isinstance(table, pd.DataFrame):
            file = scratch / f"table{position}.tsv"
            frames[file] = table
        tables.append(file if name is None else f"{name}={as_path('table', file)}")
    joins = _as_list(given.get("join"))
    joined_frames = {}
    for position, table in enumerate(joins):
        if isinstance(table, pd.DataFrame):
            joins[position] = scratch / f"join{position + 1}.tsv"
            joined_frames[joins[position]] = table
    files = {"table": tables, "join": joins}
    if "images" in given and "images" in command.names:
        given = given | {"images": as_patterns(given["images"], scratch)}
    options = command.parse(given | {name: paths for name, paths in files.items() if paths})

    cohort = arguments.get("table_file")
    used = _columns_of(model_file) if model_file else []
    categories = [
        name
        for frame in frames.values()
        for name in category_columns(frame, options, is_cohort=False)
    ]
    read = [joined_table(frame, file, cohort, options, used) for file, frame in frames.items()]
    for file, frame in joined_frames.items():
        # Like the cohort's own, its columns are features only if they are named.
        categories += category_columns(frame, options, is_cohort=True)
        read.append(joined_table(frame, file, cohort, options, used, keyword="join"))
    if isinstance(cohort, pd.DataFrame):
        categories += category_columns(cohort, options, is_cohort=True)
        read.append(cohort_table(cohort, scratch / "cohort.tsv", options, used))
        cohort = read[-1].path
    elif cohort is not None or command.task in (Task.TRAIN, Task.CHECK):
        cohort = as_path("table_file", cohort)

    saved = {path for path in scratch.iterdir() if path.name != MODEL_PROVENANCE}
    return Request(
        command.name,
        replace(options, categorical=(*options.categorical, *categories)),
        cohort,
        model_file,
        copies=tuple(sorted(saved | {table.path for table in read})),
        compared=tuple(compared),
        frames=tuple(read),
    )


def _as_list(given: Any) -> list[Any]:
    if given is None:
        return []
    return list(given) if isinstance(given, list | tuple) else [given]


def _named_tables(given: Any) -> list[tuple[object, Any]]:
    """Return each of the tables in ``table=``, after its name or None."""
    if isinstance(given, Mapping):
        return list(given.items())
    return [(None, table) for table in _as_list(given)]


def _files_of_run(letter: str, run: Any, scratch: Path) -> Sequence[Path]:
    if isinstance(run, Results):
        return run._files(scratch / letter)
    return result_files(as_path(f"results_{letter}", run))


def _model_file(model: Any, scratch: Path) -> Path:
    if isinstance(model, Results):
        model = model.model
    if isinstance(model, Model):
        return model._file(scratch / "model.npz")
    return as_path("model_file", model)


def as_path(name: str, given: Any) -> Path:
    """Return the path that was given for the argument ``name``, or refuse anything else."""
    if not isinstance(given, str | PathLike):
        others = {
            "table": "a data frame or ",
            "model": "a model, results or ",
            "results": "results or ",
        }
        wanted = others.get(name.partition("_")[0], "")
        raise InputError(f"{name} cannot be a {type(given).__name__}. Give {wanted}a path.")
    return Path(given).expanduser()


def _columns_of(model_file: Path) -> list[str]:
    model = read_model(model_file, with_scans=False)
    needed = filter(None, (model.table.summary if model.table else None, model.needed_confounds))
    outcome = filter(None, (model.label.label, model.label.time))
    conditions = model.mix.conditions if model.mix else ()
    return [*outcome, *conditions, *(name for columns in needed for name in columns.names)]
