"""The cross-validated AUCs of many small sets of features, computed in one compiled loop."""

import numpy as np

from svmclass.arrays import Floats, Ints
from svmclass.svm.solvers.jit import compiled, helper
from svmclass.svm.solvers.squared_hinge import Workspace, check_certified, solve_into
from svmclass.svm.solvers.tableau import copy

_C = 1.0


class CandidateScorer:
    """A scorer of candidate sets of features, by the cross-validated AUC of an RBF SVM on each.

    The SVM has a squared hinge loss and C = 1. For a set of d features, its gamma is 1 / (2 d).

    Parameters
    ----------
    standardised : array of shape (n, n_features)
        The features, with zero mean and unit variance.
    y : array of shape (n,)
        The classes, as -1 and +1.
    folds : int array of shape (n,)
        The fold in which each subject is held out, numbered from 0.
    tie : float
        Two scores that differ by no more than this count as tied.
    """

    def __init__(self, standardised: Floats, y: Floats, folds: Ints, tie: float) -> None:
        self._columns = np.ascontiguousarray(standardised.T)
        self._y = y
        self._folds = folds
        self._everyone = np.arange(y.size)
        self._tie = tie
        self._work = Workspace.for_folds(folds)
        self._kernel = np.empty((y.size, y.size))
        self._scores = np.empty(y.size)

    def __call__(self, sets: list[list[int]]) -> Floats:
        """Return the AUC of the centred, held-out scores for each list of feature indices."""
        starts = np.cumsum([0, *map(len, sets)])
        features = np.array([feature for candidate in sets for feature in candidate])
        aucs = np.empty(len(sets))
        is_certified = _score_all(
            features,
            starts,
            self._columns,
            self._y,
            self._folds,
            self._everyone,
            self._tie,
            self._work,
            self._kernel,
            self._scores,
            aucs,
        )
        check_certified(is_certified, _C)
        return aucs


@compiled
def _score_all(
    features: Ints,
    starts: Ints,
    columns: Floats,
    y: Floats,
    folds: Ints,
    everyone: Ints,
    tie: float,
    work: Workspace,
    kernel: Floats,
    scores: Floats,
    aucs: Floats,
) -> bool:
    """Compute each feature set's cross-validated AUC, and return whether every SVM was certified.

    Parameters
    ----------
    features, starts : int arrays
        Set ``i`` is ``features[starts[i]:starts[i + 1]]``.
    columns : array of shape (n_features, n)
        The standardised features, transposed.
    y, folds, tie
        As for `CandidateScorer`.
    everyone : int array of shape (n,)
        The indices 0 to n - 1, which compiled code cannot allocate.
    work, kernel, scores
        Workspace: the solver's, and arrays of shapes (n, n) and (n,).
    aucs : array of shape (n_sets,)
        The output.
    """
    for candidate in range(aucs.size):
        _fill_kernel(columns, features[starts[candidate] : starts[candidate + 1]], kernel, scores)
        if not solve_into(work, kernel, y, _C, folds, everyone):
            return False
        _centre_held_out(work.decisions, folds, scores)
        lead = 0  # concordant pairs minus discordant pairs
        pairs = 0
        for positive in range(y.size):
            if y[positive] > 0:
                for other in range(y.size):
                    difference = scores[positive] - scores[other]
                    is_pair = y[other] < 0
                    lead += (is_pair & (difference > tie)) - (is_pair & (difference < -tie))
                    pairs += is_pair
        aucs[candidate] = (lead / pairs + 1) / 2
    return True


@helper
def _fill_kernel(columns: Floats, features: Ints, kernel: Floats, row: Floats) -> None:
    """Fill ``kernel`` (n, n) with the RBF kernel of d chosen features, at a gamma of 1 / (2 d).

    ``features`` indexes ``columns`` (n_features, n), and ``row`` (n,) is workspace.
    """
    for subject in range(kernel.shape[0]):
        for other in range(subject + 1):
            row[other] = 0.0
        for feature in features:
            column = columns[feature]
            value = columns[feature, subject]
            for other in range(subject + 1):
                row[other] += (column[other] - value) ** 2
        for other in range(subject + 1):
            row[other] = kernel[other, subject] = np.exp(row[other] * (-0.5 / features.size))
        copy(row, kernel[subject, : subject + 1])


@helper
def _centre_held_out(decisions: Floats, folds: Ints, scores: Floats) -> None:
    """Fill ``scores`` (n,) with each held-out decision value minus its model's training mean.

    Row ``k + 1`` of ``decisions`` (n_folds + 1, n) is from the model that lacks fold ``k``.
    """
    for fold in range(decisions.shape[0] - 1):
        decision = decisions[fold + 1]
        total = 0.0
        count = 0
        for k in range(folds.size):
            if folds[k] != fold:
                total += decision[k]
                count += 1
        for k in range(folds.size):
            if folds[k] == fold:
                scores[k] = decision[k] - total / count
