"""A linear SVM with fewer features than subjects, solved in the space of the features.

The dual of such an SVM is flat in most directions, and SMO crawls there. So a proximal term
``|beta - beta_0|^2 / (2 s)`` is added, which rounds the hinge's corner, and Newton's method finds
the weights. Then ``beta_0`` moves to that solution and the *sharpness* s grows, until beta meets
the KKT conditions of the SVM itself. After the first such round only the subjects near the margin
take part, but the conditions are checked for everyone.

For given weights, beta is ``beta_0 + s (y - f)`` clipped to its bounds, where f are the decision
values. The code calls that sum ``unclipped``.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dposv

from svmclass.arrays import Bools, Floats, Ints
from svmclass.svm.solvers.dual import Solution, box, gradient_range, solve, tolerance_for
from svmclass.svm.solvers.jit import compiled

_WARM_SHARPNESS = 4.0  # times C, at the start of a fit from a near solution
_MAX_SHARPNESS = 1e6  # times C
_SHARPNESS_GROWTH = 3.0
_MOVING_PER_WEIGHT = 3  # About one subject for each weight ends on the margin.
_MAX_ROUNDS = 200
_MAX_STEPS = 1000  # in a round
_MAX_SEARCH_STEPS = 60


def solve_tall(
    features: Floats,
    y: Floats,
    C: float,
    near: Solution | None = None,
    held_out: Bools | None = None,
    costs: Floats | float = 1.0,
) -> Solution:
    """Fit a linear soft-margin SVM on features, for a cohort with many more subjects than features.

    The result is that of `dual.solve` on the kernel ``features @ features.T``.

    Parameters
    ----------
    features : array of shape (n, n_features)
    y : array of shape (n,)
        The classes, as -1 and +1.
    C : float
        The cost of a margin violation.
    near : Solution, optional
        The solution for another C, or for other subjects, to start from.
    held_out : bool array of shape (n,), optional
        The subjects that are scored but not trained on.
    costs : float or array of shape (n,)
        What C is multiplied by for each subject.

    Returns
    -------
    Solution
    """
    # The last weight is the bias, which is not penalised.
    augmented = np.column_stack([features, np.ones(y.size)])
    max_kernel_entry = float(np.einsum("ij,ij->i", features, features).max())
    lower, upper = box(y if held_out is None else y * ~held_out, C * costs)
    beta: Floats = np.zeros(y.size)
    weights: Floats = np.zeros(augmented.shape[1])
    sharpness = C
    if near is not None:
        beta = np.clip(near.beta * (C / near.C), lower, upper)
        sharpness = _WARM_SHARPNESS * C
        weights = near.beta @ augmented
        weights[-1] = near.bias
    totals = beta @ augmented  # the weights that beta implies, and then the sum of beta
    moving: Ints | slice = slice(None)  # Until the betas sum to zero, any may have to move.
    unclipped = beta + sharpness * (y - augmented @ weights)
    for _ in range(_MAX_ROUNDS):
        rows = augmented[moving]
        fixed_totals = totals - beta[moving] @ rows
        problem = _Rounded(rows, lower[moving], upper[moving], fixed_totals, sharpness, C)
        moved = problem.minimise(weights, unclipped[moving])
        if moved is None:
            break
        beta[moving] = moved

        totals = beta @ augmented
        gradient = features @ totals[:-1] - y
        tolerance = tolerance_for(beta, C, max_kernel_entry)
        highest, lowest = gradient_range(beta, gradient, lower, upper, 0.0)
        # Leave-out models inherit this model's error, so try for a margin of safety.
        is_sharpest = sharpness >= _MAX_SHARPNESS * C
        if max(highest - lowest, abs(totals[-1])) <= tolerance * (1.0 if is_sharpest else 0.1):
            bias = -sum(gradient_range(beta, gradient, lower, upper, tolerance)) / 2
            return Solution(C, beta, bias, gradient + y + bias, tolerance)
        if not is_sharpest:
            sharpness *= _SHARPNESS_GROWTH
        unclipped = beta + sharpness * (y - augmented @ weights)
        moving = _near_margin(beta, unclipped, lower, upper, weights.size)
    # At an extreme C, rounding can keep the sharpened corner from the last digits.
    return solve(features @ features.T, y, C, beta, held_out, costs)


def _near_margin(
    beta: Floats, unclipped: Floats, lower: Floats, upper: Floats, n_weights: int
) -> Ints | slice:
    """Return the subjects whose betas the next round may move.

    They include everyone who is free or whose beta would leave its bound, and at least as many
    again of those who are nearest to doing so. The arrays have the shape (n,).
    """
    # How firmly each beta is pressed against its bound.
    pressure = np.where(beta == upper, unclipped - upper, lower - unclipped)
    pressure[(lower < beta) & (beta < upper)] = -np.inf
    pressure[lower == upper] = np.inf
    count = max(_MOVING_PER_WEIGHT * n_weights, 2 * int(np.count_nonzero(pressure <= 0)))
    if 2 * count > beta.size:
        return slice(None)
    return pressure.argpartition(count)[:count]


@dataclass(frozen=True)
class _Rounded:
    """A linear SVM under the rounded hinge loss, in which only m subjects' betas may move.

    Attributes
    ----------
    rows : array of shape (m, n_features + 1)
        Those subjects' features, and a column of ones.
    lower, upper : arrays of shape (m,)
        The bounds on their betas.
    fixed_totals : array of shape (n_features + 1,)
        The sum of the other subjects' rows, each multiplied by its beta.
    sharpness, C : float
    """

    rows: Floats
    lower: Floats
    upper: Floats
    fixed_totals: Floats
    sharpness: float
    C: float

    def minimise(self, weights: Floats, unclipped: Floats) -> Floats | None:
        """Return the optimal betas (m,), or None if Newton's method fails.

        ``weights`` (n_features + 1,), with the bias last, and ``unclipped`` (m,) are the starting
        point. Both are updated in place.
        """
        for _ in range(_MAX_STEPS):
            step = self._newton_step(weights, unclipped)
            if step is None:
                break
            length, n_crossed = _line_search(
                unclipped,
                shift=self.rows @ step,
                sharpness=self.sharpness,
                lower=self.lower,
                upper=self.upper,
                fixed_slope=float(step[:-1] @ weights[:-1] - step @ self.fixed_totals),
                fixed_curvature=float(step[:-1] @ step[:-1]),
            )
            weights += length * step
            if not n_crossed:  # The objective was quadratic all the way, so this is its minimum.
                return self._clipped(unclipped)
        return None

    def _clipped(self, unclipped: Floats) -> Floats:
        return np.minimum(np.maximum(unclipped, self.lower), self.upper)

    def _newton_step(self, weights: Floats, unclipped: Floats) -> Floats | None:
        """Return the Newton step in the weights, or None if the Hessian is singular."""
        free_rows = self.rows[(unclipped > self.lower) & (unclipped < self.upper)]
        hessian = free_rows.T @ free_rows
        hessian *= self.sharpness
        hessian.flat[: -1 : weights.size + 1] += 1.0  # the diagonal, without the bias
        if not len(free_rows):
            hessian[-1, -1] = 1.0
        downhill = self._clipped(unclipped) @ self.rows + self.fixed_totals
        downhill[:-1] -= weights[:-1]
        step: Floats
        _, step, is_singular = dposv(hessian.T, downhill, lower=True, overwrite_a=True)
        if is_singular:
            return None
        if not len(free_rows) and abs(downhill[-1]) > 1e-9 * self.C:
            step[:-1] = 0.0  # The bias alone slides, until some subject is free.
        return step


@compiled
def _line_search(
    unclipped: Floats,
    shift: Floats,
    sharpness: float,
    lower: Floats,
    upper: Floats,
    fixed_slope: float,
    fixed_curvature: float,
) -> tuple[float, int]:
    """Find the step length that minimises the rounded hinge objective, and move the betas there.

    The objective's slope is piecewise linear, so Newton's method, kept inside a bracket, ends on
    the minimum.

    Parameters
    ----------
    unclipped : array of shape (n,)
        The betas before clipping, which are updated in place.
    shift : array of shape (n,)
        The change in the decision values for a step of length 1.
    sharpness : float
    lower, upper : arrays of shape (n,)
        The bounds on beta.
    fixed_slope, fixed_curvature : float
        The first and second derivatives along the step, at length 0, of the rest of the objective:
        ``|w|^2 / 2``, and the loss of any subjects whose betas are held fixed.

    Returns
    -------
    length : float
    n_crossed : int
        How many betas crossed a bound on the way.
    """
    length = 1.0
    too_short = 0.0
    too_long = np.inf
    n_crossed = 0
    for turn in range(_MAX_SEARCH_STEPS):
        slope = fixed_slope + length * fixed_curvature
        curvature = fixed_curvature
        n_crossed = 0
        for k in range(unclipped.size):
            moved = unclipped[k] - length * sharpness * shift[k]
            low = moved <= lower[k]
            high = moved >= upper[k]
            if low:
                clipped = lower[k]
            elif high:
                clipped = upper[k]
            else:
                clipped = moved
            slope -= shift[k] * clipped
            curvature += 0.0 if low | high else sharpness * shift[k] ** 2
            has_crossed = (low != (unclipped[k] <= lower[k])) | (high != (unclipped[k] >= upper[k]))
            n_crossed += has_crossed & (lower[k] < upper[k])
        if turn == 0 and n_crossed == 0 and curvature > fixed_curvature:
            break
        if slope < 0:
            too_short = length
        else:
            too_long = length
        better = length - slope / curvature if curvature > 0 else np.inf
        if abs(better - length) <= 1e-3 * length or slope == 0 or turn == _MAX_SEARCH_STEPS - 1:
            break
        if not too_short < better < too_long:
            better = (too_short + too_long) / 2 if too_long < np.inf else 4 * length
        length = better
    for k in range(unclipped.size):
        unclipped[k] -= length * sharpness * shift[k]
    return length, n_crossed
