"""The check that a leave-out model reached by pivoting is optimal for the kernel itself.

Pivots only find which subjects are free. The model is then rebuilt from the whole cohort's optimum
and a few rows of its tableau. Those rows were each checked once against the kernel, so their
residuals bound the error of any combination of them, at O(n) a row in place of O(n^2) a model.

`tableau` explains controls, values and swept subjects, and `path` explains a state. With n subjects
and q confound terms, ``size`` is n + 1 + q.
"""

from typing import NamedTuple

import numpy as np

from svmclass.arrays import Bools, Floats
from svmclass.svm.solvers.dual import list_free
from svmclass.svm.solvers.jit import BITS, ZERO, allocating, compiled, helper, lowest_bit
from svmclass.svm.solvers.newton import EPSILON
from svmclass.svm.solvers.path import CEILING, CONTROL, FLOOR, STATE_ROWS, SWEPT, VALUE
from svmclass.svm.solvers.tableau import (
    SWEEPS_PER_PASS,
    add_multiple,
    anchor_tableau,
    copy,
    max_abs,
    new_pivots,
    sum_of,
    sweep,
)


class Base(NamedTuple):
    """The whole cohort's SVM in tableau form, from which every leave-out model is reached.

    Attributes
    ----------
    tableau : array of shape (size, size)
        Swept on the free subjects.
    state : array of shape (STATE_ROWS, size)
        The values, controls and bounds at the optimum.
    residuals : array of shape (size,)
        By how much each row of the tableau fails the kernel's equations.
    slack : float
        What is left of the KKT tolerance after this model's own error.
    """

    tableau: Floats
    state: Floats
    residuals: Floats
    slack: float


class Optimum(NamedTuple):
    """A fitted SVM (a `dual.Solution`) and the bounds on its betas, as a tuple for compiled code.

    Each of the arrays has the shape (n,).
    """

    beta: Floats
    bias: float
    decision: Floats
    tolerance: float
    lower: Floats
    upper: Floats


@allocating
def prepare_base(kernel: Floats, y: Floats, whole: Optimum, basis: Floats) -> Base:
    """Build the tableau at the whole cohort's optimum, and measure each row's rounding error.

    Parameters
    ----------
    kernel : array of shape (n, n)
    y : array of shape (n,)
        The classes, as -1 and +1.
    whole : Optimum
        The SVM that was fitted on all n subjects.
    basis : array of shape (n, q)
        An orthonormal basis of the centred confounds; q may be 0. Each column adds an index after
        the bias, whose value is the column's product with beta and whose control adds the column to
        the margins.

    Returns
    -------
    Base
    """
    n = y.size
    size = n + 1 + basis.shape[1]
    free = np.empty(n, np.int64)
    swept = np.empty(n, np.bool_)
    tableau = np.empty((size, size))
    state = np.empty((STATE_ROWS, size))
    residuals = np.empty(size)
    pivots = new_pivots(ZERO + SWEEPS_PER_PASS, size)

    n_free = list_free(whole.beta, whole.lower, whole.upper, free)
    anchor = free[0] if n_free else _nearest_margin(whole.decision, y)
    for k in range(n):
        swept[k] = k == anchor
    anchor_tableau(kernel, anchor, tableau)
    _add_confound_border(tableau, basis, anchor)
    sweep(tableau, free[:n_free][1:], swept, pivots)

    whole_error = _fill_state(state, y, whole, basis, swept, anchor)
    measure_residuals(kernel, basis, tableau, swept, pivots.rows, residuals)
    return Base(tableau, state, residuals, whole.tolerance / 2 - whole_error)


@helper
def _nearest_margin(decision: Floats, y: Floats) -> int:
    """Return the subject whose decision value is nearest to its label of -1 or +1."""
    nearest = ZERO
    for k in range(y.size):
        if abs(decision[k] - y[k]) < abs(decision[nearest] - y[nearest]):
            nearest = k
    return nearest


@helper
def _add_confound_border(tableau: Floats, basis: Floats, anchor: int) -> None:
    """Fill a starting tableau's last q rows and columns, from the confounds' ``basis`` (n, q).

    ``anchor`` is the one subject that is swept so far.
    """
    n, q = basis.shape
    for column in range(q):
        index = n + 1 + column
        at_anchor = basis[anchor, column]
        for k in range(n):
            tableau[k, index] = tableau[index, k] = basis[k, column] - at_anchor
        tableau[n, index] = at_anchor
        tableau[index, n] = -at_anchor
        for other in range(q):
            tableau[index, n + 1 + other] = 0.0


