"""Rough forecasts of time and memory, for a long run's notice and a cluster's job requests."""

from pathlib import Path
from typing import Any

import numpy as np

from svmclass.cohort.read import Inputs
from svmclass.methods.base import Method, Workload
from svmclass.options.catalogue import Options
from svmclass.words import counted

_LONG_SECONDS = 60


def memory_gb(inputs: Inputs, threads: int, model_file: Path | None = None) -> float:
    """An upper bound: the libraries and maps, some n x n matrices a thread, and the model."""
    if model_file is not None:
        return 1.5 + 1e-9 * model_file.stat().st_size
    return 1.5 + 8e-9 * (12 + 8 * threads) * len(inputs.labels) ** 2


def forecast(
    method: Method[Any, Any], options: Options, inputs: Inputs, permutations: float
) -> str | None:
    """How long a long run will take. ``permutations`` is how many will run one after another."""
    layout, target, cv = inputs.layout, inputs.cohort.label.target(inputs.labels), options.cv
    assert cv is not None

    def seconds(folds: int) -> float:
        smallest, columns = (
            int(np.bincount(target.strata).min()),
            len(layout.table.names) if layout.table else 0,
        )
        work = Workload(target.size, smallest, columns, bool(layout.slots), options.adjust, folds)
        return method.seconds(work, permutations) / options.jobs

    expected = seconds(
        len(set(inputs.folds)) if inputs.folds else (cv.folds or target.size) * cv.repeats
    )
    if expected <= _LONG_SECONDS:
        return None
    message = f"Estimated time: roughly {_duration(expected)}."
    if cv == "loo":
        message += f" With --cv 10 in place of leave-one-out: {_duration(seconds(10))}."
    return message


def _duration(seconds: float) -> str:
    for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= 2 * length:
            return counted(round(seconds / length), unit)
    return counted(max(round(seconds), 1), "second")
