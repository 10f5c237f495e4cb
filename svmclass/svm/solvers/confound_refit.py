"""Refitting a confound regression for a leave-out model, without leaving the tableau.

Let the kernel be that of the whole cohort's residuals, and Q an orthonormal basis of its centred
confounds. Refitting the regression without the subjects S gives the SVM on that same kernel in
which S keep small betas and the margins gain a term ``Q v``, such that

    beta[s] = sum(beta) / n + Q[s] . (Q' beta)    for s in S
    sum(beta) = sum(beta[S])
    v = sum over S of Q[s] * (centred score of s)

These few linear *conditions* are met by moving ``beta[S]``, ``sum(beta)`` and ``v`` together,
pivoting on the way. The last keeps ``v`` in the span of the rows ``Q[S]``, so it moves only along
*axes* of that span, however many confound terms there are. The *moving controls* are those axes,
``beta[S]`` and ``sum(beta)``.
"""

from typing import NamedTuple

import numpy as np

from svmclass.arrays import Floats, Ints
from svmclass.svm.solvers.jit import ZERO, helper
from svmclass.svm.solvers.path import (
    CONTROL,
    FAILED,
    SWEPT,
    UNBLOCKED,
    VALUE,
    Path,
    advance,
    cross_over,
    pass_blocker,
)
from svmclass.svm.solvers.tableau import add_multiple, apply_pivot, clear, copy, current_row, dot

# A row of the basis that is this near to the span of others adds no axis.
_MIN_LENGTH = 1e-14


class Refit(NamedTuple):
    """The confounds' basis, and the workspace for refitting their regression in a leave-out model.

    Attributes
    ----------
    basis : array of shape (n, q)
        An orthonormal basis of the centred confounds.
    axes : array of shape (max_held_out, q)
        An orthonormal basis of the span of the held-out subjects' rows of ``basis``.
    rows : array of shape (max_moving, n + 1 + q)
        The tableau rows of the moving controls.
    system : array of shape (max_moving + 1, max_moving)
        A row for each moving control, with its effect on each condition. The row after those has
        the conditions' errors.
    controls, errors : arrays of shape (max_held_out + 1 + q,)
        The ``beta[S]``, ``sum(beta)`` and ``v`` at which the conditions are evaluated, and by how
        much each then fails.
    """

    basis: Floats
    axes: Floats
    rows: Floats
    system: Floats
    controls: Floats
    errors: Floats


def new_refit(basis: Floats, max_held_out: int) -> Refit:
    """Allocate the workspace to refit the confounds without up to ``max_held_out`` subjects."""
    n, q = basis.shape
    max_moving = max_held_out + 1 + min(max_held_out, q)
    return Refit(
        basis=basis,
        axes=np.empty((max_held_out, q)),
        rows=np.empty((max_moving, n + 1 + q)),
        system=np.empty((max_moving + 1, max_moving)),
        controls=np.empty(max_held_out + 1 + q),
        errors=np.empty(max_held_out + 1 + q),
    )


@helper
def _find_axes(refit: Refit, held_out: Ints) -> int:
    """Fill ``refit.axes`` for these held-out subjects, by Gram-Schmidt. Return their number."""
    n_axes = ZERO
    for subject in held_out:
        if n_axes == refit.basis.shape[1]:
            break
        axis = refit.axes[n_axes]
        copy(refit.basis[subject], axis)
        for _ in range(2):  # Once would leave rounding errors in a nearly dependent row.
            for earlier in range(n_axes):
                add_multiple(axis, -dot(axis, refit.axes[earlier]), refit.axes[earlier])
        length = np.sqrt(dot(axis, axis))
        if length > _MIN_LENGTH:
            for column in range(axis.size):
                axis[column] /= length
            n_axes += 1
    return n_axes


@helper
def _tableau_index(refit: Refit, held_out: Ints, position: int) -> int:
    """Return the tableau index of the control at ``position`` in ``refit.controls``.

    The held-out subjects come first, then the bias, then the confound terms.
    """
    if position < held_out.size:
        return int(held_out[position])
    return int(refit.basis.shape[0] + position - held_out.size)


