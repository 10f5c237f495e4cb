"""A linear SVM of fewer features than subjects, solved in the features' own space.

Its dual is flat in most directions, and SMO crawls there. So a term ``|beta - anchor|^2 / (2 s)``
is added, which rounds the hinge's corner, and Newton's method finds the weights. The anchor then
moves to that solution and s grows, until beta meets the conditions of the SVM itself.
"""

import numpy as np
from scipy.linalg.lapack import dposv

from svmclass.arrays import Bools, Floats
from svmclass.svm.solvers.dual import Solution, box, gradient_range, solve, tolerance_for
from svmclass.svm.solvers.jit import compiled

_FIRST, _GROWTH, _LAST = 4.0, 3.0, 1e6  # of s, over C
_MAX_STEPS, _MAX_TURNS = 1000, 60


def solve_tall(
    features: Floats,
    y: Floats,
    C: float,
    near: Solution | None = None,
    held_out: Bools | None = None,
    costs: Floats | float = 1.0,
) -> Solution:
    """As `dual.solve`, for the features (n, d) of its kernel.

    ``near`` is the solution for another C, or for other subjects.
    """
    design = np.column_stack([features, np.ones(y.size)])
    penalised = np.append(np.ones(features.shape[1]), 0.0)
    longest = float(np.einsum("ij,ij->i", features, features).max())
    lower, upper = box(y if held_out is None else y * ~held_out, C * costs)
    beta: Floats = np.zeros(y.size)
    weights: Floats = np.zeros(penalised.size)
    sharpness = C
    if near is not None:
        beta, sharpness = np.clip(near.beta * (C / near.C), lower, upper), _FIRST * C
        weights = near.beta @ design
        weights[-1] = near.bias
    wanted = beta + sharpness * (y - design @ weights)
    for _ in range(_MAX_STEPS):
        free = design[(wanted > lower) & (wanted < upper)]
        curvature = sharpness * (free.T @ free)
        curvature.flat[:: weights.size + 1] += penalised if len(free) else 1.0
        slope = np.minimum(np.maximum(wanted, lower), upper) @ design - penalised * weights
        _, step, is_singular = dposv(curvature.T, slope, lower=True, overwrite_a=True)
        if is_singular:
            break
        if not len(free) and abs(slope[-1]) > 1e-9 * C:  # the bias slides until someone is free
            step[:-1] = 0.0
        shift, pull = design @ step, penalised * step
        length, crossed = _search(
            wanted, shift, sharpness, lower, upper, pull @ weights, pull @ step
        )
        weights += length * step
        if crossed:
            continue
        beta = np.minimum(np.maximum(wanted, lower), upper)
        totals = beta @ design
        gradient = design @ (penalised * totals) - y
        tolerance = tolerance_for(beta, C, longest)
        highest, lowest = gradient_range(beta, gradient, lower, upper, 0.0)
        # Leave-out models inherit this model's error, so try for a margin of safety.
        is_last = sharpness >= _LAST * C
        if max(highest - lowest, abs(totals[-1])) <= tolerance * (1.0 if is_last else 0.1):
            bias = -sum(gradient_range(beta, gradient, lower, upper, tolerance)) / 2
            return Solution(C, beta, bias, gradient + y + bias, tolerance)
        sharpness *= 1.0 if is_last else _GROWTH
        wanted = beta + sharpness * (y - design @ weights)
    # At an extreme C, rounding can keep the sharpened corner from the last digits.
    return solve(features @ features.T, y, C, beta, held_out, costs)


@compiled
def _search(
    wanted: Floats,
    shift: Floats,
    sharpness: float,
    lower: Floats,
    upper: Floats,
    start: float,
    bend: float,
) -> tuple[float, int]:
    """Move ``wanted`` to the least loss along a step. Gives its length, and how many cross a bound.

    The loss's slope is piecewise linear, so Newton's method, kept inside a bracket, ends on it.
    """
    length, short, long, crossed = 1.0, 0.0, np.inf, 0
    for turn in range(_MAX_TURNS):
        slope, curvature, crossed = start + length * bend, bend, 0
        for k in range(wanted.size):
            moved = wanted[k] - length * sharpness * shift[k]
            low, high = moved <= lower[k], moved >= upper[k]
            slope -= shift[k] * (lower[k] if low else upper[k] if high else moved)
            curvature += 0.0 if low | high else sharpness * shift[k] ** 2
            has_moved = (low != (wanted[k] <= lower[k])) | (high != (wanted[k] >= upper[k]))
            crossed += has_moved & (lower[k] < upper[k])
        if turn == 0 and crossed == 0 and curvature > bend:
            break
        short, long = (length, long) if slope < 0 else (short, length)
        better = length - slope / curvature if curvature > 0 else np.inf
        if abs(better - length) <= 1e-3 * length or slope == 0 or turn == _MAX_TURNS - 1:
            break
        if not short < better < long:
            better = (short + long) / 2 if long < np.inf else 4 * length
        length = better
    for k in range(wanted.size):
        wanted[k] -= length * sharpness * shift[k]
    return length, crossed
