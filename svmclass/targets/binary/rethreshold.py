"""The re-thresholded SVM (Ridgway et al.), as a method for two classes."""

from collections.abc import Iterator, Sequence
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
from svmclass.svm.fitting.relabelled import can_relabel, relabelled_scores
from svmclass.svm.fitting.rethreshold import Rethresholded, fit_rethresholded
from svmclass.svm.fitting.rule import Rule, Scores
from svmclass.svm.fitting.shared import SharedFolds
from svmclass.svm.fitting.sigmoid import Sigmoid, fit_sigmoid
from svmclass.svm.fitting.svm import Svm
from svmclass.svm.fitting.trials import DEFAULT_CS
from svmclass.svm.kernels.expansion import Points
from svmclass.svm.preprocessing.coding import Columns
from svmclass.svm.preprocessing.fold import Fold
from svmclass.targets.binary.outcome import BinaryOutcome
from svmclass.targets.binary.risk_fit import RiskFit
from svmclass.targets.grid_method import GridMethod, grid_settings, svm_inputs, with_grid_report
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
    """The held-out results of a nested cross-validation of the re-thresholded SVM.

    Each array has an entry for each held-out subject, in the order of the input, and again for each
    further repeat. `to_frame` returns the main ones as a data frame.

    Attributes
    ----------
    subject : int array of shape (n_rows,)
        The subject's row in the input.
    repeat, fold : int arrays of shape (n_rows,)
        The repeat and the outer fold that held the subject out, from 0.
    truth, predicted : int arrays of shape (n_rows,)
        The true and the predicted class, with 1 for positive and 0 for negative.
    score : array of shape (n_rows,)
        The centred decision value minus the fold's threshold. Above zero is positive.
    offset : array of shape (n_rows,)
        That threshold.
    probability : array of shape (n_rows,)
        The probability of the positive class, from a sigmoid fitted on the fold's inner scores.
    flat_sigmoids : int array of shape (n_rows,)
        1 if that sigmoid came out reversed, and was held flat at the prevalence.
    C, gamma : arrays of shape (n_rows,)
        The hyperparameters that the fold chose. ``gamma`` is NaN for the linear kernel.
    plain_score, plain_predicted : arrays of shape (n_rows,)
        The score and class from a plain SVM, which keeps its own threshold, for comparison.
    all_tied : bool array of shape (n_rows,)
        Whether the fold's SVM had w = 0, and so gave every subject the same score.
    pair_wins : array of shape (n_positives, n_negatives) or None
        1 where a model trained on neither subject ranks the pair correctly, 0 where it does not,
        0.5 for a tie, and NaN within a group. It is None unless the folds shared their
        leave-two-out models.
    """

    C: Floats
    gamma: Floats
    plain_score: Floats
    all_tied: Bools
    pair_wins: Floats | None = None

    COLUMNS = (*HeldOutRisks.COLUMNS, "C", "gamma", "plain_score", "plain_predicted", "probability")

    @property
    def plain_predicted(self) -> Ints:
        """The class that the plain SVM predicts: 1 where its score is above zero, else 0."""
        return (self.plain_score > 0).astype(int)

    @override
    def scores_for_ranking(self) -> Scores:
        # Each fold's threshold is noise to a pooled AUC, and lowers it most in small training sets.
        return replace(self, score=self.score + self.offset).scores()


@dataclass(frozen=True, kw_only=True)
class SvmFit(RiskFit):
    """A fitted re-thresholded SVM, with the plain SVM that it is compared with."""

    chosen: Rethresholded

    @property
    @override
    def inner_scores(self) -> Floats:
        return self.chosen.inner - self.chosen.threshold

    @override
    def held_out(self, subjects: Bools) -> dict[str, Any]:
        svm = self.chosen.svm
        plain = self.chosen.plain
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
    """Return an SVM's scoring rule, the fold's subjects as it takes them, and any loadings."""
    points, weights, loadings = svm_inputs(svm, fold)
    return svm.rule(threshold, points.rows(fold.training), weights, *sigmoids), points, loadings


