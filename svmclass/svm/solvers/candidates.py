"""The cross-validated AUCs of many small sets of features, in one compiled loop."""

import numpy as np

from svmclass.arrays import Floats, Ints
from svmclass.svm.solvers.jit import compiled, helper
from svmclass.svm.solvers.squared_hinge import Workspace, check_certified, solve_into
from svmclass.svm.solvers.tableau import copy

_C = 1.0


class CandidateScorer:
    """An RBF SVM on standardised features, at fixed C and a width to suit their number."""

    def __init__(self, standard: Floats, y: Floats, folds: Ints, tie: float) -> None:
        self._given = np.ascontiguousarray(standard.T), y, folds, np.arange(y.size), tie
        self._work = Workspace.for_folds(folds), np.empty((y.size, y.size)), np.empty(y.size)

    def __call__(self, sets: list[list[int]]) -> Floats:
        """The AUC of each set's centred, held-out scores."""
        ends = np.cumsum([0, *map(len, sets)])
        features, aucs = np.array([k for one in sets for k in one]), np.empty(len(sets))
        check_certified(_score_all(features, ends, *self._given, *self._work, aucs), _C)
        return aucs


@compiled
def _score_all(
    features: Ints,
    ends: Ints,
    values: Floats,
    y: Floats,
    folds: Ints,
    everyone: Ints,
    tie: float,
    work: Workspace,
    kernel: Floats,
    scores: Floats,
    aucs: Floats,
) -> bool:
    for candidate in range(aucs.size):
        _fill_kernel(values, features[ends[candidate] : ends[candidate + 1]], kernel, scores)
        if not solve_into(work, kernel, y, _C, folds, everyone):
            return False
        _centre_held_out(work.decisions, folds, scores)
        lead, pairs = 0, 0
        for one in range(y.size):
            if y[one] > 0:
                for other in range(y.size):
                    gap, is_pair = scores[one] - scores[other], y[other] < 0
                    lead += (is_pair & (gap > tie)) - (is_pair & (gap < -tie))
                    pairs += is_pair
        aucs[candidate] = (lead / pairs + 1) / 2
    return True


@helper
def _fill_kernel(values: Floats, features: Ints, kernel: Floats, row: Floats) -> None:
    for one in range(kernel.shape[0]):
        for other in range(one + 1):
            row[other] = 0.0
        for feature in features:
            column, own = values[feature], values[feature, one]
            for other in range(one + 1):
                row[other] += (column[other] - own) ** 2
        for other in range(one + 1):
            row[other] = kernel[other, one] = np.exp(row[other] * (-0.5 / features.size))
        copy(row, kernel[one, : one + 1])


@helper
def _centre_held_out(decisions: Floats, folds: Ints, scores: Floats) -> None:
    for fold in range(decisions.shape[0] - 1):
        decision, total, count = decisions[fold + 1], 0.0, 0
        for k in range(folds.size):
            if folds[k] != fold:
                total, count = total + decision[k], count + 1
        for k in range(folds.size):
            if folds[k] == fold:
                scores[k] = decision[k] - total / count
