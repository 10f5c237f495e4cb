"""Moving an optimal SVM to a neighbouring optimum by pivoting (Cauwenberghs and Poggio, 2001).

A *state* has a column for each index of the tableau and the rows named below. A model is optimal
while every value lies between its floor and its ceiling.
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

VALUE, CONTROL, FLOOR, CEILING, SWEPT = range(5)
STATE_ROWS = 5
# Returned in place of a pivot count when the path cannot be followed.
FAILED = -1
UNBLOCKED = -1  # in place of the subject that stopped an advance


class Path(NamedTuple):
    """A model on its way from the optimum that ``tableau`` describes."""

    tableau: Floats
    pivots: Pivots
    state: Floats
    direction: Floats
    lower: Floats
    upper: Floats
    slack: float  # a value may pass its bound by this much unnoticed


@helper
def advance(state: Floats, direction: Floats, step: float, slack: float) -> tuple[float, int]:
    """Move the values by ``step * direction``, or until one meets a bound.

    Returns the step taken, and the subject that was stopped or `UNBLOCKED`.
    """
    value, floor, ceiling = state[VALUE], state[FLOOR], state[CEILING]
    blocker, met = UNBLOCKED, 0.0
    for first in range(0, value.size, BITS):
        crossings = 0
        for bit in range(min(value.size - first, BITS)):
            k = np.uint64(first + bit)
            reached = value[k] + step * direction[k]
            crossings |= ((reached < floor[k] - slack) | (reached > ceiling[k] + slack)) << bit
        while crossings:
            k, crossings = np.uint64(first + lowest_bit(crossings)), crossings & (crossings - 1)
            reached = value[k] + step * direction[k]
            if (reached < floor[k] - slack) | (reached > ceiling[k] + slack):
                blocker, met = int(np.int64(k)), floor[k] if reached < floor[k] else ceiling[k]
                shorter = (met - value[k]) / direction[k]
                step = shorter if shorter * step > 0 else 0.0
    add_multiple(value, step, direction)
    if blocker != UNBLOCKED:
        value[blocker] = met
    return step, blocker


@helper
def _exchange(path: Path, subject: int) -> None:
    """Swap a subject's control and value, and bound the new value."""
    state, lower, upper = path.state, path.lower[subject], path.upper[subject]
    former = state[VALUE, subject]
    state[VALUE, subject], state[CONTROL, subject] = state[CONTROL, subject], former
    state[SWEPT, subject] = 1.0 - state[SWEPT, subject]
    if state[SWEPT, subject]:
        state[FLOOR, subject], state[CEILING, subject] = lower, upper
    else:
        state[FLOOR, subject] = -np.inf if former == upper else 0.0
        state[CEILING, subject] = np.inf if former == lower else 0.0


@helper
def pivot(path: Path, count: int, subject: int, falling: bool) -> int:
    """Pivot on a subject and return the new number of pivots.

    The last swept subject cannot leave, since the betas must sum to zero. The bias then slides
    (down if ``falling``) until another subject reaches the margin and can take its place.
    """
    if count + 2 >= path.pivots.subjects.size:
        return FAILED
    if not add_pivot(path.tableau, path.pivots, count, subject):
        if not path.state[SWEPT, subject]:
            return FAILED
        far = -1e6 if falling else 1e6
        slide, heir = advance(path.state, path.pivots.rows[count], far, path.slack)
        if heir in (UNBLOCKED, subject) or not add_pivot(path.tableau, path.pivots, count, heir):
            return FAILED
        path.state[CONTROL, subject] += slide
        _exchange(path, heir)
        count += 1
        if not add_pivot(path.tableau, path.pivots, count, subject):
            return FAILED
    _exchange(path, subject)
    return count + 1


@helper
def pass_blocker(path: Path, count: int, blocker: int) -> int:
    """Pivot on the subject that stopped the last advance."""
    return pivot(path, count, blocker, path.state[VALUE, blocker] == path.upper[blocker])


@helper
def drop(path: Path, count: int, held_out: int) -> int:
    """Drive one subject's beta to zero, keeping the rest optimal. Returns the pivot count."""
    state, direction, pivots = path.state, path.direction, path.pivots
    if state[SWEPT, held_out]:
        count = pivot(path, count, held_out, state[VALUE, held_out] > 0)
        if count == FAILED:
            return FAILED
        copy(pivots.rows[count - 1], direction)
    elif state[CONTROL, held_out] != 0:
        current_row(path.tableau, pivots, count, held_out, direction)
    state[FLOOR, held_out], state[CEILING, held_out] = -np.inf, np.inf
    while state[CONTROL, held_out] != 0:
        step, blocker = advance(state, direction, -state[CONTROL, held_out], path.slack)
        state[CONTROL, held_out] += step
        if blocker == UNBLOCKED:
            break
        before, count = count, pass_blocker(path, count, blocker)
        if count == FAILED:
            return FAILED
        for turn in range(before, count):
            apply_pivot(direction, pivots.subjects[turn], pivots.rows[turn])
    return count
