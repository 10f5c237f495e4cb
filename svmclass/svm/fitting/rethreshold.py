"""Choosing an SVM's C, gamma and threshold from leave-one-out scores (Ridgway et al.)."""

from dataclasses import dataclass

import numpy as np

from svmclass.arrays import Bools, Floats
from svmclass.svm.factored import Training
from svmclass.svm.fitting.grid import Grid
from svmclass.svm.fitting.sigmoid import Sigmoid, fit_sigmoid
from svmclass.svm.fitting.subsets import numbered
from svmclass.svm.fitting.svm import Svm
from svmclass.svm.fitting.trials import Trials, run_trials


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
