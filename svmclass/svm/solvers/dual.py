"""One soft-margin SVM, solved in its dual to a certified tolerance.

Minimises ``beta' K beta / 2 - y' beta`` subject to ``sum(beta) = 0`` and ``0 <= y * beta <= C``.
Bursts of sequential minimal optimisation (SMO) find which subjects are free, that is, at neither
bound. Newton steps on those finish the job where SMO alone would stall, as it does on kernels of
low rank.

Throughout, ``gradient`` is ``K beta - y``, and ``lower`` and ``upper`` bound beta. Each has the
shape (n,).
"""

from dataclasses import dataclass

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.errors import SolverError
from svmclass.svm.solvers.active_set import solve_active_set
from svmclass.svm.solvers.jit import ZERO, allocating, compiled, helper
from svmclass.svm.solvers.newton import EPSILON, move_beta, newton_step
from svmclass.svm.solvers.tableau import add_multiple, max_abs, sum_of

_MAX_ROUNDS = 8000
# Steps times subjects in one compiled call: a fraction of a second, so that Ctrl-C is heard.
_WORK_PER_CALL = 100_000_000
# With more free subjects than this, the active-set method is quicker than moving each in turn.
_MAX_FREE_IN_TURN = 200
_MAX_ACTIVE_SET_TRIES = 3

# The entries of the array in which `optimise` keeps its progress between calls.
ROUNDS = 0  # rounds so far, each a check and then a burst of SMO
EFFORT = 1  # operations that SMO has spent since the last Newton step


@dataclass(frozen=True)
class Solution:
    """A fitted SVM, with the decision function ``f(x) = sum(beta * K(x, .)) + bias``.

    Attributes
    ----------
    C : float
        The cost that it was fitted with.
    beta : array of shape (n,)
        The signed dual coefficients, which are zero for held-out subjects.
    bias : float
    decision : array of shape (n,)
        The value of f at every subject of the kernel, held out or not.
    tolerance : float
        The model violates the KKT conditions by no more than this.
    """

    C: float
    beta: Floats
    bias: float
    decision: Floats
    tolerance: float


def box(y: Floats, C: float | Floats) -> tuple[Floats, Floats]:
    """Return the lower and upper bounds on each beta that ``0 <= y * beta <= C`` sets.

    ``C`` is one cost, or one for each subject. Where ``y`` is 0, both bounds are 0.
    """
    return np.minimum(y * C, 0.0), np.maximum(y * C, 0.0)


@compiled
def tolerance_for(beta: Floats, C: float, max_kernel_entry: float) -> float:
    """Return by how much a solution may violate the KKT conditions, allowing for rounding."""
    return float(1e-9 * min(1.0, C) + EPSILON * (beta.size * max_kernel_entry * max_abs(beta) + 8))


def solve(
    kernel: Floats,
    y: Floats,
    C: float,
    start: Floats | None = None,
    held_out: Bools | None = None,
    costs: Floats | float = 1.0,
) -> Solution:
    """Fit a soft-margin SVM on a precomputed kernel.

    Parameters
    ----------
    kernel : array of shape (n, n)
        Double-centred, and divided by its unit.
    y : array of shape (n,)
        The classes, as -1 and +1.
    C : float
        The cost of a margin violation.
    start : array of shape (n,), optional
        A guess at beta, which need not be feasible.
    held_out : bool array of shape (n,), optional
        The subjects that are scored but not trained on.
    costs : float or array of shape (n,)
        What C is multiplied by for each subject.

    Returns
    -------
    Solution

    Raises
    ------
    SolverError
        If no solution meets the KKT conditions within the limit on rounds.
    """
    lower, upper = box(y if held_out is None else y * ~held_out, C * costs)
    beta = np.zeros(y.size) if start is None else start.copy()
    decision = np.empty(y.size)
    progress = np.zeros(2, np.int64)
    kernel = np.ascontiguousarray(kernel)
    active_set_tries = _MAX_ACTIVE_SET_TRIES
    while progress[ROUNDS] < _MAX_ROUNDS:
        max_free = _MAX_FREE_IN_TURN if active_set_tries else y.size
        bias, tolerance = optimise(
            kernel, y, float(C), lower, upper, max_free, beta, decision, progress
        )
        if tolerance:
            return Solution(C, beta, bias, decision, tolerance)
        if progress[EFFORT] < 0:
            progress[EFFORT] = 0
            active_set_tries -= 1
            improved = solve_active_set(kernel, y, beta, lower, upper)
            if improved is not None:
                beta = improved
    raise SolverError(f"The SVM with C = {C:g} per kernel unit did not reach a certified optimum.")


