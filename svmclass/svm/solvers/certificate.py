"""Proof that a model reached by pivoting is optimal for the kernel itself.

Pivots only find which subjects are free. The model is then rebuilt from the whole cohort's optimum
and a few rows of its tableau. Those rows were each checked once against the kernel, so their
residuals bound the error of any combination of them, at O(n) a row in place of O(n^2) a model.
"""

from typing import NamedTuple

import numpy as np

from svmclass.arrays import Bools, Floats
from svmclass.svm.solvers.dual import EPSILON, list_free
from svmclass.svm.solvers.jit import BITS, ZERO, allocating, compiled, helper, lowest_bit
from svmclass.svm.solvers.path import CEILING, CONTROL, FLOOR, STATE_ROWS, SWEPT, VALUE
from svmclass.svm.solvers.tableau import (
    SWEEPS_PER_PASS,
    add_multiple,
    anchor_tableau,
    copy,
    largest,
    new_pivots,
    sweep,
    total,
)


class Base(NamedTuple):
    """The whole cohort's optimum, from which every leave-out model is reached."""

    tableau: Floats
    state: Floats
    residuals: Floats  # by how much each row of the tableau fails the kernel's equations
    slack: float  # what is left of the tolerance after this model's own error


class Optimum(NamedTuple):
    """A `Solution` and its bounds, as compiled code takes them."""

    beta: Floats
    bias: float
    decision: Floats
    tolerance: float
    lower: Floats
    upper: Floats


@allocating
def prepare_base(kernel: Floats, y: Floats, whole: Optimum, basis: Floats) -> Base:
    """Sweep the tableau at an optimum and measure its residuals.

    Each column of ``basis`` (n, q) adds an index after the bias, whose value is the column's
    product with beta and whose control adds the column to the margins.
    """
    n, size = y.size, y.size + 1 + basis.shape[1]
    by_room, swept = np.empty(n, np.int64), np.empty(n, np.bool_)
    tableau, state = np.empty((size, size)), np.empty((STATE_ROWS, size))
    residuals, pivots = np.empty(size), new_pivots(ZERO + SWEEPS_PER_PASS, size)
    count = list_free(whole.beta, whole.lower, whole.upper, by_room)
    anchor = by_room[0] if count else _nearest_margin(whole.decision, y)
    for k in range(n):
        swept[k] = k == anchor
    anchor_tableau(kernel, anchor, tableau)
    _border(tableau, basis, anchor)
    sweep(tableau, by_room[:count][1:], swept, pivots)
    whole_error = _fill_state(state, y, whole, basis, swept, anchor)
    measure_residuals(kernel, basis, tableau, swept, pivots.rows, residuals)
    return Base(tableau, state, residuals, whole.tolerance / 2 - whole_error)


@helper
def _nearest_margin(decision: Floats, y: Floats) -> int:
    nearest = ZERO
    for k in range(y.size):
        if abs(decision[k] - y[k]) < abs(decision[nearest] - y[nearest]):
            nearest = k
    return nearest


@helper
def _border(tableau: Floats, basis: Floats, anchor: int) -> None:
    n, q = basis.shape
    for column in range(q):
        index, own = n + 1 + column, basis[anchor, column]
        for k in range(n):
            tableau[k, index] = tableau[index, k] = basis[k, column] - own
        tableau[n, index], tableau[index, n] = own, -own
        for other in range(q):
            tableau[index, n + 1 + other] = 0.0