@dataclass(frozen=True)
class RethresholdMethod(GridMethod[SvmFit, NestedResult]):
    """A single SVM whose C, gamma and threshold are chosen by an inner cross-validation."""

    name = "rethreshold"
    noun = "re-thresholded SVM"
    heading = "Re-thresholded"
    held_out_type = NestedResult

    @classmethod
    @override
    def from_options(cls, options: Options, table: Columns | None, is_wide: bool) -> Self:
        is_weighted = {"auto": not is_wide, "balanced": True, "none": False}[options.class_weight]
        grid = Grid(
            kernel=options.kernel,
            Cs=options.C or None,
            gammas=options.gamma or None,
            criterion=options.criterion,
            class_weight="balanced" if is_weighted else None,
            inner=options.inner,
        )
        return cls(grid)

    def _choose(self, fold: Fold, outcome: Outcome, threads: int = 1) -> Rethresholded:
        """Run the inner loop on a fold's training subjects, and return what it chose."""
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
        """Set up folds that share their inner models, or return None if that would not pay."""
        sample = problem.sample
        group_ids = problem.splitting.group_ids(outcome)
        assert sample.gram is not None
        shared = SharedFolds(sample.gram, sample.design, outcome.values, self.grid, group_ids)
        return shared if shared.is_worthwhile else None

    @override
    def shared_folds(self, problem: Problem) -> NestedResult | None:
        # The inner model without subjects i and j serves the outer folds of both.
        shared = self._shared(problem, problem.outcome)
        if shared is None:
            return None
        columns = shared.held_out(problem.threads)
        subjects = np.arange(problem.outcome.size)
        if problem.confounds is not None:
            columns["expected_score"] = shared.expected(problem.confounds)
        columns["pair_wins"] = shared.pair_wins()
        return NestedResult(
            subject=subjects,
            repeat=np.zeros_like(subjects),
            fold=shared.group_ids,
            truth=shared.positive * 1,
            **columns,
        )

    @override
    def scores_for(self, problem: Problem, outcome: Outcome) -> Scores:
        has_one_kernel = problem.has_one_kernel and not problem.sample.mixtures
        shared = self._shared(problem, outcome) if has_one_kernel else None
        if shared is None:
            return super().scores_for(problem, outcome)
        # Shared folds can give the scores alone, without the cost of the sigmoids and the pairs.
        expected = None if problem.confounds is None else shared.expected(problem.confounds)[None]
        return Scores(shared.scores()[None], expected_score=expected)

    @override
    def scores_for_each(self, problem: Problem, outcomes: Sequence[Outcome]) -> list[Scores]:
        sample = problem.sample
        is_plain = sample.design is None and problem.confounds is None and not sample.mixtures
        if not (is_plain and problem.has_one_kernel and can_relabel(self.grid, outcomes[0].size)):
            return super().scores_for_each(problem, outcomes)
        assert sample.gram is not None
        positives = np.array([outcome.values for outcome in outcomes])
        group_ids = problem.splitting.group_ids(problem.outcome)
        together = relabelled_scores(sample.gram, positives, self.grid, group_ids)
        return [
            self.scores_for(problem, outcome) if scores is None else Scores(scores[None])
            for outcome, scores in zip(outcomes, together, strict=True)
        ]

    @override
    def report(
        self, result: Result, problem: Problem, held_out: NestedResult, final: SvmFit
    ) -> Result:
        grid = self.grid
        outcome = problem.outcome
        svm = final.chosen.svm
        settings = grid_settings(grid, int(outcome.known.sum()), problem.sample.design is not None)
        plain = Scores(held_out.by_repeat(held_out.plain_score))
        result = final.with_predictors(final.with_flat_sigmoids(result, held_out))
        result = replace(
            result.with_settings(**settings, platt="inner"),
            plain=outcome.metrics(plain, problem.sampling),
            final_model=replace(final.choices, C=svm.C, gamma=svm.gamma),
        )
        if result.model and held_out.pair_wins is not None:
            auc = Pairs.of_table(outcome.values, held_out.pair_wins).auc(problem.sampling)
            result = replace(result, model=replace(result.model, leave_pair_out_auc=auc))
        return with_grid_report(result, grid, held_out.all_tied)

    @override
    def would_share(self, work: Workload) -> bool:
        return work.has_one_kernel and self.grid.leaves_one_out(work.subjects, work.adjusted)

    @override
    def matrices(self, work: Workload) -> float:
        # These are the kernel, any tableaus of the solver, and the scores of every pair.
        is_rbf = self.grid.kernel == "rbf"
        needs_kernel = is_rbf or not work.is_tall
        count = 4 if is_rbf else 0
        if work.adjusted and needs_kernel:
            count += 3 if is_rbf else 1
        if self.grid.inner == "10":
            return count + (1.3 if needs_kernel else 0)
        return count + (9 if self.would_share(work) else 3)

    @staticmethod
    @override
    def describe(settings: CrossValidationSettings, cite: Bibliography) -> Iterator[str]:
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
        kernel = "linear" if settings.kernel == "linear" else "Gaussian"
        return f"{kernel} kernel; {cite('ridgway')}"
