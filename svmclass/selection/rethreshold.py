"""Choosing C, gamma and the threshold from leave-one-out scores (Ridgway et al.).

The estimator and the nested cross-validation both choose through `trials` and `choose`.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.kernels.centring import centring_weights
from svmclass.kernels.confounds import (
    centred_basis,
    covering,
    holds_a_level,
    residual_gram,
    slopes_among,
)
from svmclass.kernels.expansion import Expansion, Hyperplane, Points
from svmclass.kernels.gram import (
    double_centre,
    kernel_from_gram,
    nearest_power_of_two,
    squared_distances,
    typical_distance,
    unit_of,
)
from svmclass.selection.rule import Rule
from svmclass.selection.sigmoid import Sigmoid, fit_sigmoid
from svmclass.selection.subsets import inner_folds, numbered
from svmclass.selection.threshold import TIE, Cuts, Prices, best_cuts, check_criterion
from svmclass.selection.voting import VotingRule
from svmclass.solvers.leave_out import LeaveOut
from svmclass.solvers.walk import LeaveOutScores
from svmclass.words import listed

DEFAULT_CS = (0.25, 1.0, 4.0, 16.0, 64.0)  # over the kernel's unit
DEFAULT_GAMMAS = (0.25, 1.0, 4.0)  # over the median squared distance
# An RBF kernel after confound regression is rebuilt for every model, so past this many subjects
# its inner loop has ten folds.
MOST_SUBJECTS_REBUILT = 100


@dataclass(frozen=True)
class Grid:
    """The candidates and the criterion. Values that are given are absolute, as in libsvm."""

    kernel: str = "linear"
    Cs: Sequence[float] | None = None
    gammas: Sequence[float] | None = None
    criterion: str = "balance"
    class_weight: str | Prices | None = None  # "balanced", or each class's own

    def __post_init__(self) -> None:
        if self.kernel not in ("linear", "rbf", "precomputed"):
            raise ValueError(f"kernel must be linear, rbf or precomputed, not {self.kernel!r}.")
        check_criterion(self.criterion)
        for name, given in (("Cs", self.Cs), ("gammas", self.gammas)):
            values = np.asarray(1.0 if given is None else given)
            are_numbers = values.size and values.dtype.kind in "iuf"
            if not (are_numbers and np.isfinite(values).all() and (values > 0).all()):
                raise ValueError(f"{name} must be positive numbers, not {given!r}.")
        prices = np.asarray(self.prices or 1.0)
        are_prices = prices.dtype.kind in "iuf" and np.isfinite(prices).all() and prices.min() > 0
        if not are_prices or (not self.prices and self.class_weight not in (None, "balanced")):
            raise ValueError(
                "class_weight must be None, 'balanced' or a dictionary of positive numbers, not "
                f"{self.class_weight!r}."
            )

    @property
    def prices(self) -> Prices | None:
        """The class weights, if they are the user's own."""
        return self.class_weight if isinstance(self.class_weight, tuple) else None

    def costs(self, training: Bools) -> Prices:
        """What C is multiplied by in each class, given the labels of an outer training set."""
        if self.class_weight != "balanced":
            return self.prices or (1.0, 1.0)
        share = float(training.mean())
        return 0.5 / (1 - share), 0.5 / share

    def leaves_one_out(self, n: int, adjusted: bool) -> bool:
        """Whether the inner loop does, for n training subjects."""
        return not (adjusted and self.kernel == "rbf" and n > MOST_SUBJECTS_REBUILT)

    @property
    def tie_warning(self) -> str:
        """What to tell the user when every score ties."""
        return "The SVM, or its inner loop, gives every subject the same score (w = 0). " + (
            "The features may not vary, or gamma may be far from 1 over their squared distances."
            if self.kernel == "rbf"
            else "The features may not vary, or the classes may follow the sites or groups."
            if self.class_weight == "balanced"
            else "That is common with few features and unequal classes: use --class-weight "
            "'balanced'."
        )

    def gammas_for(self, gram: Floats) -> Sequence[float | None]:
        """The candidates for this Gram matrix; just None for a linear kernel."""
        if self.kernel != "rbf":
            return [None]
        if self.gammas is not None:
            return [float(gamma) for gamma in np.unique(self.gammas)]
        median = nearest_power_of_two(typical_distance(squared_distances(gram)))
        return [gamma / median for gamma in DEFAULT_GAMMAS]


def as_class_weight(given: Any, classes: Sequence[Any]) -> Any:
    """For `Grid`, from scikit-learn's form: a dictionary by class, in which 1 is the default."""
    if not isinstance(given, Mapping):
        return None if given == "none" else given
    if strangers := [key for key in given if key not in classes]:
        raise ValueError(f"class_weight names {listed(strangers)}, which is not a class of y.")
    return tuple(given.get(name, 1.0) for name in classes)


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
    gram: Floats,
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
    gram = residual_gram(double_centre(gram), design, slice(None))
    outer = blocks == np.arange(blocks.max() + 1)[:, None] if pairs else None
    basis = None if design is None else centred_basis(design)
    must_cover = folds is not None or (basis is not None and holds_a_level(basis, blocks))
    for gamma in grid.gammas_for(gram):
        kernel = double_centre(kernel_from_gram(gram, gamma))
        unit = unit_of(kernel)
        Cs = DEFAULT_CS if grid.Cs is None else [float(C) * unit for C in np.unique(grid.Cs)]
        weights, refitted = centring_weights(kernel, blocks), None
        if design is not None:
            refitted = partial(refitted_kernel, gram, design, gamma, unit, must_cover)
        leave_out = LeaveOut(
            kernel / unit,
            y,
            blocks if folds is None else folds,
            pairs=pairs,
            refitted=refitted,
            basis=basis if gamma is None and not must_cover else None,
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


def refitted_kernel(
    gram: Floats, design: Floats, gamma: float | None, unit: float, cover: bool, held_out: Bools
) -> Floats:
    """After the confound regression without ``held_out``, but for any that it must ``cover``."""
    regressed = covering(design, ~held_out) if cover else ~held_out
    return double_centre(kernel_from_gram(residual_gram(gram, design, regressed), gamma)) / unit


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
    gram: Floats,
    positive: Bools,
    grid: Grid,
    groups: np.ndarray | None = None,
    design: Floats | None = None,
    *,
    seed: int = 0,
    threads: int = 1,
) -> Rethresholded:
    """Fit on a training set's linear Gram matrix (n, n), leaving out one group at a time."""
    blocks, folds = numbered(groups, positive.size), None
    if not grid.leaves_one_out(positive.size, design is not None):
        folds = inner_folds(positive, blocks, np.random.default_rng(seed))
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
