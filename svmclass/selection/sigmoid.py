"""Platt's sigmoid, from scores to probabilities, with the safeguards of Lin, Lin and Weng."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from svmclass.arrays import Bools, Floats
from svmclass.selection.threshold import TIE


@dataclass(frozen=True)
class Sigmoid:
    """``P = 1 / (1 + exp(-(slope * score + intercept)))``; Platt's A and B are their negatives."""

    slope: float
    intercept: float

    def __call__(self, scores: Floats) -> Floats:
        """The probability for each score."""
        probability: Floats = expit(self.slope * scores + self.intercept)
        return probability


def fit_sigmoid(scores: Floats, positive: Bools) -> Sigmoid:
    """A sigmoid that would fall as the score rises is held flat, at the prevalence."""
    positives, negatives = positive.sum(), (~positive).sum()
    targets = np.where(positive, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    centre, spread = scores.mean(), scores.std()
    # The loss is convex, so the best slope has the sign of this covariance.
    if spread <= TIE or (scores - centre) @ targets <= 0:
        return Sigmoid(0.0, float(logit(targets.mean())))
    design = np.column_stack([(scores - centre) / spread, np.ones(scores.size)])
    slope, intercept = fit_logistic(design, targets)
    return Sigmoid(float(slope / spread), float(intercept - slope * centre / spread))


def fit_logistic(
    design: Floats, targets: Floats, offset: Floats | float = 0.0, ridge: float = 0.0
) -> Floats:
    """Minimise cross-entropy by Newton's method with backtracking. NaN if it has no minimum."""

    def loss(weights: Floats) -> float:
        odds = design @ weights + offset
        return float(
            (np.logaddexp(0.0, odds) - targets * odds).sum() + ridge * weights @ weights / 2
        )

    weights = np.zeros(design.shape[1])
    for _ in range(100):
        fitted = expit(design @ weights + offset)
        gradient = design.T @ (fitted - targets) + ridge * weights
        curvature = (design.T * (fitted * (1 - fitted))) @ design + (ridge + 1e-12) * np.eye(
            weights.size
        )
        step = np.linalg.solve(curvature, gradient)
        if np.abs(step).max() < 1e-6 * (1 + np.abs(weights).max()):
            return weights - step
        before, least_gain, length = loss(weights), 1e-4 * gradient @ step, 1.0
        while length > 1e-10 and loss(weights - length * step) > before - length * least_gain:
            length /= 2
        weights = weights - length * step
    return np.full(weights.size, np.nan)
