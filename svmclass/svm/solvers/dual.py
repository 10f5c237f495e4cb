"""One soft-margin SVM, solved to a certified tolerance.

Minimises ``beta' K beta / 2 - y' beta`` subject to ``sum(beta) = 0`` and ``0 <= y * beta <= C``.
Bursts of SMO find which subjects are free; Newton steps on those finish the job where SMO alone
would stall, as it does on kernels of low rank.
"""

from dataclasses import dataclass

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.errors import SolverError
from svmclass.svm.solvers.active_set import settled
from svmclass.svm.solvers.jit import ZERO, allocating, compiled, helper
from svmclass.svm.solvers.tableau import (
    SMALLEST_PIVOT,
    Pivots,
    add_multiple,
    add_pivot,
    anchor_tableau,
    largest,
    new_pivots,
    total,
    write_out,
)

EPSILON = float(np.finfo(np.float64).eps)
_MAX_ROUNDS = 8000
_WORK_PER_CALL = 100_000_000  # steps times subjects: a fraction of a second, so Ctrl-C is heard
_MAX_FREE_IN_TURN = 200  # more are quicker to settle all at once
_MAX_SETTLINGS = 3
ROUNDS, EFFORT = range(2)  # a solver's progress


@dataclass(frozen=True)
class Solution:
    """``f(x) = sum(beta * K(x, .)) + bias``, optimal to within ``tolerance``."""

    C: float
    beta: Floats
    bias: float
    decision: Floats  # f at every subject of the kernel, held out or not
    tolerance: float


def box(y: Floats, C: float | Floats) -> tuple[Floats, Floats]:
    """The bounds on beta, for one cost or one a subject."""
    return np.minimum(y * C, 0.0), np.maximum(y * C, 0.0)


@compiled
def tolerance_for(beta: Floats, C: float, longest: float) -> float:
    """Of the KKT gap, with what rounding may add. ``longest`` is the kernel's largest entry."""
    return float(1e-9 * min(1.0, C) + EPSILON * (beta.size * longest * largest(beta) + 8))


def solve(
    kernel: Floats,
    y: Floats,
    C: float,
    start: Floats | None = None,
    held_out: Bools | None = None,
    costs: Floats | float = 1.0,
) -> Solution:
    """Fit an SVM.

    Parameters
    ----------
    kernel : (n, n), double-centred and divided by its unit
    y : (n,) of -1 and +1
    start : (n,), a guess at beta, feasible or not
    held_out : (n,), subjects that are scored but not trained on
    costs : (n,), what C is multiplied by for each subject
    """
    lower, upper = box(y if held_out is None else y * ~held_out, C * costs)
    beta = np.zeros(y.size) if start is None else start.copy()
    decision, progress = np.empty(y.size), np.zeros(2, np.int64)
    kernel = np.ascontiguousarray(kernel)
    settlings = _MAX_SETTLINGS
    while progress[ROUNDS] < _MAX_ROUNDS:
        most_free = _MAX_FREE_IN_TURN if settlings else y.size
        bias, tolerance = optimise(
            kernel, y, float(C), lower, upper, most_free, beta, decision, progress
        )
        if tolerance:
            return Solution(C, beta, bias, decision, tolerance)
        if progress[EFFORT] < 0:
            progress[EFFORT], settlings = 0, settlings - 1
            if (found := settled(kernel, y, beta, lower, upper)) is not None:
                beta = found
    raise SolverError(f"The SVM with C = {C:g} per kernel unit did not reach a certified optimum.")


