"""The paired difference between two runs on the same subjects and folds."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from svmclass.analyses.performance.files import ResultFiles
from svmclass.analyses.results import read_outputs
from svmclass.errors import Faults, InputError
from svmclass.io.result_files import as_numbers, write_tsv
from svmclass.stats.figures import Figures
from svmclass.stats.metrics.intervals import Estimate, Sampling
from svmclass.svm.fitting.subsets import numbered
from svmclass.targets.comparison import Compared, Comparison
from svmclass.targets.outputs import FOLLOW_UP_COLUMNS, Outputs
from svmclass.targets.result import Result
from svmclass.targets.settings import CrossValidationSettings
from svmclass.targets.wording import scheme_name
from svmclass.words import counted, listed, quoted


def compare_runs(
    a_predictions_file: Path,
    a_metrics_file: Path,
    b_predictions_file: Path,
    b_metrics_file: Path,
    folder: Path,
) -> ResultFiles:
    """Write both runs' scores side by side, and A less B."""
    a = read_outputs(a_predictions_file, a_metrics_file)
    b = _in_order_of(a, read_outputs(b_predictions_file, b_metrics_file))
    Faults([*_label_faults(a, b), *_fold_faults(a, b)]).raise_any()
    groups, outcome = _groups(a, b), a.outcome
    design, folds = a.result.cross_validation, None
    if design and design.cv != "loo":
        folds = np.unique(a.column("fold")).size
    if any(run.result.cross_validation and run.result.cross_validation.cv.column for run in (a, b)):
        outcome = replace(outcome, sites=a.sites)
    elif "site" in b.predictions:  # it was matched to some of them by their labels
        outcome = replace(outcome, sites=b.sites)
    sampling = Sampling(groups, cross_validated=design is not None, folds=folds)
    # Measured again, since earlier versions had other intervals, and compared across sites.
    first, second = (
        Compared(
            _name(file),
            outcome.metrics(run.scores, sampling),
            run.result.analysis,
            _confound_adjusted(run.result),
        )
        for run, file in ((a, a_metrics_file), (b, b_metrics_file))
    )
    cohort = replace(a.result.cohort, groups=None if groups is None else np.unique(groups).size)
    cohort = cohort.with_groups(outcome, groups)
    comparison = Comparison(
        Figures(outcome.differences(a.scores, b.scores, sampling)),
        first,
        second,
        cohort,
        (*_warnings("A", a), *_warnings("B", b)),
        within_sites=outcome.sites is not None or None,
    )
    shared = ("subject", "label", "truth", "repeat", "fold", *FOLLOW_UP_COLUMNS)
    columns = {name: a.predictions[name] for name in shared if name in a.predictions}
    for name in filter(a.predictions.__contains__, ("score", "predicted")):
        columns |= {f"{name}_a": a.predictions[name], f"{name}_b": b.predictions[name]}
    numbers = {name: as_numbers(cells) for name, cells in columns.items() if name not in shared[:2]}
    if outcome.sites is not None:
        sites = np.full(a.ids.size, np.nan)
        sites[a.assessed] = outcome.sites
        numbers["compared_within"] = np.tile(sites, a.repeats)
    return ResultFiles(
        write_tsv(folder / "predictions.tsv", columns | numbers),
        comparison.write(folder / "metrics.json"),
    )


def _name(metrics_file: Path) -> str:
    return metrics_file.parent.name if metrics_file.name == "metrics.json" else ""


def _confound_adjusted(result: Result) -> Figures[Estimate]:
    estimate = result.confound_adjusted
    return Figures({result.outcome_type.confound_adjusted: estimate} if estimate else {})


def _in_order_of(a: Outputs[Any], b: Outputs[Any]) -> Outputs[Any]:
    """Refuses runs of different subjects."""
    ours, theirs = a.ids.tolist(), b.ids.tolist()
    only = {"A": set(ours) - set(theirs), "B": set(theirs) - set(ours)}
    if found := [f"only {run} has {listed(sorted(ids), 6)}" for run, ids in only.items() if ids]:
        raise InputError(
            f"The runs' subjects differ: {'; '.join(found)}. Run both on the same subjects, with "
            "--exclude or --where."
        )
    row = {subject: position for position, subject in enumerate(theirs)}
    rows = [repeat * len(row) + row[subject] for repeat in range(b.repeats) for subject in ours]
    cells = {name: [column[k] for k in rows] for name, column in b.predictions.items()}
    return replace(b, predictions=cells)


def _label_faults(a: Outputs[Any], b: Outputs[Any]) -> Iterator[str]:
    views = [a.text, b.text]
    lacking = [name for name, run in (("A", a), ("B", b)) if not run.result.cohort.is_testable]
    differ = (a.truth != b.truth) & ~(np.isnan(a.truth) & np.isnan(b.truth))
    differ |= a.assessed != b.assessed
    meanings = f"A predicts {views[0].title}, and B {views[1].title}"
    if type(a.result) is not type(b.result):
        yield f"The runs' targets differ: {meanings}."
    elif lacking:
        yield f"{' and '.join(lacking)} must have {views[0].needs}."
    elif differ.any():
        yield (
            f"The runs' labels differ for {counted(differ.sum(), 'subject')}: "
            f"{listed(a.ids[differ], 6)}. {meanings}. Run both with the same {views[0].options}."
        )


def _fold_faults(a: Outputs[Any], b: Outputs[Any]) -> Iterator[str]:
    designs = [run.result.cross_validation for run in (a, b)]
    if not any(designs):
        return
    if all(designs) and np.array_equal(_folds(a), _folds(b)):
        return
    if _differ_by_balancing(*designs):
        return
    ours, theirs = (
        "a saved model, with no folds"
        if design is None
        else scheme_name(design)
        + (f" by {quoted(design.group)}" if design.group else "")
        + (f" (seed {design.seed})" if design.cv.folds else "")
        for design in designs
    )
    how = f"A used {ours}, and B {theirs}"
    if ours == theirs:
        how = f"both used {ours}, but on tables with another order of rows, groups or sites"
    yield (
        f"The runs' folds differ: {how}. Run both on one table, with the same --cv, --group "
        "and --seed."
    )


def _differ_by_balancing(
    a: CrossValidationSettings | None, b: CrossValidationSettings | None
) -> bool:
    """Return whether the same k folds were asked for, but balanced over other sites or levels.

    Each subject is still held out as often from as many others, so the scores can be paired.
    """
    if a is None or b is None or not a.cv.folds:
        return False
    is_same_design = (a.cv, a.group, a.seed) == (b.cv, b.group, b.seed)
    return is_same_design and a.balanced_over != b.balanced_over


def _folds(run: Outputs[Any]) -> list[np.ndarray]:
    """Who left together, however the folds were numbered."""
    return [numbered(row, row.size) for row in run.column("fold")]


def _groups(a: Outputs[Any], b: Outputs[Any]) -> np.ndarray | None:
    """Of the labelled subjects. Either run may know them."""
    for run in (a, b):
        if "group" in run.predictions:
            return np.array(run.predictions["group"])[: run.ids.size][run.assessed]
    for name, run in (("A", a), ("B", b)):
        if run.result.cohort.groups:
            if run.result.cross_validation and run.result.cross_validation.cv == "loo":
                return _folds(run)[0]
            raise InputError(
                f"{name} had groups, which the version that ran it did not save. Repeat it with "
                "`svmclass rerun`, and compare that."
            )
    return None


def _warnings(name: str, run: Outputs[Any]) -> Iterator[str]:
    """What made a run's own figures doubtful does the same to a difference."""
    return (f"In {name}: {warning}" for warning in run.result.warnings)
