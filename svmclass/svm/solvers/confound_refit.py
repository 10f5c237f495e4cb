"""Refitting a confound regression for a leave-out model, without leaving the tableau.

Let the kernel be that of the whole cohort's residuals, and Q an orthonormal basis of its centred
confounds. Refitting the regression without the subjects S gives the SVM on that same kernel in
which S keep small betas and the margins gain a term ``Q v``, such that

    beta[s] = sum(beta) / n + Q[s] . (Q' beta)    for s in S
    sum(beta) = sum(beta[S])
    v = sum over S of Q[s] * (centred score of s)

These few linear conditions are met by moving those controls together, pivoting on the way.
"""

from typing import NamedTuple

import numpy as np

from svmclass.arrays import Floats, Ints
from svmclass.svm.solvers.jit import helper
from svmclass.svm.solvers.path import CONTROL, FAILED, UNBLOCKED, VALUE, Path, advance, pass_blocker
from svmclass.svm.solvers.tableau import add_multiple, apply_pivot, current_row


class Refit(NamedTuple):
    """The confound basis, and room for one model's conditions."""

    basis: Floats  # (n, q)
    rows: Floats  # the tableau rows of the controls that move
    system: Floats  # a row a control: its effect on each condition; then the conditions' errors
    controls: Floats


def new_refit(basis: Floats, most_held_out: int) -> Refit:
    """With room for a model that lacks so many subjects."""
    n, q = basis.shape
    moving = most_held_out + 1 + q if q else 0
    system = np.empty((moving + 1, moving))
    return Refit(basis, np.empty((moving, n + 1 + q)), system, np.empty(moving))


@helper
def _index(refit: Refit, held_out: Ints, position: int) -> int:
    """The tableau index of a moving control: the held-out subjects, then the bias and basis."""
    if position < held_out.size:
        return int(held_out[position])
    return int(refit.basis.shape[0] + position - held_out.size)


@helper
def _conditions(
    refit: Refit, held_out: Ints, value: Floats, y: Floats, y_weight: float, errors: Floats
) -> None:
    """Evaluate the conditions at ``refit.controls``. A ``y_weight`` of 0 gives their slopes."""
    (n, q), count, controls = refit.basis.shape, held_out.size, refit.controls
    shift = 0.0
    for subject in held_out:
        shift += (value[subject] + y_weight * y[subject] - value[n]) / (n - count)
    for position in range(count + 1 + q):
        errors[position] = controls[position]
    for position in range(count):
        subject = held_out[position]
        centred = value[subject] + y_weight * y[subject] - value[n] + shift
        errors[position] -= controls[count] / n
        errors[count] -= controls[position]
        for column in range(q):
            errors[position] -= refit.basis[subject, column] * value[n + 1 + column]
            errors[count + 1 + column] -= refit.basis[subject, column] * centred


@helper
def condition_error(refit: Refit, held_out: Ints, state: Floats, y: Floats) -> float:
    """How far a state is from the conditions. Leaves the errors in ``refit.system``."""
    moving = held_out.size + 1 + refit.basis.shape[1]
    for position in range(moving):
        refit.controls[position] = state[CONTROL, _index(refit, held_out, position)]
    _conditions(refit, held_out, state[VALUE], y, 1.0, refit.system[moving])
    error = 0.0
    for position in range(moving):
        error += abs(refit.system[moving, position])
    return error


@helper
def _solve_in_place(system: Floats, size: int) -> None:
    """Gauss-Jordan by columns: row ``size`` becomes its own weights on the rows above it."""
    for row in range(size):
        best = row
        for column in range(row, size):
            if abs(system[row, column]) > abs(system[row, best]):
                best = column
        scale = 1.0 / system[row, best]
        for below in range(size, row - 1, -1):
            chosen = system[below, best] * scale
            system[below, best] = system[below, row]
            system[below, row] = chosen
        for below in range(row + 1, size + 1):
            for column in range(size):
                if column != row:
                    system[below, column] -= system[row, column] * system[below, row]


@helper
def refit_regression(path: Path, count: int, refit: Refit, held_out: Ints, y: Floats) -> int:
    """Move a model from which ``held_out`` were dropped onto the conditions."""
    moving = held_out.size + 1 + refit.basis.shape[1]
    state, direction, pivots = path.state, path.direction, path.pivots
    weights = refit.system[moving]
    for position in range(moving):
        index = _index(refit, held_out, position)
        current_row(path.tableau, pivots, count, index, refit.rows[position])
    while True:
        condition_error(refit, held_out, state, y)
        for position in range(moving):
            for other in range(moving):
                refit.controls[other] = other == position
            _conditions(refit, held_out, refit.rows[position], y, 0.0, refit.system[position])
        _solve_in_place(refit.system, moving)
        for k in range(direction.size):
            direction[k] = 0.0
        for position in range(moving):
            add_multiple(direction, weights[position], refit.rows[position])
        step, blocker = advance(state, direction, np.float64(-1.0), path.slack)
        for position in range(moving):
            state[CONTROL, _index(refit, held_out, position)] += step * weights[position]
        if blocker == UNBLOCKED:
            return count
        before, count = count, pass_blocker(path, count, blocker)
        if count == FAILED:
            return FAILED
        for turn in range(before, count):
            for position in range(moving):
                apply_pivot(refit.rows[position], pivots.subjects[turn], pivots.rows[turn])