@allocating
def optimise(
    kernel: Floats,
    y: Floats,
    C: float,
    lower: Floats,
    upper: Floats,
    max_free: int,
    beta: Floats,
    decision: Floats,
    progress: Ints,
) -> tuple[float, float]:
    """Improve an SVM's dual coefficients in place, until they are optimal or a work limit is met.

    Parameters
    ----------
    kernel, y, C
        As for `solve`.
    lower, upper : arrays of shape (n,)
        The bounds on beta.
    max_free : int
        A Newton step that is due on more free subjects than this is left to the caller. The call
        then ends with ``progress[EFFORT]`` at -1.
    beta : array of shape (n,)
        The starting point, which is updated.
    decision : array of shape (n,)
        Filled with the decision values, if the optimum is reached.
    progress : int array of shape (2,)
        The counters `ROUNDS` and `EFFORT`, which are zero at first and carry over between calls.

    Returns
    -------
    bias, tolerance : float
        The model's bias and the KKT tolerance that it meets, or zeros if it is not yet optimal.
    """
    n = y.size
    diagonal = np.empty(n)
    gradient = np.empty(n)
    for k in range(n):
        diagonal[k] = kernel[k, k]
    if progress[ROUNDS] == 0:
        _make_feasible(beta, lower, upper)
    burst = min(2 * n + 20, _WORK_PER_CALL // n)
    for _ in range(min(_WORK_PER_CALL // (burst * n), 200)):
        progress[ROUNDS] += 1
        _fill_gradient(kernel, y, beta, gradient)
        tolerance = tolerance_for(beta, C, max_abs(diagonal))
        highest, lowest = gradient_range(beta, gradient, lower, upper, 0.0)
        # Leave-out models inherit this model's error, so first try for a margin of safety.
        if highest - lowest <= tolerance * (0.1 if progress[ROUNDS] <= 80 else 1.0):
            if abs(sum_of(beta)) <= tolerance:
                highest, lowest = gradient_range(beta, gradient, lower, upper, tolerance)
                bias = -(highest + lowest) / 2
                for k in range(n):
                    decision[k] = gradient[k] + y[k] + bias
                return bias, tolerance
            _make_feasible(beta, lower, upper)
        elif not _smo(kernel, diagonal, beta, gradient, lower, upper, 0.02 * tolerance, burst):
            free = np.empty(n, np.int64)
            n_free = list_free(beta, lower, upper, free)
            progress[EFFORT] += 20 * burst * n
            # A Newton step is due once SMO has had as long as that step would take.
            if n_free > max_free:
                if 15 * progress[EFFORT] >= n_free**3:
                    progress[EFFORT] = -1
                    break
            elif n_free > 1 and progress[EFFORT] >= n_free**3:
                progress[EFFORT] = 0
                newton_step(kernel, free[:n_free], beta, gradient, lower, upper)
    return 0.0, 0.0


@helper
def _fill_gradient(kernel: Floats, y: Floats, beta: Floats, gradient: Floats) -> None:
    """Fill ``gradient`` with the dual objective's gradient, ``kernel @ beta - y``."""
    for k in range(y.size):
        gradient[k] = -y[k]
    for k in range(y.size):
        if beta[k] != 0:
            add_multiple(gradient, beta[k], kernel[k])


@helper
def list_free(beta: Floats, lower: Floats, upper: Floats, free: Ints) -> int:
    """Write into ``free`` the subjects whose beta is at neither bound, and return their number.

    The subjects that are furthest from their bounds come first.
    """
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
    """Return the distance from ``beta[k]`` to the nearer of its two bounds."""
    below = beta[k] - lower[k]
    above = upper[k] - beta[k]
    return float(below if below < above else above)


@compiled
def gradient_range(
    beta: Floats, gradient: Floats, lower: Floats, upper: Floats, slack: float
) -> tuple[float, float]:
    """Return the highest gradient among betas that can fall, and the lowest of those that can rise.

    The first minus the second is the violation of the KKT conditions. Minus their midpoint is the
    bias, as in libsvm. A beta within ``slack`` of a bound counts as being at that bound. A NaN in
    the gradient gives an infinite violation.
    """
    highest = -np.inf
    lowest = np.inf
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
def _make_feasible(beta: Floats, lower: Floats, upper: Floats) -> None:
    """Clip the betas to their bounds, then shrink some, the free ones first, to a sum of zero."""
    excess = 0.0
    for k in range(beta.size):
        move_beta(beta, k, 0.0, lower, upper)
        excess += beta[k]
    for free_only in (True, False):
        for k in range(beta.size):
            if beta[k] * excess > 0 and (lower[k] < beta[k] < upper[k] or not free_only):
                before = beta[k]
                move_beta(beta, k, -excess, lower, upper)
                excess += beta[k] - before


@helper
def _smo(
    kernel: Floats,
    diagonal: Floats,
    beta: Floats,
    gradient: Floats,
    lower: Floats,
    upper: Floats,
    tolerance: float,
    steps: int,
) -> bool:
    """Take up to ``steps`` SMO steps, and return whether the KKT violation fell to ``tolerance``.

    Each step trades beta between the pair of subjects that gains most (Fan, Chen and Lin, 2005).
    ``beta`` and ``gradient`` are updated in place. ``diagonal`` is the kernel's.
    """
    for _ in range(steps):
        rising = 0
        lowest = np.inf
        for k in range(beta.size):
            if gradient[k] < lowest and beta[k] < upper[k]:
                rising = k
                lowest = gradient[k]
        falling = -1
        best_gain = 0.0
        step = 0.0
        for k in range(beta.size):
            slope = gradient[k] - lowest
            curvature = diagonal[rising] + diagonal[k] - 2 * kernel[rising, k]
            curvature = curvature if curvature > 1e-12 else 1e-12
            if (slope * slope > best_gain * curvature) & (slope > tolerance) & (beta[k] > lower[k]):
                falling = k
                step = slope / curvature
                best_gain = slope * step
        if falling < 0:
            return True
        for room in (upper[rising] - beta[rising], beta[falling] - lower[falling]):
            step = room if room < step else step
        move_beta(beta, rising, step, lower, upper)
        move_beta(beta, falling, -step, lower, upper)
        for k in range(beta.size):
            gradient[k] += step * (kernel[rising, k] - kernel[falling, k])
    return False
