"""The re-thresholded SVM (Ridgway et al.)."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from typing_extensions import override

from svmclass.arrays import Bools, Floats, Ints
from svmclass.options.catalogue import Options
from svmclass.references import Bibliography
from svmclass.stats.folds import HeldOutRisks
from svmclass.stats.metrics.pairs import Pairs
from svmclass.stats.outcome import Outcome
from svmclass.svm.fitting.grid import Grid
from svmclass.svm.fitting.rethreshold import DEFAULT_CS, Rethresholded, Svm, fit_rethresholded
from svmclass.svm.fitting.rule import Rule, Scores
from svmclass.svm.fitting.shared import SharedFolds
from svmclass.svm.fitting.sigmoid import Sigmoid, fit_sigmoid
from svmclass.svm.kernels.expansion import Points
from svmclass.svm.preprocessing.coding import Columns
from svmclass.svm.preprocessing.fold import Fold
from svmclass.targets.binary.outcome import BinaryOutcome
from svmclass.targets.binary.risk_fit import RiskFit
from svmclass.targets.grid_method import GridMethod, as_seen_by, grid_settings, noting_collapse
from svmclass.targets.method import Problem, Workload
from svmclass.targets.method_text import (
    adjustment_in_words,
    criterion_in_words,
    grid_in_words,
    inner_loop_in_words,
)
from svmclass.targets.result import Result
from svmclass.targets.settings import CrossValidationSettings, ValidationSettings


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
    @override
    def inner_scores(self) -> Floats:
        """Those of the chosen candidate, less its threshold."""
        return self.chosen.inner - self.chosen.threshold

    @override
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
    points, weights, loadings = as_seen_by(svm, fold)
    return svm.rule(threshold, points.rows(fold.training), weights, *sigmoids), points, loadings


@dataclass(frozen=True)
class RethresholdMethod(GridMethod[SvmFit, NestedResult]):
    """One SVM, whose C, gamma and threshold are chosen by inner leave-one-out."""

    name, noun, heading = "rethreshold", "re-thresholded SVM", "Re-thresholded"
    held_out_type = NestedResult

    @classmethod
    @override
    def from_options(cls, options: Options, table: Columns | None, is_wide: bool) -> Self:
        """With the default grids where none is given."""
        is_weighted = {"auto": not is_wide, "balanced": True, "none": False}[options.class_weight]
        candidates = options.kernel, options.C or None, options.gamma or None
        weight = "balanced" if is_weighted else None
        return cls(Grid(*candidates, options.criterion, weight, options.inner))

    def _choose(self, fold: Fold, outcome: Outcome, threads: int = 1) -> Rethresholded:
        return fit_rethresholded(
            fold.gram,
            outcome.values,
            self.grid,
            fold.group_ids,
            fold.design,
            seed=fold.seed,
            threads=threads,
        )

    @override
    def fit(self, fold: Fold, outcome: Outcome, threads: int = 1) -> SvmFit:
        """Choose among the candidates by the inner loop."""
        chosen = self._choose(fold, outcome, threads)
        assert isinstance(outcome, BinaryOutcome)
        sigmoid = fit_sigmoid(chosen.inner, chosen.positive, outcome.risk_weights)
        rule, points, loadings = _rule_for(fold, chosen.svm, chosen.threshold, sigmoid)
        return SvmFit(
            fold=fold,
            rule=rule,
            points=points,
            loadings=loadings,
            merit=chosen.merit,
            chosen=chosen,
        )

    def _shared(self, problem: Problem, outcome: Outcome) -> SharedFolds | None:
        sample, blocks = problem.sample, problem.splitting.group_ids(outcome)
        assert sample.gram is not None
        shared = SharedFolds(sample.gram, sample.design, outcome.values, self.grid, blocks)
        return shared if shared.is_worthwhile else None

    @override
    def shared_folds(self, problem: Problem) -> NestedResult | None:
        """Each inner model serves two outer folds."""
        if (shared := self._shared(problem, problem.outcome)) is None:
            return None
        found, subjects = shared.held_out(problem.threads), np.arange(problem.outcome.size)
        if problem.confounds is not None:
            found["expected_score"] = shared.expected(problem.confounds)
        found["pair_wins"] = shared.pair_wins()
        return NestedResult(subjects, 0 * subjects, shared.group_ids, shared.positive * 1, **found)

    @override
    def scores_for(self, problem: Problem, outcome: Outcome) -> Scores:
        """Shared folds give the scores alone, without the cost of the sigmoids and the pairs."""
        has_one_kernel = problem.has_one_kernel and not problem.sample.mixtures
        if has_one_kernel and (shared := self._shared(problem, outcome)):
            expected = (
                None if problem.confounds is None else shared.expected(problem.confounds)[None]
            )
            return Scores(shared.scores()[None], expected_score=expected)
        return super().scores_for(problem, outcome)

    @override
    def report(
        self, result: Result, problem: Problem, held_out: NestedResult, final: SvmFit
    ) -> Result:
        """With the plain SVM, and the leave-pair-out AUC where the folds gave it."""
        grid, outcome, svm = self.grid, problem.outcome, final.chosen.svm
        settings = grid_settings(grid, int(outcome.known.sum()), problem.sample.design is not None)
        plain = Scores(held_out.by_repeat(held_out.plain_score))
        result = final.with_predictors(final.noting_flat_sigmoids(result, held_out))
        result = replace(
            result.with_settings(**settings, platt="inner"),
            plain=outcome.metrics(plain, problem.sampling),
            final_model=replace(final.choices, C=svm.C, gamma=svm.gamma),
        )
        if result.model and held_out.pair_wins is not None:
            auc = Pairs.of_table(outcome.values, held_out.pair_wins).auc(problem.sampling)
            result = replace(result, model=replace(result.model, leave_pair_out_auc=auc))
        return noting_collapse(result, grid, held_out.all_tied)

    @override
    def would_share(self, work: Workload) -> bool:
        """If both loops are leave-one-out."""
        return work.has_one_kernel and self.grid.leaves_one_out(work.subjects, work.adjusted)

    @override
    def matrices(self, work: Workload) -> float:
        """The kernel, any tableaus, and the scores of every pair."""
        is_rbf = self.grid.kernel == "rbf"
        more = 4 * is_rbf + 3 * work.adjusted * (is_rbf or not work.is_tall)
        if self.grid.inner == "10":
            return more + 1.3 * (is_rbf or not work.is_tall)
        return more + (9 if self.would_share(work) else 3)

    @staticmethod
    @override
    def describe(settings: CrossValidationSettings, cite: Bibliography) -> Iterator[str]:
        """The kernel, the inner loop, the candidates and the centring."""
        rbf = settings.kernel == "rbf"
        yield (
            f"The classifier was a support vector machine (SVM) with a "
            f"{'Gaussian (RBF)' if rbf else 'linear'} kernel, re-thresholded for unbalanced "
            f"classes ({cite('ridgway')})."
        )
        yield (
            f"Within each training set, an inner {inner_loop_in_words(settings)} gave the "
            f"threshold that {criterion_in_words(settings.criterion)}."
        )
        yield from grid_in_words(settings, DEFAULT_CS, "balanced accuracy")
        if settings.class_weight == "balanced":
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
        if settings.platt:
            yield (
                f"A sigmoid ({cite('platt1999', 'lin2007')}), fitted on the chosen model's inner "
                "held-out values and held flat if its slope came out reversed, gave probabilities "
                "at the training prevalence."
            )
        if settings.group:
            yield (
                "Wherever groups differed in size and their members were measurably alike, that "
                "mean weighted each group by its effective size."
            )
        yield from adjustment_in_words(settings, "every outer and inner model")

    @staticmethod
    @override
    def describe_saved(settings: ValidationSettings, cite: Bibliography) -> str:
        """Its kernel."""
        return (
            f"{'linear' if settings.kernel == 'linear' else 'Gaussian'} kernel; {cite('ridgway')}"
        )
