"""The least-squares SVM, as the method for regression."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from typing_extensions import override

from svmclass.arrays import Bools, Floats
from svmclass.options.catalogue import Options
from svmclass.references import Bibliography
from svmclass.stats.folds import HeldOut
from svmclass.stats.outcome import Outcome
from svmclass.svm.fitting.grid import MAX_SUBJECTS_LEFT_OUT, Grid
from svmclass.svm.fitting.least_squares import (
    DEFAULT_CS,
    LeastSquares,
    fit_least_squares,
    nested_least_squares,
)
from svmclass.svm.fitting.predictions import Predictions, standardised
from svmclass.svm.preprocessing.coding import Columns
from svmclass.svm.preprocessing.fold import Fold
from svmclass.targets.grid_method import GridMethod, grid_settings, svm_inputs
from svmclass.targets.method import Fit, Problem, Workload
from svmclass.targets.method_text import adjustment_in_words, grid_in_words, inner_loop_in_words
from svmclass.targets.result import FinalModel, Result
from svmclass.targets.settings import CrossValidationSettings, ValidationSettings


@dataclass(frozen=True)
class RegressionHeldOut(HeldOut):
    """The held-out results of a regression: the fields of `Predictions`, and each C and gamma."""

    predicted: Floats
    training_mean: Floats
    gap_intercept: Floats
    gap_slope: Floats
    C: Floats
    gamma: Floats  # This is NaN for the linear kernel.

    COLUMNS = (*HeldOut.COLUMNS, "C", "gamma")
    scored = Predictions


@dataclass(frozen=True, kw_only=True)
class RegressionFit(Fit):
    """A fitted least-squares SVM, with the C and gamma that its inner loop chose."""

    chosen: LeastSquares

    @property
    @override
    def inner_scores(self) -> Floats:
        return standardised(self.chosen.inner, self.chosen.spread)

    @override
    def held_out(self, subjects: Bools) -> dict[str, Any]:
        svm = self.chosen.svm
        return super().held_out(subjects) | {"C": svm.C, "gamma": svm.gamma or np.nan}


@dataclass(frozen=True)
class RegressionMethod(GridMethod[RegressionFit, RegressionHeldOut]):
    """Kernel ridge regression with a free intercept, tuned by an inner cross-validation."""

    name = "regress"
    noun = "least-squares SVM"
    heading = "Least-squares SVM"
    held_out_type = RegressionHeldOut

    @classmethod
    @override
    def from_options(cls, options: Options, table: Columns | None, is_wide: bool) -> Self:
        return cls(
            Grid(options.kernel, options.C or None, options.gamma or None, inner=options.inner)
        )

    @override
    def suited_to(self, subjects: int, has_one_kernel: bool, adjusted: bool) -> Self:
        # Leave-one-out has a closed form, except after some regressions of confounds.
        is_cheap = has_one_kernel or not adjusted
        return self if is_cheap else replace(self, grid=self.grid.affordable(subjects))

    def _choose(self, fold: Fold, outcome: Outcome) -> LeastSquares:
        """Run the inner loop on a fold's training subjects, and return what it chose."""
        return fit_least_squares(
            fold.gram, outcome.values, self.grid, fold.group_ids, fold.design, seed=fold.seed
        )

    @override
    def fit(self, fold: Fold, outcome: Outcome, threads: int = 1) -> RegressionFit:
        chosen = self._choose(fold, outcome)
        points, weights, loadings = svm_inputs(chosen.svm, fold)
        rule = chosen.rule(points.rows(fold.training), weights)
        return RegressionFit(
            fold=fold,
            rule=rule,
            points=points,
            loadings=loadings,
            merit=-chosen.loss,
            chosen=chosen,
        )

    @override
    def shares_folds(self, problem: Problem) -> bool:
        # In a large cohort of images, k folds can share their work too.
        sample = problem.sample
        is_large = problem.outcome.size > MAX_SUBJECTS_LEFT_OUT
        is_plain = sample.is_fixed and sample.table is None and sample.design is None
        is_one_repeat = problem.splitting.repeats == 1
        return self.has_one_kernel(problem) or (is_large and is_plain and is_one_repeat)

    @override
    def shared_folds(self, problem: Problem) -> RegressionHeldOut | None:
        sample = problem.sample
        y = problem.outcome.values
        assert sample.gram is not None
        group_ids = problem.splitting.group_ids(problem.outcome)
        subjects = np.arange(y.size)
        (outer,) = problem.splitting.folds(problem.outcome)
        # This is a closed form, so no fold needs a fit of its own.
        columns = nested_least_squares(
            sample.gram, y, self.grid, group_ids, outer, sample.design, problem.confounds
        )
        if not columns:
            return None
        return RegressionHeldOut(
            subject=subjects, repeat=np.zeros_like(subjects), fold=outer, truth=y, **columns
        )

    @override
    def report(
        self, result: Result, problem: Problem, held_out: RegressionHeldOut, final: RegressionFit
    ) -> Result:
        chosen = final.chosen
        adjusted = problem.sample.design is not None
        result = replace(
            result.with_settings(**grid_settings(self.grid, problem.outcome.size, adjusted)),
            final_model=FinalModel(C=chosen.svm.C, gamma=chosen.svm.gamma, gap_line=chosen.line),
        )
        if chosen.spread:
            return result
        return result.with_warning(
            "The model predicts one value for everyone. The features may not vary, or gamma may "
            "be far from 1 over their squared distances."
        )

    @override
    def would_share(self, work: Workload) -> bool:
        # There is no closed form for ten inner folds, or for an adjusted RBF kernel.
        if self.grid.inner == "10" or (work.adjusted and self.grid.kernel == "rbf"):
            return False
        is_plain = not (work.columns or work.adjusted) and work.repeats == 1
        return work.has_one_kernel or (is_plain and work.subjects > MAX_SUBJECTS_LEFT_OUT)

    @override
    def matrices(self, work: Workload) -> float:
        is_rbf = self.grid.kernel == "rbf"
        if work.is_tall and not is_rbf:
            return 0
        has_pairs = work.leaves_one_out and self.would_share(work)
        # These are the kernel, its inverse, and the errors of every pair.
        return (4 if is_rbf else 0) + (3 if work.adjusted else 0) + (11 if has_pairs else 2.2)

    @staticmethod
    @override
    def describe(settings: CrossValidationSettings, cite: Bibliography) -> Iterator[str]:
        yield (
            f"The model was a least-squares support vector machine (SVM; {cite('suykens2002')}), "
            "which is kernel ridge regression with a free intercept and a penalty of 1 / C, with "
            f"a {'Gaussian (RBF)' if settings.kernel == 'rbf' else 'linear'} kernel."
        )
        yield f"It was tuned within each training set by an inner {inner_loop_in_words(settings)}."
        yield from grid_in_words(settings, DEFAULT_CS, "mean squared error")
        yield from adjustment_in_words(settings, "every outer and inner model")

    @staticmethod
    @override
    def describe_saved(settings: ValidationSettings, cite: Bibliography) -> str:
        kernel = "linear" if settings.kernel == "linear" else "Gaussian"
        return f"{kernel} kernel; {cite('suykens2002')}"
