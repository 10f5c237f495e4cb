"""Moving an optimal SVM to a neighbouring optimum by pivoting (Cauwenberghs and Poggio, 2001).

A *state* describes one model. It has a column for each index of the tableau, and the rows named
below; `tableau` explains values, controls and swept subjects. A model is optimal while every value
lies between its floor and its ceiling.

The functions here take ``count``, the number of pivots that are listed so far, and return the new
number.
"""

from typing import NamedTuple

import numpy as np

from svmclass.arrays import Floats
from svmclass.svm.solvers.jit import BITS, helper, lowest_bit
from svmclass.svm.solvers.tableau import (
    Pivots,
    add_multiple,
    add_pivot,
    apply_pivot,
    copy,
    current_row,
)

# The rows of a state.
VALUE = 0  # a swept subject's beta, and any other's margin
CONTROL = 1  # a swept subject's margin, and any other's beta
FLOOR = 2
CEILING = 3
SWEPT = 4  # 1 or 0
STATE_ROWS = 5

# Returned in place of a pivot count when the path cannot be followed.
FAILED = -1
# Returned in place of the subject that stopped an advance, when none did.
UNBLOCKED = -1


class Path(NamedTuple):
    """An SVM that is being moved, by pivots, away from the optimum that a tableau describes.

    Attributes
    ----------
    tableau : array of shape (size, size)
        The tableau at the start, which is never changed.
    pivots : Pivots
        The pivots made since the start.
    state : array of shape (STATE_ROWS, size)
        The model as it is now.
    direction : array of shape (size,)
        Workspace for the rate at which each value changes.
    lower, upper : arrays of shape (n,)
        The bounds on beta.
    slack : float
        A value may pass its bound by this much unnoticed.
    """

    tableau: Floats
    pivots: Pivots
    state: Floats
    direction: Floats
    lower: Floats
    upper: Floats
    slack: float


@helper
def advance(state: Floats, direction: Floats, step: float, slack: float) -> tuple[float, int]:
    """Move a model's values by ``step * direction``, stopping early if one meets a bound.

    Only a value that would pass its bound by more than ``slack`` stops the move.

    Returns
    -------
    step : float
        The step that was taken.
    blocker : int
        The subject whose value met a bound, or `UNBLOCKED`.
    """
    value = state[VALUE]
    floor = state[FLOOR]
    ceiling = state[CEILING]
    blocker = UNBLOCKED
    bound = 0.0
    for first in range(0, value.size, BITS):
        crossings = 0
        for bit in range(min(value.size - first, BITS)):
            k = np.uint64(first + bit)
            reached = value[k] + step * direction[k]
            crossings |= ((reached < floor[k] - slack) | (reached > ceiling[k] + slack)) << bit
        while crossings:
            k = np.uint64(first + lowest_bit(crossings))
            crossings &= crossings - 1  # This clears the lowest bit.
            # The step may have been shortened since this crossing was flagged.
            reached = value[k] + step * direction[k]
            if (reached < floor[k] - slack) | (reached > ceiling[k] + slack):
                blocker = int(np.int64(k))
                bound = floor[k] if reached < floor[k] else ceiling[k]
                shorter = (bound - value[k]) / direction[k]
                step = shorter if shorter * step > 0 else 0.0
    add_multiple(value, step, direction)
    if blocker != UNBLOCKED:
        value[blocker] = bound
    return step, blocker


@helper
def _exchange(path: Path, subject: int) -> None:
    """Record a pivot in the state: swap a subject's beta and margin, and bound the new value."""
    state = path.state
    lower = path.lower[subject]
    upper = path.upper[subject]
    old_value = state[VALUE, subject]
    state[VALUE, subject] = state[CONTROL, subject]
    state[CONTROL, subject] = old_value
    state[SWEPT, subject] = 1.0 - state[SWEPT, subject]
    if state[SWEPT, subject]:
        state[FLOOR, subject] = lower
        state[CEILING, subject] = upper
    else:
        state[FLOOR, subject] = -np.inf if old_value == upper else 0.0
        state[CEILING, subject] = np.inf if old_value == lower else 0.0


@helper
def cross_over(path: Path, subject: int) -> None:
    """Record that an unswept subject's beta has gone from one of its bounds to the other."""
    state = path.state
    was_lower = state[CONTROL, subject] == path.lower[subject]
    state[CONTROL, subject] = path.upper[subject] if was_lower else path.lower[subject]
    state[FLOOR, subject] = -np.inf if was_lower else 0.0
    state[CEILING, subject] = 0.0 if was_lower else np.inf


@helper
def pivot(path: Path, count: int, subject: int, falling: bool) -> int:
    """Move a subject into or out of the swept set. Return the new number of pivots, or `FAILED`.

    The last swept subject cannot leave, since the betas must sum to zero. The bias then slides
    (down if ``falling``) until another subject reaches the margin and can take its place.
    """
    if count + 2 >= path.pivots.subjects.size:
        return FAILED
    if not add_pivot(path.tableau, path.pivots, count, subject):
        if not path.state[SWEPT, subject]:
            return FAILED
        far = -1e6 if falling else 1e6
        slide, successor = advance(path.state, path.pivots.rows[count], far, path.slack)
        if successor in (UNBLOCKED, subject):
            return FAILED
        if not add_pivot(path.tableau, path.pivots, count, successor):
            return FAILED
        path.state[CONTROL, subject] += slide
        _exchange(path, successor)
        count += 1
        if not add_pivot(path.tableau, path.pivots, count, subject):
            return FAILED
    _exchange(path, subject)
    return count + 1


@helper
def pass_blocker(path: Path, count: int, blocker: int) -> int:
    """Pivot on the subject whose beta or margin has just met a bound, so that the model can go on.

    Return the new number of pivots, or `FAILED`.
    """
    return pivot(path, count, blocker, path.state[VALUE, blocker] == path.upper[blocker])


@helper
def drop(path: Path, count: int, held_out: int) -> int:
    """Take one subject out of an SVM, by driving its beta to zero while the rest stay optimal.

    Return the new number of pivots, or `FAILED`.
    """
    state = path.state
    direction = path.direction
    pivots = path.pivots
    if state[SWEPT, held_out]:
        count = pivot(path, count, held_out, state[VALUE, held_out] > 0)
        if count == FAILED:
            return FAILED
        copy(pivots.rows[count - 1], direction)
    elif state[CONTROL, held_out] != 0:
        current_row(path.tableau, pivots, count, held_out, direction)
    # A held-out subject's margin may take any value.
    state[FLOOR, held_out] = -np.inf
    state[CEILING, held_out] = np.inf
    while state[CONTROL, held_out] != 0:
        step, blocker = advance(state, direction, -state[CONTROL, held_out], path.slack)
        state[CONTROL, held_out] += step
        if blocker == UNBLOCKED:
            break
        count_before = count
        count = pass_blocker(path, count, blocker)
        if count == FAILED:
            return FAILED
        for turn in range(count_before, count):
            apply_pivot(direction, pivots.subjects[turn], pivots.rows[turn])
    return count
