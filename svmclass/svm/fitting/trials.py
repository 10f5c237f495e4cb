"""The inner loop, which tries each C and gamma and finds its best threshold.

The estimator and the nested cross-validation both choose through `run_trials`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.svm.factored import Training
from svmclass.svm.fitting.candidates import Candidate, candidate_kernels
from svmclass.svm.fitting.grid import Grid
from svmclass.svm.fitting.svm import Svm
from svmclass.svm.fitting.threshold import TIE, ClassWeights, Cuts, best_cuts
from svmclass.svm.kernels.residuals import centred_basis, holds_a_level
from svmclass.svm.solvers.climb import Stretch
from svmclass.svm.solvers.leave_out import LeaveOut

DEFAULT_CS = (0.25, 1.0, 4.0, 16.0, 64.0)  # divided by the kernel's unit


def tie_at(C: float) -> float:
    """Return the tolerance within which an SVM's scores count as equal, on a unit kernel."""
    return TIE * min(1.0, C)


def standing_of(merit: Ints, C_ranks: Ints) -> Floats:
    """Return a value to rank candidates by, shaped like ``merit`` (..., n_candidates, n_rows).

    The highest is best. It orders them by balanced accuracy, and then by the smaller C.
    """
    return merit - (C_ranks / (C_ranks + 1))[:, None]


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
        """Each candidate's `standing_of` in each row, (n_candidates, n_rows)."""
        return standing_of(self.cuts.merit, self.C_ranks)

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
        tie = tie_at(C)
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
