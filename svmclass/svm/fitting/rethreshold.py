"""Choosing C, gamma and the threshold from leave-one-out scores (Ridgway et al.).

The estimator and the nested cross-validation both choose through `trials`.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.svm.factored import Training
from svmclass.svm.fitting.candidates import candidates
from svmclass.svm.fitting.grid import Grid
from svmclass.svm.fitting.rule import Rule
from svmclass.svm.fitting.sigmoid import Sigmoid, fit_sigmoid
from svmclass.svm.fitting.subsets import numbered
from svmclass.svm.fitting.threshold import TIE, Cuts, Prices, best_cuts
from svmclass.svm.fitting.voting import VotingRule
from svmclass.svm.kernels.adjusted_rbf import AdjustedRbf, Confounds, FeatureAdjustment
from svmclass.svm.kernels.expansion import Expansion, Hyperplane, Points
from svmclass.svm.kernels.residuals import (
    centred_basis,
    estimator,
    holds_a_level,
    slopes_among,
)
from svmclass.svm.solvers.climb import Stretch
from svmclass.svm.solvers.leave_out import LeaveOut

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
    confounds: Confounds | None = None  # those that its kernel lacks, if it is an RBF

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
            width = np.array([(2 * self.gamma) ** -0.5])
            if design is not None:
                return self._adjusted_expansion(training, fitted, width)
            rows = np.flatnonzero(self.beta) if self.beta.any() else np.arange(1)
            function = Expansion(fitted[rows], self.beta[rows], 0.0, width, None)
        centre = np.average(function.decide(training, training)[fitted], weights=self.weights)
        return replace(function, intercept=-float(centre))

    def _adjusted_expansion(self, training: Points, fitted: Ints, width: Floats) -> Expansion:
        """Return the function of an RBF kernel with confounds, which its cells' offsets centre."""
        assert self.confounds is not None
        assert training.design is not None
        # What the subjects of one pair of classes cannot estimate comes from everyone.
        of_everyone = estimator(training.design) @ training.features
        features = training.adjusted(of_everyone)[fitted]
        adjustment = FeatureAdjustment(self.confounds, features, np.arange(fitted.size))
        function = AdjustedRbf(adjustment, width, self.weights).expansion(self.beta)
        return replace(function, rows=fitted, slopes=of_everyone + adjustment.slopes)

    def rule(
        self, threshold: float, training: Points, weights: Floats | None, *sigmoids: Sigmoid
    ) -> Rule:
        """That function less ``threshold``."""
        kept = None if self.gamma is None else training
        return Rule((self.function(training, weights),), threshold, self.tie, sigmoids, kept)


@dataclass(frozen=True)
class Trials:
    """How candidates did on the inner loop of each outer block, or of the one training set."""

    svms: Sequence[Svm]
    C_ranks: Ints
    cuts: Cuts
    plain_correct: Ints  # (candidates, rows)

    @classmethod
    def joined(cls, parts: Sequence["Trials"]) -> "Trials":
        """Their candidates, in order."""
        if len(parts) == 1:
            return parts[0]
        columns = ((p.C_ranks, p.cuts.threshold, p.cuts.merit, p.plain_correct) for p in parts)
        ranks, threshold, merit, correct = map(np.concatenate, zip(*columns, strict=True))
        return cls(
            [svm for part in parts for svm in part.svms], ranks, Cuts(threshold, merit), correct
        )

    @cached_property
    def ties(self) -> Floats:
        """Of each candidate's scores."""
        return np.array([svm.tie for svm in self.svms])

    @cached_property
    def standing(self) -> Floats:
        """Higher is better: by balanced accuracy, then by the smaller C."""
        return self.cuts.merit - (self.C_ranks / (self.C_ranks + 1))[:, None]

    def choose(self) -> tuple[Ints, Ints]:
        """For each row, the candidate to re-threshold and that of the plain SVM.

        The plain one has the best accuracy, then the largest C. Remaining ties go to the smallest
        gamma, which was tried first.
        """
        plain = self.plain_correct * len(self.svms) + self.C_ranks[:, None]
        return self.standing.argmax(axis=0), plain.argmax(axis=0)


def judged(
    svms: Sequence[Svm],
    C_ranks: Ints,
    centred: Floats,
    plain: Floats,
    positive: Bools,
    grid: Grid,
    outer: Bools | None = None,
) -> Trials:
    """By their held-out scores (candidates, rows, n), of which a row may not see its ``outer``."""
    ties = np.array([svm.tie for svm in svms])
    correct = (plain > ties[:, None, None]) == positive
    if outer is not None:
        correct &= ~outer
    cuts = best_cuts(centred, positive, grid.criterion, ties, outer, grid.prices)
    return Trials(svms, C_ranks, cuts, correct.sum(axis=2))


def trials(
    gram: Training,
    positive: Bools,
    grid: Grid,
    blocks: Ints,
    design: Floats | None,
    costs: Prices,
    *,
    pairs: bool,
    folds: Ints | None = None,
    threads: int = 1,
) -> Iterator[tuple[Trials, Stretch]]:
    """Try the candidates, some at a time. The scores are overwritten by the next.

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
        first = 0
        shares = np.full(y.size, 1 / y.size) if weights is None else weights / weights.sum()
        for found in leave_out.along(Cs):
            ranks, decision = first + np.arange(len(found.beta)), found.decision
            spreads, svms = np.ptp(decision, axis=1).tolist(), []
            centres = (decision @ shares).tolist()
            for beta, centre, spread in zip(found.beta / unit, centres, spreads, strict=True):
                C, first = Cs[first], first + 1
                tie = TIE * min(1.0, C)
                is_flat = spread <= tie
                svms.append(
                    Svm(C / unit, gamma, beta, centre, tie, weights, is_flat, one.confounds)
                )
            yield judged(svms, ranks, found.centred, found.plain, positive, grid, outer), found


@dataclass(frozen=True)
class Rethresholded:
    """What the inner loop chose, and the plain SVM for comparison."""

    svm: Svm
    threshold: float
    inner: Floats  # its held-out scores
    positive: Bools
    all_tied: bool  # it cannot tell any two subjects apart
    plain: Svm
    merit: float  # its inner balanced accuracy

    @property
    def sigmoid(self) -> Sigmoid:
        """Of the inner held-out scores."""
        return fit_sigmoid(self.inner, self.positive)


def fit_rethresholded(
    gram: Training,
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
    tried, inner = zip(*((some, s.centred[:, 0].copy()) for some, s in searched), strict=True)
    return best_of(Trials.joined(tried), np.concatenate(inner), positive)


def best_of(tried: Trials, inner: Floats, positive: Bools) -> Rethresholded:
    """Of one training set's trials, each with its inner held-out scores."""
    (chosen,), (plain,) = tried.choose()
    svm, merit = tried.svms[chosen], int(tried.cuts.merit[chosen, 0])
    cases = np.count_nonzero(positive)
    return Rethresholded(
        svm,
        float(tried.cuts.threshold[chosen, 0]),
        inner[chosen],
        positive,
        merit < 0 or svm.is_flat,
        tried.svms[plain],
        merit / (2 * cases * (positive.size - cases)),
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