@helper
def _fill_state(
    state: Floats, y: Floats, whole: Optimum, basis: Floats, swept: Bools, anchor: int
) -> float:
    """Fill ``state`` with the values, controls and bounds of an optimum, and return its error.

    The bias is shifted to make the margin of ``anchor`` exactly zero. The error is the largest
    magnitude among what should be zero: the sum of the betas, and the swept subjects' margins.
    """
    n, q = basis.shape
    beta = whole.beta
    shift = whole.decision[anchor] - y[anchor]
    error = abs(sum_of(beta))
    for k in range(n + 1 + q):
        state[VALUE, k] = state[CONTROL, k] = state[SWEPT, k] = 0.0
        state[FLOOR, k] = -np.inf
        state[CEILING, k] = np.inf
    state[VALUE, n] = whole.bias - shift
    for k in range(n):
        margin = whole.decision[k] - y[k] - shift
        if swept[k]:
            state[VALUE, k] = beta[k]
            state[SWEPT, k] = 1.0
            state[FLOOR, k] = whole.lower[k]
            state[CEILING, k] = whole.upper[k]
            error = abs(margin) if abs(margin) > error else error
        else:
            state[VALUE, k] = margin
            state[CONTROL, k] = beta[k]
            state[FLOOR, k] = -np.inf if beta[k] == whole.upper[k] else 0.0
            state[CEILING, k] = np.inf if beta[k] == whole.lower[k] else 0.0
        add_multiple(state[VALUE, n + 1 :], beta[k], basis[k])
    return error


@compiled
def measure_residuals(
    kernel: Floats, basis: Floats, tableau: Floats, swept: Bools, work: Floats, residuals: Floats
) -> None:
    """Measure each tableau row's error, by comparing it with what the kernel says that it does.

    Parameters
    ----------
    kernel : array of shape (n, n)
    basis : array of shape (n, q)
        The confounds' basis.
    tableau : array of shape (size, size)
    swept : bool array of shape (n,)
        The subjects that the tableau is swept on.
    work : array of shape (chunk_rows, size)
        Workspace. The kernel streams past this many rows of the tableau at a time.
    residuals : array of shape (size,)
        Filled with each row's largest discrepancy, plus an allowance for rounding.
    """
    n, q = basis.shape
    size = tableau.shape[0]
    chunk_rows = work.shape[0]
    for first in range(0, size, chunk_rows):
        last = min(first + chunk_rows, size)
        for control in range(first, last):
            errors = work[control - first]
            row = tableau[control]
            for k in range(n):
                errors[k] = row[n] - (1.0 * (k == control) if swept[k] else row[k])
            errors[n] = -1.0 * (control == n)
            for column in range(q):
                errors[n + 1 + column] = -row[n + 1 + column]
            if control > n:
                for k in range(n):
                    errors[k] += basis[k, control - n - 1]
            elif control < n and not swept[control]:
                _add_effect(errors, 1.0, kernel[control], basis[control])
        for k in range(n):
            if swept[k]:
                for control in range(first, last):
                    _add_effect(work[control - first], tableau[control, k], kernel[k], basis[k])
        for control in range(first, last):
            errors = work[control - first]
            row = tableau[control]
            residuals[control] = max_abs(errors) + 4 * EPSILON * max_abs(row)


@helper
def _add_effect(totals: Floats, beta: float, kernel_row: Floats, basis_row: Floats) -> None:
    """Add one subject's contribution to ``totals``, given its beta and its kernel and basis rows.

    ``totals`` holds the n margins, the sum of the betas, and beta's q products with the basis.
    """
    n = kernel_row.size
    add_multiple(totals[:n], beta, kernel_row)
    totals[n] += beta
    for column in range(basis_row.size):
        totals[n + 1 + column] += beta * basis_row[column]


@helper
def certify(base: Base, state: Floats, rebuilt: Floats) -> bool:
    """Recompute a leave-out model from the whole cohort's tableau, and return whether it meets KKT.

    Parameters
    ----------
    base : Base
        The whole cohort's optimum.
    state : array of shape (STATE_ROWS, size)
        The model that pivoting reached. Its values are replaced by the recomputed ones.
    rebuilt : array of shape (size,)
        Workspace.
    """
    value = state[VALUE]
    control = state[CONTROL]
    floor = state[FLOOR]
    ceiling = state[CEILING]
    swept = state[SWEPT]
    base_swept = base.state[SWEPT]
    base_control = base.state[CONTROL]

    copy(base.state[VALUE], rebuilt)
    slack = base.slack
    for first in range(0, value.size, BITS):
        changed = 0
        for bit in range(min(value.size - first, BITS)):
            k = np.uint64(first + bit)
            changed |= ((swept[k] != base_swept[k]) | (control[k] != base_control[k])) << bit
        while changed:
            k = np.uint64(first + lowest_bit(changed))
            changed &= changed - 1  # This clears the lowest bit.
            change = (control[k] if swept[k] == base_swept[k] else value[k]) - base_control[k]
            add_multiple(rebuilt, change, base.tableau[k])
            slack -= abs(change) * base.residuals[k]

    n_sound = 0
    for j in range(value.size):
        is_exchanged = swept[j] != base_swept[j]
        from_base = rebuilt[j]
        from_pivots = value[j]
        # The base tableau gives an exchanged subject's control, which must be as assumed.
        is_consistent = (not is_exchanged) | (abs(from_base - control[j]) <= slack)
        new = from_pivots if is_exchanged else from_base
        n_sound += is_consistent & (new >= floor[j] - slack) & (new <= ceiling[j] + slack)
        value[j] = new
    return bool(n_sound == value.size)
