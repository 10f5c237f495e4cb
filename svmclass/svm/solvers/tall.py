"""A linear SVM with fewer features than subjects, solved in the space of the features.

The dual of such an SVM is flat in most directions, and SMO crawls there. So a proximal term
``|beta - beta_0|^2 / (2 s)`` is added, which rounds the hinge's corner, and Newton's method finds
the weights. Then ``beta_0`` moves to that solution and the *sharpness* s grows, until beta meets
the KKT conditions of the SVM itself.

For given weights, beta is ``beta_0 + s (y - f)`` clipped to its bounds, where f are the decision
values. The code calls that sum ``unclipped``.
"""

import numpy as np
from scipy.linalg.lapack import dposv

from svmclass.arrays import Bools, Floats
from svmclass.svm.solvers.dual import Solution, box, gradient_range, solve, tolerance_for
from svmclass.svm.solvers.jit import compiled

_WARM_SHARPNESS = 4.0  # times C, at the start of a fit from a near solution
_MAX_SHARPNESS = 1e6  # times C
_SHARPNESS_GROWTH = 3.0
_MAX_STEPS = 1000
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
    penalised = np.append(np.ones(features.shape[1]), 0.0)
    max_kernel_entry = float(np.einsum("ij,ij->i", features, features).max())
    lower, upper = box(y if held_out is None else y * ~held_out, C * costs)
    beta: Floats = np.zeros(y.size)
    weights: Floats = np.zeros(penalised.size)
    sharpness = C
    if near is not None:
        beta = np.clip(near.beta * (C / near.C), lower, upper)
        sharpness = _WARM_SHARPNESS * C
        weights = near.beta @ augmented
        weights[-1] = near.bias
    unclipped = beta + sharpness * (y - augmented @ weights)
    for _ in range(_MAX_STEPS):
        step = _newton_step(augmented, penalised, weights, unclipped, lower, upper, sharpness, C)
        if step is None:
            break
        shift = augmented @ step
        penalised_step = penalised * step
        penalty_slope = penalised_step @ weights
        penalty_curvature = penalised_step @ step
        length, n_crossed = _line_search(
            unclipped, shift, sharpness, lower, upper, penalty_slope, penalty_curvature
        )
        weights += length * step
        if n_crossed:
            continue

        # No beta crossed a bound, so the step has solved the problem at this sharpness.
        beta = np.minimum(np.maximum(unclipped, lower), upper)
        totals = beta @ augmented  # the weights that beta implies, and then the sum of beta
        gradient = augmented @ (penalised * totals) - y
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
    # At an extreme C, rounding can keep the sharpened corner from the last digits.
    return solve(features @ features.T, y, C, beta, held_out, costs)


def _newton_step(
    augmented: Floats,
    penalised: Floats,
    weights: Floats,
    unclipped: Floats,
    lower: Floats,
    upper: Floats,
    sharpness: float,
    C: float,
) -> Floats | None:
    """Return the Newton step in a linear SVM's weights under the rounded hinge loss.

    Parameters
    ----------
    augmented : array of shape (n, n_features + 1)
        The features and a column of ones.
    penalised, weights : arrays of shape (n_features + 1,)
        1 for each feature and 0 for the bias; and the current weights, with the bias last.
    unclipped, lower, upper : arrays of shape (n,)
        The betas before clipping, and their bounds.
    sharpness, C : float

    Returns
    -------
    array of shape (n_features + 1,) or None
        None if the Hessian is singular.
    """
    free_rows = augmented[(unclipped > lower) & (unclipped < upper)]
    hessian = sharpness * (free_rows.T @ free_rows)
    hessian.flat[:: weights.size + 1] += penalised if len(free_rows) else 1.0
    downhill = np.minimum(np.maximum(unclipped, lower), upper) @ augmented - penalised * weights
    step: Floats
    _, step, is_singular = dposv(hessian.T, downhill, lower=True, overwrite_a=True)
    if is_singular:
        return None
    if not len(free_rows) and abs(downhill[-1]) > 1e-9 * C:
        step[:-1] = 0.0  # The bias alone slides, until some subject is free.
    return step


@compiled
def _line_search(
    unclipped: Floats,
    shift: Floats,
    sharpness: float,
    lower: Floats,
    upper: Floats,
    penalty_slope: float,
    penalty_curvature: float,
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
    penalty_slope, penalty_curvature : float
        The first and second derivatives of ``|w|^2 / 2`` along the step, at length 0.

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
        slope = penalty_slope + length * penalty_curvature
        curvature = penalty_curvature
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
        if turn == 0 and n_crossed == 0 and curvature > penalty_curvature:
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