@helper
def _evaluate_conditions(
    refit: Refit, held_out: Ints, value: Floats, y: Floats, y_weight: float
) -> None:
    """Fill ``refit.errors`` with by how much each condition of a refitted regression fails.

    The model is given by ``refit.controls`` and by its values, ``value`` (n + 1 + q,). With a
    ``y_weight`` of 0 in place of 1, the constant terms drop out, so that a tableau row as ``value``
    gives the conditions' slopes along that row.
    """
    n, q = refit.basis.shape
    n_held = held_out.size
    controls = refit.controls
    errors = refit.errors
    shift = 0.0
    for subject in held_out:
        shift += (value[subject] + y_weight * y[subject] - value[n]) / (n - n_held)
    for position in range(n_held + 1 + q):
        errors[position] = controls[position]
    for position in range(n_held):
        subject = held_out[position]
        centred = value[subject] + y_weight * y[subject] - value[n] + shift
        errors[position] -= controls[n_held] / n
        errors[n_held] -= controls[position]
        for column in range(q):
            errors[position] -= refit.basis[subject, column] * value[n + 1 + column]
            errors[n_held + 1 + column] -= refit.basis[subject, column] * centred


@helper
def condition_error(refit: Refit, held_out: Ints, state: Floats, y: Floats) -> float:
    """Return how far a model is from having its confound regression fitted without ``held_out``.

    That is the sum of the conditions' absolute errors, which are also left in ``refit.errors``.
    """
    n_conditions = held_out.size + 1 + refit.basis.shape[1]
    for position in range(n_conditions):
        refit.controls[position] = state[CONTROL, _tableau_index(refit, held_out, position)]
    _evaluate_conditions(refit, held_out, state[VALUE], y, 1.0)
    error = 0.0
    for position in range(n_conditions):
        error += abs(refit.errors[position])
    return error


@helper
def _errors_along_axes(refit: Refit, n_sums: int, n_axes: int, target: Floats) -> None:
    """Fill ``target`` with the first ``n_sums`` of ``refit.errors``, then the rest on each axis."""
    copy(refit.errors, target[:n_sums])
    for axis in range(n_axes):
        target[n_sums + axis] = dot(refit.axes[axis], refit.errors[n_sums:])


@helper
def _fill_slopes(refit: Refit, held_out: Ints, n_axes: int, y: Floats) -> None:
    """Fill ``refit.system`` with each moving control's effect on the conditions."""
    n_sums = held_out.size + 1
    v = refit.controls[n_sums : n_sums + refit.basis.shape[1]]
    for position in range(n_sums + n_axes):
        clear(refit.controls)
        if position < n_sums:
            refit.controls[position] = 1.0
        else:
            copy(refit.axes[position - n_sums], v)
        _evaluate_conditions(refit, held_out, refit.rows[position], y, 0.0)
        _errors_along_axes(refit, n_sums, n_axes, refit.system[position])


@helper
def _fill_rows(path: Path, count: int, refit: Refit, held_out: Ints, n_axes: int) -> None:
    """Fill ``refit.rows`` with the moving controls' rows, after the path's ``count`` pivots."""
    n, q = refit.basis.shape
    pivots = path.pivots
    n_sums = held_out.size + 1
    for position in range(n_sums):
        index = _tableau_index(refit, held_out, position)
        current_row(path.tableau, pivots, count, index, refit.rows[position])
    for axis in range(n_axes):
        row = refit.rows[n_sums + axis]
        clear(row)
        for column in range(q):
            add_multiple(row, refit.axes[axis, column], path.tableau[n + 1 + column])
        for turn in range(count):
            apply_pivot(row, pivots.subjects[turn], pivots.rows[turn])


