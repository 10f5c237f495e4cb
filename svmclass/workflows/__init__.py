"""Nipype workflows. Arguments shape the graph; data enters by ``inputnode``."""

from svmclass import interfaces  # noqa: F401  (first: it keeps Nipype off the network)
from svmclass.workflows.compare import init_compare_wf
from svmclass.workflows.nodes import connect_cohort
from svmclass.workflows.predict import init_adapt_wf, init_predict_wf
from svmclass.workflows.train import init_ensemble_wf, init_regress_wf, init_rethreshold_wf

__all__ = [
    "connect_cohort",
    "init_adapt_wf",
    "init_compare_wf",
    "init_ensemble_wf",
    "init_predict_wf",
    "init_regress_wf",
    "init_rethreshold_wf",
]
