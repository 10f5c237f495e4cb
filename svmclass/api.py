"""The commands as Python functions."""

import inspect
import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeAlias, TypeVar

import pandas as pd

from svmclass.errors import InputError, RunError
from svmclass.execution.commands import ONE_AT_A_TIME, check_inputs, run_request
from svmclass.execution.frames import category_columns, cohort_table, feature_table
from svmclass.execution.progress import Progress
from svmclass.execution.provenance import Request, request_again, result_files
from svmclass.execution.results import Results, load_results
from svmclass.io.model_file import read_model
from svmclass.io.model_provenance import MODEL_PROVENANCE
from svmclass.methods import METHODS
from svmclass.options import COMMANDS, OPTIONS, Options
from svmclass.results.files import Checked
from svmclass.study.model import Model

TableLike: TypeAlias = pd.DataFrame | str | PathLike[str]
Function = TypeVar("Function", bound=Callable[..., Any])


class _PythonProgress(Progress):
    """Warnings are Python's, and the rest goes to the logger ``svmclass``."""

    def __init__(self, options: Options) -> None:
        super().__init__(options.quiet)
        self.options, self.log = options, logging.getLogger("svmclass")
        self.warnings: list[str] = []

    def show(self, text: str, is_warning: bool) -> None:
        if is_warning:  # raised afterwards: as errors, they would pass for a step's own
            self.warnings.append(self.options.as_keywords(text))
        else:
            self.log.info("%s", self.options.as_keywords(text))

    def announce(self, estimate: str) -> None:
        if not self.quiet:
            self.log.warning("%s", self.options.as_keywords(estimate))


def _with_options(function: Function) -> Function:
    """Shows the command's options in the signature and the docstring, for a notebook's help."""
    command, signature = COMMANDS[function.__name__], inspect.signature(function)
    keywords = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=command.default(name))
        for name in command.names
        if name not in signature.parameters
    ]
    fixed = list(signature.parameters.values())[:-1]
    vars(function)["__signature__"] = signature.replace(parameters=[*fixed, *keywords])
    lines = (
        f"{name} : {OPTIONS[name].kind.wanted}{', or a list' * OPTIONS[name].repeats}\n    "
        f"{OPTIONS[name].help}"
        for name in command.names
    )
    function.__doc__ = "\n".join(
        [inspect.getdoc(function) or "", "", "Parameters", "----------", *lines]
    )
    return function


@_with_options
def rethreshold(table_file: TableLike, **options: Any) -> Results:
    """Cross-validate an SVM that balances sensitivity and specificity, or several ``classes``.

    ``table_file`` and ``table`` take data frames or paths. Without ``out``, no file is kept.
    """
    return _run(lambda scratch: _request("rethreshold", options, scratch, table_file))


@_with_options
def ensemble(table_file: TableLike, **options: Any) -> Results:
    """Cross-validate a balanced SVM ensemble that gives risks.

    ``table_file`` and ``table`` take data frames or paths. Without ``out``, no file is kept.
    """
    return _run(lambda scratch: _request("ensemble", options, scratch, table_file))


@_with_options
def regress(table_file: TableLike, **options: Any) -> Results:
    """Cross-validate a least-squares SVM that predicts the number ``target``.

    ``table_file`` and ``table`` take data frames or paths. Without ``out``, no file is kept.
    """
    return _run(lambda scratch: _request("regress", options, scratch, table_file))


@_with_options
def predict(
    model_file: Model | Results | str | PathLike[str],
    table_file: TableLike | None = None,
    **options: Any,
) -> Results:
    """Score new subjects with a model, or with that of some results, and validate it on labels."""
    return _run(lambda scratch: _with_model("predict", options, scratch, table_file, model_file))


@_with_options
def adapt(
    model_file: Model | Results | str | PathLike[str], table_file: TableLike, **options: Any
) -> Results:
    """Adapt a model to a new site or centre, and score its subjects.

    A harmonised model learns a new site by matching its subjects to training subjects of the same
    class or value: all who have a label, or those of ``reference``. Labels also recalibrate any
    model's risks. The new model is the results' ``model``.
    """
    return _run(lambda scratch: _with_model("adapt", options, scratch, table_file, model_file))


@_with_options
def compare(
    results_a: Results | str | PathLike[str],
    results_b: Results | str | PathLike[str],
    **options: Any,
) -> Results:
    """Test A against B, two runs or their folders: see ``metrics.difference`` in the results."""

    def request(scratch: Path) -> Request:
        files = [
            file
            for name, run in (("a", results_a), ("b", results_b))
            for file in (
                run._files(scratch / name)
                if isinstance(run, Results)
                else result_files(_as_path(f"results_{name}", run))
            )
        ]
        return replace(_request("compare", options, scratch), compared=tuple(files))

    return _run(request)


