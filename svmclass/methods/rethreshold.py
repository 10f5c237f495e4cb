"""The re-thresholded SVM (Ridgway et al.)."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from scipy.special import expit

from svmclass.arrays import Bools, Floats, Ints
from svmclass.evaluation.folds import HeldOut, HeldOutRisks
from svmclass.kernels.coding import Columns
from svmclass.kernels.expansion import Points
from svmclass.kernels.fold import Fold
from svmclass.methods.base import (
    Fit,
    Method,
    Problem,
    Workload,
    adjustment_in_words,
    criterion_in_words,
)
from svmclass.metrics.intervals import pair_mean
from svmclass.options.catalogue import Options
from svmclass.results import Count, CrossValidation, Result, Validation
from svmclass.selection.rethreshold import (
    DEFAULT_CS,
    DEFAULT_GAMMAS,
    MOST_SUBJECTS_REBUILT,
    Grid,
    Rethresholded,
    Svm,
    choose,
    fit_rethresholded,
    trials,
)
from svmclass.selection.rule import Rule
from svmclass.selection.sigmoid import Sigmoid, fit_sigmoids
from svmclass.selection.subsets import INNER_FOLDS
from svmclass.selection.threshold import TIE, Prices, snap
from svmclass.targets import Target
from svmclass.words import joined

# Groups of many sizes give many class weights, and then a fit for each fold is quicker.
_MOST_PASSES = 4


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

    COLUMNS = (*HeldOut.COLUMNS, "C", "gamma", "plain_score", "plain_predicted", "probability")

    @property
    def plain_predicted(self) -> Ints:
        """1 where the plain SVM's score is above zero."""
        return (self.plain_score > 0).astype(int)


@dataclass(frozen=True, kw_only=True)
class SvmFit(Fit):
    """The chosen SVM, and the plain one beside it."""

    chosen: Rethresholded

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


