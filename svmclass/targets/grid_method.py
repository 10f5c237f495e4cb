"""What the methods that choose C and gamma from a grid have in common."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

from typing_extensions import override

from svmclass.arrays import Bools, Floats
from svmclass.svm.fitting.grid import MAX_SUBJECTS_REBUILT, Grid
from svmclass.svm.fitting.rethreshold import Svm
from svmclass.svm.fitting.subsets import INNER_FOLDS
from svmclass.svm.kernels.expansion import Points
from svmclass.svm.preprocessing.fold import Fold
from svmclass.targets.method import Fitted, Method, Scored
from svmclass.targets.result import Count, Result


def as_seen_by(svm: Svm, fold: Fold) -> tuple[Points, Floats | None, Floats | None]:
    """The subjects as it scores them and, if it is linear, its weights on those, and loadings."""
    if svm.gamma is not None:
        return fold.points(), None, None
    loadings = fold.unadjusted(svm.beta)
    return *fold.projected(loadings), loadings


def grid_settings(grid: Grid, subjects: int, adjusted: bool) -> dict[str, Any]:
    """The fields of the analysis that say what was tried, and how."""
    settings: dict[str, Any] = {"kernel": grid.kernel, "C": grid.Cs, "gamma": grid.gammas}
    if grid.leaves_one_out(subjects, adjusted):
        return settings | {"inner_cv": "loo"}
    up_to = MAX_SUBJECTS_REBUILT if grid.inner == "auto" else None
    return settings | {"inner_cv": str(INNER_FOLDS), "inner_loo_up_to": up_to}


def noting_collapse(result: Result, grid: Grid, all_tied: Bools) -> Result:
    """With the grid's class weights, and a warning of any scores from an SVM with w = 0."""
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
    """A method whose inner loop chooses among a grid's candidates."""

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