@_with_options
def rerun(run_json: str | PathLike[str], **options: Any) -> Results:
    """Repeat the analysis of a ``run.json``, with a warning of any inputs that have changed."""
    return _run(
        lambda _: request_again(_as_path("run_json", run_json), COMMANDS["rerun"].parse(options))
    )


@_with_options
def demo(out: str | PathLike[str] | None = None, **options: Any) -> Results:
    """Analyse a simulated cohort: 11 v 23 subjects, 327,684 features."""
    return _run(lambda scratch: _request("demo", {"out": out, **options}, scratch))


@_with_options
def check(table_file: TableLike, **options: Any) -> Checked:
    """Audit the inputs, and fit nothing. Returns the counts, ``notes`` and ``warnings``."""
    with _prepared(lambda scratch: _request("check", options, scratch, table_file)) as (request, _):
        checked, spelled = (
            check_inputs(request, _PythonProgress(request.options)),
            request.options.as_keywords,
        )
    return replace(
        checked, notes=(*map(spelled, checked.notes),), warnings=(*map(spelled, checked.warnings),)
    )


def _as_path(name: str, given: Any) -> Path:
    if not isinstance(given, str | PathLike):
        others = {
            "table": "a data frame or ",
            "model": "a model, results or ",
            "results": "results or ",
        }
        wanted = others.get(name.partition("_")[0], "")
        raise InputError(f"{name} cannot be a {type(given).__name__}. Give {wanted}a path.")
    return Path(given).expanduser()


def _request(
    command: str,
    given: dict[str, Any],
    scratch: Path,
    cohort: Any = None,
    model_file: Path | None = None,
) -> Request:
    tables = given.get("table")
    tables = (
        list(tables) if isinstance(tables, list | tuple) else [] if tables is None else [tables]
    )
    frames = {
        scratch / f"table{k + 1}.tsv": one
        for k, one in enumerate(tables)
        if isinstance(one, pd.DataFrame)
    }
    paths = [
        scratch / f"table{k + 1}.tsv" if isinstance(one, pd.DataFrame) else one
        for k, one in enumerate(tables)
    ]
    options = COMMANDS[command].parse(given | {"table": paths} if paths else given)
    used = _columns_of(model_file) if model_file else []
    categories = [
        name
        for frame in frames.values()
        for name in category_columns(frame, options, is_cohort=False)
    ]
    read = [feature_table(frame, file, cohort, options, used) for file, frame in frames.items()]
    if isinstance(cohort, pd.DataFrame):
        categories += category_columns(cohort, options, is_cohort=True)
        read.append(cohort_table(cohort, scratch / "cohort.tsv", options, used))
        cohort = read[-1].path
    elif cohort is not None or command in (*METHODS, "check"):
        cohort = _as_path("table_file", cohort)
    options = replace(options, categorical=(*options.categorical, *categories))
    saved = {path for path in scratch.iterdir() if path.name != MODEL_PROVENANCE}
    copies = tuple(sorted({*saved, *(table.path for table in read)}))
    return Request(command, options, cohort, model_file, copies=copies, frames=tuple(read))


def _with_model(
    command: str, given: dict[str, Any], scratch: Path, cohort: Any, model: Any
) -> Request:
    model = model.model if isinstance(model, Results) else model
    if isinstance(model, Model):
        model = model._file(scratch / "model.npz")
    return _request(command, given, scratch, cohort, _as_path("model_file", model))


def _columns_of(model_file: Path) -> list[str]:
    model = read_model(model_file, with_scans=False)
    needed = filter(None, (model.table.summary if model.table else None, model.needed_confounds))
    outcome = filter(None, (model.label.label, model.label.time))
    conditions = model.mix.conditions if model.mix else ()
    return [*outcome, *conditions, *(name for columns in needed for name in columns.names)]


@contextmanager
def _prepared(make: Callable[[Path], Request]) -> Iterator[tuple[Request, Path]]:
    """The request and a scratch folder. Faults come out as a Python caller would write them."""
    with ONE_AT_A_TIME, TemporaryDirectory(prefix="svmclass-") as name:
        options, scratch = Options(), Path(name).resolve()
        try:
            request = make(scratch)
            options = request.options
            yield request, scratch
        except InputError as error:
            raise options.for_python(error) from None
        except RunError as error:
            raise RunError(options.as_keywords(str(error))) from error.__cause__


def _run(make: Callable[[Path], Request]) -> Results:
    with _prepared(make) as (request, scratch):
        options, progress = request.options, _PythonProgress(request.options)
        if options.out is None:
            request = replace(
                request, options=replace(options, out=scratch / "out", no_report=True)
            )
        run_request(request, progress)
        # The run has already said whatever opening its model would.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            results = load_results(options.out or scratch / "out")
            if options.out is None:
                _ = results.model  # read before the folder goes
                results.folder = None
    results.warnings = progress.warnings
    for warning in progress.warnings:
        warnings.warn(warning, stacklevel=3)
    return results