def _rule_for(
    fold: Fold, svm: Svm, threshold: float, *sigmoids: Sigmoid
) -> tuple[Rule, Points, Floats | None]:
    loadings = fold.unadjusted(svm.beta) if svm.gamma is None else None
    points, weights = (fold.points(), None) if loadings is None else fold.projected(loadings)
    return svm.rule(threshold, points.rows(fold.training), weights, *sigmoids), points, loadings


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
        return cls(Grid(*candidates, options.criterion, "balanced" if is_weighted else None))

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
        rule, points, loadings = _rule_for(fold, chosen.svm, chosen.threshold, chosen.sigmoid)
        return SvmFit(fold=fold, rule=rule, points=points, loadings=loadings, chosen=chosen)

    def cross_validate(self, problem: Problem) -> NestedResult:
        """Leave-one-out on a fixed kernel shares each inner model between two outer folds."""
        sample, size = problem.sample, problem.target.size
        is_fixed = (
            sample.is_fixed
            and sample.table is None
            and self.grid.leaves_one_out(size, sample.design is not None)
        )
        if is_fixed and problem.splitting.leaves_one_out:
            blocks = problem.splitting.blocks(problem.target)
            if len(set(_outer_costs(self.grid, problem.target.values, blocks))) <= _MOST_PASSES:
                return _from_shared_pairs(problem, self.grid, blocks)
        return super().cross_validate(problem)

    def tested_loadings(self, fold: Fold, target: Target) -> Floats:
        """Of w / sum(alpha), which for a hard margin is the w / |w|^2 of Gaonkar et al.

        For a soft margin that would grow as C falls, so that permutations which chose a small C
        would outweigh any real effect.
        """
        if self.grid.kernel == "rbf":
            return super().tested_loadings(fold, target)
        chosen = self._choose(fold, target)
        beta = chosen.svm.beta
        return 0 * beta if chosen.all_tied else fold.unadjusted(beta / np.abs(beta).sum())

    def report(
        self, result: Result, problem: Problem, held_out: NestedResult, final: SvmFit
    ) -> Result:
        """With the plain SVM, and the leave-pair-out AUC where the folds gave it."""
        grid, target, svm = self.grid, problem.target, final.chosen.svm
        is_loo = grid.leaves_one_out(target.size, problem.sample.design is not None)
        settings: dict[str, Any] = {"kernel": grid.kernel, "C": grid.Cs, "gamma": grid.gammas}
        settings |= {"class_weight": grid.class_weight or "none", "platt": "inner"}
        result = replace(
            result.with_settings(**settings, inner_cv="loo" if is_loo else str(INNER_FOLDS)),
            plain=target.metrics(held_out.by_repeat(held_out.plain_score), problem.sampling),
            final_model=replace(final.choices, C=svm.C, gamma=svm.gamma),
        )
        if result.model and held_out.pair_wins is not None:
            auc = pair_mean(held_out.pair_wins, target.values, problem.sampling)
            result = replace(result, model=replace(result.model, leave_pair_out_auc=auc))
        if held_out.all_tied.any():
            collapsed = Count(int(held_out.all_tied.sum()), held_out.all_tied.size)
            result = replace(result, collapsed=collapsed).with_warning(
                f"{grid.tie_warning} It held for {collapsed.count} of {collapsed.of} held-out "
                "scores, which cannot be trusted."
            )
        return result

    def seconds(self, work: Workload, permutations: float) -> float:
        """Pivoting to each leave-out model, or solving each afresh."""
        n, is_rbf = work.subjects, self.grid.kernel == "rbf"
        kernels = len(self.grid.gammas or DEFAULT_GAMMAS) if is_rbf else 1
        runs = (1 + permutations) * kernels * len(self.grid.Cs or DEFAULT_CS)
        pivoting, refit = 1e-8 * n * (1 + n / 1000), 1e-4 + 3e-8 * n**2 + 2e-10 * n**3
        if work.adjusted and is_rbf:
            return runs * work.folds * (n / 2 if n <= MOST_SUBJECTS_REBUILT else 11) * refit
        if work.folds == n and not (work.columns or work.harmonised):
            return runs * (2 if self.grid.class_weight else 1) * n**2 / 2 * pivoting
        return runs * work.folds * (refit + 3 * n * pivoting)

    @staticmethod
    def describe(analysis: CrossValidation) -> Iterator[str]:
        """The kernel, the inner loop, the candidates and the centring."""
        rbf = analysis.kernel == "rbf"
        yield (
            f"The classifier was a support vector machine (SVM) with a "
            f"{'Gaussian (RBF)' if rbf else 'linear'} kernel, re-thresholded for unbalanced "
            "classes (Ridgway et al.)."
        )
        inner = f"leave-one-{'group-' if analysis.group else ''}out cross-validation"
        if analysis.inner_cv != "loo":
            inner = (
                f"{INNER_FOLDS}-fold cross-validation ({inner} in training sets of up to "
                f"{MOST_SUBJECTS_REBUILT} subjects)"
            )
        yield (
            f"Within each training set, an inner {inner} gave the threshold that "
            f"{criterion_in_words(analysis.criterion)}."
        )
        yield _candidates(
            "The cost C", analysis.C, DEFAULT_CS, "the mean diagonal of the centred kernel"
        )
        if analysis.class_weight == "balanced":
            yield (
                "For each class, C was multiplied by a weight inverse to its size in the outer "
                "training set, in the inner models and the plain SVM too."
            )
        if rbf:
            scale = "the median squared distance between subjects"
            yield _candidates("The kernel's gamma", analysis.gamma, DEFAULT_GAMMAS, scale)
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


def _candidates(
    name: str, given: Sequence[float] | None, usual: Iterable[float], scale: str
) -> str:
    if given and len(set(given)) == 1:
        return f"{name} was fixed at {given[0]:g}."
    among = (
        _values(sorted(set(given)))
        if given
        else f"{_values(usual)}, each divided by {scale} (rounded to a power of two)"
    )
    return f"{name} was chosen by inner balanced accuracy from {among}."


