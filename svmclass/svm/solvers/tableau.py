"""The simplex tableau of an SVM's optimality conditions.

Each subject has a coefficient ``beta`` and a margin ``f(x) - y``. One of the two is a *control*,
which can be set; the other is a *value*, which follows. A *swept* subject's control is its margin;
any other's is its beta. ``tableau[k, l]`` is the change in value ``l`` per unit of control ``k``.
Index ``n`` is the bias, whose control is the sum of the betas.

A pivot exchanges one subject's control and value. It is a rank-one change, so pivots are kept in
a short list and applied only to the rows that are needed.
"""

from typing import NamedTuple

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.svm.solvers.jit import ZERO, allocating, helper

# A subject with a smaller pivot depends linearly on those already swept.
SMALLEST_PIVOT = 1e-9
# This many pivot rows stay in cache while the tableau streams past them.
SWEEPS_PER_PASS = 24


class Pivots(NamedTuple):
    """Pivots not yet written into a tableau: who, and their row just after the pivot."""

    subjects: Ints
    rows: Floats


@allocating
def new_pivots(capacity: int, size: int) -> Pivots:
    """With room for so many pivots."""
    return Pivots(np.empty(capacity, np.int64), np.empty((capacity, size)))


@helper
def copy(source: Floats, target: Floats) -> None:
    """Into ``target``, which compiled code cannot allocate."""
    for k in range(target.size):
        target[k] = source[k]


@helper
def add_multiple(target: Floats, factor: float, source: Floats) -> None:
    """Add a multiple of a row, in place."""
    for k in range(target.size):
        target[k] += factor * source[k]


@helper
def largest(values: Floats) -> float:
    """In magnitude."""
    found = 0.0
    for value in values:
        found = abs(value) if abs(value) > found else found
    return found


@helper
def total(values: Floats) -> float:
    """Their sum."""
    found = 0.0
    for value in values:
        found += value
    return found


@helper
def apply_pivot(row: Floats, subject: int, pivot_row: Floats) -> None:
    """Bring another control's row past a pivot on ``subject``."""
    factor = -row[subject]
    add_multiple(row, factor, pivot_row)
    row[subject] = factor * pivot_row[subject]


@helper
def current_row(tableau: Floats, pivots: Pivots, count: int, control: int, row: Floats) -> None:
    """Build one row as it stands after the first ``count`` pivots."""
    copy(tableau[control], row)
    for turn in range(count):
        if pivots.subjects[turn] == control:
            copy(pivots.rows[turn], row)
        else:
            apply_pivot(row, pivots.subjects[turn], pivots.rows[turn])


@helper
def add_pivot(tableau: Floats, pivots: Pivots, count: int, subject: int) -> bool:
    """List a pivot on ``subject``, unless it is tiny or of the wrong sign.

    A refused subject's current row is left in ``pivots.rows[count]``.
    """
    row = pivots.rows[count]
    current_row(tableau, pivots, count, subject, row)
    if not row[subject] > SMALLEST_PIVOT:
        return False
    scale = 1.0 / row[subject]
    row[subject] = 1.0
    for k in range(row.size):
        row[k] *= scale
    pivots.subjects[count] = subject
    return True


@helper
def write_out(tableau: Floats, pivots: Pivots, count: int, target: Floats) -> None:
    """Apply the listed pivots to every row. ``target`` may be ``tableau`` itself."""
    for control in range(tableau.shape[0]):
        current_row(tableau, pivots, count, control, target[control])


@helper
def sweep(tableau: Floats, subjects: Ints, swept: Bools, pivots: Pivots) -> None:
    """Pivot on each of ``subjects`` in place, passing over the linearly dependent ones."""
    count = ZERO
    for position in range(subjects.size):
        subject = subjects[position]
        if add_pivot(tableau, pivots, count, subject):
            swept[subject] = not swept[subject]
            count += 1
        if count == SWEEPS_PER_PASS or (count and position == subjects.size - 1):
            write_out(tableau, pivots, count, tableau)
            count = ZERO


@helper
def anchor_tableau(kernel: Floats, anchor: int, tableau: Floats) -> None:
    """Fill the first n + 1 rows and columns, with only ``anchor`` and the bias swept."""
    n = kernel.shape[0]
    diagonal = kernel[anchor, anchor]
    for k in range(n):
        towards_anchor = diagonal - kernel[anchor, k]
        for other in range(n):
            tableau[k, other] = kernel[k, other] - kernel[anchor, other] + towards_anchor
        tableau[k, anchor] = -1.0
        tableau[k, n] = towards_anchor
        tableau[n, k] = -towards_anchor
    for k in range(n + 1):
        tableau[anchor, k] = 1.0
    tableau[anchor, anchor] = 0.0
    tableau[n, anchor] = 1.0
    tableau[n, n] = -diagonal
