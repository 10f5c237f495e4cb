"""Exact, leak-free SVMs for small neuroimaging and clinical cohorts."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from svmclass.api import (
        adapt,
        check,
        compare,
        demo,
        ensemble,
        predict,
        regress,
        rerun,
        rethreshold,
    )
    from svmclass.errors import InputError
    from svmclass.estimators.combat import ComBat
    from svmclass.estimators.ensemble import BalancedEnsembleSVC
    from svmclass.estimators.least_squares import LeastSquaresSVR
    from svmclass.estimators.ranker import ForwardRanker
    from svmclass.estimators.rethresholded import RethresholdedSVC
    from svmclass.estimators.span import SpanSVC
    from svmclass.execution.results import load_results
    from svmclass.methods.nested import nested_cv
    from svmclass.metrics.binary import binary_metrics
    from svmclass.study.model import load_model

__version__ = "0.3.0.dev0"

__all__ = [
    "BalancedEnsembleSVC",
    "ComBat",
    "ForwardRanker",
    "InputError",
    "LeastSquaresSVR",
    "RethresholdedSVC",
    "SpanSVC",
    "adapt",
    "binary_metrics",
    "check",
    "compare",
    "demo",
    "ensemble",
    "load_model",
    "load_results",
    "nested_cv",
    "predict",
    "regress",
    "rerun",
    "rethreshold",
]

# Imported on first use, so that `svmclass --help` loads no numerical library.
_HOMES = {
    "BalancedEnsembleSVC": "estimators.ensemble",
    "ComBat": "estimators.combat",
    "ForwardRanker": "estimators.ranker",
    "InputError": "errors",
    "LeastSquaresSVR": "estimators.least_squares",
    "RethresholdedSVC": "estimators.rethresholded",
    "SpanSVC": "estimators.span",
    "binary_metrics": "metrics.binary",
    "load_model": "study.model",
    "load_results": "execution.results",
    "nested_cv": "methods.nested",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'svmclass' has no attribute {name!r}")
    return getattr(import_module(f"svmclass.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
