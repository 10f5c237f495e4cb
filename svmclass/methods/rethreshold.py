"""The re-thresholded SVM (Ridgway et al.)."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.evaluation.folds import HeldOutRisks
from svmclass.kernels.coding import Columns
from svmclass.kernels.expansion import Points
from svmclass.kernels.fold import Fold
from svmclass.methods.base import (
    Method,
    Problem,
    RiskFit,
    Workload,
)
from svmclass.methods.sentences import (
    adjustment_in_words,
    criterion_in_words,
    grid_in_words,
    inner_loop_in_words,
)
from svmclass.metrics.pairs import Pairs
from svmclass.options.catalogue import Options
from svmclass.results.base import Count, CrossValidation, Result, Validation
from svmclass.selection.grid import DEFAULT_GAMMAS, MOST_SUBJECTS_REBUILT, Grid
from svmclass.selection.rethreshold import DEFAULT_CS, Rethresholded, Svm, fit_rethresholded
from svmclass.selection.rule import Rule, Scores
from svmclass.selection.shared import SharedFolds
from svmclass.selection.sigmoid import Sigmoid, fit_sigmoid
from svmclass.selection.subsets import INNER_FOLDS
from svmclass.targets import Target, TwoClasses


@dataclass(frozen=True)
class NestedResult(HeldOutRisks):
    """The columns of ``predictions.tsv``, as arrays."""

    C: Floats
    gamma: Floats  # NaN for the linear kernel
    plain_score: Floats
    all_tied: Bools  # the fold's SVM had w = 0
    # (positives, negatives): 1 where a model trained on neither ranks the pair rightly, 1/2 for a
    # tie, NaN within a group. None unless the folds share their leave-two-out models.
    pair_wins: Floats | None = None

    COLUMNS = (*HeldOutRisks.COLUMNS, "C", "gamma", "plain_score", "plain_predicted", "probability")

    @property
    def plain_predicted(self) -> Ints:
        """1 where the plain SVM's score is above zero."""
        return (self.plain_score > 0).astype(int)


@dataclass(frozen=True, kw_only=True)
class SvmFit(RiskFit):
    """The chosen SVM, and the plain one beside it."""

    chosen: Rethresholded

    @property
    def inner_scores(self) -> Floats:
        """Those of the chosen candidate, less its threshold."""
        return self.chosen.inner - self.chosen.threshold

    def held_out(self, subjects: Bools) -> dict[str, Any]:
        """With the fold's choices, and the plain SVM's scores."""
        svm, plain = self.chosen.svm, self.chosen.plain
        rule, points, _ = _rule_for(self.fold, plain, -plain.mean_decision)
        return super().held_out(subjects) | {
            "C": svm.C,
            "gamma": svm.gamma or np.nan,
            "plain_score": rule.apply(points.rows(subjects)).score,
            "all_tied": self.chosen.all_tied,
        }


def as_seen_by(svm: Svm, fold: Fold) -> tuple[Points, Floats | None, Floats | None]:
    """The subjects as it scores them and, if it is linear, its weights on those, and loadings."""
    if svm.gamma is not None:
        return fold.points(), None, None
    loadings = fold.unadjusted(svm.beta)
    return *fold.projected(loadings), loadings


def _rule_for(
    fold: Fold, svm: Svm, threshold: float, *sigmoids: Sigmoid
) -> tuple[Rule, Points, Floats | None]:
    points, weights, loadings = as_seen_by(svm, fold)
    return svm.rule(threshold, points.rows(fold.training), weights, *sigmoids), points, loadings


