"""Choosing an SVM's C, gamma and threshold from leave-one-out scores (Ridgway et al.).

The estimator and the nested cross-validation both choose through `run_trials`.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.svm.factored import Training
from svmclass.svm.fitting.candidates import Candidate, candidate_kernels
from svmclass.svm.fitting.grid import Grid
from svmclass.svm.fitting.rule import Rule
from svmclass.svm.fitting.sigmoid import Sigmoid, fit_sigmoid
from svmclass.svm.fitting.subsets import numbered
from svmclass.svm.fitting.threshold import TIE, ClassWeights, Cuts, best_cuts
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

DEFAULT_CS = (0.25, 1.0, 4.0, 16.0, 64.0)  # divided by the kernel's unit


@dataclass(frozen=True)
class Svm:
    """An SVM at one C and gamma, fitted on a whole training set.

    Attributes
    ----------
    C : float
        The penalty on errors, on libsvm's scale.
    gamma : float or None
        The RBF parameter, or None for a linear kernel.
    beta : ndarray of shape (n_subjects,)
        The dual coefficients, which for a classifier are ``y * alpha``.
    mean_decision : float
        The training subjects' mean decision value, which centring subtracts.
    tie : float
        Scores that are closer than this differ only by rounding.
    weights : ndarray of shape (n_subjects,) or None
        Each training subject's weight in ``mean_decision``. None means equal weights.
    is_flat : bool
        Whether every training subject gets the same score.
    confounds : Confounds or None
        The confounds that were removed from the kernel, if it is an RBF.
    """

    C: float
    gamma: float | None
    beta: Floats
    mean_decision: float
    tie: float
    weights: Floats | None
    is_flat: bool
    confounds: Confounds | None = None

    def function(
        self, training: Points, weights: Floats | None, among: Bools | None = None
    ) -> Hyperplane | Expansion:
        """Return the SVM's decision function, centred on the subjects that it was fitted on.

        Parameters
        ----------
        training : Points
            The training subjects' features and confounds.
        weights : ndarray of shape (n_features,) or None
            A linear SVM's weights on those features. An RBF SVM needs none.
        among : bool array of shape (n_training,), optional
            The subjects that the SVM was fitted on, such as one pair of classes. By default, all.

        Returns
        -------
        Hyperplane or Expansion
            A hyperplane for a linear SVM, and a sum of kernels for an RBF one.
        """
        function: Hyperplane | Expansion
        design = training.design
        fitted_rows = np.arange(len(training.features))
        if among is not None:
            fitted_rows = fitted_rows[among]
        if self.gamma is None:
            assert weights is not None
            confound_weights: Floats = np.empty(0)
            if design is not None:
                confound_weights = -slopes_among(training.features @ weights, design, among)
            function = Hyperplane(weights, confound_weights, 0.0)
        else:
            width = np.array([(2 * self.gamma) ** -0.5])
            if design is not None:
                return self._adjusted_expansion(training, fitted_rows, width)
            support = np.flatnonzero(self.beta) if self.beta.any() else np.arange(1)
            function = Expansion(fitted_rows[support], self.beta[support], 0.0, width, None)
        centre = np.average(function.decide(training, training)[fitted_rows], weights=self.weights)
        return replace(function, intercept=-float(centre))

    def _adjusted_expansion(self, training: Points, fitted_rows: Ints, width: Floats) -> Expansion:
        """Return the decision function of an RBF SVM whose kernel has had confounds removed.

        The function needs no further centring: its offsets for categorical confounds do that.
        """
        assert self.confounds is not None
        assert training.design is not None
        # What the subjects of one pair of classes cannot estimate comes from everyone.
        cohort_slopes = estimator(training.design) @ training.features
        features = training.adjusted(cohort_slopes)[fitted_rows]
        adjustment = FeatureAdjustment(self.confounds, features, np.arange(fitted_rows.size))
        function = AdjustedRbf(adjustment, width, self.weights).expansion(self.beta)
        return replace(function, rows=fitted_rows, slopes=cohort_slopes + adjustment.slopes)

    def rule(
        self, threshold: float, training: Points, weights: Floats | None, *sigmoids: Sigmoid
    ) -> Rule:
        """Return the rule that scores new subjects: the centred decision minus ``threshold``.

        ``training`` and ``weights`` are as in `function`. A sigmoid makes the rule give risks.
        """
        stored_training = None if self.gamma is None else training
        function = self.function(training, weights)
        return Rule((function,), threshold, self.tie, sigmoids, stored_training)


@dataclass(frozen=True)
class Trials:
    """How well some candidate SVMs did in the inner loop.

    A row is one outer fold of a nested leave-one-out. A single training set has one row.

    Attributes
    ----------
    svms : sequence of Svm
        The candidates, each fitted on all the subjects.
    C_ranks : int array of shape (n_candidates,)
        The position of each candidate's C in the ascending grid.
    cuts : Cuts
        The best threshold, and its merit, for each candidate and row.
    plain_correct : int array of shape (n_candidates, n_rows)
        How many held-out subjects the SVM classifies correctly without re-thresholding.
    """

    svms: Sequence[Svm]
    C_ranks: Ints
    cuts: Cuts
    plain_correct: Ints

    @classmethod
    def joined(cls, parts: Sequence["Trials"]) -> "Trials":
        """Concatenate the trials of several batches of candidates, in order."""
        if len(parts) == 1:
            return parts[0]
        return cls(
            svms=[svm for part in parts for svm in part.svms],
            C_ranks=np.concatenate([part.C_ranks for part in parts]),
            cuts=Cuts(
                np.concatenate([part.cuts.threshold for part in parts]),
                np.concatenate([part.cuts.merit for part in parts]),
            ),
            plain_correct=np.concatenate([part.plain_correct for part in parts]),
        )

    @cached_property
    def ties(self) -> Floats:
        """The tolerance within which each candidate's scores count as equal, (n_candidates,)."""
        return np.array([svm.tie for svm in self.svms])

    @cached_property
    def standing(self) -> Floats:
        """A value to rank candidates by, (n_candidates, n_rows), of which the highest is best.

        It orders them by balanced accuracy, and then by the smaller C.
        """
        return self.cuts.merit - (self.C_ranks / (self.C_ranks + 1))[:, None]

    def choose(self) -> tuple[Ints, Ints]:
        """Return each row's best candidate with re-thresholding, and its best without.

        The plain SVM, without re-thresholding, has the best accuracy and then the largest C.
        Remaining ties go to the smallest gamma, which was tried first.
        """
        plain_standing = self.plain_correct * len(self.svms) + self.C_ranks[:, None]
        return self.standing.argmax(axis=0), plain_standing.argmax(axis=0)


