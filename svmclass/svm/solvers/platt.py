"""Platt's sigmoid for each row of scores, by Newton's method with backtracking."""

import numpy as np

from svmclass.arrays import Floats
from svmclass.svm.solvers.jit import compiled, helper


@compiled
def fit_rows(scores: Floats, targets: Floats, weights: Floats, tie: float, fitted: Floats) -> None:
    """Fill ``fitted`` (rows, 2) with slopes and intercepts. No slope is below zero.

    A subject counts as often as its weight in that row, and with a weight of 0 is not read.
    """
    for row in range(scores.shape[0]):
        x, t, counts = scores[row], targets[row], weights[row]
        n, centre, mean, variance, covariance = 0.0, 0.0, 0.0, 0.0, 0.0
        for k in range(x.size):
            if counts[k]:
                n += counts[k]
                centre += counts[k] * x[k]
                mean += counts[k] * t[k]
        centre, mean = centre / n, mean / n
        for k in range(x.size):
            if counts[k]:
                variance += counts[k] * (x[k] - centre) ** 2 / n
                covariance += counts[k] * (x[k] - centre) * t[k]
        slope, level = 0.0, np.log(mean / (1 - mean))
        # The loss is convex, so the best slope has the sign of this covariance.
        if variance > tie**2 and covariance > 0:
            slope, level = _descend(x, t, counts, centre, variance**-0.5, level)
        fitted[row, 0], fitted[row, 1] = slope, level - slope * centre


@helper
def _descend(
    x: Floats, t: Floats, counts: Floats, centre: float, scale: float, level: float
) -> tuple[float, float]:
    slope, step_slope, step_level, least = 0.0, 0.0, 0.0, np.inf
    for _ in range(200):
        loss = by_slope = by_level = weight = first = second = 0.0
        product = 1.0  # of terms whose logarithms the loss sums
        for k in range(x.size):
            if counts[k]:
                z = (x[k] - centre) * scale
                odds = (slope - step_slope) * z + level - step_level
                small = np.exp(-abs(odds))
                loss += counts[k] * (max(odds, 0.0) - t[k] * odds)
                if counts[k] == 1:
                    product *= 1 + small
                else:
                    loss += counts[k] * np.log1p(small)
                if product > 1e100:
                    loss, product = loss + np.log(product), 1.0
                error = counts[k] * ((1.0 if odds > 0 else small) / (1 + small) - t[k])
                by_slope, by_level = by_slope + error * z, by_level + error
                bend = counts[k] * small / (1 + small) ** 2
                weight, first, second = weight + bend, first + bend * z, second + bend * z * z
        loss += np.log(product)
        if loss > least + 1e-9:
            step_slope, step_level = step_slope / 2, step_level / 2
            continue
        slope, level, least = slope - step_slope, level - step_level, loss
        determinant = weight * second - first**2 + 1e-12
        step_slope = (weight * by_slope - first * by_level) / determinant
        step_level = (second * by_level - first * by_slope) / determinant
        if abs(step_slope) + abs(step_level) < 1e-5:
            return (slope - step_slope) * scale, level - step_level
    return slope * scale, level