def grid_settings(grid: Grid, subjects: int, adjusted: bool) -> dict[str, Any]:
    """The fields of the analysis that say what was tried, and how."""
    settings: dict[str, Any] = {"kernel": grid.kernel, "C": grid.Cs, "gamma": grid.gammas}
    if grid.leaves_one_out(subjects, adjusted):
        return settings | {"inner_cv": "loo"}
    up_to = MOST_SUBJECTS_REBUILT if grid.inner == "auto" else None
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
class RethresholdMethod(Method[SvmFit, NestedResult]):
    """One SVM, whose C, gamma and threshold are chosen by inner leave-one-out."""

    grid: Grid = field(default_factory=Grid)

    name, noun, heading = "rethreshold", "re-thresholded SVM", "Re-thresholded"
    scaling, held_out_type = "standard", NestedResult

    @classmethod
    def from_options(cls, options: Options, table: Columns | None, is_wide: bool) -> Self:
        """With the default grids where none is given."""
        is_weighted = {"auto": not is_wide, "balanced": True, "none": False}[options.class_weight]
        candidates = options.kernel, options.C or None, options.gamma or None
        weight = "balanced" if is_weighted else None
        return cls(Grid(*candidates, options.criterion, weight, options.inner))

    @property
    def is_linear(self) -> bool:
        """Whether the kernel that it was asked for is the linear one, and not the RBF."""
        return self.grid.kernel != "rbf"

    def suited_to(self, subjects: int, has_one_kernel: bool, adjusted: bool) -> Self:
        """Folds that share their leave-out models are quicker with them than without."""
        return self if has_one_kernel else replace(self, grid=self.grid.affordable(subjects))

    def _choose(self, fold: Fold, target: Target, threads: int = 1) -> Rethresholded:
        return fit_rethresholded(
            fold.gram,
            target.values,
            self.grid,
            fold.blocks,
            fold.design,
            seed=fold.seed,
            threads=threads,
        )

    def fit(self, fold: Fold, target: Target, threads: int = 1) -> SvmFit:
        """Choose among the candidates by the inner loop."""
        chosen = self._choose(fold, target, threads)
        assert isinstance(target, TwoClasses)
        sigmoid = fit_sigmoid(chosen.inner, chosen.positive, target.risk_weights)
        rule, points, loadings = _rule_for(fold, chosen.svm, chosen.threshold, sigmoid)
        return SvmFit(
            fold=fold,
            rule=rule,
            points=points,
            loadings=loadings,
            merit=chosen.merit,
            chosen=chosen,
        )

    def _shared(self, problem: Problem, target: Target) -> SharedFolds | None:
        sample, blocks = problem.sample, problem.splitting.blocks(target)
        assert sample.gram is not None
        shared = SharedFolds(sample.gram, sample.design, target.values, self.grid, blocks)
        return shared if shared.is_worthwhile else None

    def shared_folds(self, problem: Problem) -> NestedResult | None:
        """Each inner model serves two outer folds."""
        if (shared := self._shared(problem, problem.target)) is None:
            return None
        found, subjects = shared.held_out(problem.threads), np.arange(problem.target.size)
        if problem.confounds is not None:
            found["expected_score"] = shared.expected(problem.confounds)
        found["pair_wins"] = shared.pair_wins()
        return NestedResult(subjects, 0 * subjects, shared.blocks, shared.positive * 1, **found)

    def scores_for(self, problem: Problem, target: Target) -> Scores:
        """Shared folds give the scores alone, without the cost of the sigmoids and the pairs."""
        has_one_kernel = problem.has_one_kernel and not problem.sample.mixtures
        if has_one_kernel and (shared := self._shared(problem, target)):
            expected = (
                None if problem.confounds is None else shared.expected(problem.confounds)[None]
            )
            return Scores(shared.scores()[None], expected_score=expected)
        return super().scores_for(problem, target)

    def report(
        self, result: Result, problem: Problem, held_out: NestedResult, final: SvmFit
    ) -> Result:
        """With the plain SVM, and the leave-pair-out AUC where the folds gave it."""
        grid, target, svm = self.grid, problem.target, final.chosen.svm
        settings = grid_settings(grid, int(target.known.sum()), problem.sample.design is not None)
        plain = Scores(held_out.by_repeat(held_out.plain_score))
        result = replace(
            final.noting_flat_sigmoids(result, held_out).with_settings(**settings, platt="inner"),
            plain=target.metrics(plain, problem.sampling),
            final_model=replace(final.choices, C=svm.C, gamma=svm.gamma),
        )
        if result.model and held_out.pair_wins is not None:
            auc = Pairs.of_table(target.values, held_out.pair_wins).auc(problem.sampling)
            result = replace(result, model=replace(result.model, leave_pair_out_auc=auc))
        return noting_collapse(result, grid, held_out.all_tied)

    def seconds(self, work: Workload, permutations: float) -> float:
        """Pivoting to each leave-out model, or solving each afresh."""
        n, is_rbf = work.training, self.grid.kernel == "rbf"
        kernels = len(self.grid.gammas or DEFAULT_GAMMAS) if is_rbf else 1
        runs = (1 + permutations) * kernels * len(self.grid.Cs or DEFAULT_CS)
        pivoting, refit = 6e-7 + 8e-9 * n, 5e-5 + (1.4e-8 if is_rbf else 6e-9) * n**2
        if work.is_tall and not is_rbf:
            refit = min(refit, (1 + n / 1000) * (4e-4 + 6e-5 * work.columns))
        rebuilding = work.adjusted * (
            2e-4 + (1.2e-8 if is_rbf else 5e-9 * (not work.is_tall)) * n**2
        )
        if not self.grid.leaves_one_out(round(n), work.adjusted):
            return runs * (work.folds + 1) * (INNER_FOLDS + 1) * (refit + rebuilding)
        if work.adjusted and is_rbf:
            return runs * work.folds * n / (1 + work.has_one_kernel) * (refit + rebuilding)
        pivoting *= 1 + 2 * work.adjusted
        if work.has_one_kernel:
            return runs * (2 if self.grid.class_weight else 1) * (3e-4 + n**2 / 2 * pivoting)
        sweeping = 6e-4 + 5e-11 * n**3 * (is_rbf or not work.is_tall)
        return runs * (work.folds + 1) * (refit + sweeping + 3 * n * pivoting)

    def would_share(self, work: Workload) -> bool:
        """If both loops are leave-one-out."""
        return work.has_one_kernel and self.grid.leaves_one_out(work.subjects, work.adjusted)

    def matrices(self, work: Workload) -> float:
        """The kernel, any tableaus, and the scores of every pair."""
        is_rbf = self.grid.kernel == "rbf"
        more = 4 * is_rbf + 3 * work.adjusted * (is_rbf or not work.is_tall)
        if self.grid.inner == "10":
            return more + 1.3 * (is_rbf or not work.is_tall)
        return more + (9 if self.would_share(work) else 3)

    @staticmethod
    def describe(analysis: CrossValidation) -> Iterator[str]:
        """The kernel, the inner loop, the candidates and the centring."""
        rbf = analysis.kernel == "rbf"
        yield (
            f"The classifier was a support vector machine (SVM) with a "
            f"{'Gaussian (RBF)' if rbf else 'linear'} kernel, re-thresholded for unbalanced "
            "classes (Ridgway et al.)."
        )
        yield (
            f"Within each training set, an inner {inner_loop_in_words(analysis)} gave the "
            f"threshold that {criterion_in_words(analysis.criterion)}."
        )
        yield from grid_in_words(analysis, DEFAULT_CS, "balanced accuracy")
        if analysis.class_weight == "balanced":
            yield (
                "For each class, C was multiplied by a weight inverse to its size in the outer "
                "training set, in the inner models and the plain SVM too."
            )
        yield (
            "Unlike in the original method, each model's decision values were centred on their "
            "mean over its own training subjects before thresholding, because the SVM's bias term "
            "reveals the class of a left-out subject. For comparison, a plain SVM kept its own "
            "threshold and was tuned for inner accuracy."
        )
        if analysis.platt:
            yield (
                "A sigmoid (Platt, 1999; Lin et al., 2007), fitted on the chosen model's inner "
                "held-out values and held flat if its slope came out reversed, gave probabilities "
                "at the training prevalence."
            )
        if analysis.group:
            yield (
                "Wherever groups differed in size and their members were measurably alike, that "
                "mean weighted each group by its effective size."
            )
        yield from adjustment_in_words(analysis, "every outer and inner model")

    @staticmethod
    def describe_saved(analysis: Validation) -> str:
        """Its kernel."""
        return f"{'linear' if analysis.kernel == 'linear' else 'Gaussian'} kernel; Ridgway et al."
