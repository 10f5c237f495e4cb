"""The points of ROC and cut-point curves, with subjects weighted as they are in the metrics."""

import numpy as np

from svmclass.arrays import Bools, Floats
from svmclass.stats.metrics.weighting import UNWEIGHTED, Weighting


def share_above(scores: Floats, cuts: Floats, weights: Floats) -> Floats:
    """Return the weighted share of the scores that lie above each cut-point.

    Parameters
    ----------
    scores : array of shape (n_subjects,) or (n_repeats, n_subjects)
    cuts : array of shape (n_cuts,)
    weights : array of shape (n_subjects,)

    Returns
    -------
    array of shape (n_cuts,)
        The shares, averaged over any repeats.
    """
    order = np.argsort(scores, axis=None)
    below = np.append(0.0, np.broadcast_to(weights, scores.shape).ravel()[order].cumsum())
    positions = np.searchsorted(scores.ravel()[order], cuts, "right")
    return np.asarray(1 - below[positions] / below[-1])


def roc(
    positive: Bools, scores: Floats, weighting: Weighting = UNWEIGHTED
) -> tuple[Floats, Floats]:
    """Return the ROC curve of one set of scores, from (0, 0) to (1, 1). Ties make a diagonal.

    If there are sites, this is the mean of the sites' curves, each weighted by its number of pairs
    of a positive and a negative subject, so that its area is the AUC within sites.

    Parameters
    ----------
    positive : bool array of shape (n_subjects,)
        Each subject's true class.
    scores : array of shape (n_subjects,)
        Higher scores are more positive.
    weighting : Weighting
        Any weights for censoring, and any sites.

    Returns
    -------
    false_rates, true_rates : arrays of shape (n_points,)
        The false positive and true positive rates.
    """
    weights = np.ones(positive.size) if weighting.weights is None else weighting.weights
    if weighting.sites is None:
        cuts = np.append(np.unique(scores[weights > 0])[::-1], -np.inf)
        false_rates = share_above(scores[~positive], cuts, weights[~positive])
        true_rates = share_above(scores[positive], cuts, weights[positive])
        return false_rates, true_rates
    curves = []
    pair_counts = []
    for site in np.unique(weighting.sites):
        here = weighting.sites == site
        pairs = weights[here & positive].sum() * weights[here & ~positive].sum()
        if pairs:
            curves.append(roc(positive[here], scores[here], Weighting(weights[here])))
            pair_counts.append(pairs)
    corners = np.unique(np.concatenate([rates for rates, _ in curves]))
    # A curve rises straight up at a corner, so it is read just before and just after each.
    false_rates = (corners[:, None] + [-1e-12, 1e-12]).ravel()
    heights = [np.interp(false_rates, *curve) for curve in curves]
    return false_rates.clip(0, 1), np.average(heights, axis=0, weights=pair_counts)


def most_accurate_point(
    positive: Bools, scores: Floats, weights: Floats | None = None
) -> tuple[float, float]:
    """Return the false and true positive rates at the ROC curve's most accurate point.

    Of equally accurate points, it takes the one whose sensitivity and specificity are closest.
    Each argument has the shape (n_subjects,).
    """
    false_rates, true_rates = roc(positive, scores, Weighting(weights))
    prevalence = np.average(positive, weights=weights)
    accuracy = np.round(true_rates * prevalence + (1 - false_rates) * (1 - prevalence), 12)
    best = np.lexsort((np.abs(true_rates + false_rates - 1), -accuracy))[0]
    return float(false_rates[best]), float(true_rates[best])


def rates_by_cut(
    positive: Bools, scores: Floats, cuts: Floats, weighting: Weighting = UNWEIGHTED
) -> dict[str, Floats]:
    """Return the sensitivity, specificity and accuracy that each cut-point would give.

    Parameters
    ----------
    positive : bool array of shape (n_subjects,)
        Each subject's true class.
    scores : array of shape (n_repeats, n_subjects)
        A score above the cut-point is called positive.
    cuts : array of shape (n_cuts,)
    weighting : Weighting
        Any weights for censoring, and any sites.

    Returns
    -------
    dict of str to array of shape (n_cuts,)
        "Sensitivity", "Specificity" and "Accuracy", each averaged over the repeats.
    """
    weights = weighting.of_subjects([positive, ~positive])
    if weights is None:
        weights = np.ones(positive.size)
    sensitivity = share_above(scores[:, positive], cuts, weights[positive])
    specificity = 1 - share_above(scores[:, ~positive], cuts, weights[~positive])
    prevalence = np.average(positive, weights=weights)
    accuracy = sensitivity * prevalence + specificity * (1 - prevalence)
    return {"Sensitivity": sensitivity, "Specificity": specificity, "Accuracy": accuracy}
