"""Exact, leak-free SVMs for small neuroimaging and clinical cohorts."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from svmclass.options.commands import COMMANDS, Task

if TYPE_CHECKING:
    from svmclass.api import *  # noqa: F403
    from svmclass.errors import InputError as InputError
    from svmclass.model.loaded import load_model as load_model
    from svmclass.run.results import load_results as load_results
    from svmclass.stats.metrics.binary import binary_metrics as binary_metrics
    from svmclass.svm.estimators.combat import ComBat as ComBat
    from svmclass.svm.estimators.ensemble import BalancedEnsembleSVC as BalancedEnsembleSVC
    from svmclass.svm.estimators.least_squares import LeastSquaresSVR as LeastSquaresSVR
    from svmclass.svm.estimators.ranker import ForwardRanker as ForwardRanker
    from svmclass.svm.estimators.rethresholded import RethresholdedSVC as RethresholdedSVC
    from svmclass.svm.estimators.span import SpanSVC as SpanSVC
    from svmclass.targets.binary.nested import nested_cv as nested_cv

__version__ = "0.3.0"

# Nipype checks its version over the network when it is imported at a prompt, and when the first
# interface is built. A tool for patient data makes no such call.
os.environ.setdefault("NIPYPE_NO_ET", "1")

# Each name is imported on first use, so that `svmclass --help` loads no numerical library.
_HOMES = {
    # The commands that show a finished run are methods of its results.
    **{name: "api" for name, command in COMMANDS.items() if command.task is not Task.SHOW},
    "BalancedEnsembleSVC": "svm.estimators.ensemble",
    "ComBat": "svm.estimators.combat",
    "ForwardRanker": "svm.estimators.ranker",
    "InputError": "errors",
    "LeastSquaresSVR": "svm.estimators.least_squares",
    "RethresholdedSVC": "svm.estimators.rethresholded",
    "SpanSVC": "svm.estimators.span",
    "binary_metrics": "stats.metrics.binary",
    "load_model": "model.loaded",
    "load_results": "run.results",
    "nested_cv": "targets.binary.nested",
}

if not TYPE_CHECKING:  # which reads the imports above
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'svmclass' has no attribute {name!r}")
        return getattr(import_module(f"svmclass.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
