"""The curves that the figures draw, weighted as the figures beside them are."""

import numpy as np

from svmclass.arrays import Bools, Floats
from svmclass.stats.metrics.weighting import UNWEIGHTED, Weighting


def share_above(scores: Floats, cuts: Floats, weights: Floats) -> Floats:
    """For each cut, the weighted share of scores above it: the mean over any repeats."""
    order = np.argsort(scores, axis=None)
    below = np.append(0.0, np.broadcast_to(weights, scores.shape).ravel()[order].cumsum())
    return np.asarray(1 - below[np.searchsorted(scores.ravel()[order], cuts, "right")] / below[-1])


def roc(
    positive: Bools, scores: Floats, weighting: Weighting = UNWEIGHTED
) -> tuple[Floats, Floats]:
    """False and true positive rates of one repeat, from (0, 0) to (1, 1). Ties make a diagonal.

    Within sites it is the mean of the sites' curves, each weighted by its pairs of subjects, so
    that its area is the AUC within sites.
    """
    weights = np.ones(positive.size) if weighting.weights is None else weighting.weights
    if weighting.sites is None:
        cuts = np.append(np.unique(scores[weights > 0])[::-1], -np.inf)
        false, true = (share_above(scores[s], cuts, weights[s]) for s in (~positive, positive))
        return false, true
    curves, shares = [], []
    for site in np.unique(weighting.sites):
        here = weighting.sites == site
        if pairs := weights[here & positive].sum() * weights[here & ~positive].sum():
            curves.append(roc(positive[here], scores[here], Weighting(weights[here])))
            shares.append(pairs)
    corners = np.unique(np.concatenate([false for false, _ in curves]))
    # A curve rises straight up at a corner, so it is read just before and just after each.
    false = (corners[:, None] + [-1e-12, 1e-12]).ravel()
    heights = [np.interp(false, *curve) for curve in curves]
    return false.clip(0, 1), np.average(heights, axis=0, weights=shares)


def most_accurate_point(
    positive: Bools, scores: Floats, weights: Floats | None = None
) -> tuple[float, float]:
    """The point of one repeat's ROC that hindsight would pick; of equals, the most balanced."""
    false, true = roc(positive, scores, Weighting(weights))
    prevalence = np.average(positive, weights=weights)
    accuracy = np.round(true * prevalence + (1 - false) * (1 - prevalence), 12)
    best = np.lexsort((np.abs(true + false - 1), -accuracy))[0]
    return float(false[best]), float(true[best])


def rates_by_cut(
    positive: Bools, scores: Floats, cuts: Floats, weighting: Weighting = UNWEIGHTED
) -> dict[str, Floats]:
    """Sensitivity, specificity and accuracy of scores (repeats, n) at each cut."""
    weights = weighting.of_subjects([positive, ~positive])
    weights = np.ones(positive.size) if weights is None else weights
    sensitivity = share_above(scores[:, positive], cuts, weights[positive])
    specificity = 1 - share_above(scores[:, ~positive], cuts, weights[~positive])
    prevalence = np.average(positive, weights=weights)
    accuracy = sensitivity * prevalence + specificity * (1 - prevalence)
    return {"Sensitivity": sensitivity, "Specificity": specificity, "Accuracy": accuracy}
