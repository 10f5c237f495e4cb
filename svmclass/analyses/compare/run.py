"""Measuring the paired difference between two runs on the same subjects and folds."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from svmclass.analyses.performance.files import ResultFiles
from svmclass.analyses.results import read_outputs
from svmclass.errors import Faults, InputError
from svmclass.io.result_files import as_numbers, write_tsv
from svmclass.options.spelling import option
from svmclass.stats.figures import Figures
from svmclass.stats.metrics.intervals import Estimate, Sampling
from svmclass.stats.outcome import Outcome
from svmclass.svm.fitting.subsets import numbered
from svmclass.targets.comparison import Compared, Comparison
from svmclass.targets.outputs import FOLLOW_UP_COLUMNS, Outputs
from svmclass.targets.result import Result
from svmclass.targets.schemes import scheme_name
from svmclass.targets.settings import CrossValidationSettings
from svmclass.words import counted, listed, quoted

# The columns of predictions.tsv that both runs have in common, and a comparison writes once.
_SHARED_TEXT_COLUMNS = ("subject", "label")
_SHARED_NUMERIC_COLUMNS = ("truth", "repeat", "fold", *FOLLOW_UP_COLUMNS)


def compare_runs(
    a_predictions_file: Path,
    a_metrics_file: Path,
    b_predictions_file: Path,
    b_metrics_file: Path,
    folder: Path,
) -> ResultFiles:
    """Write two runs' scores side by side, and the paired differences of their figures, A minus B.

    Runs whose subjects, labels or folds differ are refused.

    Parameters
    ----------
    a_predictions_file, a_metrics_file : Path
        The ``predictions.tsv`` and ``metrics.json`` of run A.
    b_predictions_file, b_metrics_file : Path
        The ``predictions.tsv`` and ``metrics.json`` of run B.
    folder : Path
        Where to write the comparison's own two files.

    Returns
    -------
    ResultFiles
    """
    a = read_outputs(a_predictions_file, a_metrics_file)
    b = _in_order_of(a, read_outputs(b_predictions_file, b_metrics_file))
    Faults([*_label_faults(a, b), *_fold_faults(a, b)]).raise_any()

    groups = _groups(a, b)
    outcome = _shared_outcome(a, b)
    sampling = _sampling(a, groups)
    first = _measure_again(a, a_metrics_file, outcome, sampling)
    second = _measure_again(b, b_metrics_file, outcome, sampling)
    cohort = replace(a.result.cohort, groups=None if groups is None else np.unique(groups).size)
    comparison = Comparison(
        Figures(outcome.differences(a.scores, b.scores, sampling)),
        first,
        second,
        cohort.with_groups(outcome, groups),
        (*_warnings("A", a), *_warnings("B", b)),
        within_sites=None if outcome.sites is None else True,
    )
    return ResultFiles(
        write_tsv(folder / "predictions.tsv", _side_by_side(a, b, outcome)),
        comparison.write(folder / "metrics.json"),
    )


def _shared_outcome(a: Outputs[Any], b: Outputs[Any]) -> Outcome:
    """Return the runs' outcome, with sites if either must be compared only within its sites."""
    settings = (a.result.cross_validation, b.result.cross_validation)
    if any(run_settings and run_settings.cv.column for run_settings in settings):
        return replace(a.outcome, sites=a.sites)
    if "site" in b.predictions:  # B's model was matched to some of the sites by their labels.
        return replace(a.outcome, sites=b.sites)
    return a.outcome


def _sampling(run: Outputs[Any], groups: np.ndarray | None) -> Sampling:
    """Return the groups and folds that the intervals of a run's figures must allow for."""
    settings = run.result.cross_validation
    n_folds = None
    if settings and settings.cv != "loo":
        n_folds = np.unique(run.column("fold")).size
    return Sampling(groups, cross_validated=settings is not None, folds=n_folds)


def _measure_again(
    run: Outputs[Any], metrics_file: Path, outcome: Outcome, sampling: Sampling
) -> Compared:
    """Return one run's side of the comparison, with its figures computed afresh from its scores.

    The stored figures may be of an earlier version, which had other intervals and compared subjects
    across sites.
    """
    name = metrics_file.parent.name if metrics_file.name == "metrics.json" else ""
    metrics = outcome.metrics(run.scores, sampling)
    return Compared(name, metrics, run.result.analysis, _confound_adjusted(run.result))


def _confound_adjusted(result: Result) -> Figures[Estimate]:
    """Return a result's confound-adjusted figure under its name, or no figures if it has none."""
    estimate = result.confound_adjusted
    return Figures({result.outcome_type.confound_adjusted: estimate} if estimate else {})


def _side_by_side(a: Outputs[Any], b: Outputs[Any], outcome: Outcome) -> dict[str, Any]:
    """Return the columns of the comparison's ``predictions.tsv``, with both runs' scores."""
    columns: dict[str, Any] = {}
    for name in _SHARED_TEXT_COLUMNS:
        if name in a.predictions:
            columns[name] = a.predictions[name]
    for name in _SHARED_NUMERIC_COLUMNS:
        if name in a.predictions:
            columns[name] = as_numbers(a.predictions[name])
    for name in ("score", "predicted"):
        if name in a.predictions:
            columns[f"{name}_a"] = as_numbers(a.predictions[name])
            columns[f"{name}_b"] = as_numbers(b.predictions[name])
    if outcome.sites is not None:
        sites = np.full(a.ids.size, np.nan)
        sites[a.assessed] = outcome.sites
        columns["compared_within"] = np.tile(sites, a.repeats)
    return columns


