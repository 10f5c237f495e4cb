"""Proof that a model reached by pivoting is optimal for the kernel itself.

Pivots only find which subjects are free. The model is then rebuilt from the whole cohort's optimum
and a few rows of its tableau. Those rows were each checked once against the kernel, so their
residuals bound the error of any combination of them, at O(n) a row in place of O(n^2) a model.
"""

from typing import NamedTuple

import numpy as np

from svmclass.arrays import Floats
from svmclass.solvers.dual import EPSILON, Solution, box
from svmclass.solvers.jit import helper
from svmclass.solvers.path import CEILING, CONTROL, FLOOR, STATE_ROWS, SWEPT, VALUE
from svmclass.solvers.tableau import (
    SWEEPS_PER_PASS,
    add_multiple,
    anchor_tableau,
    copy,
    new_pivots,
    sweep,
)


class Base(NamedTuple):
    """The whole cohort's optimum, from which every leave-out model is reached."""

    tableau: Floats
    state: Floats
    residuals: Floats  # by how much each row of the tableau fails the kernel's equations
    slack: float  # what is left of the tolerance after this model's own error


def prepare_base(
    kernel: Floats, y: Floats, C: float | Floats, whole: Solution, basis: Floats
) -> Base:
    """Sweep the tableau at an optimum and measure its residuals.

    Each column of ``basis`` (n, q) adds an index after the bias, whose value is the column's
    product with beta and whose control adds the column to the margins.
    """
    n, beta = y.size, whole.beta
    size = n + 1 + basis.shape[1]
    lower, upper = box(y, C)
    margin = whole.decision - y
    room = np.minimum(beta - lower, upper - beta)
    by_room = np.argsort(-room, kind="stable")[: np.count_nonzero(room)]
    anchor = int(by_room[0] if by_room.size else np.argmin(np.abs(margin)))
    tableau = np.zeros((size, size))
    anchor_tableau(kernel, anchor, tableau)
    if basis.size:
        offsets = basis - basis[anchor]
        tableau[:n, n + 1 :], tableau[n + 1 :, :n] = offsets, offsets.T
        tableau[n, n + 1 :], tableau[n + 1 :, n] = basis[anchor], -basis[anchor]
    swept = np.arange(n) == anchor
    sweep(tableau, by_room[1:], swept, new_pivots(SWEEPS_PER_PASS, size))

    bias = whole.bias - margin[anchor]
    margin -= margin[anchor]
    state = np.zeros((STATE_ROWS, size))
    state[FLOOR], state[CEILING] = -np.inf, np.inf
    state[VALUE, :n] = np.where(swept, beta, margin)
    state[VALUE, n], state[VALUE, n + 1 :] = bias, beta @ basis
    state[CONTROL, :n] = np.where(swept, 0.0, beta)
    state[FLOOR, :n] = np.where(swept, lower, np.where(beta == upper, -np.inf, 0.0))
    state[CEILING, :n] = np.where(swept, upper, np.where(beta == lower, np.inf, 0.0))
    state[SWEPT, :n] = swept
    whole_error = max(np.abs(margin[swept]).max(), abs(beta.sum()))
    residuals = _residuals(kernel, basis, tableau, np.flatnonzero(swept))
    return Base(tableau, state, residuals, whole.tolerance / 2 - whole_error)


def _residuals(kernel: Floats, basis: Floats, tableau: Floats, free: np.ndarray) -> Floats:
    """For each control, the worst gap between its row and what the kernel says that row does."""
    n = kernel.shape[0]
    # What a unit of each beta does to the margins, to the sum of beta and to the basis products.
    effect = np.hstack([kernel, np.ones((n, 1)), basis])
    gap = tableau[:, free] @ effect[free]
    gap[:, :n] += tableau[:, n, None]
    gap[n + 1 :, :n] += basis.T
    effect[free] = 0.0
    gap[:n] += effect
    claimed = tableau.copy()
    controlled = np.append(free, n)
    claimed[:, controlled] = 0.0
    claimed[controlled, controlled] = 1.0
    gap -= claimed
    residuals: Floats = np.abs(gap).max(axis=1) + 4 * EPSILON * np.abs(tableau).max(axis=1)
    return residuals


@helper
def certify(base: Base, state: Floats, rebuilt: Floats) -> bool:
    """Replace the values of ``state`` by rebuilt ones, and say whether they meet KKT."""
    value, control, floor, ceiling = state[VALUE], state[CONTROL], state[FLOOR], state[CEILING]
    swept, base_swept, base_control = state[SWEPT], base.state[SWEPT], base.state[CONTROL]
    copy(base.state[VALUE], rebuilt)
    slack = base.slack
    for k in range(value.size):
        change = (control[k] if swept[k] == base_swept[k] else value[k]) - base_control[k]
        if change != 0:
            add_multiple(rebuilt, change, base.tableau[k])
            slack -= abs(change) * base.residuals[k]
    sound = 0
    for k in range(value.size):
        exchanged = swept[k] != base_swept[k]
        # The base tableau gives an exchanged subject's control, which must be as assumed.
        drift = abs(rebuilt[k] - control[k]) if exchanged else 0.0
        value[k] = value[k] if exchanged else rebuilt[k]
        sound += (
            (drift <= slack) & (value[k] >= floor[k] - slack) & (value[k] <= ceiling[k] + slack)
        )
    return bool(sound == value.size)
