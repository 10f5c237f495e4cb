"""A Newton step on an SVM's free subjects, which keeps every beta within its bounds."""

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.svm.solvers.jit import ZERO, allocating, helper
from svmclass.svm.solvers.tableau import (
    MIN_PIVOT,
    Pivots,
    add_multiple,
    add_pivot,
    anchor_tableau,
    new_pivots,
    write_out,
)

EPSILON = float(np.finfo(np.float64).eps)


@helper
def move_beta(beta: Floats, k: int, step: float, lower: Floats, upper: Floats) -> None:
    """Add ``step`` to ``beta[k]``, stopping exactly on any bound that it reaches."""
    if step >= upper[k] - beta[k]:
        beta[k] = upper[k]
    elif step <= lower[k] - beta[k]:
        beta[k] = lower[k]
    else:
        beta[k] += step


@allocating
def newton_step(
    kernel: Floats, free: Ints, beta: Floats, gradient: Floats, lower: Floats, upper: Floats
) -> None:
    """Minimise the dual over the betas of the subjects ``free``, holding the other betas fixed.

    A beta that meets a bound is left there. ``beta`` is updated in place, but ``gradient`` is not.
    """
    count = free.size
    free_kernel = np.empty((count, count))
    vectors = np.empty((4, count))
    free_beta = vectors[0]
    margin = vectors[1]
    free_lower = vectors[2]
    free_upper = vectors[3]
    swept = np.empty(count, np.bool_)
    for place in range(count):
        k = free[place]
        swept[place] = place == 0
        free_beta[place] = beta[k]
        margin[place] = gradient[k] - gradient[free[0]]
        free_lower[place] = lower[k]
        free_upper[place] = upper[k]
        for other in range(count):
            free_kernel[place, other] = kernel[k, free[other]]
    tableau = np.empty((count + 1, count + 1))
    anchor_tableau(free_kernel, ZERO, tableau)
    pivots = new_pivots(ZERO + 1, count + 1)
    _level_margins(tableau, pivots, swept, free_beta, margin, free_lower, free_upper)
    for place in range(count):
        beta[free[place]] = free_beta[place]


@helper
def _level_margins(
    tableau: Floats,
    pivots: Pivots,
    swept: Bools,
    beta: Floats,
    margin: Floats,
    lower: Floats,
    upper: Floats,
) -> None:
    """Move each free subject's beta in turn until its margin is zero or the beta meets a bound.

    Meanwhile the subjects flagged in ``swept`` keep their margins at zero. The vectors have an
    entry for each free subject, and ``tableau`` is for those subjects alone. All but the bounds are
    updated in place. ``pivots`` is workspace for one pivot.
    """
    n_listed = ZERO  # Each pivot is written into the tableau at once, so the list stays empty.
    for driven in range(beta.size):
        while not swept[driven] and lower[driven] < beta[driven] < upper[driven]:
            row = tableau[driven]
            if row[driven] > MIN_PIVOT:
                step = -margin[driven] / row[driven]
            elif abs(margin[driven]) > 64 * EPSILON:
                # There is no curvature, so go downhill as far as a bound.
                step = (lower[driven] - upper[driven]) * (2.0 if margin[driven] > 0 else -2.0)
            else:
                break
            blocker = -1
            for k in range(beta.size):
                if swept[k]:
                    rate = row[k]
                elif k == driven:
                    rate = 1.0
                else:
                    rate = 0.0
                bound = upper[k] if rate * step > 0 else lower[k]
                if abs(rate * step) > abs(bound - beta[k]):
                    blocker = k
                    step = (bound - beta[k]) / rate
            move_beta(beta, driven, step, lower, upper)
            for k in range(beta.size):
                if swept[k]:
                    move_beta(beta, k, step * row[k], lower, upper)
            add_multiple(margin, step, row)  # The entries of swept subjects are never read.
            if blocker >= 0:
                nearer_lower = beta[blocker] - lower[blocker] < upper[blocker] - beta[blocker]
                beta[blocker] = lower[blocker] if nearer_lower else upper[blocker]
            if blocker != driven:
                subject = driven if blocker < 0 else blocker
                if not add_pivot(tableau, pivots, n_listed, subject):
                    return
                write_out(tableau, pivots, n_listed + 1, tableau)
                swept[subject] = not swept[subject]
