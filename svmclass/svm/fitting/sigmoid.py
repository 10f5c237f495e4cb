"""Platt's sigmoid, from scores to probabilities, with the safeguards of Lin, Lin and Weng."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from svmclass.arrays import Bools, Floats
from svmclass.svm.fitting.threshold import TIE
from svmclass.svm.solvers.platt import fit_sigmoid_rows


@dataclass(frozen=True)
class Sigmoid:
    """A map from scores to probabilities: ``1 / (1 + exp(-(slope * score + intercept)))``.

    Platt's A and B are the negatives of ``slope`` and ``intercept``.
    """

    slope: float
    intercept: float

    def __call__(self, scores: Floats) -> Floats:
        """Return the probability of the positive class for each score."""
        probability: Floats = expit(self.slope * scores + self.intercept)
        return probability


def fit_sigmoids(scores: Floats, positive: Bools, weights: Floats) -> Floats:
    """Fit Platt's sigmoid to each row of scores.

    A sigmoid that would fall as the score rises is held flat, at the prevalence.

    Parameters
    ----------
    scores : ndarray of shape (n_rows, n_subjects)
        Held-out scores.
    positive : bool array of shape (n_subjects,)
        Which subjects are in the positive class.
    weights : ndarray of shape (n_rows, n_subjects)
        How many subjects each score stands for. Zero leaves it out.

    Returns
    -------
    ndarray of shape (n_rows, 2)
        Each row's slope and intercept.
    """
    positives = weights @ positive[:, None].astype(float)
    negatives = weights @ (~positive)[:, None].astype(float)
    # Platt's targets stop short of 0 and 1, which keeps the slope finite for separable classes.
    targets = np.where(positive, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    fitted = np.empty((len(scores), 2))
    fit_sigmoid_rows(np.ascontiguousarray(scores), targets, weights, TIE, fitted)
    return fitted


def fit_sigmoid(scores: Floats, positive: Bools, weights: Floats | None = None) -> Sigmoid:
    """Fit Platt's sigmoid to held-out scores (n,). Without ``weights``, each counts once."""
    weights = np.ones(scores.size) if weights is None else np.array(weights, float)
    return Sigmoid(*fit_sigmoids(scores[None], positive, weights[None])[0].tolist())
