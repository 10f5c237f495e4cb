"""Choosing C, gamma and the threshold from leave-one-out scores (Ridgway et al.).

The estimator and the nested cross-validation both choose through `trials` and `choose`.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.factored import Gram
from svmclass.kernels.confounds import (
    centred_basis,
    holds_a_level,
    slopes_among,
)
from svmclass.kernels.expansion import Expansion, Hyperplane, Points
from svmclass.selection.grid import Grid
from svmclass.selection.kernels import candidates
from svmclass.selection.rule import Rule
from svmclass.selection.sigmoid import Sigmoid, fit_sigmoid
from svmclass.selection.subsets import numbered
from svmclass.selection.threshold import TIE, Cuts, Prices, best_cuts
from svmclass.selection.voting import VotingRule
from svmclass.solvers.leave_out import LeaveOut
from svmclass.solvers.walk import LeaveOutScores

DEFAULT_CS = (0.25, 1.0, 4.0, 16.0, 64.0)  # over the kernel's unit


@dataclass(frozen=True)
class Svm:
    """One candidate, fitted on all the subjects given."""

    C: float
    gamma: float | None
    beta: Floats
    mean_decision: float  # of f over the training subjects: what centring takes off
    tie: float
    weights: Floats | None  # of the training subjects in that mean
    is_flat: bool  # it gives them all one score

    def function(
        self, training: Points, weights: Floats | None, among: Bools | None = None
    ) -> Hyperplane | Expansion:
        """Its centred score, if it was fitted ``among`` these subjects or on them all.

        A linear SVM needs its features' ``weights``.
        """
        function: Hyperplane | Expansion
        design, fitted = training.design, np.arange(len(training.features))
        fitted = fitted if among is None else fitted[among]
        if self.gamma is None:
            assert weights is not None
            shifts: Floats = np.empty(0)
            if design is not None:
                shifts = -slopes_among(training.features @ weights, design, among)
            function = Hyperplane(weights, shifts, 0.0)
        else:
            slopes = None if design is None else slopes_among(training.features, design, among)
            rows, width = np.flatnonzero(self.beta), np.array([(2 * self.gamma) ** -0.5])
            rows = rows if rows.size else np.arange(1)
            function = Expansion(fitted[rows], self.beta[rows], 0.0, width, slopes)
        centre = np.average(function.decide(training, training)[fitted], weights=self.weights)
        return replace(function, intercept=-float(centre))

    def rule(
        self, threshold: float, training: Points, weights: Floats | None, *sigmoids: Sigmoid
    ) -> Rule:
        """That function less ``threshold``."""
        kept = None if self.gamma is None else training
        return Rule((self.function(training, weights),), threshold, self.tie, sigmoids, kept)


@dataclass(frozen=True)
class Trial:
    """How a candidate did on the inner loop of each outer block, or of the one training set."""

    svm: Svm
    C_rank: int
    cuts: Cuts
    plain_correct: Ints

    @property
    def standing(self) -> Floats:
        """For each row, higher is better: by balanced accuracy, then by the smaller C."""
        return self.cuts.merit - self.C_rank / (self.C_rank + 1)


def trials(
    gram: Gram,
    positive: Bools,
    grid: Grid,
    blocks: Ints,
    design: Floats | None,
    costs: Prices,
    *,
    pairs: bool,
    folds: Ints | None = None,
    threads: int = 1,
) -> Iterator[tuple[Trial, LeaveOutScores]]:
    """Try each candidate. The scores are overwritten by the next.

    With ``pairs``, row ``g`` of everything belongs to the outer fold that holds out block ``g``.
    The inner loop leaves out one block at a time or, given ``folds`` of blocks, one of those.
    """
    y = np.where(positive, 1.0, -1.0)
    outer = blocks == np.arange(blocks.max() + 1)[:, None] if pairs else None
    basis = None if design is None else centred_basis(design)
    must_cover = folds is not None or (basis is not None and holds_a_level(basis, blocks))
    for one in candidates(gram, grid, blocks, design):
        gamma, unit, weights = one.gamma, one.unit, one.weights
        Cs = grid.scaled_Cs(DEFAULT_CS, unit)
        leave_out = LeaveOut(
            one.kernel,
            y,
            blocks if folds is None else folds,
            pairs=pairs,
            pivots=not must_cover and (design is None or gamma is None),
            refitted=None if design is None else partial(one.refitted, cover=must_cover),
            basis=basis,
            weights=weights,
            costs=np.where(positive, costs[1], costs[0]),
            threads=threads,
        )
        scores = leave_out.scores
        for rank, (C, whole) in enumerate(zip(Cs, leave_out.along(Cs), strict=True)):
            tie = TIE * min(1.0, C)
            correct = (scores.plain > tie) == positive
            if outer is not None:
                correct &= ~outer
            centre = float(np.average(whole.decision, weights=weights))
            is_flat = bool(np.ptp(whole.decision) <= tie)
            svm = Svm(C / unit, gamma, whole.beta / unit, centre, tie, weights, is_flat)
            cuts = best_cuts(scores.centred, positive, grid.criterion, tie, outer, grid.prices)
            yield Trial(svm, rank, cuts, correct.sum(axis=1)), scores


def choose(tried: Sequence[Trial]) -> tuple[Ints, Ints]:
    """For each row, the trial to re-threshold and the trial for the plain SVM.

    The first has the best balanced accuracy, then the smallest C; the second the best accuracy,
    then the largest C. Remaining ties go to the smallest gamma, which was tried first.
    """
    ranks = np.array([[trial.C_rank] for trial in tried])
    correct = np.array([trial.plain_correct for trial in tried])
    best = np.array([trial.standing for trial in tried]).argmax(axis=0)
    return best, (correct * len(tried) + ranks).argmax(axis=0)


@dataclass(frozen=True)
class Rethresholded:
    """What the inner loop chose, and the plain SVM for comparison."""

    svm: Svm
    threshold: float
    sigmoid: Sigmoid  # of its inner held-out scores
    all_tied: bool  # it cannot tell any two subjects apart
    plain: Svm
    merit: float  # its inner balanced accuracy


def fit_rethresholded(
    gram: Gram,
    positive: Bools,
    grid: Grid,
    groups: np.ndarray | None = None,
    design: Floats | None = None,
    *,
    seed: int = 0,
    threads: int = 1,
) -> Rethresholded:
    """Fit on a training set's linear Gram matrix (n, n), leaving out one group at a time."""
    blocks = numbered(groups, positive.size)
    folds = grid.folds(positive, blocks, design is not None, seed)
    searched = trials(
        gram,
        positive,
        grid,
        blocks,
        design,
        grid.costs(positive),
        pairs=False,
        folds=folds,
        threads=threads,
    )
    tried, inner = zip(*((trial, s.centred[0].copy()) for trial, s in searched), strict=True)
    return best_of(tried, inner, positive)


def best_of(tried: Sequence[Trial], inner: Sequence[Floats], positive: Bools) -> Rethresholded:
    """Of one training set's trials, each with its inner held-out scores."""
    (chosen,), (plain,) = choose(tried)
    best, sigmoid = tried[chosen], fit_sigmoid(inner[chosen], positive)
    merit = float(best.cuts.merit[0] / (2 * positive.sum() * (~positive).sum()))
    all_tied = bool(best.cuts.merit[0] < 0) or best.svm.is_flat
    return Rethresholded(
        best.svm, float(best.cuts.threshold[0]), sigmoid, all_tied, tried[plain].svm, merit
    )


def voting_rule(
    fitted: Iterable[tuple[Svm, float, Bools, Floats | None]], training: Points
) -> VotingRule:
    """From each pair's SVM, threshold, subjects and, if it is linear, weights."""
    functions, ties, is_linear = [], [], True
    for svm, threshold, members, weights in fitted:
        function, is_linear = svm.function(training, weights, members), svm.gamma is None
        functions.append(replace(function, intercept=function.intercept - threshold))
        ties.append(svm.tie)
    return VotingRule(tuple(functions), tie=min(ties), training=None if is_linear else training)
