"""Logistic regression, for baselines, calibration and matching."""

import numpy as np
from scipy.linalg.lapack import dposv
from scipy.special import expit

from svmclass.arrays import Floats


def fit_logistic(
    design: Floats,
    targets: Floats,
    offset: Floats | float = 0.0,
    ridge: Floats | float = 0.0,
    start: Floats | None = None,
    counts: Floats | float = 1.0,
) -> Floats:
    """Minimise cross-entropy by Newton's method with backtracking. NaN if it has no minimum.

    ``counts`` say how many subjects each row stands for.
    """

    def at(weights: Floats) -> tuple[Floats, Floats, float]:
        odds = design @ weights + offset
        penalty = (ridge * weights) @ weights / 2
        losses = counts * (np.logaddexp(0.0, odds) - targets * odds)
        return weights, odds, float(losses.sum() + penalty)

    weights, odds, loss = at(np.zeros(design.shape[1]) if start is None else start)
    for _ in range(100):
        fitted = expit(odds)
        gradient = (counts * (fitted - targets)) @ design + ridge * weights
        root = design * np.sqrt(counts * fitted * (1 - fitted))[:, None]
        curvature = root.T @ root
        curvature.flat[:: weights.size + 1] += ridge + 1e-12
        _, step, is_singular = dposv(curvature, gradient, lower=True)
        if is_singular:
            step = np.linalg.solve(curvature, gradient)
        if np.abs(step).max() < 1e-6 * (1 + np.abs(weights).max()):
            return np.asarray(weights - step)
        least_gain, length, tried = 1e-4 * gradient @ step, 1.0, at(weights - step)
        while length > 1e-10 and tried[2] > loss - length * least_gain:
            length /= 2
            tried = at(weights - length * step)
        weights, odds, loss = tried
    return np.full(weights.size, np.nan)
