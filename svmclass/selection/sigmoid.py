"""Platt's sigmoid, from scores to probabilities, with the safeguards of Lin, Lin and Weng."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dposv
from scipy.special import expit

from svmclass.arrays import Bools, Floats
from svmclass.selection.threshold import TIE
from svmclass.solvers.platt import fit_rows


@dataclass(frozen=True)
class Sigmoid:
    """``P = 1 / (1 + exp(-(slope * score + intercept)))``; Platt's A and B are their negatives."""

    slope: float
    intercept: float

    def __call__(self, scores: Floats) -> Floats:
        """The probability for each score."""
        probability: Floats = expit(self.slope * scores + self.intercept)
        return probability


def fit_sigmoids(scores: Floats, positive: Bools, seen: Bools) -> Floats:
    """A slope and an intercept for each row of scores, from the subjects that it has ``seen``.

    A sigmoid that would fall as the score rises is held flat, at the prevalence.
    """
    positives, negatives = (seen @ (side[:, None] * 1.0) for side in (positive, ~positive))
    targets = np.where(positive, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    fitted = np.empty((len(scores), 2))
    fit_rows(np.ascontiguousarray(scores), targets, seen, TIE, fitted)
    return fitted


def fit_sigmoid(scores: Floats, positive: Bools) -> Sigmoid:
    """`fit_sigmoids` for one row."""
    seen = np.ones((1, scores.size), bool)
    return Sigmoid(*fit_sigmoids(scores[None], positive, seen)[0].tolist())


def fit_logistic(
    design: Floats,
    targets: Floats,
    offset: Floats | float = 0.0,
    ridge: Floats | float = 0.0,
    start: Floats | None = None,
) -> Floats:
    """Minimise cross-entropy by Newton's method with backtracking. NaN if it has no minimum."""

    def at(weights: Floats) -> tuple[Floats, Floats, float]:
        odds = design @ weights + offset
        penalty = (ridge * weights) @ weights / 2
        return weights, odds, float(np.logaddexp(0.0, odds).sum() - targets @ odds + penalty)

    weights, odds, loss = at(np.zeros(design.shape[1]) if start is None else start)
    for _ in range(100):
        fitted = expit(odds)
        gradient = (fitted - targets) @ design + ridge * weights
        root = design * np.sqrt(fitted * (1 - fitted))[:, None]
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
