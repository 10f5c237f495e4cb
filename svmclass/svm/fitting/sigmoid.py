"""Platt's sigmoid, from scores to probabilities, with the safeguards of Lin, Lin and Weng."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from svmclass.arrays import Bools, Floats
from svmclass.svm.fitting.threshold import TIE
from svmclass.svm.solvers.platt import fit_rows


@dataclass(frozen=True)
class Sigmoid:
    """``P = 1 / (1 + exp(-(slope * score + intercept)))``; Platt's A and B are their negatives."""

    slope: float
    intercept: float

    def __call__(self, scores: Floats) -> Floats:
        """The probability for each score."""
        probability: Floats = expit(self.slope * scores + self.intercept)
        return probability


def fit_sigmoids(scores: Floats, positive: Bools, weights: Floats) -> Floats:
    """A slope and an intercept for each row of scores, with a weight for each score.

    A sigmoid that would fall as the score rises is held flat, at the prevalence.
    """
    positives, negatives = (weights @ (side[:, None] * 1.0) for side in (positive, ~positive))
    targets = np.where(positive, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    fitted = np.empty((len(scores), 2))
    fit_rows(np.ascontiguousarray(scores), targets, weights, TIE, fitted)
    return fitted


def fit_sigmoid(scores: Floats, positive: Bools, weights: Floats | None = None) -> Sigmoid:
    """The sigmoid of one row of scores. Without ``weights``, every subject counts once."""
    weights = np.ones(scores.size) if weights is None else np.array(weights, float)
    return Sigmoid(*fit_sigmoids(scores[None], positive, weights[None])[0].tolist())