def _in_order_of(a: Outputs[Any], b: Outputs[Any]) -> Outputs[Any]:
    """Return run B with its rows in the order of run A's. Refuse runs of different subjects."""
    a_ids = a.ids.tolist()
    b_ids = b.ids.tolist()
    unshared = {"A": set(a_ids) - set(b_ids), "B": set(b_ids) - set(a_ids)}
    clauses = [f"only {run} has {listed(sorted(ids), 6)}" for run, ids in unshared.items() if ids]
    if clauses:
        raise InputError(
            f"The runs' subjects differ: {'; '.join(clauses)}. Run both on the same subjects, with "
            f"{option('exclude')} or {option('where')}."
        )
    row_of = {subject: row for row, subject in enumerate(b_ids)}
    rows = [
        repeat * len(row_of) + row_of[subject] for repeat in range(b.repeats) for subject in a_ids
    ]
    cells = {name: [column[row] for row in rows] for name, column in b.predictions.items()}
    return replace(b, predictions=cells)


def _label_faults(a: Outputs[Any], b: Outputs[Any]) -> Iterator[str]:
    """Yield an error message if the runs' targets or labels differ, or either lacks labels."""
    untestable = [name for name, run in (("A", a), ("B", b)) if not run.result.cohort.is_testable]
    differ = (a.truth != b.truth) & ~(np.isnan(a.truth) & np.isnan(b.truth))
    differ |= a.assessed != b.assessed
    meanings = f"A predicts {a.text.words.title}, and B {b.text.words.title}"
    if type(a.result) is not type(b.result):
        yield f"The runs' targets differ: {meanings}."
    elif untestable:
        yield f"{' and '.join(untestable)} must have {a.text.words.needed_to_compare}."
    elif differ.any():
        yield (
            f"The runs' labels differ for {counted(differ.sum(), 'subject')}: "
            f"{listed(a.ids[differ], 6)}. {meanings}. Run both with the same "
            f"{a.text.words.defining_options}."
        )


def _fold_faults(a: Outputs[Any], b: Outputs[Any]) -> Iterator[str]:
    """Yield an error message if the runs' folds differ so that their scores cannot be paired."""
    a_settings = a.result.cross_validation
    b_settings = b.result.cross_validation
    if a_settings is None and b_settings is None:
        return
    if a_settings and b_settings:
        has_same_folds = np.array_equal(_folds(a), _folds(b))
        if has_same_folds or _differ_by_balancing(a_settings, b_settings):
            return

    a_folds = _describe_folds(a_settings)
    b_folds = _describe_folds(b_settings)
    if a_folds == b_folds:
        how = f"both used {a_folds}, but on tables with another order of rows, groups or sites"
    else:
        how = f"A used {a_folds}, and B {b_folds}"
    yield (
        f"The runs' folds differ: {how}. Run both on one table, with the same {option('cv')}, "
        f"{option('group')} and {option('seed')}."
    )


def _describe_folds(settings: CrossValidationSettings | None) -> str:
    """Return a run's scheme, grouping and seed in words. None stands for a saved model's run."""
    if settings is None:
        return "a saved model, with no folds"
    words = scheme_name(settings)
    if settings.group:
        words += f" by {quoted(settings.group)}"
    if settings.cv.folds:
        words += f" (seed {settings.seed})"
    return words


def _differ_by_balancing(a: CrossValidationSettings, b: CrossValidationSettings) -> bool:
    """Return whether two runs asked for the same k folds, but balanced them over other columns.

    Each subject is still held out as often from as many others, so the scores can be paired.
    """
    if not a.cv.folds:
        return False
    is_same_scheme = (a.cv, a.group, a.seed) == (b.cv, b.group, b.seed)
    return is_same_scheme and a.balanced_over != b.balanced_over


def _folds(run: Outputs[Any]) -> list[np.ndarray]:
    """Return each subject's fold in each repeat, renumbered so that equal partitions are equal."""
    return [numbered(row, row.size) for row in run.column("fold")]


def _groups(a: Outputs[Any], b: Outputs[Any]) -> np.ndarray | None:
    """Return each assessed subject's group from whichever run has them, or None if neither does."""
    for run in (a, b):
        if "group" in run.predictions:
            return np.array(run.predictions["group"])[: run.ids.size][run.assessed]
    for name, run in (("A", a), ("B", b)):
        if run.result.cohort.groups:
            if run.result.cross_validation and run.result.cross_validation.cv == "loo":
                return _folds(run)[0]  # Each fold left out one group.
            raise InputError(
                f"{name} had groups, which the version that ran it did not save. Repeat it with "
                "`svmclass rerun`, and compare that."
            )
    return None


def _warnings(name: str, run: Outputs[Any]) -> Iterator[str]:
    """Yield a run's warnings under its ``name``, since they cast doubt on a difference too."""
    return (f"In {name}: {warning}" for warning in run.result.warnings)
