"""The commands as Python functions."""

import inspect
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeAlias, TypeVar

import pandas as pd

from svmclass.analyses.results import Checked
from svmclass.errors import InputError
from svmclass.model.loaded import Model
from svmclass.options.catalogue import OPTIONS
from svmclass.options.commands import COMMANDS
from svmclass.options.kinds import with_parameters
from svmclass.options.spelling import keyword, spelled_as
from svmclass.run.batch.results import StudyResults
from svmclass.run.batch.run import run_study_file
from svmclass.run.commands import ONE_AT_A_TIME, check_inputs, run_request
from svmclass.run.python_inputs import as_path, python_request
from svmclass.run.python_progress import PythonProgress
from svmclass.run.results import Results, load_results

__all__ = [
    "adapt",
    "batch",
    "check",
    "compare",
    "demo",
    "ensemble",
    "predict",
    "regress",
    "rerun",
    "rethreshold",
]

TableLike: TypeAlias = pd.DataFrame | str | PathLike[str]

ResultsLike: TypeAlias = Results | str | PathLike[str]
ModelLike: TypeAlias = Model | ResultsLike


Function = TypeVar("Function", bound=Callable[..., Any])


def _with_options(function: Function) -> Function:
    """Show a command's options in its function's signature and docstring, for `help`."""
    command = COMMANDS[function.__name__]
    signature = inspect.signature(function)
    *positional, _ = signature.parameters.values()
    names = [name for name in command.names if name not in signature.parameters]
    keywords = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=command.default(name))
        for name in names
    ]
    vars(function)["__signature__"] = signature.replace(parameters=[*positional, *keywords])

    entries = [f"{one.name} : {one.python_type}\n    {one.help}" for one in command.arguments]
    entries += [OPTIONS[name].as_parameter(name) for name in names]
    function.__doc__ = with_parameters(function, entries)
    return function


@_with_options
def rethreshold(table_file: TableLike, **options: Any) -> Results:
    """Cross-validate an SVM that balances sensitivity and specificity.

    For three or more classes, give ``classes`` in place of ``positive``. ``table`` takes data
    frames too. Without ``out``, no file is kept.

    Returns
    -------
    Results
        The held-out predictions, their metrics, and the model that was fitted on everyone.
    """
    return _run("rethreshold", options, table_file=table_file)


@_with_options
def ensemble(table_file: TableLike, **options: Any) -> Results:
    """Cross-validate a balanced SVM ensemble that gives risks.

    ``table`` takes data frames too. Without ``out``, no file is kept.

    Returns
    -------
    Results
        The held-out predictions, their metrics, and the model that was fitted on everyone.
    """
    return _run("ensemble", options, table_file=table_file)


@_with_options
def regress(table_file: TableLike, **options: Any) -> Results:
    """Cross-validate a least-squares SVM that predicts the number ``target``.

    ``table`` takes data frames too. Without ``out``, no file is kept.

    Returns
    -------
    Results
        The held-out predictions, their metrics, and the model that was fitted on everyone.
    """
    return _run("regress", options, table_file=table_file)


@_with_options
def predict(model_file: ModelLike, table_file: TableLike | None = None, **options: Any) -> Results:
    """Score new subjects with a saved model, and validate it if they have labels.

    Returns
    -------
    Results
        The subjects' predictions and, if they have labels, the model's metrics on them.
    """
    return _run("predict", options, model_file=model_file, table_file=table_file)


@_with_options
def adapt(model_file: ModelLike, table_file: TableLike, **options: Any) -> Results:
    """Adapt a model to a new site or centre, and score its subjects.

    A harmonised model learns a new site by matching its subjects to training subjects of the same
    class or value: all who have a label, or those of ``reference``. Labels also recalibrate any
    model's risks.

    Returns
    -------
    Results
        The subjects' predictions and metrics. Its ``model`` is the new model.
    """
    return _run("adapt", options, model_file=model_file, table_file=table_file)


@_with_options
def compare(results_a: ResultsLike, results_b: ResultsLike, **options: Any) -> Results:
    """Test the difference between two runs on the same subjects and folds.

    Returns
    -------
    Results
        Both runs' predictions. ``metrics.difference`` holds A minus B, with p-values.
    """
    return _run("compare", options, results_a=results_a, results_b=results_b)


@_with_options
def rerun(run_json: str | PathLike[str], **options: Any) -> Results:
    """Repeat the analysis of a ``run.json``, and warn of any inputs that have changed.

    Returns
    -------
    Results
        What the recorded command returns.
    """
    return _run("rerun", options, run_json=run_json)


@_with_options
def batch(study_file: str | PathLike[str], **options: Any) -> StudyResults:
    """Run the analyses of a study file, and correct their p-values together.

    With ``out``, a second call does only what is new or changed. An analysis that fails raises no
    error, but gives a warning and is listed in ``failures``.

    Returns
    -------
    StudyResults
        The ``summary``, and each analysis's `Results` by its name.
    """
    with _in_scratch() as scratch:
        running = COMMANDS["batch"].parse(options)
        progress = PythonProgress(running.quiet)
        out = running.out or scratch / "out"
        unkept = {} if running.out else {"out": out, "no_report": True}
        summary = run_study_file(as_path("study_file", study_file), options | unkept, progress)
        names = [row.analysis for row in summary.rows if not row.failure]
        results = {name: _opened(out / name, is_kept=not unkept) for name in names}
    for warning in progress.warnings:
        warnings.warn(warning, stacklevel=2)
    return StudyResults(summary, results, running.out and running.out.absolute())


@_with_options
def demo(out: str | PathLike[str] | None = None, **options: Any) -> Results:
    """Analyse a simulated cohort: 11 v 23 subjects, 327,684 features.

    Returns
    -------
    Results
        The held-out predictions, their metrics, and the model that was fitted on everyone.
    """
    return _run("demo", {"out": out, **options})


@_with_options
def check(table_file: TableLike, **options: Any) -> Checked:
    """Audit the inputs, and fit nothing.

    Returns
    -------
    Checked
        The ``cohort``, the count of each source's ``features``, and the ``notes`` and ``warnings``.
    """
    with _in_scratch() as scratch:
        request = python_request(COMMANDS["check"], options, {"table_file": table_file}, scratch)
        return check_inputs(request, PythonProgress(request.options.quiet))


@contextmanager
def _in_scratch() -> Iterator[Path]:
    """Yield a scratch folder for one function's run. Messages name keywords inside the block."""
    with ONE_AT_A_TIME, spelled_as(keyword), TemporaryDirectory(prefix="svmclass-") as name:
        try:
            yield Path(name).resolve()
        except InputError as error:
            raise type(error)(*error.faults) from None  # the fault is the input's, not the code's


def _opened(folder: Path, is_kept: bool) -> Results:
    """Return the results that a run has just written, read whole if their folder is to go."""
    # The run has already said whatever opening its model would.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        results = load_results(folder)
        if not is_kept:
            results._let_go_of_folder()
    return results


def _run(command: str, given: dict[str, Any], **arguments: Any) -> Results:
    """Run a command that writes results, in a scratch folder unless ``out`` is given."""
    with _in_scratch() as scratch:
        request = python_request(COMMANDS[command], given, arguments, scratch)
        options = request.options
        progress = PythonProgress(request.options.quiet)
        if options.out is None:
            request = replace(
                request, options=replace(options, out=scratch / "out", no_report=True)
            )
        run_request(request, progress)
        results = _opened(options.out or scratch / "out", is_kept=options.out is not None)
    results.warnings = progress.warnings
    for warning in progress.warnings:
        warnings.warn(warning, stacklevel=3)
    return results
