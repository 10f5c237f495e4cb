"""One soft-margin SVM, solved to a certified tolerance.

Minimises ``beta' K beta / 2 - y' beta`` subject to ``sum(beta) = 0`` and ``0 <= y * beta <= C``.
Bursts of SMO find which subjects are free; Newton steps on those finish the job where SMO alone
would stall, as it does on kernels of low rank.
"""

from dataclasses import dataclass

import numpy as np

from svmclass.arrays import Bools, Floats
from svmclass.solvers.jit import ZERO, compiled, helper
from svmclass.solvers.tableau import (
    SMALLEST_PIVOT,
    Pivots,
    add_multiple,
    add_pivot,
    anchor_tableau,
    new_pivots,
    write_out,
)

EPSILON = float(np.finfo(np.float64).eps)
_MOST_ROUNDS = 2000


class SolverError(ArithmeticError):
    """A model could not be certified as optimal."""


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


def tolerance_for(beta: Floats, C: float, longest: float) -> float:
    """Of the KKT gap, with what rounding may add. ``longest`` is the kernel's largest entry."""
    return float(1e-9 * min(1.0, C) + EPSILON * (beta.size * longest * np.abs(beta).max() + 8))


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
    n = y.size
    lower, upper = box(y if held_out is None else y * ~held_out, C * costs)
    beta = np.zeros(n) if start is None else start.copy()
    _make_feasible(beta, lower, upper)
    diagonal = kernel.diagonal().copy()
    burst = min(8 * n + 100, 100_000_000 // n)
    effort = 0
    for attempt in range(_MOST_ROUNDS):
        gradient = kernel @ beta - y
        tolerance = tolerance_for(beta, C, diagonal.max())
        highest, lowest = gradient_range(beta, gradient, lower, upper, 0.0)
        # Leave-out models inherit this model's error, so first try for a margin of safety.
        if highest - lowest <= tolerance * (0.1 if attempt < 20 else 1.0):
            if abs(beta.sum()) <= tolerance:
                bias = -sum(gradient_range(beta, gradient, lower, upper, tolerance)) / 2
                return Solution(C, beta, bias, gradient + y + bias, tolerance)
            _make_feasible(beta, lower, upper)
        elif not _smo(kernel, diagonal, beta, gradient, lower, upper, 0.02 * tolerance, burst):
            free = np.flatnonzero((beta > lower) & (beta < upper))
            effort += 20 * burst * n
            if free.size > 1 and effort >= free.size**3:  # SMO has had as long as Newton needs
                effort = 0
                beta[free] = _newton(
                    kernel[np.ix_(free, free)], beta[free], gradient[free], lower[free], upper[free]
                )
    raise SolverError(f"The SVM with C = {C:g} per kernel unit did not reach a certified optimum.")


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


@compiled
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


@compiled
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


def _newton(kernel: Floats, beta: Floats, gradient: Floats, lower: Floats, upper: Floats) -> Floats:
    """Minimise over the free subjects, leaving each at any bound that it meets."""
    size = beta.size + 1
    anchor = int(np.argmax(np.minimum(beta - lower, upper - beta)))
    tableau = np.empty((size, size))
    anchor_tableau(kernel, anchor, tableau)
    swept = np.arange(beta.size) == anchor
    _level_margins(
        tableau, new_pivots(1, size), swept, beta, gradient - gradient[anchor], lower, upper
    )
    return beta


@compiled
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
