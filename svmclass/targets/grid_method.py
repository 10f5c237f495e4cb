"""The base class and helpers of the methods that choose C and gamma from a grid."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

from typing_extensions import override

from svmclass.arrays import Bools, Floats
from svmclass.svm.fitting.grid import MAX_SUBJECTS_REBUILT, Grid
from svmclass.svm.fitting.subsets import INNER_FOLDS
from svmclass.svm.fitting.svm import Svm
from svmclass.svm.kernels.expansion import Points
from svmclass.svm.preprocessing.fold import Fold
from svmclass.targets.method import Fitted, Method, Scored
from svmclass.targets.result import Count, Result


def svm_inputs(svm: Svm, fold: Fold) -> tuple[Points, Floats | None, Floats | None]:
    """Return what is needed to score a fold's subjects with an SVM that was fitted on it.

    Returns
    -------
    points : Points
        Every subject's coordinates.
    weights : array of shape (n_coordinates,) or None
        A linear SVM's weights on those coordinates. None for an RBF kernel.
    loadings : array of shape (n_training,) or None
        A linear SVM's loadings on the training subjects' features. None for an RBF kernel.
    """
    if svm.gamma is not None:
        return fold.points(), None, None
    loadings = fold.unadjusted(svm.beta)
    points, weights = fold.projected(loadings)
    return points, weights, loadings


def grid_settings(grid: Grid, subjects: int, adjusted: bool) -> dict[str, Any]:
    """Return the settings that record a grid's candidates and its inner cross-validation.

    ``subjects`` is the size of the cohort, and ``adjusted`` whether confounds are regressed out.
    """
    settings: dict[str, Any] = {"kernel": grid.kernel, "C": grid.Cs, "gamma": grid.gammas}
    if grid.leaves_one_out(subjects, adjusted):
        return settings | {"inner_cv": "loo"}
    up_to = MAX_SUBJECTS_REBUILT if grid.inner == "auto" else None
    return settings | {"inner_cv": str(INNER_FOLDS), "inner_loo_up_to": up_to}


def with_grid_report(result: Result, grid: Grid, all_tied: Bools) -> Result:
    """Record the grid's class weights in a result, and warn of any SVM that collapsed to w = 0.

    ``all_tied`` marks the held-out scores that came from such an SVM.
    """
    result = result.with_settings(class_weight=grid.class_weight or "none")
    if not all_tied.any():
        return result
    collapsed = Count(int(all_tied.sum()), all_tied.size)
    return replace(result, collapsed=collapsed).with_warning(
        f"{grid.tie_warning} It held for {collapsed.count} of {collapsed.of} held-out "
        "scores, which cannot be trusted."
    )


@dataclass(frozen=True)
class GridMethod(Method[Fitted, Scored]):
    """A method whose inner cross-validation chooses C and gamma from a grid."""

    grid: Grid = field(default_factory=Grid)

    scaling = "standard"

    @property
    @override
    def is_linear(self) -> bool:
        return self.grid.kernel != "rbf"

    @override
    def suited_to(self, subjects: int, has_one_kernel: bool, adjusted: bool) -> Self:
        # Folds that share their leave-out models are quicker with them than without.
        return self if has_one_kernel else replace(self, grid=self.grid.affordable(subjects))
