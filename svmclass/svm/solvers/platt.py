"""The compiled fit of Platt's sigmoid, which turns scores into probabilities.

Minimises the weighted cross-entropy between the targets and ``expit(slope * score + intercept)``,
by Newton's method with backtracking.
"""

import numpy as np

from svmclass.arrays import Floats
from svmclass.svm.solvers.jit import compiled, helper


@compiled
def fit_sigmoid_rows(
    scores: Floats, targets: Floats, weights: Floats, tie: float, fitted: Floats
) -> None:
    """Fit a logistic sigmoid with a slope of zero or more to each row of scores.

    Parameters
    ----------
    scores : array of shape (n_rows, n)
    targets : array of shape (n_rows, n)
        The probabilities to fit, between 0 and 1.
    weights : array of shape (n_rows, n)
        How often each subject counts in each row. A score with a weight of 0 is not read.
    tie : float
        A row whose standard deviation is no more than this gets a flat sigmoid.
    fitted : array of shape (n_rows, 2)
        Filled with each row's slope and intercept.
    """
    for row in range(scores.shape[0]):
        x = scores[row]
        target = targets[row]
        counts = weights[row]
        n = centre = mean_target = 0.0
        for k in range(x.size):
            if counts[k]:
                n += counts[k]
                centre += counts[k] * x[k]
                mean_target += counts[k] * target[k]
        centre /= n
        mean_target /= n
        variance = covariance = 0.0
        for k in range(x.size):
            if counts[k]:
                variance += counts[k] * (x[k] - centre) ** 2 / n
                covariance += counts[k] * (x[k] - centre) * target[k]
        slope = 0.0
        level = np.log(mean_target / (1 - mean_target))
        # The loss is convex, so the best slope has the sign of this covariance.
        if variance > tie**2 and covariance > 0:
            slope, level = _newton(x, target, counts, centre, variance**-0.5, level)
        fitted[row, 0] = slope
        fitted[row, 1] = level - slope * centre


@helper
def _newton(
    x: Floats, target: Floats, counts: Floats, centre: float, scale: float, level: float
) -> tuple[float, float]:
    """Fit one sigmoid by Newton's method. Return its slope, and its log-odds at ``centre``.

    Parameters
    ----------
    x, target, counts : arrays of shape (n,)
        The scores, the probabilities to fit, and the subjects' weights.
    centre, scale : float
        The steps are taken on the standardised scores, ``(x - centre) * scale``.
    level : float
        The log-odds of the flat sigmoid to start from.
    """
    slope = 0.0
    step_slope = step_level = 0.0
    min_loss = np.inf
    for _ in range(200):
        loss = 0.0
        gradient_slope = gradient_level = 0.0
        hessian_level = hessian_cross = hessian_slope = 0.0
        # The loss sums logarithms. Multiplying their arguments takes one logarithm for many.
        product = 1.0
        for k in range(x.size):
            if counts[k]:
                z = (x[k] - centre) * scale
                log_odds = (slope - step_slope) * z + level - step_level
                lesser_odds = np.exp(-abs(log_odds))
                loss += counts[k] * (max(log_odds, 0.0) - target[k] * log_odds)
                if counts[k] == 1:
                    product *= 1 + lesser_odds
                else:
                    loss += counts[k] * np.log1p(lesser_odds)
                if product > 1e100:
                    loss += np.log(product)
                    product = 1.0
                probability = (1.0 if log_odds > 0 else lesser_odds) / (1 + lesser_odds)
                error = counts[k] * (probability - target[k])
                gradient_slope += error * z
                gradient_level += error
                curvature = counts[k] * lesser_odds / (1 + lesser_odds) ** 2
                hessian_level += curvature
                hessian_cross += curvature * z
                hessian_slope += curvature * z * z
        loss += np.log(product)
        if loss > min_loss + 1e-9:
            step_slope /= 2
            step_level /= 2
            continue
        slope -= step_slope
        level -= step_level
        min_loss = loss
        determinant = hessian_level * hessian_slope - hessian_cross**2 + 1e-12
        step_slope = (hessian_level * gradient_slope - hessian_cross * gradient_level) / determinant
        step_level = (hessian_slope * gradient_level - hessian_cross * gradient_slope) / determinant
        if abs(step_slope) + abs(step_level) < 1e-5:
            return (slope - step_slope) * scale, level - step_level
    return slope * scale, level
