"""How each kind of target is put into words and tables: a module a kind. None of them draws."""

from typing import Any

from svmclass.report.views.base import Contrast, Measure, View
from svmclass.report.views.number import NumberView
from svmclass.report.views.several_classes import ClassesView
from svmclass.report.views.two_classes import BinaryView
from svmclass.results.base import CohortSummary
from svmclass.results.number import NumberCohort
from svmclass.results.several_classes import ClassesCohort
from svmclass.results.two_classes import BinaryCohort

__all__ = ["Contrast", "Measure", "View", "view_of"]

_VIEWS: dict[type, type[View[Any, Any]]] = {
    BinaryCohort: BinaryView,
    ClassesCohort: ClassesView,
    NumberCohort: NumberView,
}


def view_of(cohort: CohortSummary) -> View[Any, Any]:
    """The one for its target."""
    return _VIEWS[type(cohort)](cohort)
