"""Rough forecasts of time and memory, for a long run's notice and a cluster's job requests."""

from pathlib import Path
from typing import Any

from svmclass.cohort.read import Inputs
from svmclass.methods.base import Method, Workload
from svmclass.options.catalogue import Options
from svmclass.words import counted

_LONG_SECONDS = 60
_USUAL_REGIONS = 68
COMPARISON_GB = 2.0


def memory_gb(inputs: Inputs, options: Options, model_file: Path | None = None) -> float:
    """An upper bound: the libraries and maps, some n x n matrices a thread, and the model."""
    if model_file is not None:
        return 1.5 + 1e-9 * model_file.stat().st_size
    # Permutations keep each fold's harmonised kernel, and an RBF kernel's coordinates and axes.
    kept = 3 * _fold_count(inputs, options) * bool(options.harmonise and options.permutations)
    return (
        1.5
        + 8e-9
        * (12 + 8 * options.jobs + kept * bool(inputs.layout.slots))
        * len(inputs.labels) ** 2
    )


def _fold_count(inputs: Inputs, options: Options) -> int:
    assert options.cv is not None
    if inputs.folds:
        return len(set(inputs.folds))
    return (options.cv.folds or len(inputs.labels)) * options.cv.repeats


def forecast(
    method: Method[Any, Any], options: Options, inputs: Inputs, permutations: float
) -> str | None:
    """How long a long run will take. ``permutations`` is how many will run one after another."""
    layout, target = inputs.layout, inputs.cohort.label.target(inputs.labels)
    sizes = inputs.cohort.summary(target, None).sizes
    columns = len(layout.table.names) if layout.table else 0
    harmonised, harmonising = bool(options.harmonise), 0.0
    if harmonised:  # a value is taken to be four bytes of its file
        files = [
            *inputs.scans.stack_files,
            *(file for row in inputs.scans.in_files for file in row),
        ]
        values = sum(file.stat().st_size for file in files) / 4
        harmonising = values * (2.5e-8 + 2e-11 * target.size) * (1 + bool(permutations))
    # Besides the analysis itself: each mixture, and each part with every one of its permutations.
    sources = len({slot.source for slot in layout.slots}) + bool(columns)
    mixtures = 2 * sources + 1 if options.combine == "tuned" else 1
    parts = sources * (options.by_source + _USUAL_REGIONS * options.by_region)
    permutations *= 1 if inputs.confounds is None else 2  # the conditional test has its own

    def seconds(folds: int, is_loo: bool = False) -> float:
        adjusted = options.adjust or harmonised
        work = Workload(
            target.size, sizes, columns, bool(layout.slots), adjusted, folds, is_loo, harmonised
        )
        suited = method.suited_to(work.subjects, work.has_one_kernel, adjusted)
        fitting = mixtures * suited.seconds(work, permutations)
        fitting += parts * suited.seconds(work, options.permutations)
        return (fitting + folds * harmonising) / options.jobs

    expected = seconds(_fold_count(inputs, options), options.cv == "loo")
    if expected <= _LONG_SECONDS:
        return None
    message = f"Estimated time: roughly {_duration(expected)}."
    if options.cv == "loo":
        message += f" With --cv 10 in place of leave-one-out: {_duration(seconds(10))}."
    return message


def _duration(seconds: float) -> str:
    for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= 2 * length:
            return counted(round(seconds / length), unit)
    return counted(max(round(seconds), 1), "second")
