"""The primal-dual active-set method (Hintermüller et al., 2002), for an SVM with many free betas.

Each step solves for all the free betas at once, fixes those that passed a bound, and frees those
whose margins have the wrong sign. That is Newton's method, and it can cycle.
"""

import numpy as np

from svmclass.arrays import Floats
from svmclass.errors import SolverError
from svmclass.svm.solvers.bordered import Bordered

_MAX_STEPS = 25
# The steps in a row that may move no fewer subjects than an earlier step did.
_PATIENCE = 3


def solve_active_set(
    kernel: Floats, y: Floats, start: Floats, lower: Floats, upper: Floats
) -> Floats | None:
    """Return an SVM's optimal dual coefficients, or None if the active-set steps do not converge.

    Parameters
    ----------
    kernel : array of shape (n, n)
    y : array of shape (n,)
        The classes, as -1 and +1.
    start : array of shape (n,)
        A beta near the optimum, which gives the first set of free subjects.
    lower, upper : arrays of shape (n,)
        The bounds on beta.

    Returns
    -------
    array of shape (n,) or None
        The caller must still certify it.
    """
    beta = start.copy()
    is_free = (lower < start) & (start < upper)
    gradient = kernel @ beta - y
    min_moving = y.size
    patience = _PATIENCE
    for _ in range(_MAX_STEPS):
        members = np.flatnonzero(is_free)
        if members.size < 2 or patience < 0:
            break
        try:
            system = Bordered(_submatrix(kernel, members), 0.0, overwrite=True)
        except SolverError:
            break
        step, bias = system.solve(-gradient[members], -beta.sum())
        del system  # Release its memory before the next one is made.
        beta[members] += step
        gradient = kernel @ beta - y

        margin = gradient + bias
        slack = 1e-11 * min(1.0, upper.max())
        leaving = (beta < lower) | (beta > upper)
        should_rise = (margin < -slack) & (beta < upper)
        should_fall = (margin > slack) & (beta > lower)
        entering = ~is_free & (should_rise | should_fall)
        n_moving = int(leaving.sum() + entering.sum())
        if n_moving == 0:
            return beta
        if n_moving < min_moving:
            min_moving = n_moving
            patience = _PATIENCE
        else:
            patience -= 1

        unclipped = beta
        beta = unclipped.clip(lower, upper)
        gradient += (beta - unclipped)[leaving] @ kernel[leaving]
        is_free = (is_free & ~leaving) | entering
    return None


def _submatrix(kernel: Floats, members: np.ndarray) -> Floats:
    """Return a copy of the kernel's rows and columns at the indices ``members``."""
    submatrix = np.empty((members.size, members.size))
    # Copying a row at a time is several times as fast as indexing both axes.
    for row, member in zip(submatrix, members, strict=True):
        kernel[member].take(members, out=row, mode="clip")
    return submatrix