def judge_candidates(
    svms: Sequence[Svm],
    C_ranks: Ints,
    centred: Floats,
    plain: Floats,
    positive: Bools,
    grid: Grid,
    outer: Bools | None = None,
) -> Trials:
    """Find each candidate's best threshold and plain accuracy from its held-out scores.

    Parameters
    ----------
    svms, C_ranks
        The candidates, as in `Trials`.
    centred, plain : ndarray of shape (n_candidates, n_rows, n_subjects)
        The held-out scores: centred on each model's training mean, and as the SVM gives them.
    positive : bool array of shape (n_subjects,)
        Which subjects are in the positive class.
    grid : Grid
        Has the criterion and any class weights.
    outer : bool array of shape (n_rows, n_subjects), optional
        The subjects that each row's outer fold holds out, whose scores it may not use.
    """
    ties = np.array([svm.tie for svm in svms])
    correct = (plain > ties[:, None, None]) == positive
    if outer is not None:
        correct &= ~outer
    cuts = best_cuts(centred, positive, grid.criterion, ties, outer, grid.explicit_weights)
    return Trials(svms, C_ranks, cuts, correct.sum(axis=2))


def run_trials(
    gram: Training,
    positive: Bools,
    grid: Grid,
    group_ids: Ints,
    design: Floats | None,
    costs: ClassWeights,
    *,
    pairs: bool,
    folds: Ints | None = None,
    threads: int = 1,
) -> Iterator[tuple[Trials, Stretch]]:
    """Run the inner loop for every gamma and C of a grid, and yield the results in batches.

    Parameters
    ----------
    gram, positive, grid, design, threads
        As in `fit_rethresholded`.
    group_ids : int array of shape (n_subjects,)
        The groups that the inner loop leaves out one at a time, numbered from 0.
    costs : tuple of two floats
        What C is multiplied by in the negative class, and in the positive.
    pairs : bool
        Whether to leave out every two groups, for nested leave-one-out. Row ``g`` of each result
        then belongs to the outer fold that holds out group ``g``.
    folds : int array of shape (n_subjects,), optional
        Folds of whole groups, for the inner loop to leave out instead of single groups.

    Yields
    ------
    trials : Trials
        How some consecutive values of C did, at one gamma.
    scores : Stretch
        Their held-out scores, which the next batch overwrites.
    """
    y = np.where(positive, 1.0, -1.0)
    outer = None
    if pairs:
        outer = group_ids == np.arange(group_ids.max() + 1)[:, None]
    basis = None if design is None else centred_basis(design)
    must_cover = folds is not None or (basis is not None and holds_a_level(basis, group_ids))
    for candidate in candidate_kernels(gram, grid, group_ids, design):
        Cs = grid.scaled_Cs(DEFAULT_CS, candidate.unit)
        leave_out = LeaveOut(
            candidate.kernel,
            y,
            group_ids if folds is None else folds,
            pairs=pairs,
            pivots=not must_cover and (design is None or candidate.gamma is None),
            refitted=None if design is None else partial(candidate.refitted, cover=must_cover),
            basis=basis,
            weights=candidate.weights,
            costs=np.where(positive, costs[1], costs[0]),
            threads=threads,
        )
        start = 0
        for batch in leave_out.along(Cs):
            stop = start + len(batch.beta)
            svms = _svms_of_batch(candidate, Cs[start:stop], batch)
            ranks = np.arange(start, stop)
            tried = judge_candidates(svms, ranks, batch.centred, batch.plain, positive, grid, outer)
            yield tried, batch
            start = stop


