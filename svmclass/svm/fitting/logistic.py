"""Logistic regression, for baselines, calibration and matching."""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dposv
from scipy.special import expit

from svmclass.arrays import Floats

_MAX_ITERATIONS = 100


class _Iterate(NamedTuple):
    """One set of coefficients, with the log odds and the penalised loss that they give."""

    weights: Floats
    log_odds: Floats
    loss: float


def fit_logistic(
    design: Floats,
    targets: Floats,
    offset: Floats | float = 0.0,
    ridge: Floats | float = 0.0,
    start: Floats | None = None,
    counts: Floats | float = 1.0,
) -> Floats:
    """Fit a logistic regression by Newton's method with backtracking, and return its coefficients.

    Parameters
    ----------
    design : ndarray of shape (n_rows, n_terms)
        The design matrix. No intercept is added.
    targets : ndarray of shape (n_rows,)
        The outcomes, from 0 to 1.
    offset : float or ndarray of shape (n_rows,)
        A fixed term of the log odds.
    ridge : float or ndarray of shape (n_terms,)
        The L2 penalty. The loss is the cross-entropy plus ``sum(ridge * coefficients**2) / 2``.
    start : ndarray of shape (n_terms,), optional
        The coefficients to start from; zeros by default.
    counts : float or ndarray of shape (n_rows,)
        How many subjects each row stands for.

    Returns
    -------
    ndarray of shape (n_terms,)
        The coefficients. They are all NaN if the loss has no minimum, as with separable classes.
    """

    def evaluate(weights: Floats) -> _Iterate:
        log_odds = design @ weights + offset
        penalty = (ridge * weights) @ weights / 2
        losses = counts * (np.logaddexp(0.0, log_odds) - targets * log_odds)
        return _Iterate(weights, log_odds, float(losses.sum() + penalty))

    weights, log_odds, loss = evaluate(np.zeros(design.shape[1]) if start is None else start)
    for _ in range(_MAX_ITERATIONS):
        fitted = expit(log_odds)
        gradient = (counts * (fitted - targets)) @ design + ridge * weights
        weighted_design = design * np.sqrt(counts * fitted * (1 - fitted))[:, None]
        hessian = weighted_design.T @ weighted_design
        hessian.flat[:: weights.size + 1] += ridge + 1e-12
        _, step, is_singular = dposv(hessian, gradient, lower=True)
        if is_singular:
            step = np.linalg.solve(hessian, gradient)
        if np.abs(step).max() < 1e-6 * (1 + np.abs(weights).max()):
            return np.asarray(weights - step)

        # The step is halved until the loss falls by enough (Armijo's rule).
        min_gain = 1e-4 * gradient @ step
        length = 1.0
        tried = evaluate(weights - step)
        while length > 1e-10 and tried.loss > loss - length * min_gain:
            length /= 2
            tried = evaluate(weights - length * step)
        weights, log_odds, loss = tried
    return np.full(weights.size, np.nan)
