"""The simplex tableau of an SVM's optimality conditions, and the pivots that update it.

Each subject has a coefficient ``beta`` and a margin ``f(x) - y``. One of the two is a *control*,
which can be set; the other is a *value*, which follows. A *swept* subject's control is its margin;
any other's is its beta. ``tableau[k, l]`` is the change in value ``l`` per unit of control ``k``.
Index ``n`` is the bias, whose control is the sum of the betas.

A tableau has the shape (size, size), where size is n + 1, plus one for each confound term that
`certificate.prepare_base` adds.

A pivot exchanges one subject's control and value. It is a rank-one change, so pivots are kept in
a short list and applied only to the rows that are needed.
"""

from typing import NamedTuple

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.svm.solvers.jit import ZERO, allocating, helper

# A subject with a smaller pivot depends linearly on those already swept.
MIN_PIVOT = 1e-9
# This many pivot rows stay in cache while the tableau streams past them.
SWEEPS_PER_PASS = 24


class Pivots(NamedTuple):
    """A list of pivots that are not yet written into a tableau.

    The number of entries in use is passed beside it, as ``count``.

    Attributes
    ----------
    subjects : int array of shape (capacity,)
        The subject of each pivot.
    rows : array of shape (capacity, size)
        That subject's row of the tableau just after the pivot.
    """

    subjects: Ints
    rows: Floats


@allocating
def new_pivots(capacity: int, size: int) -> Pivots:
    """Allocate an empty list for up to ``capacity`` pivots of a tableau with ``size`` columns."""
    return Pivots(np.empty(capacity, np.int64), np.empty((capacity, size)))


@helper
def copy(source: Floats, target: Floats) -> None:
    """Fill the vector ``target`` from the start of ``source``, without allocating memory."""
    for k in range(target.size):
        target[k] = source[k]


@helper
def clear(target: Floats) -> None:
    """Fill the vector ``target`` with zeros."""
    for k in range(target.size):
        target[k] = 0.0


@helper
def dot(first: Floats, second: Floats) -> float:
    """Return the inner product of the vector ``first`` with the start of ``second``."""
    total = 0.0
    for k in range(first.size):
        total += first[k] * second[k]
    return total


@helper
def add_multiple(target: Floats, factor: float, source: Floats) -> None:
    """Add ``factor * source`` to the vector ``target``, in place."""
    for k in range(target.size):
        target[k] += factor * source[k]


@helper
def max_abs(values: Floats) -> float:
    """Return the largest absolute value in a vector, or 0 if the vector is empty."""
    largest = 0.0
    for value in values:
        largest = abs(value) if abs(value) > largest else largest
    return largest


@helper
def sum_of(values: Floats) -> float:
    """Return the sum of a vector's entries."""
    total = 0.0
    for value in values:
        total += value
    return total


@helper
def apply_pivot(row: Floats, subject: int, pivot_row: Floats) -> None:
    """Update a tableau row in place for a pivot on ``subject``, whose new row is ``pivot_row``.

    ``row`` must belong to another control than the subject's own.
    """
    factor = -row[subject]
    add_multiple(row, factor, pivot_row)
    row[subject] = factor * pivot_row[subject]


@helper
def current_row(tableau: Floats, pivots: Pivots, count: int, control: int, row: Floats) -> None:
    """Fill ``row`` with ``tableau[control]`` as it stands after the first ``count`` pivots."""
    copy(tableau[control], row)
    for turn in range(count):
        if pivots.subjects[turn] == control:
            copy(pivots.rows[turn], row)
        else:
            apply_pivot(row, pivots.subjects[turn], pivots.rows[turn])


@helper
def add_pivot(tableau: Floats, pivots: Pivots, count: int, subject: int) -> bool:
    """Append a pivot on ``subject`` to a list that has ``count``, and return whether that worked.

    The pivot is refused if its diagonal entry is tiny or negative. The subject's current row is
    then left in ``pivots.rows[count]``. The tableau itself is never changed.
    """
    row = pivots.rows[count]
    current_row(tableau, pivots, count, subject, row)
    if not row[subject] > MIN_PIVOT:
        return False
    scale = 1.0 / row[subject]
    row[subject] = 1.0
    for k in range(row.size):
        row[k] *= scale
    pivots.subjects[count] = subject
    return True


@helper
def write_out(tableau: Floats, pivots: Pivots, count: int, target: Floats) -> None:
    """Fill ``target`` with the whole tableau as it stands after the first ``count`` pivots.

    ``target`` may be ``tableau`` itself.
    """
    for control in range(tableau.shape[0]):
        current_row(tableau, pivots, count, control, target[control])


@helper
def sweep(tableau: Floats, subjects: Ints, swept: Bools, pivots: Pivots) -> None:
    """Pivot a tableau in place on each of ``subjects``, skipping the linearly dependent ones.

    Each subject that is pivoted on has its flag in ``swept`` (n,) flipped. ``pivots`` is workspace,
    with room for `SWEEPS_PER_PASS`.
    """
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
    """Build the starting tableau of a kernel (n, n), with only one subject and the bias swept.

    That subject, the ``anchor``, has the beta that keeps the sum of the betas fixed when any other
    moves. Only the first n + 1 rows and columns of ``tableau`` are filled.
    """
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