@allocating
def optimise(
    kernel: Floats,
    y: Floats,
    C: float,
    lower: Floats,
    upper: Floats,
    most_free: int,
    beta: Floats,
    decision: Floats,
    progress: Ints,
) -> tuple[float, float]:
    """Improve ``beta`` for a while. Gives the bias and the tolerance met, or zeros if none is.

    A Newton step that is due on over ``most_free`` subjects is the caller's: the effort is then -1.
    """
    n = y.size
    diagonal, gradient = np.empty(n), np.empty(n)
    for k in range(n):
        diagonal[k] = kernel[k, k]
    if progress[ROUNDS] == 0:
        _make_feasible(beta, lower, upper)
    burst = min(2 * n + 20, _WORK_PER_CALL // n)
    for _ in range(min(_WORK_PER_CALL // (burst * n), 200)):
        progress[ROUNDS] += 1
        _fill_gradient(kernel, y, beta, gradient)
        tolerance = tolerance_for(beta, C, largest(diagonal))
        highest, lowest = gradient_range(beta, gradient, lower, upper, 0.0)
        # Leave-out models inherit this model's error, so first try for a margin of safety.
        if highest - lowest <= tolerance * (0.1 if progress[ROUNDS] <= 80 else 1.0):
            if abs(total(beta)) <= tolerance:
                highest, lowest = gradient_range(beta, gradient, lower, upper, tolerance)
                bias = -(highest + lowest) / 2
                for k in range(n):
                    decision[k] = gradient[k] + y[k] + bias
                return bias, tolerance
            _make_feasible(beta, lower, upper)
        elif not _smo(kernel, diagonal, beta, gradient, lower, upper, 0.02 * tolerance, burst):
            free = np.empty(n, np.int64)
            count = list_free(beta, lower, upper, free)
            progress[EFFORT] += 20 * burst * n
            if count > most_free:
                if 15 * progress[EFFORT] >= count**3:
                    progress[EFFORT] = -1
                    break
            elif count > 1 and progress[EFFORT] >= count**3:  # SMO has had as long as Newton needs
                progress[EFFORT] = 0
                _newton(kernel, free[:count], beta, gradient, lower, upper)
    return 0.0, 0.0


@helper
def _fill_gradient(kernel: Floats, y: Floats, beta: Floats, gradient: Floats) -> None:
    for k in range(y.size):
        gradient[k] = -y[k]
    for k in range(y.size):
        if beta[k] != 0:
            add_multiple(gradient, beta[k], kernel[k])


@helper
def list_free(beta: Floats, lower: Floats, upper: Floats, free: Ints) -> int:
    """Put first those furthest from their bounds. Returns how many are at none."""
    count = ZERO
    for k in range(beta.size):
        room = _room(beta, lower, upper, k)
        if room > 0:
            place = count
            while place and _room(beta, lower, upper, free[place - 1]) < room:
                free[place] = free[place - 1]
                place -= 1
            free[place] = k
            count += 1
    return count


@helper
def _room(beta: Floats, lower: Floats, upper: Floats, k: int) -> float:
    below, above = beta[k] - lower[k], upper[k] - beta[k]
    return float(below if below < above else above)


@compiled
def gradient_range(
    beta: Floats, gradient: Floats, lower: Floats, upper: Floats, slack: float
) -> tuple[float, float]:
    """The highest gradient among betas that can fall, and the lowest among those that can rise.

    Their difference is the KKT gap. Minus their midpoint is the bias, as in libsvm.
    """
    highest, lowest = -np.inf, np.inf
    for k in range(lower.size):
        if np.isnan(gradient[k]):
            return np.inf, -np.inf
        if beta[k] > lower[k] + slack and gradient[k] > highest:
            highest = gradient[k]
        if beta[k] < upper[k] - slack and gradient[k] < lowest:
            lowest = gradient[k]
    # With one class only, the interval has one end.
    return (lowest if highest == -np.inf else highest), (highest if lowest == np.inf else lowest)


@helper
def _move(beta: Floats, k: int, step: float, lower: Floats, upper: Floats) -> None:
    """Add to one beta, landing exactly on a bound that it reaches."""
    if step >= upper[k] - beta[k]:
        beta[k] = upper[k]
    elif step <= lower[k] - beta[k]:
        beta[k] = lower[k]
    else:
        beta[k] += step


@helper
def _make_feasible(beta: Floats, lower: Floats, upper: Floats) -> None:
    excess = 0.0
    for k in range(beta.size):
        _move(beta, k, 0.0, lower, upper)
        excess += beta[k]
    for free_only in (True, False):
        for k in range(beta.size):
            if beta[k] * excess > 0 and (lower[k] < beta[k] < upper[k] or not free_only):
                before = beta[k]
                _move(beta, k, -excess, lower, upper)
                excess += beta[k] - before


@helper
def _smo(
    kernel: Floats,
    diagonal: Floats,
    beta: Floats,
    gradient: Floats,
    lower: Floats,
    upper: Floats,
    gap: float,
    steps: int,
) -> bool:
    """Trade beta between the best pair (Fan, Chen and Lin, 2005). True once within ``gap``."""
    for _ in range(steps):
        rising, lowest = 0, np.inf
        for k in range(beta.size):
            if gradient[k] < lowest and beta[k] < upper[k]:
                rising, lowest = k, gradient[k]
        falling, best_gain, step = -1, 0.0, 0.0
        for k in range(beta.size):
            slope = gradient[k] - lowest
            curvature = diagonal[rising] + diagonal[k] - 2 * kernel[rising, k]
            curvature = curvature if curvature > 1e-12 else 1e-12
            if (slope * slope > best_gain * curvature) & (slope > gap) & (beta[k] > lower[k]):
                falling, step = k, slope / curvature
                best_gain = slope * step
        if falling < 0:
            return True
        for room in (upper[rising] - beta[rising], beta[falling] - lower[falling]):
            step = room if room < step else step
        _move(beta, rising, step, lower, upper)
        _move(beta, falling, -step, lower, upper)
        for k in range(beta.size):
            gradient[k] += step * (kernel[rising, k] - kernel[falling, k])
    return False


@allocating
def _newton(
    kernel: Floats, free: Ints, beta: Floats, gradient: Floats, lower: Floats, upper: Floats
) -> None:
    """Minimise over the free subjects, leaving each at any bound that it meets."""
    count = free.size
    among, own, swept = np.empty((count, count)), np.empty((4, count)), np.empty(count, np.bool_)
    for place in range(count):
        k, swept[place] = free[place], place == 0
        own[0, place], own[1, place] = beta[k], gradient[k] - gradient[free[0]]
        own[2, place], own[3, place] = lower[k], upper[k]
        for other in range(count):
            among[place, other] = kernel[k, free[other]]
    tableau = np.empty((count + 1, count + 1))
    anchor_tableau(among, ZERO, tableau)
    _level_margins(tableau, new_pivots(ZERO + 1, count + 1), swept, own[0], own[1], own[2], own[3])
    for place in range(count):
        beta[free[place]] = own[0, place]


@helper
def _level_margins(
    tableau: Floats,
    pivots: Pivots,
    swept: Bools,
    beta: Floats,
    margin: Floats,
    lower: Floats,
    upper: Floats,
) -> None:
    """Drive each margin to zero in turn, while the swept subjects keep theirs there."""
    first = ZERO
    for driven in range(beta.size):
        while not swept[driven] and lower[driven] < beta[driven] < upper[driven]:
            row = tableau[driven]
            if row[driven] > SMALLEST_PIVOT:
                step = -margin[driven] / row[driven]
            elif abs(margin[driven]) > 64 * EPSILON:  # no curvature: downhill as far as a bound
                step = (lower[driven] - upper[driven]) * (2.0 if margin[driven] > 0 else -2.0)
            else:
                break
            blocker = -1
            for k in range(beta.size):
                rate = row[k] if swept[k] else 1.0 if k == driven else 0.0
                bound = upper[k] if rate * step > 0 else lower[k]
                if abs(rate * step) > abs(bound - beta[k]):
                    blocker, step = k, (bound - beta[k]) / rate
            _move(beta, driven, step, lower, upper)
            for k in range(beta.size):
                if swept[k]:
                    _move(beta, k, step * row[k], lower, upper)
            add_multiple(margin, step, row)  # the entries of swept subjects are never read
            if blocker >= 0:
                nearer_lower = beta[blocker] - lower[blocker] < upper[blocker] - beta[blocker]
                beta[blocker] = lower[blocker] if nearer_lower else upper[blocker]
            if blocker != driven:
                subject = driven if blocker < 0 else blocker
                if not add_pivot(tableau, pivots, first, subject):
                    return
                write_out(tableau, pivots, first + 1, tableau)
                swept[subject] = not swept[subject]