@helper
def _fill_state(
    state: Floats, y: Floats, whole: Optimum, basis: Floats, swept: Bools, anchor: int
) -> float:
    """Returns the model's own error."""
    (n, q), beta, shift = basis.shape, whole.beta, whole.decision[anchor] - y[anchor]
    error = abs(total(beta))
    for k in range(n + 1 + q):
        state[VALUE, k] = state[CONTROL, k] = state[SWEPT, k] = 0.0
        state[FLOOR, k], state[CEILING, k] = -np.inf, np.inf
    state[VALUE, n] = whole.bias - shift
    for k in range(n):
        margin = whole.decision[k] - y[k] - shift
        if swept[k]:
            state[VALUE, k], state[SWEPT, k] = beta[k], 1.0
            state[FLOOR, k], state[CEILING, k] = whole.lower[k], whole.upper[k]
            error = abs(margin) if abs(margin) > error else error
        else:
            state[VALUE, k], state[CONTROL, k] = margin, beta[k]
            state[FLOOR, k] = -np.inf if beta[k] == whole.upper[k] else 0.0
            state[CEILING, k] = np.inf if beta[k] == whole.lower[k] else 0.0
        add_multiple(state[VALUE, n + 1 :], beta[k], basis[k])
    return error


@compiled
def measure_residuals(
    kernel: Floats, basis: Floats, tableau: Floats, swept: Bools, gaps: Floats, residuals: Floats
) -> None:
    """For each control, the worst gap between its row and what the kernel says that row does.

    The kernel streams past as many rows at a time as ``gaps`` has.
    """
    (n, q), size, height = basis.shape, tableau.shape[0], gaps.shape[0]
    for first in range(0, size, height):
        last = min(first + height, size)
        for control in range(first, last):
            gap, row = gaps[control - first], tableau[control]
            for k in range(n):
                gap[k] = row[n] - (1.0 * (k == control) if swept[k] else row[k])
            gap[n] = -1.0 * (control == n)
            for column in range(q):
                gap[n + 1 + column] = -row[n + 1 + column]
            if control > n:
                for k in range(n):
                    gap[k] += basis[k, control - n - 1]
            elif control < n and not swept[control]:
                _add_effect(gap, 1.0, kernel[control], basis[control])
        for k in range(n):
            if swept[k]:
                for control in range(first, last):
                    _add_effect(gaps[control - first], tableau[control, k], kernel[k], basis[k])
        for control in range(first, last):
            gap, row = gaps[control - first], tableau[control]
            residuals[control] = largest(gap) + 4 * EPSILON * largest(row)


@helper
def _add_effect(gap: Floats, beta: float, products: Floats, confounds: Floats) -> None:
    """What one subject's beta does to the margins, the sum of beta and the basis products."""
    n = products.size
    add_multiple(gap[:n], beta, products)
    gap[n] += beta
    for column in range(confounds.size):
        gap[n + 1 + column] += beta * confounds[column]


@helper
def certify(base: Base, state: Floats, rebuilt: Floats) -> bool:
    """Replace the values of ``state`` by rebuilt ones, and say whether they meet KKT."""
    value, control, floor, ceiling = state[VALUE], state[CONTROL], state[FLOOR], state[CEILING]
    swept, base_swept, base_control = state[SWEPT], base.state[SWEPT], base.state[CONTROL]
    copy(base.state[VALUE], rebuilt)
    slack = base.slack
    for first in range(0, value.size, BITS):
        changed = 0
        for bit in range(min(value.size - first, BITS)):
            k = np.uint64(first + bit)
            changed |= ((swept[k] != base_swept[k]) | (control[k] != base_control[k])) << bit
        while changed:
            k, changed = np.uint64(first + lowest_bit(changed)), changed & (changed - 1)
            change = (control[k] if swept[k] == base_swept[k] else value[k]) - base_control[k]
            add_multiple(rebuilt, change, base.tableau[k])
            slack -= abs(change) * base.residuals[k]
    sound = 0
    for j in range(value.size):
        exchanged, found, old = swept[j] != base_swept[j], rebuilt[j], value[j]
        # The base tableau gives an exchanged subject's control, which must be as assumed.
        is_true = (not exchanged) | (abs(found - control[j]) <= slack)
        new = old if exchanged else found
        sound += is_true & (new >= floor[j] - slack) & (new <= ceiling[j] + slack)
        value[j] = new
    return bool(sound == value.size)
