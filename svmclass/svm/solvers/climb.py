"""Leave-out scores for a small cohort's whole grid of C, in one compiled call.

For few subjects, a loop over C in Python would take longer than the solving does.
"""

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
    GroupMembers,
    LeaveOutScores,
    count_pending,
    new_workspace,
    walk,
)


class Stretch(NamedTuple):
    """The whole cohort's SVMs and the held-out scores, for some consecutive values of C.

    Attributes
    ----------
    beta, decision : arrays of shape (n_Cs, n)
        The dual coefficients and decision values of the models of all the subjects.
    centred, plain : arrays of shape (n_Cs, n_rows, n)
        For each C, the held-out scores as `walk.LeaveOutScores` has them.
    """

    beta: Floats
    decision: Floats
    centred: Floats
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
    groups: GroupMembers,
    all_groups: Ints,
    scores: LeaveOutScores,
    refit: Refit | None,
    out: Stretch,
) -> int:
    """Fit the whole cohort and every leave-out model at each C in turn, until one cannot be solved.

    Parameters
    ----------
    kernel : array of shape (n, n)
    y : array of shape (n,)
        The classes, as -1 and +1.
    Cs : array of shape (n_Cs,)
        In ascending order.
    costs : array of shape (n,)
        What C is multiplied by for each subject.
    beta : array of shape (n,)
        A guess at the first model's beta. It is updated as each C is solved.
    basis : array of shape (n, q)
        An orthonormal basis of the centred confounds; q may be 0.
    weights, groups, scores, refit
        As for `walk.walk`.
    all_groups : int array of shape (n_groups,)
        The number of every group.
    out : Stretch
        Filled with the results at each C.

    Returns
    -------
    int
        How many values of C were completed. The caller must finish the next one another way.
    """
    lower = np.empty(y.size)
    upper = np.empty(y.size)
    progress = np.empty(2, np.int64)
    has_pairs = scores.status.shape[0] > 1
    for rank in range(Cs.size):
        for k in range(y.size):
            bound = y[k] * (Cs[rank] * costs[k])
            lower[k] = 0.0 if bound > 0 else bound
            upper[k] = bound if bound > 0 else 0.0
        progress[ROUNDS] = progress[EFFORT] = 0
        has_pending = _reopen(scores.status)
        decision = out.decision[rank]
        bias, tolerance = optimise(
            kernel, y, Cs[rank], lower, upper, y.size, beta, decision, progress
        )
        if not tolerance:
            return rank
        if has_pending:
            whole = Optimum(beta, bias, decision, tolerance, lower, upper)
            base = prepare_base(kernel, y, whole, basis)
            work = new_workspace(base, has_pairs)
            # The first pass leaves out single groups, and any second pass leaves out pairs.
            for walk_pass in range(1 + has_pairs):
                paired = walk_pass > 0
                walk(
                    base, y, lower, upper, weights, groups, all_groups, paired, scores, work, refit
                )
            if _any_pending(scores.status):
                return rank
        copy(beta, out.beta[rank])
        for row in range(scores.centred.shape[0]):
            copy(scores.centred[row], out.centred[rank, row])
            copy(scores.plain[row], out.plain[rank, row])
    return Cs.size


@helper
def _reopen(status: Ints) -> bool:
    """Mark the leave-out models that a larger C changes as pending, and return whether any is."""
    for row in range(status.shape[0]):
        for group in range(status.shape[1]):
            if status[row, group] == SOLVED:
                status[row, group] = PENDING
    return _any_pending(status)


@helper
def _any_pending(status: Ints) -> bool:
    """Return whether any leave-out model in ``status`` (n_rows, n_groups) is still to be solved."""
    pending = 0
    for row in range(status.shape[0]):
        pending += count_pending(status[row])
    return pending > 0
