"""A small cohort's whole grid of C in one compiled call: Python would take longer than it does."""

from typing import NamedTuple

import numpy as np

from svmclass.arrays import Floats, Ints
from svmclass.svm.solvers.certificate import Optimum, prepare_base
from svmclass.svm.solvers.confound_refit import Refit
from svmclass.svm.solvers.dual import EFFORT, ROUNDS, optimise
from svmclass.svm.solvers.jit import allocating, helper
from svmclass.svm.solvers.tableau import copy
from svmclass.svm.solvers.walk import (
    PENDING,
    SOLVED,
    Groups,
    LeaveOutScores,
    count_pending,
    new_workspace,
    walk,
)


class Stretch(NamedTuple):
    """Some consecutive values of C: the whole cohort's models, and the held-out scores."""

    beta: Floats  # (Cs, n)
    decision: Floats
    centred: Floats  # (Cs, rows, n)
    plain: Floats


@allocating
def climb(
    kernel: Floats,
    y: Floats,
    Cs: Floats,
    costs: Floats,
    beta: Floats,
    basis: Floats,
    weights: Floats,
    blocks: Groups,
    outer: Ints,
    scores: LeaveOutScores,
    refit: Refit | None,
    found: Stretch,
) -> int:
    """From a guess at ``beta``, fill ``found`` as far as pivoting reaches. Returns how far."""
    lower, upper, progress = np.empty(y.size), np.empty(y.size), np.empty(2, np.int64)
    has_pairs = scores.status.shape[0] > 1
    for rank in range(Cs.size):
        for k in range(y.size):
            bound = y[k] * (Cs[rank] * costs[k])
            lower[k], upper[k] = (0.0, bound) if bound > 0 else (bound, 0.0)
        progress[ROUNDS] = progress[EFFORT] = 0
        is_open = _reopen(scores.status)
        decision = found.decision[rank]
        bias, tolerance = optimise(
            kernel, y, Cs[rank], lower, upper, y.size, beta, decision, progress
        )
        if not tolerance:
            return rank
        if is_open:
            whole = Optimum(beta, bias, decision, tolerance, lower, upper)
            base = prepare_base(kernel, y, whole, basis)
            work = new_workspace(base, has_pairs)
            for paired in range(1 + has_pairs):
                walk(base, y, lower, upper, weights, blocks, outer, paired > 0, scores, work, refit)
            if _any_pending(scores.status):
                return rank
        copy(beta, found.beta[rank])
        for row in range(scores.centred.shape[0]):
            copy(scores.centred[row], found.centred[rank, row])
            copy(scores.plain[row], found.plain[rank, row])
    return Cs.size


@helper
def _reopen(status: Ints) -> bool:
    """Mark the models that a larger C changes, and say whether there are any."""
    for row in range(status.shape[0]):
        for block in range(status.shape[1]):
            if status[row, block] == SOLVED:
                status[row, block] = PENDING
    return _any_pending(status)


@helper
def _any_pending(status: Ints) -> bool:
    pending = 0
    for row in range(status.shape[0]):
        pending += count_pending(status[row])
    return pending > 0