@helper
def _solve_in_place(system: Floats, size: int) -> None:
    """Solve ``x @ system[:size] = system[size]`` by Gauss-Jordan elimination on the columns.

    Only the first ``size`` columns take part. Row ``size`` becomes x, and the rows above it are
    destroyed.
    """
    for row in range(size):
        best = row
        for column in range(row, size):
            if abs(system[row, column]) > abs(system[row, best]):
                best = column
        scale = 1.0 / system[row, best]
        for below in range(size, row - 1, -1):
            scaled = system[below, best] * scale
            system[below, best] = system[below, row]
            system[below, row] = scaled
        for below in range(row + 1, size + 1):
            for column in range(size):
                if column != row:
                    system[below, column] -= system[row, column] * system[below, row]


@helper
def _move_controls(
    path: Path, refit: Refit, held_out: Ints, n_axes: int, y: Floats, length: float
) -> tuple[float, int]:
    """Move the controls so that the conditions' errors change by ``length * refit.errors``.

    The values move with them, and along ``path.direction`` besides. The results are those of
    `path.advance`, which may stop early.
    """
    n_sums = held_out.size + 1
    n_moving = n_sums + n_axes
    weights = refit.system[n_moving]  # `_solve_in_place` leaves its solution here.
    _errors_along_axes(refit, n_sums, n_axes, weights)
    _fill_slopes(refit, held_out, n_axes, y)
    _solve_in_place(refit.system, n_moving)
    for position in range(n_moving):
        add_multiple(path.direction, weights[position], refit.rows[position])
    step, blocker = advance(path.state, path.direction, length, path.slack)
    controls = path.state[CONTROL]
    for position in range(n_sums):
        controls[_tableau_index(refit, held_out, position)] += step * weights[position]
    for axis in range(n_axes):
        add_multiple(controls[y.size + 1 :], step * weights[n_sums + axis], refit.axes[axis])
    return step, blocker


@helper
def refit_regression(path: Path, count: int, refit: Refit, held_out: Ints, y: Floats) -> int:
    """Update a leave-out SVM so that its confound regression also lacks the held-out subjects.

    Parameters
    ----------
    path : Path
        The model, from which ``held_out`` have been dropped already. It is updated in place.
    count : int
        The number of pivots listed in ``path`` so far.
    refit : Refit
    held_out : int array of shape (n_held,)
    y : array of shape (n,)
        The classes, as -1 and +1.

    Returns
    -------
    int
        The new number of pivots, or `FAILED`.
    """
    state = path.state
    pivots = path.pivots
    n_axes = _find_axes(refit, held_out)
    _fill_rows(path, count, refit, held_out, n_axes)
    # With few features, a subject who reaches the margin may depend linearly on the swept ones.
    # Their beta then slides, with the conditions' errors held fixed, until one of those leaves or
    # it reaches its other bound.
    sliding = UNBLOCKED
    for _ in range(2 * pivots.subjects.size):
        clear(path.direction)
        if sliding == UNBLOCKED:
            condition_error(refit, held_out, state, y)
            length = -1.0
        else:
            clear(refit.controls)
            _evaluate_conditions(refit, held_out, pivots.rows[count], y, 0.0)
            add_multiple(path.direction, np.float64(-1.0), pivots.rows[count])
            length = 2 * state[CONTROL, sliding] - path.lower[sliding] - path.upper[sliding]
        step, blocker = _move_controls(path, refit, held_out, n_axes, y, length)
        if blocker == UNBLOCKED:
            if sliding == UNBLOCKED:
                return count
            cross_over(path, sliding)
            sliding = UNBLOCKED
            continue

        count_before = count
        if sliding != UNBLOCKED:
            state[CONTROL, sliding] -= step
        # After a slide, the subject who slid takes the place of the one who stopped it.
        for subject in (blocker, sliding):
            if subject != UNBLOCKED and count != FAILED:
                count = pass_blocker(path, count, subject)
        if count == FAILED:
            if sliding != UNBLOCKED or state[SWEPT, blocker]:
                return FAILED
            count = count_before
            sliding = blocker
        else:
            sliding = UNBLOCKED
        for turn in range(count_before, count):
            for position in range(held_out.size + 1 + n_axes):
                apply_pivot(refit.rows[position], pivots.subjects[turn], pivots.rows[turn])
    return FAILED