def _values(values: Iterable[float]) -> str:
    return joined(f"{value:g}" for value in values)


def _outer_costs(grid: Grid, positive: Bools, blocks: Ints) -> list[Prices]:
    """The class weights of each fold of leave-one-out."""
    if grid.class_weight != "balanced":
        return [grid.costs(positive)] * (blocks.max() + 1)
    return [grid.costs(positive[blocks != block]) for block in range(blocks.max() + 1)]


def _from_shared_pairs(problem: Problem, grid: Grid, blocks: Ints) -> NestedResult:
    """With a fixed kernel, the model without {i, j} serves outer fold i and outer fold j.

    Only if their class weights agree, so there is a pass for each. The whole cohort's weights
    would let a subject's label into its own score.
    """
    positive, subjects = problem.target.values, np.arange(blocks.size)
    outer, columns = _outer_costs(grid, positive, blocks), dict[str, Any]()
    summed, tie = np.zeros((len(outer), blocks.size)), 0.0
    for costs in dict.fromkeys(outer):
        found, ties = _pass_over_pairs(problem, grid, blocks, costs, summed)
        served, tie = np.array([costs == other for other in outer])[blocks], tie + ties
        columns = {k: np.where(served, found[k], columns.get(k, found[k])) for k in found}

    # A pair is judged by the sum of all candidates: a tuned choice would have seen its labels.
    lead = summed[blocks[~positive]][:, positive].T - summed[blocks[positive]][:, ~positive]
    wins = (np.sign(snap(lead, min(TIE, tie))) + 1) / 2
    wins[blocks[positive, None] == blocks[~positive]] = np.nan
    return NestedResult(subjects, 0 * subjects, blocks, positive * 1, **columns, pair_wins=wins)


def _pass_over_pairs(
    problem: Problem, grid: Grid, blocks: Ints, costs: Prices, summed: Floats
) -> tuple[dict[str, np.ndarray], float]:
    """Each subject's results, and the candidates' total rounding. Adds scores to ``summed``."""
    gram, design, subjects = problem.sample.gram, problem.sample.design, np.arange(blocks.size)
    assert gram is not None
    tried, centred, plain = [], [], []
    inner, leading = np.empty(summed.shape), np.full(len(summed), -np.inf)
    for trial, scores in trials(
        gram,
        problem.target.values,
        grid,
        blocks,
        design,
        costs,
        pairs=True,
        threads=problem.threads,
    ):
        tried.append(trial)
        centred.append(scores.centred[blocks, subjects])
        plain.append(scores.plain[blocks, subjects])
        summed += scores.centred
        leads = trial.standing > leading
        inner[leads], leading[leads] = scores.centred[leads], trial.standing[leads]
    seen = blocks != np.arange(len(inner))[:, None]
    slope, intercept = fit_sigmoids(inner, problem.target.values, seen)[blocks].T
    best, best_plain = (index[blocks] for index in choose(tried))
    offset = np.array([trial.cuts.threshold for trial in tried])[best, blocks]
    merit = np.array([trial.cuts.merit for trial in tried])[best, blocks]
    ties, decision = np.array([trial.svm.tie for trial in tried]), np.array(centred)[best, subjects]
    return {
        "score": snap(decision - offset, ties[best]),
        "offset": offset,
        "C": np.array([trial.svm.C for trial in tried])[best],
        "gamma": np.array([trial.svm.gamma or np.nan for trial in tried])[best],
        "plain_score": snap(np.array(plain)[best_plain, subjects], ties[best_plain]),
        "probability": expit(slope * decision + intercept),
        "flat_sigmoids": (slope == 0) * 1,
        "all_tied": (merit < 0) | (np.abs(decision) <= ties[best]),
    }, float(ties.sum())