def _svms_of_batch(candidate: Candidate, Cs: Sequence[float], batch: Stretch) -> list[Svm]:
    """Return the whole training set's SVM at each of ``Cs``, on the scale of the raw kernel."""
    weights = candidate.weights
    n_subjects = batch.decision.shape[1]
    shares = np.full(n_subjects, 1 / n_subjects) if weights is None else weights / weights.sum()
    betas = batch.beta / candidate.unit
    means = (batch.decision @ shares).tolist()
    ranges = np.ptp(batch.decision, axis=1).tolist()
    svms = []
    for C, beta, mean_decision, score_range in zip(Cs, betas, means, ranges, strict=True):
        tie = TIE * min(1.0, C)
        svm = Svm(
            C=C / candidate.unit,
            gamma=candidate.gamma,
            beta=beta,
            mean_decision=mean_decision,
            tie=tie,
            weights=weights,
            is_flat=score_range <= tie,
            confounds=candidate.confounds,
        )
        svms.append(svm)
    return svms


@dataclass(frozen=True)
class Rethresholded:
    """The SVM and threshold that the inner loop chose, with the plain SVM for comparison.

    Attributes
    ----------
    svm : Svm
        The best candidate, fitted on all the training subjects.
    threshold : float
        The cut-point on that SVM's centred scores.
    inner : ndarray of shape (n_subjects,)
        Its centred held-out scores in the inner loop, before the threshold is subtracted.
    positive : bool array of shape (n_subjects,)
        Which training subjects are in the positive class.
    all_tied : bool
        Whether the SVM, or its inner loop, gives every subject the same score.
    plain : Svm
        The candidate that is most accurate without re-thresholding.
    merit : float
        The balanced accuracy of ``svm`` in the inner loop.
    """

    svm: Svm
    threshold: float
    inner: Floats
    positive: Bools
    all_tied: bool
    plain: Svm
    merit: float

    @property
    def sigmoid(self) -> Sigmoid:
        """Platt's sigmoid, fitted to the held-out scores of the inner loop."""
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
    """Fit a binary SVM, choosing its C, gamma and threshold on held-out scores.

    Parameters
    ----------
    gram : Training of shape (n_subjects, n_subjects)
        The training subjects' linear Gram matrix.
    positive : bool array of shape (n_subjects,)
        Which subjects are in the positive class.
    grid : Grid
        The kernel, the candidates, the criterion and the kind of inner loop.
    groups : ndarray of shape (n_subjects,), optional
        Subjects with the same value are left out together.
    design : ndarray of shape (n_subjects, n_terms), optional
        The confounds, which each inner model regresses out afresh.
    seed : int
        Seeds the inner folds, unless the inner loop is leave-one-out.
    threads : int
        The number of threads for the solver.

    Returns
    -------
    Rethresholded
        The chosen SVM and threshold.
    """
    group_ids = numbered(groups, positive.size)
    folds = grid.folds(positive, group_ids, design is not None, seed)
    costs = grid.costs(positive)
    tried = []
    inner = []
    for trials, scores in run_trials(
        gram, positive, grid, group_ids, design, costs, pairs=False, folds=folds, threads=threads
    ):
        tried.append(trials)
        inner.append(scores.centred[:, 0].copy())
    return best_candidate(Trials.joined(tried), np.concatenate(inner), positive)


def best_candidate(tried: Trials, inner: Floats, positive: Bools) -> Rethresholded:
    """Return the best SVM, with its threshold, among the trials of a single training set.

    ``inner`` has each candidate's centred held-out scores, shape (n_candidates, n_subjects).
    """
    (chosen,), (plain,) = tried.choose()
    svm = tried.svms[chosen]
    merit = int(tried.cuts.merit[chosen, 0])
    n_positive = np.count_nonzero(positive)
    return Rethresholded(
        svm=svm,
        threshold=float(tried.cuts.threshold[chosen, 0]),
        inner=inner[chosen],
        positive=positive,
        all_tied=merit < 0 or svm.is_flat,
        plain=tried.svms[plain],
        merit=merit / (2 * n_positive * (positive.size - n_positive)),
    )


def voting_rule(
    fitted: Iterable[tuple[Svm, float, Bools, Floats | None]], training: Points
) -> VotingRule:
    """Combine the SVMs of each pair of classes into one multiclass rule.

    ``fitted`` has, for each pair: its SVM, its threshold, the mask of its subjects among
    ``training`` and, if the SVM is linear, its weights on their features.
    """
    functions = []
    ties = []
    is_linear = True
    for svm, threshold, members, weights in fitted:
        function = svm.function(training, weights, members)
        functions.append(replace(function, intercept=function.intercept - threshold))
        ties.append(svm.tie)
        is_linear = svm.gamma is None
    return VotingRule(tuple(functions), tie=min(ties), training=None if is_linear else training)
