"""Rough forecasts of time and memory, for warnings and for a cluster's job requests."""

import re
from pathlib import Path

from svmclass.cohort.read import Inputs
from svmclass.options import Settings
from svmclass.selection.ranking import SUBSETS


def memory_gb(inputs: Inputs, threads: int, model_file: Path | None = None) -> float:
    """An upper bound: the libraries and maps, some n x n matrices a thread, and the model."""
    if model_file is not None:
        return 1.5 + 1e-9 * model_file.stat().st_size
    return 1.5 + 8e-9 * (12 + 8 * threads) * len(inputs.labels) ** 2


def seconds(settings: Settings, inputs: Inputs) -> float:
    """One cross-validation on one core, to within a factor of a few."""
    n, minority = len(inputs.labels), min(inputs.labels.count(0), inputs.labels.count(1))
    n_columns = len(inputs.layout.table.names) if inputs.layout.table else 0
    has_images, leaves_one_out = bool(inputs.layout.slots), settings.cv.lower() == "loo"
    design = re.fullmatch(r"(\d+)(?:x(\d+))?", settings.cv)
    folds = n if leaves_one_out else int(design[1]) * int(design[2] or 1) if design else 5
    if settings.method == "ensemble":
        size = 2 * minority
        fit = 3e-4 + 3e-10 * size**3
        ranks = n_columns and not has_images and not settings.no_selection
        candidates = SUBSETS * (n_columns + 10) * min(settings.features_per_subset, 4) * bool(ranks)
        folds += 10 * settings.size_study
        return folds * fit * (candidates + 30 * settings.members)
    kernels = len(settings.gamma or range(3)) if settings.kernel == "rbf" else 1
    candidates = kernels * len(settings.C or range(5))
    pivoting = 1e-8 * n * (1 + n / 1000)
    refit = 1e-4 + 3e-8 * n**2 + 2e-10 * n**3
    if settings.adjust and settings.kernel == "rbf":
        return candidates * folds * (n / 2 if n <= 100 else 11) * refit
    if leaves_one_out and not n_columns:
        return candidates * n**2 / 2 * pivoting
    return candidates * folds * (refit + 3 * n * pivoting)
